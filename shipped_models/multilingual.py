"""Rebuild the shipped parser `multilingual`: python shipped_models/multilingual.py OUT [FOLDER...]

A treebank is taken from a FOLDER that has one of its name, or else downloaded. The parser learns from equal samples of
them, so that no language outweighs another.
"""

import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from parse_gym.cli.console import progress_bar
from parse_gym.treebank import Sentence, Treebank, find_splits
from parse_gym.treebank.splits import splits_in
from parse_gym_parser import train_parser
from parse_gym_parser.training.segmenting import FOLDS

# Telugu-MTG is left out, since its README names a non-commercial licence beside the open one.
FROM_TRAINING_FILES = "Afrikaans-AfriBooms English-EWT Italian-MarkIT Uyghur-UDT Vietnamese-VTB Wolof-WTB"
FROM_DEV_FILES = """Armenian-ArmTDP Chinese-GSDSimp Croatian-SET Dutch-Alpino Finnish-TDT French-GSD German-GSD
    Hebrew-IAHLTwiki Indonesian-GSD Irish-IDT Japanese-GSD Korean-Kaist Lithuanian-ALKSNIS Persian-Seraji
    Portuguese-Bosque Romanian-RRT Russian-GSD Slovak-SNK Spanish-GSD Swedish-Talbanken Turkish-BOUN"""
SPLITS = dict.fromkeys(FROM_TRAINING_FILES.split(), "train") | dict.fromkeys(FROM_DEV_FILES.split(), "dev")
TRAINING_WORDS, DEV_WORDS = 7_500, 300  # of each treebank
RUN = 4  # neighbouring sentences stay together, for the segmenter's sake


def load(name: str, folders: list[str]) -> Treebank:
    local = next(filter(Path.is_dir, (Path(folder, name) for folder in folders)), None)
    return Treebank.load(getattr(splits_in(local) if local else find_splits(f"UD_{name}"), SPLITS[name]))


def samples(treebank: Treebank) -> tuple[list[Sentence], list[Sentence]]:
    """Training and dev sentences."""
    train, dev = list[Sentence](), list[Sentence]()
    for start in np.random.default_rng(0).permutation(range(0, len(treebank), RUN)):
        if sum(map(len, train)) >= TRAINING_WORDS:
            break
        (dev if sum(map(len, dev)) < DEV_WORDS else train).extend(map(universal, treebank[start : start + RUN]))
    return train, dev


def universal(sentence: Sentence) -> Sentence:
    """Without what only some treebanks share: XPOS, graphs and the subtypes of labels."""
    empty, deprels = ["_"] * len(sentence), [label.partition(":")[0] for label in sentence.deprels]
    return sentence.with_columns(xpos=empty, deps=empty, deprels=deprels)


def interleaved(languages: Sequence[list[Sentence]]) -> Treebank:
    """The segmenter reads each stretch with the words of the other stretches, so every language must be in each."""
    stretches = (one[len(one) * at // FOLDS : len(one) * (at + 1) // FOLDS] for at in range(FOLDS) for one in languages)
    return Treebank(chain.from_iterable(stretches))


if __name__ == "__main__":
    out, *folders = sys.argv[1:]
    train, dev = zip(*(samples(load(name, folders)) for name in sorted(SPLITS)), strict=True)
    train, dev = interleaved(train), Treebank(chain.from_iterable(dev))
    with progress_bar("parser") as progress:
        train_parser(train, dev, out=out, config=Path(__file__).with_suffix(".toml"), resume=True, progress=progress)
