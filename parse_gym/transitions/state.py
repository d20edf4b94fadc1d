"""States as immutable values, one at a time or in batches."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.transitions import kernel
from parse_gym.transitions.system import System, SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.heads import checked_heads
from parse_gym.trees.packed import Trees


class IllegalActionError(ParseGymError):
    """The action is not legal in this state."""


class State:
    """A parser configuration, with the gold heads and the last actions. Words count from 1; the root is 0."""

    __slots__ = ("_row", "_system")

    def __init__(self, system: System, row: np.ndarray) -> None:
        self._system = system
        self._row = row[: kernel.used_cells(int(row[kernel.LENGTH]))].copy()

    @classmethod
    def initial(cls, system: SystemLike, heads: Iterable[int]) -> "State":
        """The start of a sentence whose word i + 1 has the gold head `heads[i]`."""
        return StateBatch.initial(system, Trees.pack([checked_heads(heads)]))[0]

    @staticmethod
    def batch(states: Iterable["State"]) -> "StateBatch":
        """Many states of one system, which an oracle prices in one call."""
        states = list(states)
        if not states:
            raise ParseGymError("a batch needs at least one state")
        rows = kernel.new_rows(len(states), max(state.length for state in states))
        for row, state in zip(rows, states, strict=True):
            row[: len(state._row)] = rows_of(state, states[0].system)[0]
        return StateBatch(states[0].system, rows)

    @property
    def system(self) -> System:
        return self._system

    @property
    def length(self) -> int:
        """The number of words in the sentence."""
        return int(self._row[kernel.LENGTH])

    @property
    def stack(self) -> tuple[int, ...]:
        """From the root up: the last item is s0."""
        return tuple(kernel.column(self._row, kernel.ORDER)[: self._row[kernel.STACK_SIZE]].tolist())

    @property
    def buffer(self) -> tuple[int, ...]:
        """From the front: the first item is b0."""
        return tuple(kernel.column(self._row, kernel.ORDER)[self._row[kernel.BUFFER_FRONT] :].tolist())

    @property
    def heads(self) -> list[int | None]:
        """The head given to each word so far, or None."""
        return as_heads(kernel.column(self._row, kernel.HEAD)[1:])

    @property
    def gold_heads(self) -> list[int]:
        return kernel.column(self._row, kernel.GOLD)[1:].tolist()

    @property
    def history(self) -> tuple[int, ...]:
        """The last five actions at most, oldest first."""
        newest_first = self._row[kernel.HISTORY : kernel.HISTORY + kernel.HISTORY_LENGTH].tolist()
        return tuple(action for action in reversed(newest_first) if action != kernel.NONE)

    @property
    def arcs_lost(self) -> int:
        """Gold arcs lost since the start of the sentence."""
        return int(self._row[kernel.ARCS_LOST])

    @property
    def lost_words(self) -> frozenset[int]:
        """The words whose gold arcs those are."""
        return frozenset(word for word in range(1, self.length + 1) if kernel.is_lost(self._row, word))

    @property
    def done(self) -> bool:
        return bool(kernel.is_done(self._row))

    @property
    def action_mask(self) -> np.ndarray:
        """1 for each legal action, as int8."""
        return StateBatch(self.system, self._row[None]).action_masks[0]

    def apply(self, action: int | str) -> "State":
        """The state after a legal action, given by number or name."""
        names = self.system.action_names
        if isinstance(action, str) and action not in names:
            raise IllegalActionError(f"{action!r} is no move of {self.system.name}: its moves are {', '.join(names)}")
        if self.done:
            raise IllegalActionError("the parse is finished, so no action is legal")
        number = names.index(action) if isinstance(action, str) else operator.index(action)
        return StateBatch(self.system, self._row[None]).apply([number])[0]

    def _value(self) -> tuple[Any, ...]:
        return self.system.effects, self.stack, self.buffer, tuple(self.heads), tuple(self.gold_heads), self.history

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def __repr__(self) -> str:
        return f"State({self.system.name}, stack={self.stack}, buffer={self.buffer}, arcs_lost={self.arcs_lost})"

    def _repr_svg_(self) -> str:
        from parse_gym.pictures.svg import state_svg

        return state_svg(self)


class StateBatch:
    """A sequence of states of one system, in one array. Make one with `State.batch` or `StateBatch.initial`."""

    __slots__ = ("_rows", "_system")

    def __init__(self, system: System, rows: np.ndarray) -> None:
        self._system, self._rows = system, rows

    @property
    def system(self) -> System:
        return self._system

    @classmethod
    def initial(cls, system: SystemLike, trees: TreesLike) -> "StateBatch":
        """The start of every tree of a treebank, or of every list of heads."""
        trees = load_trees(trees)
        rows = kernel.new_rows(len(trees), trees.longest)
        kernel.start_all(rows, trees.heads, trees.offsets)
        return cls(load_system(system), rows)

    @property
    def lengths(self) -> np.ndarray:
        return self._rows[:, kernel.LENGTH].astype(np.int64)

    @property
    def arcs_lost(self) -> np.ndarray:
        return self._rows[:, kernel.ARCS_LOST].astype(np.int64)

    @property
    def done(self) -> np.ndarray:
        return np.count_nonzero(self.action_masks, axis=1) == 0

    @property
    def action_masks(self) -> np.ndarray:
        masks = np.empty((len(self), len(self.system.moves)), dtype=np.int8)
        kernel.write_masks(self.system.table, self._rows, masks)
        return masks

    def apply(self, actions: Sequence[int] | np.ndarray) -> "StateBatch":
        """The states after one legal action each. Finished states stay as they are."""
        numbers = as_actions(actions, len(self))
        rows = self._rows.copy()
        if (index := kernel.apply_all(self.system.table, rows, numbers)) != kernel.NONE:
            raise illegal_action(self[index], numbers[index])
        return StateBatch(self.system, rows)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, which: int) -> State: ...
    @overload
    def __getitem__(self, which: slice | np.ndarray | list[int]) -> "StateBatch": ...
    def __getitem__(self, which: Any) -> "State | StateBatch":
        if isinstance(which, tuple) or which is None or isinstance(which, bool | np.bool_) or np.ndim(which) > 1:
            raise IndexError("a batch has one dimension: index it by a number, a slice, a list of numbers or a mask")
        rows = self._rows[which]
        return State(self.system, rows) if rows.ndim == 1 else StateBatch(self.system, np.ascontiguousarray(rows))

    def __iter__(self) -> Iterator[State]:
        return (State(self.system, row) for row in self._rows)

    def __repr__(self) -> str:
        return f"StateBatch({self.system.name}, {len(self)} states)"


def children_of(states: StateBatch) -> StateBatch:
    """The state after each legal action of each state, in the order of the masks."""
    masks, rows = states.action_masks, states._rows
    children = np.empty((np.count_nonzero(masks), rows.shape[1]), rows.dtype)
    kernel.expand(states.system.table, rows, masks, children)
    return StateBatch(states.system, children)


def word_fields(states: StateBatch, field: int) -> np.ndarray:
    """One row a state and one column a word, such as the heads; NONE past a sentence's end."""
    cells = kernel.column(states._rows, field)[:, 1:]
    return np.where(np.arange(cells.shape[1]) < states.lengths[:, None], cells, kernel.NONE)


