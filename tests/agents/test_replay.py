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


def test_a_window_follows_one_env_and_says_where_its_episode_stops():
    replay = PrioritizedReplayBuffer(18, spaces.Box(0, 99, (1,)), spaces.Discrete(99), "cpu", n_envs=3)
    for step in range(8):  # more than it holds
        numbers = 3 * step + np.arange(3)
        after = np.where(numbers == 12, 99, numbers + 3)  # as if the env had been reset there
        infos = [{"TimeLimit.truncated": number == 17} for number in numbers]
        replay.add(numbers[:, None], after[:, None], numbers, -numbers, np.isin(numbers, [10, 17]), infos)
    replay.priorities.update(np.arange(18), np.arange(1.0, 19))
    windows = replay.sample_windows(300, 3, beta=0.5)
    numbers = windows.actions
    assert set(numbers.flat) == set(range(6, 24))
    assert (numbers % 18 == windows.items).all()
    assert (windows.observations[..., 0] == numbers).all()
    assert (windows.rewards == -numbers).all()
    assert (windows.terminated == (numbers == 10)).all()  # a truncated episode bootstraps
    assert (windows.continues[:-1] == ~np.isin(numbers[:-1], [10, 12, 17])).all()
    assert (numbers[1:] == numbers[:-1] + 3).all()
