import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common import env_util
from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.logger import configure

from parse_gym import ForkEpisodes, ParseGymError, StateBatch, generate_trees, load_oracle
from parse_gym.observations.features import Features
from parse_gym_agents import AveragedDuelingDQN, make_vec_env
from parse_gym_agents.binary_linear import BinaryLinear
from parse_gym_agents.embeddings import TokenBits
from parse_gym_agents.replay import Windows
from tests.states import noisy_states

SWAP = "ParseEnv-Swap-v0"


@pytest.fixture(scope="module")
def agent():
    return AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP, 64, on_illegal="raise", fork=True), seed=0).learn(20_000)


def observations_of(states):
    return Features("paper", states.system)(states.rows)


@pytest.mark.slow
def test_it_learns_to_parse(agent):
    states = StateBatch.initial("swap", generate_trees(150, seed=5, max_length=12))
    while not states.done.all():
        states = states.apply(agent.predict(observations_of(states), deterministic=True)[0])
    assert states.arcs_lost.sum() / states.lengths.sum() < 0.25  # random play gets 0.8 of the heads wrong


@pytest.mark.parametrize(("gamma", "unit", "per_arc"), [(None, "arcs", 1), (0.9, "return", 1.5)])
def test_its_oracle_rounds_the_gaps_between_its_q_values(gamma, unit, per_arc, tmp_path):
    agent = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), gamma=gamma, seed=0)
    agent.network.oracle_layers()[-1][0].normal_(std=3)
    states = noisy_states("swap", generate_trees(20, seed=6))
    q_values = agent.q_net(torch.as_tensor(observations_of(states))).detach().numpy()
    q_values[states.action_masks == 0] = -np.inf
    agent.to_oracle().save(tmp_path / "swap.safetensors")
    oracle = load_oracle(tmp_path / "swap.safetensors", "swap")
    assert np.array_equal(oracle.costs(states), np.round((q_values.max(axis=1, keepdims=True) - q_values) / per_arc))
    assert oracle.unit == unit


@pytest.mark.slow
def test_save_and_load_keep_every_network_and_training_goes_on(agent, tmp_path):
    agent.save(tmp_path / "agent")
    loaded, observations = AveragedDuelingDQN.load(tmp_path / "agent"), observations_of(noisy_states("swap", [[2, 0]]))
    assert all(map(torch.equal, agent.policy.state_dict().values(), loaded.policy.state_dict().values()))
    assert np.array_equal(*(one.predict(observations, deterministic=True)[0] for one in (agent, loaded)))
    assert loaded.to_oracle().system.name == "swap"
    resumed = AveragedDuelingDQN.load(tmp_path / "agent", make_vec_env(SWAP, 16, on_illegal="raise"))
    assert resumed.learn(160, reset_num_timesteps=False)._n_updates == agent._n_updates + 20


def test_exploration_is_legal_and_each_env_tosses_its_own_coin():
    agent = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), seed=0)
    states = noisy_states("swap", generate_trees(100, seed=7))
    greedy, _ = agent.predict(observations_of(states), deterministic=True)
    agent.exploration_rate = 0.5
    actions, _ = agent.predict(observations_of(states))
    assert states.action_masks[np.arange(len(states)), actions].all()
    assert np.mean(actions != greedy) == pytest.approx(0.5 * np.mean(1 - 1 / states.action_masks.sum(axis=1)), abs=0.04)
    assert agent.predict(observations_of(states)[0])[0].shape == ()


def test_the_target_is_the_best_legal_mean_over_past_networks():
    agent = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), n_averaged=2, dueling=False, gamma=0.5)
    q_values = [[0, 0, 0, 0], [8, 0, 3, 100], [0, 6, 3, 100]]
    for network, values in zip([agent.network, *agent.targets], q_values, strict=True):
        weight, bias = network.oracle_layers()[-1]
        weight.zero_()
        bias[:4] = torch.tensor(values)
    after = np.zeros((1, 3, agent.observation_space.n), np.int8)
    after[..., -4:] = [[1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0]]
    ones, terminated = np.ones((1, 3), np.float32), np.array([[0, 0, 1]], np.float32)
    returns = agent._returns(Windows(after, np.zeros((1, 3), int), ones, after, terminated, ones < 0, ones, ones))
    assert returns.ravel().tolist() == [1 + 0.5 * 4, 1 + 0.5 * 3, 1]


