"""Scoring states in compiled code, for decoding and for the rollouts of training.

The first hidden layer is a sum of rows of one table, so a state is only a list of row numbers. The table starts with
learned rows (facts such as a distance, and each slot's stand-ins for the root and for no word). Then come, for every
word, its products with the first layer's weights for each slot, computed once.
"""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import compiled, hot, lean, vectorized
from parse_gym.transitions import kernel

STATE_SLOTS = 4  # s0, s1, s2 and b0
ARC_SLOTS = 2  # a dependent and its head, for the label
STATE_FACTS = 7
FACT_VALUES = 32
ARC_FACT = STATE_FACTS
STAND_INS = (STATE_FACTS + 1) * FACT_VALUES
LEARNED_ROWS = STAND_INS + 2 * (STATE_SLOTS + ARC_SLOTS)
NO_WORD = -1
LEFT, RIGHT = range(2)
MOST_CHILDREN = 3  # that a valency tells apart, on each side


class Scorer(NamedTuple):
    """The weights that score actions. `deep[input, output]` is the second hidden layer, and may be empty."""

    moves: np.ndarray
    table: np.ndarray
    rows_per_word: int
    facts: int
    bias: np.ndarray
    deep: np.ndarray
    deep_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray


@hot
def _slot_row(rows_per_word: int, first_word: int, slot: int, word: int) -> int:
    if word <= 0:
        return STAND_INS + 2 * slot + (word == 0)
    return LEARNED_ROWS + (first_word + word - 1) * rows_per_word + slot


@hot
def _distance(left: int, right: int) -> int:
    if left <= 0 or right <= 0:
        return 0
    gap = abs(right - left)
    bucket = min(gap, 5) + (gap > 6) + (gap > 9) + (gap > 14) + (gap > 24)
    return 2 * bucket + (right < left)


@hot
def _valency(children: np.ndarray, word: int) -> int:
    if word <= 0:
        return FACT_VALUES - 1
    left, right = children[word - 1, LEFT], children[word - 1, RIGHT]
    return min(left, MOST_CHILDREN) * (MOST_CHILDREN + 1) + min(right, MOST_CHILDREN)


@hot
def _stack_word(row: np.ndarray, depth: int) -> int:
    return kernel.word_at(row, depth) if depth < row[kernel.STACK_SIZE] else NO_WORD


@compiled
def new_children(words: int) -> np.ndarray:
    """Room to count each word's dependents on its left and on its right."""
    return np.zeros((words, 2), np.int64)


@lean
def describe(scorer: Scorer, row: np.ndarray, first_word: int, children: np.ndarray, features: np.ndarray) -> None:
    """Write the table rows of a state. `children` counts the dependents of the sentence's words so far."""
    s0, s1, s2 = _stack_word(row, 0), _stack_word(row, 1), _stack_word(row, 2)
    b0 = kernel.word_at(row, -1) if kernel.buffer_size(row) else NO_WORD
    for slot, word in enumerate((s0, s1, s2, b0)):
        features[slot] = _slot_row(scorer.rows_per_word, first_word, slot, word)
    facts = (
        _distance(s1, s0),
        _distance(s0, b0),
        _distance(s2, s1),
        _valency(children, s0),
        _valency(children, s1),
        _valency(children, b0),
        min(row[kernel.HISTORY] + 1, FACT_VALUES - 1),
    )
    for fact in range(scorer.facts):
        features[STATE_SLOTS + fact] = fact * FACT_VALUES + facts[fact]


@compiled
def describe_arcs(heads: np.ndarray, offsets: np.ndarray, rows_per_word: int) -> np.ndarray:
    """The table rows from which each word's label is scored."""
    features = np.empty((len(heads), ARC_SLOTS + 1), np.int64)
    for sentence in range(len(offsets) - 1):
        first = offsets[sentence]
        for index in range(first, offsets[sentence + 1]):
            word, head = index - first + 1, heads[index]
            features[index, 0] = _slot_row(rows_per_word, first, STATE_SLOTS, word)
            features[index, 1] = _slot_row(rows_per_word, first, STATE_SLOTS + 1, head)
            features[index, 2] = ARC_FACT * FACT_VALUES + _distance(word, head)
    return features


@vectorized
def sum_rows(table: np.ndarray, rows: np.ndarray, bias: np.ndarray, total: np.ndarray) -> None:
    for unit in range(len(bias)):
        total[unit] = bias[unit]
    for row in rows:
        values = table[row]
        for unit in range(len(bias)):
            total[unit] += values[unit]


@vectorized
def _rectified_product(weights: np.ndarray, bias: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    for unit in range(len(bias)):
        total, row = bias[unit], weights[unit]
        for index in range(len(inputs)):
            total += row[index] * max(inputs[index], np.float32(0))
        outputs[unit] = total


@vectorized
def _add_active_rows(weights: np.ndarray, bias: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """The same product for `weights[input, output]`. It skips the many inputs that the rectifier makes zero."""
    for unit in range(len(bias)):
        outputs[unit] = bias[unit]
    for index in range(len(inputs)):
        if inputs[index] > 0:
            value, row = inputs[index], weights[index]
            for unit in range(len(bias)):
                outputs[unit] += value * row[unit]


@lean
def score(scorer: Scorer, features: np.ndarray, hidden: np.ndarray, scores: np.ndarray) -> None:
    """`hidden` is room for two hidden layers."""
    sum_rows(scorer.table, features, scorer.bias, hidden[0])
    last = 0
    if len(scorer.deep):
        _add_active_rows(scorer.deep, scorer.deep_bias, hidden[0], hidden[1])
        last = 1
    _rectified_product(scorer.output, scorer.output_bias, hidden[last], scores)


@hot
def is_allowed(moves: np.ndarray, row: np.ndarray, action: int, swaps_left: int) -> bool:
    """Legal, and within a budget of swaps. Without one, a sentence could take quadratically many steps."""
    return kernel.is_legal(moves, row, action) and (swaps_left > 0 or moves[action, kernel.KIND] != kernel.SWAP)


@lean
def take(moves: np.ndarray, row: np.ndarray, action: int, children: np.ndarray) -> int:
    """Apply an action, and return the word that it attaches, or NO_WORD."""
    dependent = NO_WORD
    if moves[action, kernel.KIND] == kernel.ATTACH:
        dependent = kernel.word_at(row, moves[action, kernel.DEPENDENT_DEPTH])
        head = kernel.word_at(row, moves[action, kernel.HEAD_DEPTH])
        if head:
            children[head - 1, LEFT if dependent < head else RIGHT] += 1
    kernel.apply(moves, row, action)
    return dependent
