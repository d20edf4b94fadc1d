import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, strategies as st

from parse_gym_agents.replay import Priorities, PrioritizedReplayBuffer, SumTree


@given(st.lists(st.integers(0, 5), min_size=1, max_size=40).filter(any))
def test_the_sum_tree_finds_what_a_running_sum_finds(weights):
    tree, leaves = SumTree(len(weights)), np.arange(len(weights))
    tree[leaves] = 9.0
    tree[np.tile(leaves, 2)] = np.tile(weights, 2)  # a batch may name a leaf twice
    masses = np.arange(0, sum(weights), 0.5)
    assert tree.total == sum(weights)
    assert tree.find(masses).tolist() == np.searchsorted(np.cumsum(weights), masses, side="right").tolist()
    assert weights[tree.find(np.array([tree.total + 1e-9]))[0]] > 0


def test_draws_follow_the_errors_and_weights_undo_the_bias():
    np.random.seed(0)
    priorities, errors = Priorities(8, alpha=0.5), np.array([1.0, -4.0, 9.0, 16.0])
    priorities.update(np.arange(4), errors)
    items, weights = priorities.draw(10_000, beta=1.0)
    assert np.bincount(items) / 10_000 == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.002)
    assert np.bincount(items, weights) == pytest.approx([1000] * 4, rel=0.01)
    priorities.admit(np.array([4]))
    assert np.mean(priorities.draw(10_000, beta=1.0)[0] == 4) == pytest.approx(4 / 14, abs=0.002)


def test_a_sample_is_one_transition_and_a_truncated_one_bootstraps():
    replay = PrioritizedReplayBuffer(12, spaces.Box(0, 99, (1,)), spaces.Discrete(99), "cpu", n_envs=3)
    infos = [{}, {}, {"TimeLimit.truncated": True}]
    for step in range(6):  # more than it holds
        numbers = 3 * step + np.arange(3)
        replay.add(numbers[:, None], numbers[:, None] + 1, numbers, -numbers, np.array([0, 1, 1]), infos)
    replay.priorities.update(np.arange(12), np.arange(1.0, 13))
    samples, items, _ = replay.sample_weighted(200, beta=0.5)
    numbers = samples.actions[:, 0].numpy()
    assert set(numbers) == set(range(6, 18))
    assert (numbers % 12 == items).all()
    assert (samples.observations[:, 0].numpy() == numbers).all()
    assert (samples.next_observations[:, 0].numpy() == numbers + 1).all()
    assert (samples.rewards[:, 0].numpy() == -numbers).all()
    assert (samples.dones[:, 0].numpy() == (numbers % 3 == 1)).all()
