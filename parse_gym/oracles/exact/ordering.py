"""Which move the search tries first. This decides how soon it finds a best play, and never what it answers."""

import numpy as np

from parse_gym.jit import hot, lean, uniform
from parse_gym.oracles.exact.pending import head_place
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import ATTACH, BUFFER_FRONT, KIND, LENGTH, NONE, OPEN, ORDER, SHIFT, STACK_SIZE, get


@hot
def _top_should_sink(row: np.ndarray) -> bool:
    """Whether swapping s0 down the stack brings a finished word nearer to its head."""
    top, word = row[STACK_SIZE] - 1, kernel.word_at(row, 0)
    if get(row, OPEN, word) == 0 and 0 < head_place(row, word) < top:
        return True
    for place in range(1, top):
        below = get(row, ORDER, place)
        if get(row, OPEN, below) == 0 and head_place(row, below) != 0:
            return True
    for place in range(row[BUFFER_FRONT], row[LENGTH] + 1):
        waiting = get(row, ORDER, place)
        if waiting < word and get(row, OPEN, waiting) == 0 and 0 < head_place(row, waiting) < top:
            return True
    return False


@lean
def rank_moves(table: np.ndarray, guide: np.ndarray, noise: float, stream: np.ndarray, ranks: np.ndarray) -> None:
    """Give the most promising action the lowest rank, and illegal ones NONE. `guide` has only the arcs to build."""
    for action in range(len(table)):
        kind = table[action, KIND]
        if not kernel.is_legal(table, guide, action):
            ranks[action] = NONE
            continue
        if kind == ATTACH:
            lost = kernel.arcs_lost_by(table, guide, action)
            ranks[action] = 5 + lost if lost else 1
        elif kind == SHIFT:
            ranks[action] = 3
        else:
            ranks[action] = 2 if _top_should_sink(guide) else 4
        if noise > 0 and uniform(stream) < noise:
            ranks[action] = 0
