"""A move is data, and a transition system is a tuple of moves."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import StrPath, read_toml

# A row of `System.table` is (kind, head, dependent), the last two as depths in the stack.
KINDS = {"shift": 0, "attach": 1, "swap": 2}
DEPTHS = {"b0": -1, "s0": 0, "s1": 1, "s2": 2}


@dataclass(frozen=True)
class Move:
    """One transition.

    Args:
        name: Its name in `action_names`.
        kind: "shift" moves b0 to the stack, "swap" moves s1 back to the buffer, and "attach" makes an arc and
            removes its dependent.
        head: For "attach": "s0", "s1", "s2" or "b0".
        dependent: For "attach": "s0", "s1" or "s2".
        reward: What the move earns under `reward="paper"` when it loses no arc, if not the paper's value.
    """

    name: str
    kind: str
    head: str | None = None
    dependent: str | None = None
    reward: float | None = None

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise ParseGymError(f"move {self.name!r}: {fault}")

    def _fault(self) -> str | None:
        if not isinstance(self.name, str) or not self.name:
            return "its name must be some text"
        if self.kind not in tuple(KINDS):
            return f"kind is {self.kind!r}, but must be shift, attach or swap"
        if self.reward is not None and (type(self.reward) is bool or not _is_finite_number(self.reward)):
            return f"reward is {self.reward!r}, but must be a finite number"
        if self.kind != "attach":
            return None if self.head is self.dependent is None else f"a {self.kind} has no head or dependent"
        if self.head not in tuple(DEPTHS):
            return f"head is {self.head!r}, but must be s0, s1, s2 or b0"
        if self.dependent not in ("s0", "s1", "s2"):
            return f"dependent is {self.dependent!r}, but must be s0, s1 or s2"
        return "a word cannot be its own head" if self.head == self.dependent else None

    @property
    def effect(self) -> tuple[int, int, int]:
        """What the move does, whatever its name and reward: its row in the kernel's table."""
        return KINDS[self.kind], DEPTHS[self.head or "s0"], DEPTHS[self.dependent or "s0"]

    @property
    def lossless_reward(self) -> float:
        if self.reward is not None:
            return self.reward
        _, head, dependent = self.effect
        skips_a_word = abs(head - dependent) > 1
        return {"shift": 0.0, "swap": -0.5, "attach": 0.5 if skips_a_word else 1.0}[self.kind]


def _is_finite_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


SHIFT = Move("shift", "shift")
LEFT = Move("left", "attach", "s0", "s1")
RIGHT = Move("right", "attach", "s1", "s0")
LEFT_2 = Move("left-2", "attach", "s0", "s2")
RIGHT_2 = Move("right-2", "attach", "s2", "s0")
LEFT_HYBRID = Move("left-hybrid", "attach", "b0", "s0")
SWAP = Move("swap", "swap")


@dataclass(frozen=True, init=False)
class System:
    """A transition system. Action `i` is `moves[i]`."""

    name: str
    moves: tuple[Move, ...]

    def __init__(self, name: str, moves: Iterable[Move]) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "moves", tuple(moves))
        if fault := self._fault():
            raise ParseGymError(f"system {name!r}: {fault}")

    def _fault(self) -> str | None:
        if not isinstance(self.name, str) or not self.name:
            return "its name must be some text"
        if not all(isinstance(move, Move) for move in self.moves):
            return "each of its moves must be a parse_gym.Move"
        for index, move in enumerate(self.moves):
            for earlier in self.moves[:index]:
                if earlier.name == move.name:
                    return f"two moves are named {move.name!r}"
                if earlier.effect == move.effect:
                    return f"{earlier.name!r} and {move.name!r} are the same move"
        if SHIFT.effect not in self.effects:
            return 'it needs a move of kind "shift", or no word ever leaves the buffer'
        if RIGHT.effect not in self.effects:
            return 'it needs a move that attaches s0 to s1 (head = "s1", dependent = "s0"), or a parse cannot finish'
        return None

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(move.name for move in self.moves)

    @cached_property
    def effects(self) -> tuple[tuple[int, int, int], ...]:
        return tuple(move.effect for move in self.moves)

    @cached_property
    def table(self) -> np.ndarray:
        """The moves as the kernel reads them."""
        return np.array(self.effects, dtype=np.int64)

    @property
    def detours_per_word(self) -> int:
        """How many of the moves that `kernel.is_detour` names a parser may take: far more than real trees need."""
        return 8

    def most_steps(self, words: int, detours: int) -> int:
        """The longest that a parse with this many detours can be. Each is undone by a shift."""
        return 2 * words + 2 * detours

    def has_moves_of(self, other: "System") -> bool:
        """Whether both are one system but for names, rewards and the order of the moves."""
        return self.effects == other.effects or set(self.effects) == set(other.effects)

    def to_dict(self) -> dict[str, Any]:
        moves = [{key: value for key, value in asdict(move).items() if value is not None} for move in self.moves]
        return {"name": self.name, "moves": moves}

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "System":
        _check_keys("the system", table, allowed=["name", "moves"], required=["name", "moves"])
        if not isinstance(table["moves"], list):
            raise ParseGymError("moves must be a list")
        for number, move in enumerate(table["moves"], 1):
            _check_keys(f"move {number}", move, [field.name for field in fields(Move)], required=["name", "kind"])
        return cls(table["name"], [Move(**move) for move in table["moves"]])


def _check_keys(subject: str, table: object, allowed: list[str], required: list[str]) -> None:
    if not isinstance(table, Mapping):
        raise ParseGymError(f"{subject} must be a table with the keys {', '.join(required)}")
    if unknown := [key for key in table if key not in allowed]:
        raise ParseGymError(f"{subject} has the unknown key {unknown[0]!r}; the keys are {', '.join(allowed)}")
    if missing := [key for key in required if key not in table]:
        raise ParseGymError(f"{subject} lacks the key {missing[0]!r}")


SYSTEMS = {
    system.name: system
    for system in [
        System("standard", [SHIFT, LEFT, RIGHT]),
        System("attardi", [SHIFT, LEFT, RIGHT, LEFT_2, RIGHT_2]),
        System("swap", [SHIFT, LEFT, RIGHT, SWAP]),
        System("hybrid", [SHIFT, LEFT_HYBRID, RIGHT]),
        System("hybrid-swap", [SHIFT, LEFT_HYBRID, RIGHT, SWAP]),
    ]
}

SystemLike = System | StrPath


def load_system(system: SystemLike) -> System:
    """A system from its name or its TOML file; a `System` is returned as it is."""
    if isinstance(system, System):
        return system
    if not isinstance(system, str | os.PathLike):
        raise TypeError(f"system must be a name, a path or a parse_gym.System, not {type(system).__name__}")
    if system in SYSTEMS:
        return SYSTEMS[str(system)]
    if not Path(system).is_file():
        raise ParseGymError(f"unknown system {str(system)!r}: give {', '.join(SYSTEMS)} or the path of a TOML file")
    table = {"name": Path(system).stem} | read_toml(system)
    try:
        return System.from_dict(table)
    except ParseGymError as error:
        raise FileError(system, str(error)) from error
