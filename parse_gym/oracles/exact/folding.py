"""A shorter state that the real one can imitate, so that a play found for the first is a play for the second.

A finished buffer word next to its head is shifted and attached just when that head is first needed. The converse
fails: a word may be worth keeping, to fill a gap that a move skips, or to sink into the stack and free what it passes.
"""

import numpy as np

from parse_gym.jit import hot, lean
from parse_gym.oracles.exact.pending import head_place
from parse_gym.transitions.kernel import (
    ATTACH,
    BUFFER_FRONT,
    DEPENDENT_DEPTH,
    GOLD,
    HEAD_DEPTH,
    KIND,
    LENGTH,
    NONE,
    OPEN,
    ORDER,
    PLACE,
    get,
    put,
)


@hot
def _takes_left_neighbours(table: np.ndarray) -> bool:
    """Whether a word can take the one before it ahead of any other move that uses it."""
    left = left_hybrid = uses_b0 = False
    for action in range(len(table)):
        if table[action, KIND] == ATTACH:
            head, dependent = table[action, HEAD_DEPTH], table[action, DEPENDENT_DEPTH]
            left |= head == 0 and dependent == 1
            left_hybrid |= head == -1 and dependent == 0
            uses_b0 |= head == -1
    return left_hybrid or (left and not uses_b0)


@hot
def _drop(row: np.ndarray, word: int) -> None:
    put(row, PLACE, word, NONE)
    put(row, OPEN, get(row, GOLD, word), get(row, OPEN, get(row, GOLD, word)) - 1)


@lean
def fold_buffer(table: np.ndarray, row: np.ndarray) -> None:
    """Remove, in place, the finished buffer words that stand next to their heads."""
    leftward, front = _takes_left_neighbours(table), row[LENGTH] + 1
    for place in range(row[LENGTH], row[BUFFER_FRONT] - 1, -1):  # the buffer is rebuilt from its end
        word = get(row, ORDER, place)
        while front <= row[LENGTH]:
            after = get(row, ORDER, front)
            if get(row, OPEN, after) or (get(row, GOLD, after) != word and head_place(row, after) != NONE):
                break
            _drop(row, after)
            front += 1
        if (
            leftward
            and front <= row[LENGTH]
            and get(row, OPEN, word) == 0
            and get(row, GOLD, word) == get(row, ORDER, front)
        ):
            _drop(row, word)
        else:
            front -= 1
            put(row, ORDER, front, word)
            put(row, PLACE, word, front)
    row[BUFFER_FRONT] = front
