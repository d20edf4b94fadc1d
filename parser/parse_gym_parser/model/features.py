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
MOST_DEPENDENTS = 3  # that a valency tells apart, on each side
HAS_HEAD = (MOST_DEPENDENTS + 1) ** 2  # added to a valency; only arc-eager and Covington keep such words in sight

Layout = tuple[int, bool, bool]
"""How many rows a word has, and whether the last ones are for the slots s3 and b1."""


@hot
def learned_rows(rows_per_word: int) -> int:
    return STAND_INS + 2 * max(rows_per_word, STATE_SLOTS + ARC_SLOTS)


@hot
def _slot_row(rows_per_word: int, first_word: int, slot: int, word: int) -> int:
    if word <= 0:
        return STAND_INS + 2 * slot + (word == 0)
    return learned_rows(rows_per_word) + (first_word + word - 1) * rows_per_word + slot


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


@hot
def _valency(row: np.ndarray, valencies: np.ndarray, word: int) -> int:
    return valencies[word] + HAS_HEAD * (kernel.head_of(row, word) != kernel.NONE) if word > 0 else FACT_VALUES - 1


@inner
def describe_state(
    row: np.ndarray, valencies: np.ndarray, first_word: int, layout: Layout, features: np.ndarray
) -> None:
    """Write the table rows of a state: four slots, the facts if `features` has room for them, and any further slots."""
    s0, s1, s2 = kernel.slot_word(row, 0), kernel.slot_word(row, 1), kernel.slot_word(row, 2)
    b0, (rows_per_word, sees_s3, sees_b1) = kernel.slot_word(row, -1), layout
    for slot in range(STATE_SLOTS):
        features[slot] = _slot_row(rows_per_word, first_word, slot, (s0, s1, s2, b0)[slot])
    facts = (
        _distance(s1, s0),
        _distance(s0, b0),
        _distance(s2, s1),
        _valency(row, valencies, s0),
        _valency(row, valencies, s1),
        _valency(row, valencies, b0),
        min(kernel.last_action(row, 0) + 1, FACT_VALUES - 1),
    )
    for fact in range(min(len(features) - STATE_SLOTS, STATE_FACTS)):
        features[STATE_SLOTS + fact] = fact * FACT_VALUES + facts[fact]
    for from_end in range(1, 1 + sees_s3 + sees_b1):
        word = kernel.slot_word(row, -2 if sees_b1 and from_end == 1 else 3)
        features[len(features) - from_end] = _slot_row(rows_per_word, first_word, rows_per_word - from_end, word)


@hot
def describe_arc(head: int, word: int, first_word: int, rows_per_word: int, features: np.ndarray) -> None:
    features[0] = _slot_row(rows_per_word, first_word, STATE_SLOTS, word)
    features[1] = _slot_row(rows_per_word, first_word, STATE_SLOTS + 1, head)
    features[2] = ARC_FACT * FACT_VALUES + _distance(word, head)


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
            describe_arc(heads[index], index - first + 1, first, rows_per_word, features[index])
