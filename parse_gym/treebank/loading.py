"""A treebank's three splits, in memory."""

from collections.abc import Callable
from tempfile import TemporaryDirectory

from parse_gym.errors import ParseGymError
from parse_gym.treebank.collection import Treebank
from parse_gym.treebank.splits import Splits
from parse_gym.treebank.toy import toy_splits


def load_splits(
    splits: Splits | None, load: Callable[[list[str]], Treebank] = Treebank.load
) -> tuple[str, Treebank, Treebank | None, Treebank | None]:
    """The name, and the training, dev and test sets. None stands for the toy treebank."""
    with TemporaryDirectory() as folder:
        splits = splits or toy_splits(folder)
        groups = splits.train, splits.dev, splits.test
        train, dev, test = (load(list(map(str, files))) if files else None for files in groups)
    if train is None:
        raise ParseGymError(f"{splits.name} has no training file")
    return splits.name, train, dev, test
