"""A move is data: an effect on stack and buffer, which its kind names, and perhaps an arc."""

import math
from dataclasses import dataclass
from itertools import permutations

from parse_gym.errors import ParseGymError

# The kinds of move, as the kernel numbers them.
SHIFT, ATTACH, SWAP, ATTACH_RETURN, SWAP_BUFFER, REDUCE, PASS = range(7)
DEPTHS = {"b0": -1, "s0": 0, "s1": 1, "s2": 2, "s3": 3}

NO_ARC = (None, None)
# By kind: its number, and the arcs (head, dependent) that it can go with.
KINDS: dict[str, tuple[int, list[tuple[str | None, ...]]]] = {
    "shift": (SHIFT, [NO_ARC, ("s0", "b0")]),
    "attach": (ATTACH, [arc for arc in permutations(DEPTHS, 2) if arc[1] != "b0"]),
    "attach-return": (ATTACH_RETURN, [("s2", "s0"), ("s3", "s0")]),
    "swap": (SWAP, [NO_ARC]),
    "swap-buffer": (SWAP_BUFFER, [NO_ARC]),
    "reduce": (REDUCE, [NO_ARC]),
    "pass": (PASS, [NO_ARC, ("b0", "s0"), ("s0", "b0")]),
}


@dataclass(frozen=True)
class Move:
    """One transition. The slots s0 to s3 count from the top of the stack, and b0 is the front of the buffer.

    Args:
        name: Its name in `action_names`.
        kind: What it does to stack and buffer. "shift" moves b0 to the stack. "attach" removes its arc's dependent.
            "attach-return" also sends the words between head and dependent back to the buffer. "swap" sends s1 back to
            the buffer, and "swap-buffer" puts s0 behind b0. "reduce" pops s0, as in arc-eager. "pass" sets s0 aside
            until the next shift, as in Covington's system.
        head: The slot of the head, if the move makes an arc.
        dependent: The slot of the dependent.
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
            return f"kind is {self.kind!r}, but must be {_one_of(list(KINDS))}"
        if self.reward is not None and (type(self.reward) is bool or not _is_finite_number(self.reward)):
            return f"reward is {self.reward!r}, but must be a finite number"
        arcs = KINDS[self.kind][1]
        if (self.head, self.dependent) in arcs:
            return None
        if arcs == [NO_ARC]:
            return f"a {self.kind} has no head or dependent"
        if self.head is not None and self.head == self.dependent:
            return "a word cannot be its own head"
        if not (dependents := [dependent for head, dependent in arcs if head == self.head]):
            return f"head is {self.head!r}, but must be {_one_of([head for head, _ in arcs])}"
        return f"dependent is {self.dependent!r}, but with this kind and head must be {_one_of(dependents)}"

    @property
    def effect(self) -> tuple[int, int, int]:
        """What the move does, whatever its name and reward: its kind, and its slots' depths, equal without an arc."""
        return KINDS[self.kind][0], DEPTHS[self.head or "s0"], DEPTHS[self.dependent or "s0"]

    @property
    def lossless_reward(self) -> float:
        if self.reward is not None:
            return self.reward
        kind, head, dependent = self.effect
        if head == dependent:
            return -0.5 if kind in (SWAP, SWAP_BUFFER) else 0.0
        return 0.5 if abs(head - dependent) > 1 else 1.0


def _is_finite_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _one_of(choices: list[str | None] | list[str]) -> str:
    *others, last = dict.fromkeys(choice or "left out" for choice in choices)
    return f"{', '.join(others)} or {last}" if others else last
