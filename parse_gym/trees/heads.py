"""What makes a list of heads a tree."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from parse_gym.errors import ParseGymError

MAX_WORDS = 5_000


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


def tree_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """The index of the word at fault and the cause, or None for a tree with one root. `heads[i]` heads word i + 1."""
    count = len(heads)
    if min(heads) < 0 or max(heads) > count:
        word = next(index for index, head in enumerate(heads) if not 0 <= head <= count)
        return word, out_of_range(str(heads[word]), count)
    if heads.count(0) > 1:
        first = heads.index(0)
        second = heads.index(0, first + 1)
        return second, f"multiple roots: words {first + 1} and {second + 1} both have HEAD 0"
    if cycle := _find_cycle([0, *heads]):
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
