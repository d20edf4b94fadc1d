"""From another parser's stack, buffer and arcs to a row. Compiled code checks nothing, so all is checked here."""

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.transitions import rows
from parse_gym.transitions.rows import NONE
from parse_gym.transitions.system import ARC_EAGER, BOTTOM_UP, System
from parse_gym.trees.heads import checked_heads

Heads = Iterable[int | None]


class Configuration(NamedTuple):
    """`gold` and `heads` start with the root's cell, and have NONE for what is unknown or not built."""

    stack: list[int]
    buffer: list[int]
    gold: list[int]
    heads: list[int]
    history: list[int]
    buffer_emptied: bool

    @property
    def length(self) -> int:
        return len(self.gold) - 1


def checked_configuration(
    system: System,
    stack: Iterable[int],
    buffer: Iterable[int],
    gold_heads: Heads,
    heads: Heads | None,
    history: Iterable[int | str],
    buffer_emptied: bool,
) -> Configuration:
    gold = [NONE, *checked_heads(gold_heads, "gold_heads")]
    built = [NONE] * len(gold) if heads is None else [NONE, *checked_heads(heads)]
    if len(built) != len(gold):
        raise ParseGymError(f"gold_heads has {len(gold) - 1} words, but heads has {len(built) - 1}")
    if heads is None and system.family != BOTTOM_UP:
        raise ParseGymError(f"{system.name} needs `heads`: the head that each word has so far, or None")
    stack, buffer = _integers("stack", stack), _integers("buffer", buffer)
    emptied = system.family == ARC_EAGER and (bool(buffer_emptied) or not buffer)
    found = Configuration(stack, buffer, gold, built, _actions(system, history), emptied)
    if fault := _general_fault(found) or _fault_in_family(system, found, has_heads=heads is not None):
        raise ParseGymError(f"this is no configuration of {system.name}: {fault}")
    return found


def pack_configurations(system: System, configurations: Sequence[Configuration]) -> np.ndarray:
    packed = rows.new_rows(len(configurations), max(one.length for one in configurations))
    for row, one in zip(packed, configurations, strict=True):
        stack, buffer, gold, heads, history, emptied = one
        size, front = len(gold), len(gold) - len(buffer)
        between = range(len(stack), front)
        order, places, dependents = [*stack, *between, *buffer], [NONE] * size, [0] * (size + 1)
        for place, word in enumerate(order):
            if place not in between or system.has_kind("pass"):
                places[word] = place
        headless = [word for word in range(1, size) if heads[word] == NONE and places[word] != NONE]
        for word in headless:
            dependents[gold[word]] += 1
        lost = sum(gold[word] != NONE and places[gold[word]] == NONE for word in headless)
        lost += sum(NONE != head != right != NONE for head, right in zip(heads, gold, strict=True))
        row[: rows.HISTORY] = one.length, len(stack), front, lost, len(headless), emptied
        row[rows.HISTORY : rows.HEADER] = [*history[::-1], *[NONE] * (rows.HEADER - rows.HISTORY - len(history))]
        fields = {
            rows.ORDER: order,
            rows.PLACE: places,
            rows.HEAD: heads,
            rows.GOLD: gold,
            rows.OPEN: dependents[:size],
        }
        for field, values in fields.items():
            rows.column(row, field)[:size] = values
    return packed


def _integers(name: str, values: Iterable[int]) -> list[int]:
    try:
        return list(map(operator.index, values))
    except TypeError:
        raise ParseGymError(f"{name} must be a list of integers, not {values!r}") from None


def _actions(system: System, history: Iterable[int | str]) -> list[int]:
    names = system.action_names
    numbers = dict(zip([*names, *range(len(names))], 2 * [*range(len(names))], strict=True))
    latest = list(history)[-rows.HISTORY_LENGTH :]
    if unknown := [action for action in latest if action not in numbers]:
        raise ParseGymError(f"history has {unknown[0]!r}, but the moves of {system.name} are {', '.join(names)}")
    return [numbers[action] for action in latest]


def _general_fault(found: Configuration) -> str | None:
    words = found.stack[1:] + found.buffer
    if found.stack[:1] != [0]:
        return "the stack must start with the root, 0, and end with s0"
    if outside := [word for word in words if not 1 <= word <= found.length]:
        return f"it has the word {outside[0]}, but words count from 1 to {found.length}"
    if len(set(words)) < len(words):
        return f"the word {next(word for word in words if words.count(word) > 1)} stands twice"
    if 0 in found.heads and NONE in found.heads[1:]:
        return "the root takes its word only in the last move"
    return None


def _fault_in_family(system: System, found: Configuration, has_heads: bool) -> str | None:
    words = found.stack[1:] + found.buffer
    if not system.has_kind("swap", "swap-buffer"):
        if words != sorted(words):
            return "without a swap, stack and buffer keep the order of the sentence, and the buffer starts with b0"
        has_gap = found.buffer and found.buffer[0] != found.length + 1 - len(found.buffer)
        if has_gap and not (system.has_kind("attach-return") or found.buffer_emptied):
            return f"the buffer must hold every word from {found.buffer[0]} to {found.length}"
    if system.has_kind("pass"):
        return _covington_fault(found)
    gone = set(range(1, found.length + 1)).difference(words)
    if has_heads and (bare := [word for word in sorted(gone) if found.heads[word] == NONE]):
        return f"the word {bare[0]} has left stack and buffer, but has no head"
    below = dict(zip(found.stack[2:], found.stack[1:], strict=False)) if system.family == ARC_EAGER else {}
    if attached := [word for word in words if found.heads[word] not in (NONE, below.get(word))]:
        return f"the word {attached[0]} cannot be where it is with the head {found.heads[attached[0]]}"
    if found.buffer_emptied and len(found.buffer) > 1:
        return "once it has been empty, the buffer holds one word at most"
    return None


def _covington_fault(found: Configuration) -> str | None:
    heads, last, s0 = found.heads, found.length, found.stack[-1]
    if found.stack != list(range(s0 + 1)):
        return "the stack is the first list, which holds every word up to s0"
    if not found.buffer:
        return "the buffer is empty only once every word has a head" if NONE in heads[1:] else None
    b0 = found.buffer[0]
    for word, head in enumerate(heads):
        if head == 0 or (head != NONE and (max(word, head), -min(word, head)) >= (b0, -s0)):
            return f"the words {word} and {head} have not met yet, so they cannot have an arc"
    if b0 < last:
        return None

    def top(word: int) -> int:
        while heads[word] != NONE:
            word = heads[word]
        return word

    roots = {word for word in range(s0 + 1, last) if heads[word] == NONE} | ({top(last)} - {last})
    can_join = heads[last] != NONE or not roots or any(top(word) in roots for word in range(1, s0 + 1))
    return None if len(roots) <= 1 and can_join else "its fragments can no longer be joined into a tree with one root"