def as_heads(cells: np.ndarray) -> list[int | None]:
    heads = cells.tolist()
    return (
        [None if head == kernel.NONE else head for head in heads] if np.count_nonzero(cells == kernel.NONE) else heads
    )


def as_actions(actions: Any, count: int) -> np.ndarray:
    numbers = np.asarray(actions)
    if numbers.shape != (count,) or (count and numbers.dtype.kind not in "iu"):
        raise ParseGymError(f"expected {count} integer actions, got {numbers.dtype} of shape {numbers.shape}")
    return np.ascontiguousarray(numbers, dtype=np.int64)


def illegal_action(state: State, action: int) -> IllegalActionError:
    names = state.system.action_names
    legal = ", ".join(name for name, allowed in zip(names, state.action_mask, strict=True) if allowed)
    name = names[action] if 0 <= action < len(names) else f"action {action}"
    return IllegalActionError(f"{name} is illegal in {state}; legal: {legal or 'none'}")


def rows_of(states: State | StateBatch, system: System) -> np.ndarray:
    """The kernel's rows behind states, to be read and not changed. They must be states of `system`."""
    if not isinstance(states, State | StateBatch):
        raise TypeError(f"expected a State or State.batch([...]), not {type(states).__name__}")
    if states.system is not system and states.system.effects != system.effects:
        raise ParseGymError(
            f"expected states of the system {system.name} ({', '.join(system.action_names)}), "
            f"not of {states.system.name} ({', '.join(states.system.action_names)})"
        )
    return states._row[None] if isinstance(states, State) else states._rows
