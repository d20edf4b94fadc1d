"""The features "extended-2": facts about the open gold arcs in a state's view, and about what each move would doom.

They know a system only through the kernel's queries, so a new move needs no oracle written for it, and they play no
parse to its end. Counts are thermometer-coded.
"""

import numpy as np

from parse_gym.jit import compiled, count_bits, fill, hot, inner, merged
from parse_gym.observations.view import (
    ARCS,
    ARCS_OVER_NEXT_GAP,
    CROSSING,
    DEPENDENTS,
    HEAD,
    OPEN,
    POSITIONS,
    VIEW_ROWS,
    WORD,
    ancestors,
    bit,
    cut_crossings,
    descendants,
    make_view,
)
from parse_gym.transitions import kernel, plain
from parse_gym.transitions.outlook import FRAGMENT, OUTLOOK_ROWS, PARENT, doomed_arcs
from parse_gym.transitions.system import System

STACK_SLOTS, BUFFER_SLOTS = 10, 8
SLOTS = STACK_SLOTS + BUFFER_SLOTS

# Each slot has a one-hot for where its gold head is, then these facts, each with the largest count that it shows.
ELSEWHERE = ("deeper", "further", "root", "unreachable", "attached", "passed")
DEEPER, FURTHER, ROOT, HEAD_BITS = SLOTS, SLOTS + 1, SLOTS + 2, SLOTS + len(ELSEWHERE)
SLOT_FACTS = {
    "dependents-before": 3,
    "dependents-after-in-stack": 2,
    "dependents-after-in-buffer": 3,
    "dependents-out-of-view": 1,
    "arcs-over": 3,  # arcs with an end on each side of it
    "crossings": 3,  # arcs that cross the one from its head
    "cut": 1,  # that arc is one of those cut to leave no crossing
    "cut-dependents": 2,
    "crosses-arc-of-s0": 1,
    "above-s0": 1,  # an ancestor of s0
    "below-s0": 1,
}
# These stay 0 while the pending words keep their order, and have no need of another.
ORDER_FACTS = {
    "swapped-with-previous": 1,  # the one before it in the stack or buffer comes after it in the sentence
    "swapped-with-s0": 1,
    "swapped-with-b0": 1,
    "swapped-with-head": 1,
    "swapped-with-any-later": 1,
    "trapped-under-arc": 2,  # words between it and its head that are swapped with both
    "traps-arcs": 1,  # it is such a word
    "sorts-before-previous": 1,  # in the order that would make the tree projective
    "sorts-across-s0": 1,
}
STATE_FACTS = {"cuts": 6, "stack-beyond-window": 4, "buffer-beyond-window": 4, "buffer-nearly-empty": 3}
ACTION_FACTS = {"dooms": 8, "builds-gold-arc": 1, "parts-buffer-from-root": 1}
ORDER_START = HEAD_BITS + sum(SLOT_FACTS.values())
SLOT_BITS = ORDER_START + sum(ORDER_FACTS.values())
_SLOT_LIMITS, _ORDER_LIMITS, _STATE_LIMITS, _ACTION_LIMITS = (
    tuple(facts.values()) for facts in (SLOT_FACTS, ORDER_FACTS, STATE_FACTS, ACTION_FACTS)
)


def names(system: System) -> list[str]:
    def counts(facts: dict[str, int]) -> list[str]:
        return [f"{fact}>{count}" if most > 1 else fact for fact, most in facts.items() for count in range(most)]

    slots = [f"s{index}" for index in range(STACK_SLOTS)] + [f"b{index}" for index in range(BUFFER_SLOTS)]
    facts = [f"head={place}" for place in [*slots, *ELSEWHERE]] + counts(SLOT_FACTS | ORDER_FACTS)
    return [
        *(f"{slot}.{fact}" for slot in slots for fact in facts),
        *counts(STATE_FACTS),
        *(f"move({name}).{fact}" for name in system.action_names for fact in counts(ACTION_FACTS)),
        *(f"legal={name}" for name in system.action_names),
    ]


@hot
def _slot(position: int, top: int) -> int:
    if position <= top:
        return min(top - position, STACK_SLOTS) + (DEEPER - STACK_SLOTS) * (top - position >= STACK_SLOTS)
    return STACK_SLOTS + position - top - 1 if position - top <= BUFFER_SLOTS else FURTHER


@hot
def _write_counts(bits: np.ndarray, first: int, counts: tuple[int, ...], limits: tuple[int, ...]) -> int:
    for fact in range(len(limits)):
        for step in range(limits[fact]):
            bits[np.uint64(first + step)] = counts[fact] > step
        first += limits[fact]
    return first


