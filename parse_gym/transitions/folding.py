"""Shortening a state's buffer by the phrases that are built without a loss whenever their turn comes."""

import numpy as np

from parse_gym.jit import hot, inner
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE


@hot
def _can_fold(row: np.ndarray, word: int, neighbour: int) -> bool:
    gold = kernel.gold_head(row, word)
    return kernel.open_dependents(row, word) == 0 and (gold == neighbour or kernel.place_of(row, gold) == NONE)


@inner
def fold_buffer(row: np.ndarray, leftward_from: int) -> None:
    """Attach, in place, complete buffer words to their neighbours, from the end, as long as that loses nothing.

    Only the words from b`leftward_from` on may go to the word after them.
    """
    front, last = kernel.buffer_front(row), kernel.length(row)
    kept = last + 1  # the words kept so far fill the places from here to the end
    for place in range(last, front - 1, -1):
        word = kernel.word_in(row, place)
        while kept <= last and _can_fold(row, kernel.word_in(row, kept), word):
            kernel.attach(row, word, kernel.word_in(row, kept))
            kept += 1
        if place >= front + leftward_from and kept <= last and _can_fold(row, word, kernel.word_in(row, kept)):
            kernel.attach(row, kernel.word_in(row, kept), word)
        else:
            kept -= 1
            kernel.put_word(row, word, kept)
    row[kernel.BUFFER_FRONT] = kept
