"""Systems in which a word leaves as it gets its head. The root takes a word only in the last move.

A swap needs its two words in the order of the sentence, and reverses them for good, so every parse ends.
"""

import numpy as np

from parse_gym.jit import hot
from parse_gym.transitions import rows
from parse_gym.transitions.moves import ATTACH, ATTACH_RETURN, SHIFT, SWAP, SWAP_BUFFER
from parse_gym.transitions.rows import NONE, word_at
from parse_gym.transitions.system import DEPENDENT_DEPTH, HEAD_DEPTH, KIND


@hot
def is_legal(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    kind, words_on_stack, has_b0 = table[action, KIND], rows.stack_size(row) - 1, rows.buffer_size(row) > 0
    if kind == SHIFT:
        return has_b0
    if kind == SWAP:
        return words_on_stack >= 2 and word_at(row, 1) < word_at(row, 0)
    if kind == SWAP_BUFFER:
        return words_on_stack >= 1 and has_b0 and word_at(row, 0) < word_at(row, -1)
    head = table[action, HEAD_DEPTH]
    has_word_as_head = has_b0 if head < 0 else head < words_on_stack
    is_last_move = (head == words_on_stack) & (rows.headless_words(row) == 1)
    return (table[action, DEPENDENT_DEPTH] < words_on_stack) & (has_word_as_head | is_last_move)


@hot
def outcome(table: np.ndarray, row: np.ndarray, action: int) -> tuple[int, int, int]:
    if table[action, HEAD_DEPTH] == table[action, DEPENDENT_DEPTH]:
        return NONE, NONE, NONE
    dependent = word_at(row, table[action, DEPENDENT_DEPTH])
    return word_at(row, table[action, HEAD_DEPTH]), dependent, dependent


@hot
def move_words(table: np.ndarray, row: np.ndarray, action: int) -> None:
    kind = table[action, KIND]
    if kind == SHIFT:
        rows.push(row)
    elif kind == ATTACH:
        rows.remove(row, table[action, DEPENDENT_DEPTH])
    elif kind == SWAP:
        rows.return_to_buffer(row, 1)
    elif kind == SWAP_BUFFER:
        rows.push(row)
        rows.return_to_buffer(row, 1)
        rows.return_to_buffer(row, 0)
    elif kind == ATTACH_RETURN:
        rows.remove(row, 0)
        for _ in range(table[action, HEAD_DEPTH] - 1):
            rows.return_to_buffer(row, 0)


@hot
def is_detour(table: np.ndarray, action: int) -> bool:
    return (table[action, KIND] == SWAP) | (table[action, KIND] == SWAP_BUFFER)


@hot
def is_reachable(table: np.ndarray, row: np.ndarray, word: int) -> bool:
    """Where words leave the stack only at its top, two stack words stay as far apart as they are."""
    gold = rows.gold_head(row, word)
    place, head_place = rows.place_of(row, word), rows.place_of(row, gold)
    found = max(place, head_place) >= rows.stack_size(row)
    for action in range(len(table)):
        found |= table[action, HEAD_DEPTH] == place - head_place > 0
    return found
