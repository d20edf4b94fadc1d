"""Walking through training sentences without gradients, to collect states and the oracle's margins for them."""

from typing import NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import hot, inner, lean, random_streams, uniform
from parse_gym.oracles.base import Oracle
from parse_gym.runs.clock import Clock
from parse_gym.transitions import kernel
from parse_gym.transitions.state import StateBatch
from parse_gym_parser.compiled.scorer import Scorer, score
from parse_gym_parser.decoding import hypothesis
from parse_gym_parser.decoding.hypothesis import FIRST_WORD, Hypothesis

EXPLORED_DETOURS_PER_WORD = 2
BAD_MARGINS = -1
# What a step leaves on record, ahead of the state's features. WORD is the batch's word that got its gold head, or NONE.
ACTION, WORD, FEATURES = range(3)


class Policy(NamedTuple):
    """How a walk treats the parser's choices. `Recipe` explains each value."""

    exploration: float
    tolerance: float
    free_shift: float


class Rollout(NamedTuple):
    """One row a state."""

    features: np.ndarray
    margins: np.ndarray
    actions: np.ndarray
    attached_words: np.ndarray
    oracle_seconds: float


def roll_out(
    oracle: Oracle, scorer: Scorer, heads: np.ndarray, offsets: np.ndarray, policy: Policy, rng: np.random.Generator
) -> Rollout:
    """Parse all sentences in lock step, asking the oracle once a step about the unfinished ones."""
    rows, tallies = hypothesis.new_hypotheses(len(offsets) - 1, int(np.diff(offsets).max()))
    _start_all(rows, tallies, heads, offsets)
    moves, stream, clock = oracle.system.table, random_streams(rng, 1)[0], Clock()
    records, all_margins, minutes, scores = [], [], 0.0, np.empty(len(moves), np.float32)
    plain_scorer, plain_policy = tuple(scorer), tuple(map(float, policy))  # Numba types these far faster
    while len(rows):
        start = clock.minutes
        margins = np.array(oracle.margins(StateBatch(oracle.system, rows)), np.float32, order="C")
        minutes += clock.minutes - start
        if margins.shape != (len(rows), len(moves)):
            raise ParseGymError(
                f"the oracle {oracle.name} gave margins of shape {margins.shape} for {len(rows)} states"
            )
        record = np.empty((len(rows), FEATURES + scorer.features_per_state), np.int64)
        unfinished = _step(moves, plain_scorer, plain_policy, rows, tallies, margins, scores, stream, record)
        if unfinished == BAD_MARGINS:
            raise ParseGymError(f"the oracle {oracle.name} gave a legal move a margin that is not a finite number")
        records.append(record)
        all_margins.append(margins)
        rows = rows[:unfinished]
    steps = np.concatenate(records)
    return Rollout(steps[:, FEATURES:], np.concatenate(all_margins), steps[:, ACTION], steps[:, WORD], 60 * minutes)


@lean
def _start_all(rows: np.ndarray, tallies: np.ndarray, heads: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(len(rows)):
        tree = heads[offsets[index] : offsets[index + 1]]
        hypothesis.start(Hypothesis(rows[index], tallies[index]), tree, offsets[index], EXPLORED_DETOURS_PER_WORD)


@inner
def _teach(moves: np.ndarray, row: np.ndarray, margins: np.ndarray, free_shift: float) -> bool:
    """The teaching rule: make each right move's margin 0, and each illegal one's inf. False if one is not finite."""
    least = np.float32(np.inf)
    for action in range(len(moves)):
        if not kernel.is_legal(moves, row, action):
            margins[action] = np.inf
        elif not np.isfinite(margins[action]):
            return False
        least = min(least, margins[action])
    for action in range(len(moves)):
        margins[action] -= least
        if kernel.is_shift(moves, action) and margins[action] <= free_shift:
            margins[action] = 0
    return True


@hot
def _choose(own: int, scores: np.ndarray, margins: np.ndarray, policy: Policy, stream: np.ndarray) -> int:
    """At times the parser's own choice, if that is a mistake. Otherwise the right move that it likes best."""
    right = kernel.NONE
    for action in range(len(scores)):
        if margins[action] == 0 and (right == kernel.NONE or scores[action] > scores[right]):
            right = action
    return own if margins[own] > policy.tolerance and uniform(stream) < policy.exploration else right


@lean
def _step(
    moves: np.ndarray,
    plain_scorer: tuple,
    plain_policy: tuple,
    rows: np.ndarray,
    tallies: np.ndarray,
    margins: np.ndarray,
    scores: np.ndarray,
    stream: np.ndarray,
    record: np.ndarray,
) -> int:
    """Advance every hypothesis, and move the unfinished ones to the front. Returns their number."""
    scorer, policy, unfinished = Scorer(*plain_scorer), Policy(*plain_policy), 0
    for index in range(len(rows)):
        parse, features = Hypothesis(rows[index], tallies[index]), record[index, FEATURES:]
        if not _teach(moves, parse.row, margins[index], policy.free_shift):
            return BAD_MARGINS
        hypothesis.describe(parse, scorer.rows_per_word, features)
        score(scorer, features, scores)
        own = hypothesis.best_allowed(moves, parse, scores, kernel.NONE)
        record[index, ACTION] = action = _choose(own, scores, margins[index], policy, stream)
        head, word = hypothesis.advance(moves, parse, action)
        is_right = word != kernel.NONE and head == kernel.gold_head(parse.row, word)
        record[index, WORD] = parse.tally[FIRST_WORD] + word - 1 if is_right else kernel.NONE
        if not kernel.is_done(parse.row):
            if unfinished != index:
                hypothesis.copy_hypothesis(parse, Hypothesis(rows[unfinished], tallies[unfinished]))
            unfinished += 1
    return unfinished
