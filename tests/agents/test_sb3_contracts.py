"""Our DQN and vector env do what users of Stable-Baselines3's own expect, under wrappers too."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor

from parse_gym import ForkEpisodes, ParseGymError, evaluate_oracle, parse_with_policy
from parse_gym.treebank import score, toy_treebank
from parse_gym_agents import AveragedDuelingDQN, FullBackupDQN, make_vec_env
from parse_gym_agents.replay import PrioritizedDictReplayBuffer, PrioritizedReplayBuffer

SWAP, WORDS = "ParseEnv-Swap-v0", "ParseWords-Swap-v0"
STRICT = {"on_illegal": "raise", "max_length": 8}
SMALL = {"learning_starts": 40, "batch_size": 16, "buffer_size": 400, "seed": 0}


def inverted(env):
    return wrappers.TransformObservation(env, lambda bits: 1 - bits, env.observation_space)


def timed(env):
    return wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 100))


@pytest.mark.parametrize("prioritized", [True, False])
@pytest.mark.parametrize(
    ("wrap", "keeps_masks"),
    [(timed, True), (lambda env: wrappers.FrameStackObservation(env, 3), True), (inverted, False)],
)
def test_moves_are_legal_under_observation_wrappers(wrap, keeps_masks, prioritized, tmp_path):
    env = wrap(gym.make(SWAP, **STRICT))
    AveragedDuelingDQN("MlpPolicy", env, prioritized=prioritized, **SMALL).learn(120).save(tmp_path / "agent")
    agent = AveragedDuelingDQN.load(tmp_path / "agent", env).learn(20)
    agent.exploration_rate = 0.5
    (observation, info), done = env.reset(seed=0), False
    while not done:
        masks = {} if keeps_masks else {"action_masks": info["action_mask"]}
        observation, _, done, _, info = env.step(agent.predict(observation, **masks)[0])
    assert evaluate_oracle(agent, treebank=[[2, 0, 2]], env=env)["illegal"] == 0
    refused = [agent.to_oracle, lambda: evaluate_oracle(agent)] + [lambda: agent.predict(observation)] * (
        not keeps_masks
    )
    for call in refused:
        with pytest.raises(ParseGymError):
            call()


def test_the_replay_has_the_masks_of_each_next_state_even_after_a_cut():
    env = inverted(ForkEpisodes(gym.make(SWAP, **STRICT), max_steps=5))
    replay = AveragedDuelingDQN("MlpPolicy", env, **SMALL).learn(100).replay_buffer
    assert replay.timeouts.sum() > 5
    assert np.array_equal(replay.next_masks[:100], replay.next_observations[:100, 0, -4:] == 0)


def test_it_learns_under_a_wrapper_of_the_batch():
    envs = VecFrameStack(make_vec_env(SWAP, 4, fork=True, observer=Depth(), **STRICT), 2)
    assert AveragedDuelingDQN("MlpPolicy", envs, **SMALL).learn(200)._n_updates > 10


class Depth:
    space = gym.spaces.Box(0, 99, (1,))

    def __call__(self, states, sentences):
        return (states.stacks >= 0).sum(axis=1, keepdims=True)


def test_a_wrapper_that_cannot_be_told_from_the_env_is_refused():
    agent = AveragedDuelingDQN("MlpPolicy", gym.make(SWAP), **SMALL)
    agent.set_env(inverted(gym.make(SWAP)))
    with pytest.raises(ParseGymError, match="a wrapper changes the legal actions"):
        agent.learn(10)


@pytest.mark.parametrize("prioritized", [True, False])
def test_an_error_that_is_not_finite_stops_training_before_it_spreads(prioritized):
    env = wrappers.TransformReward(gym.make(SWAP), lambda reward: np.inf)
    agent = AveragedDuelingDQN("MlpPolicy", env, prioritized=prioritized, **SMALL)
    with pytest.raises(ParseGymError, match="not a finite number"):
        agent.learn(100)
    assert all(weight.isfinite().all() for weight in agent.network.parameters())


def test_it_learns_to_parse_words_from_a_prioritized_replay_of_dicts(tmp_path):
    envs = make_vec_env(WORDS, 32, **STRICT)
    agent = AveragedDuelingDQN("MultiInputPolicy", envs, 3e-3, batch_size=64, n_averaged=1, seed=0).learn(8000)
    assert isinstance(agent.replay_buffer, PrioritizedDictReplayBuffer)
    agent.save(tmp_path / "agent")
    test = [sentence for sentence in toy_treebank(100, seed=9) if len(sentence) <= 8]
    assert score(test, parse_with_policy(AveragedDuelingDQN.load(tmp_path / "agent"), test)).uas > 70  # random: 20


def test_the_agent_knows_the_system_of_its_latest_env(tmp_path):
    agent, other = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), **SMALL), "ParseEnv-HybridSwap-v0"
    with pytest.raises(ParseGymError, match="plays the system swap, not hybrid-swap"):
        evaluate_oracle(agent, system="hybrid-swap")
    with pytest.raises(ParseGymError, match="plays the system swap, not hybrid-swap"):
        evaluate_oracle(agent, env=gym.make(other))
    agent.save(tmp_path / "agent")
    agent.set_env(make_vec_env(other))
    for one in (agent, AveragedDuelingDQN.load(tmp_path / "agent", gym.make(other))):
        assert one.to_oracle().system.name == "hybrid-swap"


def test_arguments_of_load_take_effect_or_are_refused(tmp_path):
    for stored, kinds in [(True, ReplayBuffer), (False, PrioritizedReplayBuffer)]:
        AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), prioritized=stored, **SMALL).save(tmp_path / "agent")
        assert type(AveragedDuelingDQN.load(tmp_path / "agent", prioritized=not stored).replay_buffer) is kinds
    loaded = AveragedDuelingDQN.load(tmp_path / "agent", prioritized=True, priority_alpha=0.3)
    assert loaded.replay_buffer.priorities.alpha == 0.3
    with pytest.raises(ValueError, match="cannot change"):
        AveragedDuelingDQN.load(tmp_path / "agent", dueling=False)


def test_tensorboard_can_be_switched_on_later(tmp_path):
    agent = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), **SMALL).learn(10)
    agent.tensorboard_log = str(tmp_path)
    agent.learn(10)
    assert list(tmp_path.rglob("events.*"))


@pytest.mark.parametrize(("policy", "name"), [("MlpPolicy", SWAP), ("MultiInputPolicy", WORDS)])
def test_the_network_and_the_policy_save_on_their_own(policy, name, tmp_path):
    agent = AveragedDuelingDQN(policy, make_vec_env(name, 2), **SMALL)
    observations, _ = agent.policy.obs_to_tensor(agent.env.reset())
    agent.q_net.save(tmp_path / "network")
    agent.policy.save(tmp_path / "policy")
    for network in (type(agent.q_net).load(tmp_path / "network"), type(agent.policy).load(tmp_path / "policy").q_net):
        assert torch.equal(network(observations), agent.q_net(observations))


def test_the_full_backup_agents_replay_saves_and_loads(tmp_path):
    first, second = (FullBackupDQN("MlpPolicy", make_vec_env(SWAP, 4), buffer_size=100) for _ in range(2))
    first.learn(40).save_replay_buffer(tmp_path / "replay")
    second.load_replay_buffer(tmp_path / "replay")
    assert first.states.rows.any()
    assert np.array_equal(second.states.rows, first.states.rows)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_monitors_record_every_episode_of_a_forked_batch(tmp_path):
    arguments = {"fork": {"max_steps": 8}, "max_length": 6, "infos": "numeric", "seed": 0}
    inner = make_vec_env(SWAP, 4, monitor_dir=tmp_path / "log", monitor_kwargs={"info_keywords": ["uas"]}, **arguments)
    envs, episodes = VecMonitor(inner, info_keywords=("uas",)), []
    envs.reset()
    for _ in range(30):
        episodes += [info for info in envs.step(inner.action_masks().argmax(axis=1))[3] if "episode" in info]
    envs.close()
    log = load_results(str(tmp_path / "log"))
    assert {info["TimeLimit.truncated"] for info in episodes} == {False, True}
    for key in ("r", "l", "uas"):
        assert sorted(log[key]) == pytest.approx(sorted(info["episode"][key] for info in episodes))


def test_the_batch_passes_settings_on_or_raises():
    envs = make_vec_env(SWAP, 20, seed=0)
    envs.set_attr("mid_start", 1.0)
    envs.env_method("set_wrapper_attr", "max_length", 4)
    envs.reset()
    assert any(state.history for state in envs.get_attr("state"))
    assert max(state.length for state in envs.get_attr("state")) == 4
    for name in ("treebank", "fork", "forking"):
        with pytest.raises(AttributeError):
            envs.set_attr(name, None)
    with pytest.raises(ParseGymError, match="wrapper_class"):
        make_vec_env(SWAP, wrapper_class=timed)
