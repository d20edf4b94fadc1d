"""Bare gold trees in flat arrays, which is all that environments and oracles see of a treebank."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Treebank
from parse_gym.treebank.conllu.limits import MAX_WORDS
from parse_gym.trees.heads import tree_fault


class Trees:
    """An immutable list of trees. Tree `i` is `heads[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, heads: np.ndarray, offsets: np.ndarray) -> None:
        self.heads, self.offsets = heads.astype(np.int16, copy=False), offsets.astype(np.int64, copy=False)

    @classmethod
    def pack(cls, trees: Iterable[Sequence[Any] | np.ndarray]) -> "Trees":
        """From lists of heads that are known to be trees."""
        trees = list(trees)
        return cls(np.fromiter(chain.from_iterable(trees), np.int16), np.cumsum([0, *map(len, trees)]))

    @classmethod
    def load(cls, source: Any) -> "Trees":
        """From whatever `Treebank.load` takes, or from sentences or lists of heads."""
        if isinstance(source, Trees):
            return source
        if not isinstance(source, str | os.PathLike | Treebank):
            source = list(source)
            if not all(isinstance(item, str | os.PathLike) for item in source):
                return cls.pack(checked_heads(getattr(item, "heads", item)) for item in source)
        return cls.pack(sentence.heads for sentence in Treebank.load(source))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def select(self, which: Any) -> "Trees":
        """The trees at these indices, or where this mask is true."""
        starts, lengths = self.offsets[:-1][which], self.lengths[which]
        offsets = np.concatenate([[0], lengths.cumsum()])
        return Trees(self.heads[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)], offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        return self.heads[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Trees":
        return self  # Gymnasium deep-copies an env's arguments whenever its spec is read


def checked_heads(heads: Iterable[Any]) -> list[int]:
    """`heads` as a list, if it is a single-rooted tree. The kernel checks no bounds, so all trees pass here."""
    try:
        tree = [operator.index(head) for head in heads]
    except TypeError:
        raise ParseGymError(f"heads must be a list of integers, not {heads!r}") from None
    if not 1 <= len(tree) <= MAX_WORDS:
        raise ParseGymError(f"a tree has 1 to {MAX_WORDS} words, not {len(tree)}")
    if fault := tree_fault(tree):
        raise ParseGymError(f"these heads are no tree: {fault[1]}")
    return tree
