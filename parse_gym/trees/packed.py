"""Bare gold trees in flat arrays, which is all that environments and oracles see of a treebank."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.progress import notice


class Trees:
    """An immutable list of trees. Tree `i` is `heads[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, heads: np.ndarray, offsets: np.ndarray) -> None:
        self.heads, self.offsets = heads.astype(np.int16, copy=False), offsets.astype(np.int64, copy=False)
        self.heads.flags.writeable = self.offsets.flags.writeable = False  # compiled code trusts them

    @classmethod
    def pack(cls, trees: Iterable[Sequence[Any] | np.ndarray]) -> "Trees":
        """From lists of heads that are known to be trees."""
        trees = list(trees)
        return cls(np.fromiter(chain.from_iterable(trees), np.int16), np.cumsum([0, *map(len, trees)]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def up_to(self, longest: int) -> np.ndarray:
        """A mask of the trees with at most this many words, for work whose memory follows the longest of them."""
        kept = self.lengths <= longest
        if len(kept) and not kept.any():
            raise ParseGymError(f"every sentence has more than {longest} words, which is too long for this")
        if not kept.all():
            notice(f"Sentences set aside, as they have more than {longest} words: {np.count_nonzero(~kept):,}.")
        return kept

    def select(self, which: Any) -> "Trees":
        """The trees at these indices, or where this mask is true."""
        starts, lengths = self.offsets[:-1][which], self.lengths[which]
        offsets = np.concatenate([[0], lengths.cumsum()])
        return Trees(self.heads[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)], offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int | slice) -> Any:
        """One tree's heads, or a slice of the trees."""
        if isinstance(index, slice):
            return self.select(index)
        index = range(len(self))[index]
        return self.heads[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, np.ndarray]]:
        return Trees, (self.heads, self.offsets)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Trees":
        return self  # Gymnasium deep-copies an env's arguments whenever its spec is read
