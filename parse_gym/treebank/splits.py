"""The training, development and test files in a treebank's folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from parse_gym.errors import FileError

# train.conllu.gz, hu-ud-train.conllu, de_hdt-ud-train-a-1.conllu, but not test.parsed.conllu
SPLIT_FILE = re.compile(
    r"(?P<prefix>[^.].*[-_.])??(?P<split>train|dev|test)(?:-(?:[a-z]{1,2}[0-9]?|[0-9]+))*\.conll[uxp]{0,2}(?:\.gz)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Splits:
    """A treebank's files. Large training sets come in several, and `dev` and `test` may be empty."""

    name: str
    train: tuple[Path, ...]
    dev: tuple[Path, ...] = ()
    test: tuple[Path, ...] = ()


def splits_in(folder: Path, name: str | None = None) -> Splits:
    """Sort the files of `folder` by their names. Any of the three may be missing."""
    files: dict[str, dict[str, Path]] = {"train": {}, "dev": {}, "test": {}}
    prefixes: dict[str, dict[str | None, str]] = {split: {} for split in files}
    for path in sorted(folder.iterdir()):
        if (match := SPLIT_FILE.fullmatch(path.name)) and not path.is_dir():
            split = match["split"].lower()
            files[split].setdefault(path.name.removesuffix(".gz"), path)  # a file and its gzipped copy count once
            prefixes[split].setdefault(match["prefix"], path.name)
    for split, rivals in prefixes.items():
        if len(rivals) > 1:
            listed = ", ".join(rivals.values())
            raise FileError(
                folder,
                f"has rival {split} files ({listed}); keep one treebank a folder, or name the files to `parser train`",
            )
    return Splits(name or folder.resolve().name, *(tuple(paths.values()) for paths in files.values()))