@merged
def _write_slots(row: np.ndarray, view: np.ndarray, top: int, end: int, cut: int, bits: np.ndarray) -> None:
    stack, above, below = bit(top + 1) - 1, ancestors(view, view[HEAD, top]), descendants(view, top) if top else 0
    for at in range(max(top + 1 - STACK_SLOTS, 1), min(top + 1 + BUFFER_SLOTS, end)):
        first, head, dependents, before = _slot(at, top) * SLOT_BITS, view[HEAD, at], view[DEPENDENTS, at], bit(at) - 1
        if head <= 0:
            where = ROOT - head if head < 0 or kernel.gold_head(row, view[WORD, at]) == 0 else DEEPER
        else:
            where = FURTHER if head == end else _slot(head, top)
        bits[np.uint64(first + where)] = 1
        counts = (
            count_bits(dependents & before),
            count_bits(dependents & ~before & stack),
            count_bits(dependents & ~before & ~stack),
            view[OPEN, at] - count_bits(dependents),
            count_bits(view[ARCS_OVER_NEXT_GAP, at] & ~view[ARCS, at]),
            count_bits(view[CROSSING, at]),
            cut >> at & 1,
            count_bits(dependents & cut),
            np.int64(view[CROSSING, at] & view[ARCS, top] != 0),
            above >> at & 1,
            below >> at & 1,
        )
        _write_counts(bits, first + HEAD_BITS, counts, _SLOT_LIMITS)


@inner
def _write_order(view: np.ndarray, top: int, end: int, plan: np.ndarray, bits: np.ndarray) -> None:
    word, head, rank, trapped, traps = view[WORD], view[HEAD], plan[plain.RANK], view[OPEN], 0
    for at in range(end + 1):
        plan[plain.WORD, at], plan[plain.HEAD, at] = at, max(head[at], kernel.NONE)
    plain.rank_line(plan, end + 1)
    for at in range(1, end):
        left, right, trapped[at] = min(at, head[at]), max(at, head[at]), 0
        if left > 0 and right < end and word[left] > word[right]:
            for between in range(left + 1, right):
                if word[left] > word[between] > word[right]:
                    trapped[at], traps = trapped[at] + 1, traps | bit(between)
    smallest = word[end - 1]
    for at in range(end - 1, max(top - STACK_SLOTS, 0), -1):
        own, smallest = word[at], min(smallest, word[at])
        if at <= top + BUFFER_SLOTS:
            counts = (
                np.int64(own < word[at - 1]),
                np.int64((own < word[top]) != (at < top)),
                np.int64(top + 1 < end and (own < word[top + 1]) != (at <= top)),
                np.int64(0 < head[at] < end and (own < word[head[at]]) != (at < head[at])),
                np.int64(smallest < own),
                trapped[at],
                traps >> at & 1,
                np.int64(rank[at] < rank[at - 1]),
                np.int64((rank[at] < rank[top]) != (at < top)),
            )
            _write_counts(bits, _slot(at, top) * SLOT_BITS + ORDER_START, counts, _ORDER_LIMITS)


@hot
def _is_in_order(view: np.ndarray, end: int) -> bool:
    ordered = True
    for at in range(1, end):
        ordered &= view[WORD, at - 1] < view[WORD, at]
    return ordered


@inner
def _parts_buffer_from_root(row: np.ndarray, outlook: np.ndarray) -> bool:
    """Whether the root's arc is reachable, but no word of the buffer would descend from it."""
    parted = False
    for word in range(1, kernel.length(row) + 1):
        parted |= outlook[PARENT, word] == 0
    for place in range(kernel.buffer_front(row), kernel.length(row) + 1):
        parted &= outlook[PARENT, outlook[FRAGMENT, kernel.word_in(row, place)]] != 0
    return parted


@merged
def _write_actions(
    table: np.ndarray, row: np.ndarray, after: np.ndarray, outlook: np.ndarray, first: int, bits: np.ndarray
) -> None:
    doomed = 0 if kernel.is_bottom_up(table) else doomed_arcs(table, row, outlook)
    for action in range(len(table)):
        dooms = builds = parts = 0
        if kernel.is_legal(table, row, action):
            bits[np.uint64(len(bits) - len(table) + action)] = 1
            dooms, builds = kernel.arcs_lost_by(table, row, action), kernel.builds_gold_arc(table, row, action)
            if not kernel.is_bottom_up(table):
                kernel.copy_state(row, after)
                kernel.apply(table, after, action)
                dooms += doomed_arcs(table, after, outlook) - doomed
                parts = _parts_buffer_from_root(after, outlook)
        first = _write_counts(bits, first, (dooms, builds, parts), _ACTION_LIMITS)


@compiled
def write(table: np.ndarray, rows: np.ndarray, observations: np.ndarray) -> None:
    view, plan = np.empty((VIEW_ROWS, POSITIONS), np.int64), np.empty((plain.PLAN_ROWS, POSITIONS), np.int64)
    after, by_word = (
        np.empty(rows.shape[1], np.int16),
        np.empty((OUTLOOK_ROWS + 1, kernel.capacity(rows) + 1), np.int64),
    )
    position_of, swaps = by_word[OUTLOOK_ROWS], plain.can_swap(table)
    fill(position_of, 0)
    for index in range(len(rows)):
        row, bits = rows[index], observations[index]
        fill(bits, 0)
        if kernel.is_done(row):
            continue
        top, end = make_view(table, row, view, position_of)
        cut = cut_crossings(view, end)
        _write_slots(row, view, top, end, cut, bits)
        if swaps and (cut or not _is_in_order(view, end)):
            _write_order(view, top, end, plan, bits)
        counts = (count_bits(cut), top - STACK_SLOTS, end - 1 - top - BUFFER_SLOTS, 4 - kernel.buffer_size(row))
        _write_actions(table, row, after, by_word, _write_counts(bits, SLOTS * SLOT_BITS, counts, _STATE_LIMITS), bits)
