"""Observers: what turns states, and the sentences that they are of, into observations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from parse_gym.errors import ParseGymError
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence

NO_SENTENCE = -1  # in place of the index of a tree that is not in the treebank


class Observer(ABC):
    """Your own view of a state, for an env's `observer=`. Set `space`, which describes one observation."""

    space: spaces.Space

    @abstractmethod
    def __call__(self, states: StateBatch, sentences: Sequence[Sentence | None]) -> Any:
        """The observations of a batch: an array with a row for each state, or a dict or tuple of such arrays.

        `sentences` has each state's sentence, or None where the env has only a tree.
        """


class RowObserver(ABC):
    """An observer as the envs call it. It is made for one list of sentences, which it knows by their indices."""

    space: spaces.Space

    @abstractmethod
    def __call__(self, rows: np.ndarray, sentences: np.ndarray, masks: np.ndarray) -> Any:
        """The observations of the kernel's rows. `masks` are their legal actions, and belong to the caller."""


class UsersObserver(RowObserver):
    """Calls an `Observer`, and checks what it gives."""

    def __init__(self, observer: Observer, system: System, sentences: Sequence[Sentence] | None) -> None:
        if not callable(observer) or not isinstance(getattr(observer, "space", None), spaces.Space):
            raise ParseGymError("an observer needs a Gymnasium space as its `space`, and __call__(states, sentences)")
        self.space, self._observer, self._system, self._sentences = observer.space, observer, system, sentences

    def __call__(self, rows: np.ndarray, sentences: np.ndarray, masks: np.ndarray) -> Any:
        known = self._sentences
        given = [None if known is None or index == NO_SENTENCE else known[index] for index in sentences.tolist()]
        return _fitted(self.space, self._observer(StateBatch(self._system, rows.copy()), given), len(rows))


def _fitted(space: spaces.Space, batch: Any, count: int) -> Any:
    """A copy of the batch in the space's types."""
    if isinstance(space, spaces.Dict):
        if not isinstance(batch, Mapping) or set(batch) != set(space):
            raise ParseGymError(f"the observer must give a dict with the keys of its space: {', '.join(space)}")
        return {key: _fitted(part, batch[key], count) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_fitted(part, one, count) for part, one in zip(space, batch, strict=True))
    array = np.array(batch, dtype=space.dtype)
    if array.shape != (expected := (count, *(space.shape or ()))):
        raise ParseGymError(f"the observer gave the shape {array.shape}, but {count} of {space} have {expected}")
    return array


def map_arrays(function: Callable[[Any], Any], batch: Any) -> Any:
    """Apply a function to each array of an observation, which may be a dict or a tuple of them."""
    if isinstance(batch, dict):
        return {key: map_arrays(function, part) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(map_arrays(function, part) for part in batch)
    return function(batch)


def combine(function: Callable[[Any], Any], batches: Sequence[Any]) -> Any:
    """Apply a function such as `np.stack` to the list of the arrays at each place of several observations."""
    if isinstance(batches[0], dict):
        return {key: combine(function, [batch[key] for batch in batches]) for key in batches[0]}
    if isinstance(batches[0], tuple):
        return tuple(combine(function, parts) for parts in zip(*batches, strict=True))
    return function(batches)


def take(batch: Any, which: Any) -> Any:
    """One observation of a batch, or some."""
    return map_arrays(lambda array: array[which], batch)
