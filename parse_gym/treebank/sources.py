"""From what a user typed to a treebank's files."""

from pathlib import Path

from parse_gym.errors import FileError
from parse_gym.files import StrPath
from parse_gym.treebank.splits import Splits, splits_in


def find_splits(source: StrPath) -> Splits:
    """The files of a treebank's folder."""
    path = Path(source)
    if not path.is_dir():
        raise FileError(source, "no such file or folder")
    splits = splits_in(path)
    if not splits.train:
        raise FileError(source, "has no training file, such as train.conllu or xx-ud-train.conllu.gz")
    return splits
