"""Shortening a state's buffer by the phrases that are built without a loss whenever their turn comes."""

import numpy as np

from parse_gym.jit import hot, inner
from parse_gym.transitions import rows
from parse_gym.transitions.rows import NONE


@hot
def _fold(row: np.ndarray, head: int, dependent: int) -> None:
    rows.add_arc(row, head, dependent)
    rows.put(row, rows.PLACE, dependent, NONE)


@hot
def _can_fold(row: np.ndarray, word: int, neighbour: int) -> bool:
    gold = rows.gold_head(row, word)
    return rows.open_dependents(row, word) == 0 and (gold == neighbour or rows.place_of(row, gold) == NONE)


@inner
def fold_buffer(row: np.ndarray, leftward_from: int) -> None:
    """Attach, in place, complete buffer words to their neighbours, from the end, as long as that loses nothing.

    Only the words from b`leftward_from` on may go to the word after them.
    """
    front, last = rows.buffer_front(row), rows.length(row)
    kept = last + 1  # the words kept so far fill the places from here to the end
    for place in range(last, front - 1, -1):
        word = rows.word_in(row, place)
        while kept <= last and _can_fold(row, rows.word_in(row, kept), word):
            _fold(row, word, rows.word_in(row, kept))
            kept += 1
        if place >= front + leftward_from and kept <= last and _can_fold(row, word, rows.word_in(row, kept)):
            _fold(row, rows.word_in(row, kept), word)
        else:
            kept -= 1
            rows.put_word(row, word, kept)
    row[rows.BUFFER_FRONT] = kept
