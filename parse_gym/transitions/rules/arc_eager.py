"""Arc-eager (Nivre 2003), with the tree constraint of Nivre and Fernández-González (2014).

Once the buffer has been empty, `reduce` puts a headless s0 back into it, and that word cannot be shifted onto another.
So the headless words are joined from the right, and the root takes the last of them.
"""

import numpy as np

from parse_gym.jit import inner
from parse_gym.transitions import rows
from parse_gym.transitions.moves import ATTACH, REDUCE, SHIFT
from parse_gym.transitions.rows import BUFFER_EMPTIED, NONE, head_of, word_at
from parse_gym.transitions.system import DEPENDENT_DEPTH, KIND


@inner
def is_legal(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    kind, s0, has_b0 = table[action, KIND], word_at(row, 0), rows.buffer_size(row) > 0
    if kind == REDUCE:
        return s0 != 0 and (head_of(row, s0) != NONE or not has_b0)
    if kind == ATTACH:
        return has_b0 and s0 != 0 and head_of(row, s0) == NONE
    if table[action, DEPENDENT_DEPTH] < 0:
        return has_b0 and s0 != 0
    return has_b0 and (s0 == 0 or not row[BUFFER_EMPTIED])


@inner
def outcome(table: np.ndarray, row: np.ndarray, action: int) -> tuple[int, int, int]:
    kind, s0 = table[action, KIND], word_at(row, 0)
    if kind == ATTACH:
        return word_at(row, -1), s0, s0
    if kind == SHIFT and table[action, DEPENDENT_DEPTH] < 0:
        return s0, word_at(row, -1), NONE
    if kind == REDUCE and head_of(row, s0) != NONE:
        return NONE, NONE, s0
    if kind == REDUCE and rows.pending_words(row) == 1:
        return 0, s0, s0
    return NONE, NONE, NONE


@inner
def move_words(table: np.ndarray, row: np.ndarray, action: int) -> None:
    if table[action, KIND] == SHIFT:
        rows.push(row)
        row[BUFFER_EMPTIED] |= rows.buffer_size(row) == 0
    elif outcome(table, row, action)[2] != NONE:
        rows.remove(row, 0)
    else:
        rows.return_to_buffer(row, 0)


@inner
def is_reachable(row: np.ndarray, word: int) -> bool:
    """A word that has its head takes no more dependents on its left."""
    gold = rows.gold_head(row, word)
    return gold < word or head_of(row, gold) == NONE
