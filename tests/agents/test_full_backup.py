import numpy as np
import torch

from parse_gym import generate_trees, load_oracle
from parse_gym.transitions.state import rows_of
from parse_gym_agents import FullBackupDQN, make_vec_env
from tests.reference import Configuration
from tests.states import noisy_states, suboptimal_share


def test_a_target_is_the_moves_own_price_plus_the_value_of_the_state_after_it():
    agent = FullBackupDQN("MlpPolicy", make_vec_env("ParseEnv-Swap-v0", features="extended-1"), seed=0)
    (target,), features = agent.targets, agent.env.envs.task.features
    target.layers[-1].bias.data -= 0.1  # so that values of both signs occur
    states = noisy_states("swap", generate_trees(6, seed=1, max_length=7), noise=0.4)
    found, legal = agent._backed_up(rows_of(states, states.system))
    for state, targets, mask in zip(states, found.numpy(), legal.tolist(), strict=True):
        arcs = frozenset((head, word) for word, head in enumerate(state.heads, 1) if head is not None)
        now = Configuration(tuple(state.gold_heads), state.stack, state.buffer, arcs)
        assert mask == [now.is_legal(move) for move in state.system.moves]
        for action in np.flatnonzero(mask):
            move, child = state.system.moves[action], state.apply(action)
            values = target.outputs(torch.tensor(features(rows_of(child, child.system))))[0, :, -1].numpy()
            price = np.array([now.arcs_lost(move), 0.5 * (move.kind == "swap")])
            np.testing.assert_allclose(targets[:, action], np.minimum(values, 0) * (not child.done) - price, atol=1e-5)


def test_an_agent_on_extended_1_starts_from_the_shipped_oracle_as_it_did_in_the_first_release():
    env = make_vec_env("ParseEnv-Hybrid-v0", features="extended-1")
    agent = FullBackupDQN("MlpPolicy", env, policy_kwargs={"net_arch": [128, 96, 64]})
    agent.start_from(load_oracle("learned", "hybrid"))
    states = noisy_states("hybrid", generate_trees(20, seed=1, max_length=12))
    assert suboptimal_share(agent.to_oracle(), states) < 0.01