def test_the_targets_are_the_last_k_snapshots():
    agent = AveragedDuelingDQN("MlpPolicy", make_vec_env(SWAP), n_averaged=3, target_update_interval=2)
    agent.learn(0)
    for step in range(1, 11):
        agent.network.oracle_layers()[0][1].fill_(step)
        agent._on_step()
    assert sorted(target.oracle_layers()[0][1][0].item() for target in agent.targets) == [6, 8, 10]


@pytest.mark.parametrize("off", [{"n_averaged": 1}, {"dueling": False}, {"prioritized": False}, {"n_steps": 1}])
def test_each_extension_switches_off_and_a_seed_repeats(off):
    def weights(**arguments):
        env = ForkEpisodes(gym.make(SWAP, on_illegal="raise", treebank=[[2, 0, 4, 2]]))
        agent = AveragedDuelingDQN(
            "MlpPolicy", env, learning_starts=50, batch_size=16, seed=1, **{"n_steps": 4} | arguments
        )
        return agent.learn(130).to_oracle().layers[0][0]

    assert np.array_equal(weights(**off), weights(**off))
    assert not np.array_equal(weights(**off), weights())


@pytest.mark.slow
def test_it_learns_cartpole_with_callbacks_and_a_logger(tmp_path):
    agent = AveragedDuelingDQN("MlpPolicy", env_util.make_vec_env("CartPole-v1", 8), batch_size=64, seed=0)
    agent.set_logger(configure(str(tmp_path), ["csv"]))
    stop = StopTrainingOnRewardThreshold(150)
    check = EvalCallback(env_util.make_vec_env("CartPole-v1", 5, seed=1), stop, eval_freq=250, verbose=0)
    agent.learn(60_000, check)
    assert check.best_mean_reward >= 150  # random play gets 22
    assert "train/loss" in (tmp_path / "progress.csv").read_text()
    with pytest.raises(ParseGymError, match="parse-gym environment"):
        agent.to_oracle()


def test_the_lasso_shortens_each_bits_weights_alike_and_stops_at_zero():
    layer = BinaryLinear(3, 2)
    layer.weight.data = torch.tensor([[3.0, -3], [0.5, 0.1], [0, 0]])
    layer.shrink(1)
    torch.testing.assert_close(layer.weight.data, torch.tensor([[2.0, -2], [0, 0], [0, 0]]))


def test_few_tokens_become_bits_and_a_real_vocabulary_does_not():
    space = spaces.Dict({"mask": spaces.MultiBinary(2), "words": spaces.MultiDiscrete([3, 4])})
    bits = TokenBits(space)({"words": torch.tensor([[2, 1]]), "mask": torch.tensor([[1, 0]], dtype=torch.int8)})
    assert bits.tolist() == [[0, 1, 1, 0, 0, 0, 1, 0, 1, 0, 0]]
    others = spaces.MultiDiscrete([3000, 3000]), spaces.MultiDiscrete([3], start=[1]), spaces.Box(0, 1)
    assert [TokenBits.fits(spaces.Dict({"a": part})) for part in (space["words"], *others)] == [True, *[False] * 3]


def test_the_binary_layer_equals_a_dense_one():
    torch.manual_seed(0)
    layer, bits, results = BinaryLinear(77, 13), (torch.rand(9, 77) < 0.2).to(torch.int8), []
    for inputs in (bits, bits.float()):
        outputs = layer(inputs)
        results.append([outputs, *torch.autograd.grad(outputs.square().sum(), list(layer.parameters()))])
    torch.testing.assert_close(*results)
