"""The agents that `parse-gym bench` knows by name. Like a user's, each makes a policy from a level and a seed.

`sb3-dqn` and `dqn`, which is the paper's, share their sizes and schedules, so that only the algorithm differs.
`trace-dqn` is ours as it comes, and its defaults were tuned on tasks like the ladder's. The others were not tuned.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import CombinedExtractor

from parse_gym.errors import import_extra
from parse_gym.ladder.base import Level
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.imitation import AggreVaTe, BehaviourCloning, DAgger
from parse_gym_agents.vec_env import make_vec_env

Train = Callable[[Level, int], Any]


class OneHotInputs(CombinedExtractor):
    """SB3's own gives its width as a NumPy integer, which torch's LSTM refuses."""

    @property
    def features_dim(self) -> int:
        return int(super().features_dim)


ENVS = 64
DQN_SETTINGS = {
    "learning_rate": 1e-3,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "batch_size": 256,
    "train_freq": 1,
    "gradient_steps": 1,
    "target_update_interval": 20 * ENVS,
}
PPO_SETTINGS = {"learning_rate": 1e-3, "n_steps": 32, "batch_size": 256, "n_epochs": 4}
RECURRENT_SETTINGS = {
    "policy": "MultiInputLstmPolicy",
    "policy_kwargs": {"net_arch": [], "lstm_hidden_size": 64, "features_extractor_class": OneHotInputs},
    "learning_rate": 5e-3,
    "n_steps": 8,
    "batch_size": 8 * ENVS,
    "n_epochs": 4,
    "ent_coef": 0.01,
}


def random_moves(level: Level, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    return lambda observations, masks: rng.random(masks.shape)


def reinforce(algorithm: Any, settings: dict[str, Any], level: Level, seed: int) -> Any:
    usual = {"policy": "MultiInputPolicy" if level.words else "MlpPolicy", "policy_kwargs": {"net_arch": [128]}}
    agent = algorithm(env=make_vec_env(level.env_id, ENVS, **level.arguments), seed=seed, **usual | settings)
    level.track(agent)
    agent.set_logger(Logger(None, []))
    return agent.learn(level.steps, log_interval=2**62)


def discounted(algorithm: Any, settings: dict[str, Any], level: Level, seed: int) -> Any:
    gamma = 0.99 if level.is_sparse else 0.9  # a last reward must reach the first step
    return reinforce(algorithm, settings | {"gamma": gamma}, level, seed)


def maskable_ppo(level: Level, seed: int) -> Any:
    return discounted(import_extra("sb3_contrib", "benchmarks").MaskablePPO, PPO_SETTINGS, level, seed)


def recurrent_ppo(level: Level, seed: int) -> Any:
    """It has no masks, and must learn from its penalties which actions are illegal."""
    return discounted(import_extra("sb3_contrib", "benchmarks").RecurrentPPO, RECURRENT_SETTINGS, level, seed)


def imitate(learner: Any, level: Level, seed: int) -> Any:
    mode = "NextStep" if level.ladder == 1 else "SameStep"  # or else resets would use up some of the steps
    agent = learner(level.make_vec(ENVS, expert="learned", autoreset_mode=mode), hidden=[128], seed=seed)
    level.track(agent)
    return agent.learn(level.steps)


BASELINES: dict[str, Train] = {
    "random": random_moves,
    "sb3-dqn": partial(discounted, DQN, DQN_SETTINGS),
    "maskable-ppo": maskable_ppo,
    "dqn": partial(discounted, AveragedDuelingDQN, DQN_SETTINGS | {"n_steps": 1, "sparsity": 0}),
    "trace-dqn": partial(reinforce, AveragedDuelingDQN, {}),
    "cloning": partial(imitate, BehaviourCloning),
    "dagger": partial(imitate, DAgger),
    "aggrevate": partial(imitate, AggreVaTe),
}
RECURRENT: dict[str, Train] = {"recurrent-ppo": recurrent_ppo}
