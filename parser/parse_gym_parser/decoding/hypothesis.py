"""A parse in progress, as any search or training walk holds it."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import copy, hot, inner, merged
from parse_gym.transitions import kernel
from parse_gym_parser.model.features import describe_state, with_dependent

FIRST_WORD, DETOURS_LEFT, VALENCIES = range(3)


class Hypothesis(NamedTuple):
    """The kernel's state, and a tally: where the sentence starts in its batch, its budget of detours, its valencies.

    It holds nothing else, so a copy goes on by itself. Many hypotheses are the rows of two matrices.
    """

    row: np.ndarray
    tally: np.ndarray


def new_hypotheses(count: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    return kernel.new_rows(count, longest), np.zeros((count, VALENCIES + longest + 1), np.int64)


def new_hypothesis(longest: int) -> Hypothesis:
    return Hypothesis(*(matrix[0] for matrix in new_hypotheses(1, longest)))


@merged
def start(hypothesis: Hypothesis, gold_heads: np.ndarray, first_word: int, detours_per_word: int) -> None:
    kernel.start(hypothesis.row, gold_heads)
    hypothesis.tally[FIRST_WORD], hypothesis.tally[DETOURS_LEFT] = first_word, detours_per_word * len(gold_heads)
    for word in range(len(gold_heads) + 1):
        hypothesis.tally[VALENCIES + word] = 0


@hot
def copy_hypothesis(source: Hypothesis, target: Hypothesis) -> None:
    kernel.copy_state(source.row, target.row)
    copy(source.tally[: VALENCIES + kernel.length(source.row) + 1], target.tally)


@merged
def is_allowed(moves: np.ndarray, hypothesis: Hypothesis, action: int) -> bool:
    """Legal, and within the budget of detours. Without one, a sentence could take quadratically many steps."""
    row, tally = hypothesis
    return kernel.is_legal(moves, row, action) and (tally[DETOURS_LEFT] > 0 or not kernel.is_detour(moves, row, action))


@inner
def best_allowed(moves: np.ndarray, hypothesis: Hypothesis, scores: np.ndarray, other_than: int) -> int:
    """The allowed action with the highest score, or NONE."""
    best = kernel.NONE
    for action in range(len(moves)):
        if action != other_than and is_allowed(moves, hypothesis, action):
            best = action if best == kernel.NONE or scores[action] > scores[best] else best
    return best


@merged
def describe(hypothesis: Hypothesis, rows_per_word: int, features: np.ndarray) -> None:
    row, tally = hypothesis
    describe_state(row, tally[VALENCIES:], tally[FIRST_WORD], rows_per_word, features)


@inner
def advance(moves: np.ndarray, hypothesis: Hypothesis, action: int) -> tuple[int, int]:
    """Take a legal action. Returns the head and the dependent of its arc, or NONE twice."""
    row, tally = hypothesis
    head, dependent = kernel.arc_of(moves, row, action)
    if dependent != kernel.NONE:
        tally[VALENCIES + head] = with_dependent(tally[VALENCIES + head], dependent < head)
    tally[DETOURS_LEFT] -= kernel.is_detour(moves, row, action)
    kernel.apply(moves, row, action)
    return head, dependent
