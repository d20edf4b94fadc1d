from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from hypothesis import given, strategies as st
from stable_baselines3.common.buffers import ReplayBuffer

from parse_gym import State, StateBatch, generate_trees, load_system
from parse_gym_agents import AveragedDuelingDQN
from parse_gym_agents.decomposition import Episodes
from parse_gym_agents.returns import lambda_returns, watkins_traces
from tests.reference import Configuration

SWAP = "ParseEnv-Swap-v0"


def best_play(agent, system, heads):
    """Where the agent ends if all its Q-values are right. They come from a search through every state."""
    moves, solved = load_system(system).moves, {}
    objectives = cache(lambda reward: agent._objectives(np.array(reward)))

    def solve(now):
        if now.future not in solved:
            legal = np.array([now.is_legal(move) for move in moves])
            values = np.zeros((agent.network.groups, len(moves)))
            for action in np.flatnonzero(legal):
                after, lost = now.apply(moves[action]), now.arcs_lost(moves[action])
                rewards, discounts = objectives(-float(lost) if lost else moves[action].lossless_reward)
                values[:, action] = rewards + (0 if after.done else discounts * solve(after)[1])
            best = agent.network.choose(values[None], legal[None])[0]
            solved[now.future] = best, values[:, best]
        return solved[now.future]

    state, now = State.initial(system, heads), Configuration.initial(heads)
    while not now.done:
        action = solve(now)[0]
        state, now = state.apply(action), now.apply(moves[action])
    return state


def fewest_wrong_heads(system, heads):
    """By playing every parse there is."""
    states, fewest = StateBatch.initial(system, [heads]), len(heads)
    while len(states):
        parents, actions = states.action_masks.nonzero()
        states = states[parents].apply(actions)
        fewest, states = states.arcs_lost[states.done].min(initial=fewest), states[~states.done]
    return fewest


@pytest.mark.slow
@pytest.mark.parametrize(("system", "misleading"), [("swap", [4, 0, 5, 3, 2]), ("hybrid", [2, 7, 0, 6, 2, 5, 3])])
def test_by_default_the_best_return_is_that_of_a_best_tree(system, misleading):
    env = gym.make("ParseEnv-v0", system=system)
    ours, papers = (AveragedDuelingDQN("MlpPolicy", env, buffer_size=1, gamma=gamma) for gamma in (None, 0.9))
    trees = [misleading, *(tree.tolist() for tree in generate_trees(8, 3, max_length=5, displacement_rates=(0.9,)))]
    fewest = [0 if system == "swap" else fewest_wrong_heads(system, heads) for heads in trees]
    assert [best_play(ours, system, heads).arcs_lost for heads in trees] == fewest
    assert best_play(papers, system, misleading).arcs_lost > fewest[0]


def test_a_parse_that_the_papers_discount_prefers_to_a_perfect_one_is_worse_by_default():
    env = gym.make(SWAP)
    env.reset(options={"heads": [6, 8, 8, 5, 8, 8, 2, 0]})
    paid = np.array([env.step("SLR".index(move))[1] for move in "SSSSSLSSSLLLLLLR"])
    rewards, discounts = AveragedDuelingDQN("MlpPolicy", env, buffer_size=1)._objectives(paid)
    returns = (rewards * discounts ** np.arange(len(paid))[:, None]).sum(axis=0)
    assert returns == pytest.approx([-2, 1.139], abs=1e-3)  # its two wrong heads, and the paper's return


def test_only_rewards_that_are_known_to_count_arcs_go_undiscounted():
    envs = [gym.make(SWAP, reward=reward) for reward in ("paper", "arcs", "sparse")]
    envs += [wrappers.TransformReward(gym.make(SWAP), lambda reward: reward / 10), gym.make("CartPole-v1")]
    assert [AveragedDuelingDQN("MlpPolicy", env, buffer_size=1).gamma for env in envs] == [1, 1, 0.8, 0.9, 0.9]
    assert AveragedDuelingDQN("MlpPolicy", envs[2], buffer_size=1, decompose=False).gamma == 1


@given(st.lists(st.tuples(*[st.floats(0, 1)] * 4), min_size=1, max_size=6))
def test_a_lambda_return_is_a_weighted_mean_of_n_step_returns(steps):
    rewards, discounts, values, traces = np.array(steps).T
    expected, paid, discount, weight = 0, 0, 1, 1
    for step in range(len(steps)):
        paid, discount = paid + discount * rewards[step], discount * discounts[step]
        goes_on = traces[step] if step < len(steps) - 1 else 0
        expected, weight = expected + weight * (1 - goes_on) * (paid + discount * values[step]), weight * goes_on
    assert lambda_returns(rewards, discounts, values, traces)[0] == pytest.approx(expected)


def test_a_trace_spans_a_wait_decays_at_a_reward_and_ends_where_the_agent_explored():
    assert watkins_traces(np.array([0, -1, 0, 1]), np.array([True, True, False, False])).tolist() == [1, 0.3, 0, 0]


@pytest.mark.parametrize("room", [20, 7])
def test_only_whole_and_paid_episodes_are_decomposed(room):
    plays = [[[1, 2], [3], [4, 0, 5], [6, 7, 8], [9]], [[10, 11, 12, 13], [14, 15], [16, 17, 18, 19]]]
    truncated, unfinished = 15, 9
    replay = ReplayBuffer(2 * room, spaces.Discrete(1), spaces.Discrete(1), "cpu", n_envs=2)
    lasts = [episode[-1] for play in plays for episode in play if episode[-1] != unfinished]
    for rewards in np.transpose([np.concatenate(play) for play in plays]):
        infos = [{"TimeLimit.truncated": reward == truncated} for reward in rewards]
        replay.add(*np.zeros((3, 2)), rewards, np.isin(rewards, lasts), infos)
    expected = [*plays[0][:4], plays[1][0], plays[1][2]] if room == 20 else [plays[0][3], plays[1][2]]
    episodes, returns = Episodes.of(replay), np.array([sum(episode) for episode in expected])
    assert replay.rewards[episodes.steps(room)].tolist() == np.concatenate(expected).tolist()
    assert episodes.returns == pytest.approx(0.2 * (returns - returns.mean()) / returns.std(), abs=1e-5)


class Corridor(gym.Env):
    """The first move decides the reward, which comes 12 steps later. What is seen in between does not tell."""

    observation_space, action_space = spaces.MultiBinary(13), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.moves = []
        return np.eye(13, dtype=np.int8)[0], {}

    def step(self, action):
        self.moves.append(int(action))
        is_over = len(self.moves) == 12
        return np.eye(13, dtype=np.int8)[len(self.moves)], float(is_over * self.moves[0]), is_over, False, {}


@pytest.mark.slow
def test_decomposition_credits_the_move_that_earned_a_late_reward_and_is_saved(tmp_path):
    arguments = {"n_averaged": 1, "exploration_final_eps": 1.0, "learning_starts": 200, "seed": 0}
    agent = AveragedDuelingDQN("MlpPolicy", Corridor(), 0.03, batch_size=64, decompose=True, **arguments).learn(1200)
    agent.save(tmp_path / "agent")
    loaded, states = AveragedDuelingDQN.load(tmp_path / "agent"), torch.eye(13, dtype=torch.int8)[:12]
    for network in (loaded.policy.reward_net, loaded.q_net):
        first, *later = network(states).diff().flatten().tolist()
        assert first > 3 * max(map(abs, later))
