"""Walking through training sentences without gradients, to collect states and the oracle's margins for them."""

import time
from typing import NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import compiled, random_streams, uniform
from parse_gym.oracles.base import Oracle
from parse_gym.transitions import kernel
from parse_gym.transitions.state import StateBatch
from parse_gym_parser.compiled import scorer as scoring

EXPLORED_SWAPS_PER_WORD = 2
FINISHED, BAD_MARGINS = -1, -2
# What a step leaves on record, ahead of the state's features. WORD is the batch's word that got its gold head, if any.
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
    oracle: Oracle,
    scorer: scoring.Scorer,
    heads: np.ndarray,
    offsets: np.ndarray,
    policy: Policy,
    rng: np.random.Generator,
) -> Rollout:
    """Parse all sentences in lock step, asking the oracle once a step about the unfinished ones."""
    lengths = np.diff(offsets)
    rows = kernel.new_rows(len(lengths), int(lengths.max()))
    kernel.start_all(rows, heads, offsets)
    first_words, swaps_left = offsets[:-1].copy(), EXPLORED_SWAPS_PER_WORD * lengths
    children, stream = scoring.new_children(len(heads)), random_streams(rng, 1)[0]
    records, all_margins, seconds = [], [], 0.0
    plain_scorer, plain_policy = tuple(scorer), tuple(map(float, policy))  # Numba types these far faster
    while len(rows):
        start = time.perf_counter()
        margins = np.array(oracle.margins(StateBatch(oracle.system, rows)), np.float32, order="C")
        seconds += time.perf_counter() - start
        if margins.shape != (len(rows), len(scorer.moves)):
            raise ParseGymError(
                f"the oracle {oracle.name} gave margins of shape {margins.shape} for {len(rows)} states"
            )
        record, unfinished = _step(plain_scorer, plain_policy, rows, first_words, swaps_left, children, margins, stream)
        if unfinished == BAD_MARGINS:
            raise ParseGymError(f"the oracle {oracle.name} gave a legal move a margin that is not a finite number")
        records.append(record)
        all_margins.append(margins)
        rows = rows[:unfinished]
    steps = np.concatenate(records)
    return Rollout(steps[:, FEATURES:], np.concatenate(all_margins), steps[:, ACTION], steps[:, WORD], seconds)


@compiled
def _choose(
    moves: np.ndarray,
    row: np.ndarray,
    scores: np.ndarray,
    margins: np.ndarray,
    policy: Policy,
    swaps_left: int,
    stream: np.ndarray,
) -> int:
    own, right = kernel.NONE, kernel.NONE
    for action in range(len(moves)):
        if margins[action] == 0 and (right == kernel.NONE or scores[action] > scores[right]):
            right = action
        if scoring.is_allowed(moves, row, action, swaps_left) and (own == kernel.NONE or scores[action] > scores[own]):
            own = action
    return own if margins[own] > policy.tolerance and uniform(stream) < policy.exploration else right


@compiled
def _step(
    plain_scorer: tuple,
    plain_policy: tuple,
    rows: np.ndarray,
    first_words: np.ndarray,
    swaps_left: np.ndarray,
    children: np.ndarray,
    margins: np.ndarray,
    stream: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Advance every state, and move the unfinished ones to the front. Returns the record and their number."""
    scorer, policy = scoring.Scorer(*plain_scorer), Policy(*plain_policy)
    moves, unfinished = scorer.moves, 0
    record = np.empty((len(rows), FEATURES + scoring.STATE_SLOTS + scorer.facts), np.int64)
    hidden, scores = np.empty((2, len(scorer.bias)), np.float32), np.empty(len(moves), np.float32)
    for index in range(len(rows)):
        row, first, features = rows[index], first_words[index], record[index, FEATURES:]
        for action in range(len(moves)):
            if not kernel.is_legal(moves, row, action):
                margins[index, action] = np.inf
            elif not np.isfinite(margins[index, action]):
                return record, BAD_MARGINS
        least = margins[index].min()
        for action in range(len(moves)):
            margins[index, action] -= least
            if moves[action, kernel.KIND] == kernel.SHIFT and margins[index, action] <= policy.free_shift:
                margins[index, action] = 0
        scoring.describe(scorer, row, first, children[first:], features)
        scoring.score(scorer, features, hidden, scores)
        action = _choose(moves, row, scores, margins[index], policy, swaps_left[index], stream)
        word = scoring.take(moves, row, action, children[first:])
        is_right = word != scoring.NO_WORD and kernel.get(row, kernel.HEAD, word) == kernel.get(row, kernel.GOLD, word)
        record[index, ACTION], record[index, WORD] = action, first + word - 1 if is_right else scoring.NO_WORD
        if not kernel.is_done(row):
            if unfinished != index:
                kernel.copy_state(row, rows[unfinished])
            first_words[unfinished] = first
            swaps_left[unfinished] = swaps_left[index] - (moves[action, kernel.KIND] == kernel.SWAP)
            unfinished += 1
    return record, unfinished
