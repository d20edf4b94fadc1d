import numpy as np
import pytest

from parse_gym import Oracle, ParseGymError, State, load_oracle
from parse_gym.treebank import toy_treebank
from parse_gym_parser.compiled.scorer import action_scorer
from parse_gym_parser.model.features import LEARNED_ROWS
from parse_gym_parser.model.stored import Model
from parse_gym_parser.training.recipes import BASE
from parse_gym_parser.training.rollout import Policy, roll_out

TREES = [sentence.heads for sentence in toy_treebank(12, 5)]


def random_rollout(folder, oracle, trees, exploration, free_shift=0.0):
    model, rng = Model.load(folder), np.random.default_rng(0)
    heads, offsets = np.concatenate(trees), np.cumsum([0, *map(len, trees)])
    rows = LEARNED_ROWS + len(heads) * model.blueprint.rows_per_word
    scorer = action_scorer(model.blueprint, model.weights.get, rng.normal(size=(rows, 32)).astype(np.float32))
    policy = Policy(exploration, 0.0, free_shift)
    return roll_out(oracle, scorer, heads, offsets, policy, rng)


def test_without_exploration_every_word_gets_its_gold_head(folders):
    rollout = random_rollout(folders["tuned"], load_oracle("static"), TREES, 0.0)
    assert sorted(rollout.attached_words[rollout.attached_words >= 0]) == list(range(sum(map(len, TREES))))


def test_exploration_follows_mistakes_and_records_the_oracles_margins_for_them(folders):
    oracle, tree = load_oracle("learned"), max(TREES, key=len)
    rollout, state = random_rollout(folders["tuned"], oracle, [tree], 1.0), State.initial("swap", tree)
    for action, margins in zip(rollout.actions, rollout.margins, strict=True):
        np.testing.assert_allclose(margins, oracle.margins(state))
        state = state.apply(action)
    assert state.done
    assert (rollout.attached_words >= 0).sum() == len(tree) - state.arcs_lost < len(tree)


@pytest.mark.parametrize(
    ("tree", "right_moves"),
    [
        ([2, 0, 2], {"shift", "left"}),  # word 1 can still be attached after word 3
        ([0, 1, 1], {"right"}),  # after a shift, word 2 would have to be swapped or skipped
    ],
)
def test_a_shift_is_right_too_if_it_only_puts_off_a_ready_arc(folders, tree, right_moves):
    oracle = load_oracle("learned")
    after_two_shifts = random_rollout(folders["tuned"], oracle, [tree], 0.0, BASE.free_shift).margins[2]
    assert {oracle.system.action_names[action] for action in np.flatnonzero(after_two_shifts == 0)} == right_moves


def test_a_state_is_described_by_three_stack_words_and_one_buffer_word(folders):
    tree = max(TREES, key=len)
    rollout, state = random_rollout(folders["paper"], load_oracle("static"), [tree], 0.0), State.initial("swap", tree)
    for action, features in zip(rollout.actions, rollout.features, strict=True):
        words = [*[*state.stack[::-1], None, None][:3], [*state.buffer, None][0]]
        found = [(row - LEARNED_ROWS) // 4 + 1 if row >= LEARNED_ROWS else None for row in features]
        assert found == [word or None for word in words]
        state = state.apply(action)


@pytest.mark.parametrize(("margins", "message"), [([np.nan] * 4, "not a finite number"), ([0.0] * 3, "of shape")])
def test_a_faulty_oracle_is_named(folders, margins, message):
    class Faulty(Oracle):
        system = load_oracle("static").system

        def batch_costs(self, states):
            return np.tile(margins, (len(states), 1))

    with pytest.raises(ParseGymError, match=f"the oracle custom .*{message}"):
        random_rollout(folders["tuned"], Faulty(), TREES, 0.0)
