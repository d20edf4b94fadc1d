"""The wrapper and the batched env must both sample as the paper's section 2.3 says."""

import gymnasium as gym
import numpy as np
import pytest

from parse_gym import ForkEpisodes


def wrapped(treebank, **fork):
    env = ForkEpisodes(gym.make("ParseEnv-Swap-v0", treebank=treebank), **fork)
    return env.reset, env.step, lambda: env.unwrapped.state


def batched(treebank, **fork):
    envs = gym.make_vec("ParseEnv-Swap-v0", treebank=treebank, fork=fork or True, autoreset_mode="Disabled")

    def first(results):
        *values, infos = results
        return (*(value[0] for value in values), {key: value[0] for key, value in infos.items()})

    return (lambda **how: first(envs.reset(**how))), (lambda action: first(envs.step([action]))), lambda: envs.state[0]


def episodes(make, count, treebank, **fork):
    """For each episode: its reset info, the states that it acted in, and how it ended."""
    reset, step, state = make(treebank, **fork)
    for episode in range(count):
        _, info = reset(seed=None if episode else 0)
        states, ending = [], (False, False)
        while not any(ending):
            states.append(state())
            ending = step(int(states[-1].action_mask.argmax()))[2:4]
        yield info, states, ending


LONG = [list(range(200))]
pytestmark = pytest.mark.parametrize("make", [wrapped, batched])


def test_a_fork_is_one_legal_move_from_a_visited_state_and_each_sentence_has_a_limit(make):
    played = list(episodes(make, 12, LONG, probability=1.0, max_forks=3, max_steps=7))
    assert [info["forked"] for info, _, _ in played] == [False, True, True, True] * 3
    reachable = set()
    for info, states, ending in played:
        assert (len(states), ending) == (7, (False, True))
        assert info["arcs_lost_before"] == states[0].arcs_lost
        assert states[0] in reachable if info["forked"] else states[0].history == ()
        reachable |= {state.apply(action) for state in states for action in np.flatnonzero(state.action_mask)}


def test_forks_come_at_their_rate(make):
    played = list(episodes(make, 400, LONG, probability=0.03, max_forks=100, max_steps=10))
    assert np.mean([info["forked"] for info, _, _ in played]) == pytest.approx(0.3, abs=0.07)


def test_termination_wins_a_tie_and_no_fork_is_finished(make):
    for info, states, ending in episodes(make, 6, [[0]], probability=1.0, max_steps=2):
        assert (len(states), ending) == (1 if info["forked"] else 2, (True, False))


def test_a_seed_empties_the_queue_and_options_bypass_it(make):
    reset, step, state = make(LONG, probability=1.0)
    reset(seed=0)
    step(0)
    assert not reset(options={"heads": [0]})[1]["forked"]
    assert state().gold_heads == [0]
    assert reset()[1]["forked"]
    step(0)
    assert not reset(seed=0)[1]["forked"]
    assert not reset()[1]["forked"]
