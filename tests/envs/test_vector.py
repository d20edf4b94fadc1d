import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from parse_gym import IllegalActionError, ParseGymError, State, generate_trees
from parse_gym.envs import env_id
from parse_gym.transitions.system import SYSTEMS

SHORT = generate_trees(50, seed=1, median_length=6)


def mostly_legal(rng, masks):
    return (rng.random(masks.shape) + masks * (rng.random((len(masks), 1)) < 0.55)).argmax(axis=1)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_batch_is_in_lock_step_with_single_envs(system, mode):
    arguments = {"treebank": SHORT, "max_illegal": 3, "mid_start": 0.3, "max_episode_steps": 15}
    envs = gym.make_vec(env_id(system), num_envs=6, autoreset_mode=mode, **arguments)
    singles, rng = [gym.make(env_id(system), **arguments) for _ in range(6)], np.random.default_rng(0)
    endings = set()

    def follow_start(env, observations, infos):
        observation, info = singles[env].reset(options={"state": envs.state[env]})
        assert np.array_equal(observation, observations[env])
        assert all(np.array_equal(value, infos[key][env]) and infos[f"_{key}"][env] for key, value in info.items())

    started, idle = envs.reset(seed=0), np.zeros(6, bool)
    for env in range(6):
        follow_start(env, *started)
    for _ in range(150):
        actions = mostly_legal(rng, envs.action_masks())
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        ended = terminated | truncated
        for env in range(6):
            if idle[env]:
                assert (rewards[env], ended[env]) == (0, False)
                follow_start(env, observations, infos)
                continue
            observation, reward, *flags, info = singles[env].step(actions[env])
            was_reset = ended[env] and mode is AutoresetMode.SAME_STEP
            ours = infos["final_info"] if was_reset else infos
            assert np.array_equal(observation, (infos["final_obs"] if was_reset else observations)[env])
            assert (reward, flags[0], any(flags)) == (rewards[env], terminated[env], ended[env])
            assert all(np.array_equal(value, ours[key][env]) and ours[f"_{key}"][env] for key, value in info.items())
            endings.add((flags[0], flags[1], info["illegal"]))
            if was_reset:
                follow_start(env, observations, infos)
        idle = ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED:
            started = envs.reset(options={"reset_mask": ended})
            for env in np.flatnonzero(ended):
                follow_start(env, *started)
    assert {(True, False, False), (True, False, True), (False, True, False)} <= endings


def test_a_seed_repeats_and_a_pickle_goes_on():
    def trace(envs, steps=60):
        rng = np.random.default_rng(0)
        return np.array([envs.step(mostly_legal(rng, envs.action_masks()))[0] for _ in range(steps)])

    envs = gym.make_vec("ParseEnv-Swap-v0", num_envs=4, fork={"probability": 0.5})
    envs.reset(seed=5)
    first = trace(envs)
    assert np.array_equal(trace(pickle.loads(pickle.dumps(envs))), trace(envs))
    envs.reset(seed=5)
    assert np.array_equal(trace(envs), first)
    envs.reset(seed=6)
    assert not np.array_equal(trace(envs), first)


def test_options_may_bring_a_longer_tree_than_any_in_the_treebank():
    envs, chain = gym.make_vec("ParseEnv-Swap-v0", num_envs=2, treebank=[[0]], fork=True), list(range(200))
    envs.reset(seed=0, options={"heads": chain})
    envs.step([0, 0])
    assert list(envs.state) == [State.initial("swap", chain).apply(0)] * 2


def test_bad_actions_are_refused_before_any_env_moves():
    envs = gym.make_vec("ParseEnv-Swap-v0", num_envs=2, on_illegal="raise")
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0)
    before = list(envs.state)
    for actions, error in [([0, 1], IllegalActionError), ([0, 9], IllegalActionError), ([0], ParseGymError)]:
        with pytest.raises(error):
            envs.step(actions)
    assert list(envs.state) == before
