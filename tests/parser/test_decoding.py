import numpy as np
import pytest

from parse_gym.transitions.system import SYSTEMS
from parse_gym_parser.compiled import scorer as scoring
from parse_gym_parser.decoding import greedy as decoding
from tests.reference import Configuration

WORDS, HIDDEN = 9, 16
SLOTS = ("s0", "s1", "s2", "b0")


def random_scorer(system, rng):
    """It reads the four slots and no facts."""

    def weights(*shape):
        return rng.normal(size=shape).astype(np.float32)

    table, actions = weights(scoring.LEARNED_ROWS + WORDS * len(SLOTS), HIDDEN), len(system.moves)
    no_deep_layer = weights(0, HIDDEN), weights(0)
    output = weights(actions, HIDDEN) / 4, weights(actions)
    return scoring.Scorer(system.table, table, len(SLOTS), 0, weights(HIDDEN), *no_deep_layer, *output)


def scores_of(scorer, state):
    rows = [
        scoring.LEARNED_ROWS + (word - 1) * len(SLOTS) + slot if word else scoring.STAND_INS + 2 * slot + (word == 0)
        for slot, word in enumerate(map(state.slot, SLOTS))
    ]
    return scorer.output @ np.maximum(scorer.table[rows].sum(axis=0) + scorer.bias, 0) + scorer.output_bias


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("seed", range(5))
def test_the_lead_over_other_heads_is_the_least_over_all_arcs_passed_by(name, seed):
    system = SYSTEMS[name]
    scorer = random_scorer(system, np.random.default_rng(seed))
    decoded = decoding.decode(scorer, np.array([0, WORDS]))
    state, expected = Configuration.initial([0] * WORDS), [decoding.CERTAIN] * WORDS
    for action in decoded.actions:
        scores = scores_of(scorer, state)
        for move, score in zip(system.moves, scores, strict=True):
            if move.kind == "attach" and state.is_legal(move):
                index = state.slot(move.dependent) - 1
                if state.slot(move.head) != decoded.heads[index]:
                    expected[index] = min(expected[index], scores[action] - score)
        state = state.apply(system.moves[action])
    assert state.heads == decoded.heads.tolist()
    np.testing.assert_allclose(decoded.leads[:, decoding.OVER_OTHER_HEADS], expected, atol=1e-4)
