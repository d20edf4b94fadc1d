"""What makes a list of heads a tree."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from parse_gym.errors import ParseGymError

MAX_WORDS = 5_000


UNKNOWN = -1  # in arrays, in place of a head that is None


def checked_heads(heads: Iterable[Any], name: str = "heads") -> list[int]:
    """`heads` as a list, if they are part of a tree with one root. The kernel trusts what has passed here."""
    try:
        given = [head if head is None else operator.index(head) for head in heads]
    except TypeError:
        raise ParseGymError(f"{name} must be a list of integers and Nones, not {heads!r}") from None
    if not 1 <= len(given) <= MAX_WORDS:
        raise ParseGymError(f"a tree has 1 to {MAX_WORDS} words, not {len(given)}")
    if fault := tree_fault(given):
        raise ParseGymError(f"these {name} are no tree: {fault[1]}")
    return [UNKNOWN if head is None else head for head in given]


def tree_fault(heads: Sequence[int | None]) -> tuple[int, str] | None:
    """The index of the word at fault and the cause, or None for a tree with one root, or part of one.

    `heads[i]` heads word i + 1, or is None.
    """
    count, known = len(heads), [head or 0 for head in heads]
    if min(known) < 0 or max(known) > count:
        word = next(index for index, head in enumerate(known) if not 0 <= head <= count)
        return word, out_of_range(str(heads[word]), count)
    if heads.count(0) > 1:
        first = heads.index(0)
        second = heads.index(0, first + 1)
        return second, f"multiple roots: words {first + 1} and {second + 1} both have HEAD 0"
    if cycle := _find_cycle([0, *known]):
        path = " -> ".join(map(str, cycle[:10])) + (" ..." if len(cycle) > 10 else f" -> {cycle[0]}")
        return cycle[0] - 1, f"the heads form a cycle: {path}"
    return None


def out_of_range(head: str, words: int) -> str:
    return f"HEAD {head} is out of range: it must be from 0 to {words}"


def _find_cycle(heads: list[int]) -> list[int]:
    """The words of a cycle, lowest first, or none. `heads[0]` stands for the root."""
    reached_from = [-1] + [0] * (len(heads) - 1)
    for start in range(1, len(heads)):
        word = start
        while not reached_from[word]:
            reached_from[word] = start
            word = heads[word]
        if reached_from[word] == start:
            cycle = [word]
            while heads[cycle[-1]] != word:
                cycle.append(heads[cycle[-1]])
            lowest = cycle.index(min(cycle))
            return cycle[lowest:] + cycle[:lowest]
    return []
