"""Greedy search, in one compiled loop."""

import numpy as np

from parse_gym.jit import lean
from parse_gym.transitions import kernel
from parse_gym_parser.compiled.scorer import Scorer, score
from parse_gym_parser.decoding.hypothesis import Hypothesis, advance, best_allowed, describe, new_hypothesis, start
from parse_gym_parser.decoding.replay import Derivations
from parse_gym_parser.model.blueprint import Blueprint


def greedy_search(blueprint: Blueprint, scorer: Scorer, offsets: np.ndarray) -> Derivations:
    system, lengths = blueprint.system, np.diff(offsets).tolist()
    room = sum(system.most_steps(words, system.detours_per_word * words) for words in lengths)
    return _walk(blueprint, scorer, offsets, np.empty(room, np.int64), offsets * 0, chooses=True)


def score_derivations(
    blueprint: Blueprint, scorer: Scorer, offsets: np.ndarray, actions: np.ndarray, step_offsets: np.ndarray
) -> Derivations:
    """Add the scores of all moves to the actions that another search chose."""
    return _walk(blueprint, scorer, offsets, actions, step_offsets, chooses=False)


def _walk(
    blueprint: Blueprint,
    scorer: Scorer,
    offsets: np.ndarray,
    actions: np.ndarray,
    step_offsets: np.ndarray,
    chooses: bool,
) -> Derivations:
    system, longest = blueprint.system, np.diff(offsets).max()
    found = Derivations(actions, np.empty((len(actions), len(system.moves)), np.float32), step_offsets)
    hypothesis, features = new_hypothesis(longest), np.empty(blueprint.features_per_state, np.int64)
    no_heads = np.full(longest, kernel.NONE)
    _search(system.table, system.detours_per_word, scorer, offsets, no_heads, hypothesis, features, found, chooses)
    return found


@lean
def _search(
    moves: np.ndarray,
    detours_per_word: int,
    scorer: Scorer,
    offsets: np.ndarray,
    no_heads: np.ndarray,
    hypothesis: Hypothesis,
    features: np.ndarray,
    found: Derivations,
    chooses: bool,
) -> None:
    step = 0
    for sentence in range(len(offsets) - 1):
        start(hypothesis, no_heads[: offsets[sentence + 1] - offsets[sentence]], offsets[sentence], detours_per_word)
        while not kernel.is_done(hypothesis.row):
            describe(hypothesis, scorer.layout, features)
            score(scorer, features, found.scores[step])
            if chooses:
                found.actions[step] = best_allowed(moves, hypothesis, found.scores[step], kernel.NONE)
            advance(moves, hypothesis, found.actions[step])
            step += 1
        found.offsets[sentence + 1] = step
