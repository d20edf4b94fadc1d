"""States and arcs as the scorers see them.

The first hidden layer is a sum of rows of one table, so a state is only a list of row numbers. The table starts with
learned rows (facts such as a distance, and each slot's stand-ins for the root and for no word). Then come, for every
word, its products with the first layer's weights for each slot, computed once.
"""

import numpy as np

from parse_gym.jit import hot, inner, lean, merged
from parse_gym.transitions import kernel

STATE_SLOTS = 4  # s0, s1, s2 and b0
ARC_SLOTS = 2  # a dependent and its head, for the label
STATE_FACTS = 7
FACT_VALUES = 32
ARC_FACT = STATE_FACTS
STAND_INS = (STATE_FACTS + 1) * FACT_VALUES
LEARNED_ROWS = STAND_INS + 2 * (STATE_SLOTS + ARC_SLOTS)
MOST_DEPENDENTS = 3  # that a valency tells apart, on each side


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


@merged
def with_dependent(valency: int, is_left: bool) -> int:
    """A valency is a number of two digits: the word's dependents so far on its left, and those on its right."""
    digit = MOST_DEPENDENTS + 1 if is_left else 1
    return valency + digit * (valency // digit % (MOST_DEPENDENTS + 1) < MOST_DEPENDENTS)


@inner
def describe_state(
    row: np.ndarray, valencies: np.ndarray, first_word: int, rows_per_word: int, features: np.ndarray
) -> None:
    """Write the table rows of a state: its slots, and as many facts as `features` has room for."""
    s0, s1, s2 = kernel.slot_word(row, 0), kernel.slot_word(row, 1), kernel.slot_word(row, 2)
    b0, no_valency = kernel.slot_word(row, -1), FACT_VALUES - 1
    for slot in range(STATE_SLOTS):
        features[slot] = _slot_row(rows_per_word, first_word, slot, (s0, s1, s2, b0)[slot])
    facts = (
        _distance(s1, s0),
        _distance(s0, b0),
        _distance(s2, s1),
        valencies[s0] if s0 > 0 else no_valency,
        valencies[s1] if s1 > 0 else no_valency,
        valencies[b0] if b0 > 0 else no_valency,
        min(kernel.last_action(row, 0) + 1, FACT_VALUES - 1),
    )
    for fact in range(len(features) - STATE_SLOTS):
        features[STATE_SLOTS + fact] = fact * FACT_VALUES + facts[fact]


def describe_arcs(heads: np.ndarray, offsets: np.ndarray, rows_per_word: int) -> np.ndarray:
    """The table rows from which each word's label is scored."""
    features = np.empty((len(heads), ARC_SLOTS + 1), np.int64)
    _describe_arcs(heads, offsets, rows_per_word, features)
    return features


@lean
def _describe_arcs(heads: np.ndarray, offsets: np.ndarray, rows_per_word: int, features: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        first = offsets[sentence]
        for index in range(first, offsets[sentence + 1]):
            word, head = index - first + 1, heads[index]
            features[index, 0] = _slot_row(rows_per_word, first, STATE_SLOTS, word)
            features[index, 1] = _slot_row(rows_per_word, first, STATE_SLOTS + 1, head)
            features[index, 2] = ARC_FACT * FACT_VALUES + _distance(word, head)
