"""Covington's non-projective system, in the list-based form of Nivre (2008).

The stack is the first list, and the words between s0 and b0 are the second. No word changes its place or leaves.
The last word is the last chance to join the fragments, so there a move is legal only if one tree can still result.
The last `shift` then gives the one headless word to the root. That rules out no tree.
"""

import numpy as np

from parse_gym.jit import hot, inner
from parse_gym.transitions import rows
from parse_gym.transitions.moves import SHIFT
from parse_gym.transitions.rows import BUFFER_FRONT, NONE, STACK_SIZE, head_of
from parse_gym.transitions.system import DEPENDENT_DEPTH, HEAD_DEPTH, KIND


@inner
def top_of(row: np.ndarray, word: int) -> int:
    """The headless word that this one descends from, by the arcs built so far."""
    while head_of(row, word) > 0:
        word = head_of(row, word)
    return word


@inner
def destined_root(row: np.ndarray) -> int:
    """The word that can no longer get any head but the root, or NONE."""
    last = rows.length(row)
    if rows.buffer_front(row) < last:
        return NONE
    if head_of(row, last) != NONE:
        return top_of(row, last)
    for word in range(rows.stack_size(row), last):
        if head_of(row, word) == NONE:
            return word
    return NONE


@inner
def is_legal(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    s0, b0, last = rows.stack_size(row) - 1, rows.buffer_front(row), rows.length(row)
    if table[action, KIND] == SHIFT:
        return b0 < last or rows.headless_words(row) == 1
    if s0 == 0 or b0 > last:
        return False
    if table[action, HEAD_DEPTH] < 0:
        return head_of(row, s0) == NONE and top_of(row, b0) != s0
    root = destined_root(row)
    if table[action, DEPENDENT_DEPTH] < 0:
        return head_of(row, b0) == NONE and (top_of(row, s0) != b0 if root == NONE else top_of(row, s0) == root)
    if b0 < last:
        return True
    if head_of(row, s0) == NONE:  # to pass it is to make it the root's word
        if root != NONE:
            return root == s0
        root = s0
    if root == NONE or head_of(row, b0) != NONE:
        return True
    word = s0 - 1  # the last word must yet meet a word of that fragment, to take as its head
    while word > 0 and top_of(row, word) != root:
        word -= 1
    return word > 0


@inner
def outcome(table: np.ndarray, row: np.ndarray, action: int) -> tuple[int, int, int]:
    s0, b0 = rows.stack_size(row) - 1, rows.buffer_front(row)
    if table[action, HEAD_DEPTH] < 0:
        return b0, s0, NONE
    if table[action, DEPENDENT_DEPTH] < 0:
        return s0, b0, NONE
    if table[action, KIND] == SHIFT and b0 == rows.length(row):
        return 0, top_of(row, b0), NONE
    return NONE, NONE, NONE


@hot
def move_words(table: np.ndarray, row: np.ndarray, action: int) -> None:
    if table[action, KIND] == SHIFT:
        row[BUFFER_FRONT] += 1
        row[STACK_SIZE] = row[BUFFER_FRONT]
    else:
        row[STACK_SIZE] -= 1


@hot
def is_detour(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    is_no_arc = (table[action, KIND] != SHIFT) & (table[action, HEAD_DEPTH] == table[action, DEPENDENT_DEPTH])
    return is_no_arc & (rows.buffer_front(row) < rows.length(row))


@hot
def will_meet(row: np.ndarray, one: int, other: int) -> bool:
    """Whether the two words are s0 and b0 now, or can be later."""
    b0, right = rows.buffer_front(row), max(one, other)
    return (right > b0) | ((right == b0) & (min(one, other) < rows.stack_size(row)))


@inner
def is_reachable(row: np.ndarray, word: int) -> bool:
    gold = rows.gold_head(row, word)
    if gold == 0:
        root = destined_root(row)
        return (root == NONE) | (root == word)
    if word == rows.length(row) and destined_root(row) != NONE and top_of(row, gold) != destined_root(row):
        return False
    return will_meet(row, word, gold)
