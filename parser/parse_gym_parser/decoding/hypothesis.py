"""A parse in progress, as any search or training walk holds it."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import copy, hot, inner, merged
from parse_gym.transitions import kernel
from parse_gym_parser.model.features import Layout, describe_state, with_dependent

FIRST_WORD, NEWEST_WORD, DETOURS, DETOURS_PER_WORD, VALENCIES = range(5)


class Hypothesis(NamedTuple):
    """The kernel's state, and a tally of what the kernel does not keep.

    That is where the sentence starts in its batch, the furthest word that has been b0, the detours and the valencies.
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
    hypothesis.tally[FIRST_WORD], hypothesis.tally[NEWEST_WORD] = first_word, 1
    hypothesis.tally[DETOURS], hypothesis.tally[DETOURS_PER_WORD] = 0, detours_per_word
    for word in range(len(gold_heads) + 1):
        hypothesis.tally[VALENCIES + word] = 0


@hot
def copy_hypothesis(source: Hypothesis, target: Hypothesis) -> None:
    kernel.copy_state(source.row, target.row)
    copy(source.tally[: VALENCIES + kernel.length(source.row) + 1], target.tally)


@merged
def is_allowed(moves: np.ndarray, hypothesis: Hypothesis, action: int) -> bool:
    """Legal, and within the budget of detours. Without one, a sentence could take quadratically many steps.

    The budget grows with the words read, as an incremental parser does not know how many will follow.
    """
    row, tally = hypothesis
    has_budget = tally[DETOURS] < tally[DETOURS_PER_WORD] * tally[NEWEST_WORD]
    return kernel.is_legal(moves, row, action) and (has_budget or not kernel.is_detour(moves, row, action))


@inner
def best_allowed(moves: np.ndarray, hypothesis: Hypothesis, scores: np.ndarray, other_than: int) -> int:
    """The allowed action with the highest score, or NONE."""
    best = kernel.NONE
    for action in range(len(moves)):
        if action != other_than and is_allowed(moves, hypothesis, action):
            best = action if best == kernel.NONE or scores[action] > scores[best] else best
    return best


@merged
def describe(hypothesis: Hypothesis, layout: Layout, features: np.ndarray) -> None:
    row, tally = hypothesis
    describe_state(row, tally[VALENCIES:], tally[FIRST_WORD], layout, features)


@inner
def advance(moves: np.ndarray, hypothesis: Hypothesis, action: int) -> tuple[int, int]:
    """Take a legal action. Returns the head and the dependent of its arc, or NONE twice."""
    row, tally = hypothesis
    head, dependent = kernel.arc_of(moves, row, action)
    if dependent != kernel.NONE:
        tally[VALENCIES + head] = with_dependent(tally[VALENCIES + head], dependent < head)
    tally[DETOURS] += kernel.is_detour(moves, row, action)
    kernel.apply(moves, row, action)
    tally[NEWEST_WORD] = max(tally[NEWEST_WORD], kernel.slot_word(row, -1))
    return head, dependent
