"""A state as the exact oracles see it: the root, the stack and the buffer in one line, with the arcs among them."""

import numpy as np

from parse_gym.jit import hot
from parse_gym.transitions import kernel
from parse_gym.transitions.rows import BUFFER_FRONT, GOLD, NONE, ORDER, PLACE, STACK_SIZE, get


@hot
def head_place(row: np.ndarray, word: int) -> int:
    """The place of a word's gold head, or NONE if that arc is lost or unknown, or the word has a head."""
    return get(row, PLACE, get(row, GOLD, word)) if kernel.head_of(row, word) == NONE else NONE


@hot
def line_up(row: np.ndarray, words: np.ndarray, heads: np.ndarray) -> int:
    """Write the words and the positions of their gold heads in the line (or NONE). Returns its length."""
    size, stack_size = kernel.pending_words(row) + 1, row[STACK_SIZE]
    gap = row[BUFFER_FRONT] - stack_size
    for position in range(size):
        words[position] = get(row, ORDER, position if position < stack_size else position + gap)
        place = head_place(row, words[position])
        heads[position] = place if place < stack_size else place - gap
    return size
