"""The two recipes for an oracle. docs/agent.md says which values are the paper's and which are ours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.transitions.system import System
from parse_gym.trees.packed import Trees
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.full_backup import FullBackupDQN
from parse_gym_agents.vec_env import make_vec_env


@dataclass(frozen=True)
class OracleRecipe:
    """Schedules map the share of the training that is done to a value."""

    name: str
    algorithm: type[AveragedDuelingDQN]
    env_arguments: dict[str, Any]
    agent_arguments: dict[str, Any]
    learning_rate: Callable[[float], float]
    epsilon: Callable[[float], float]
    updates: int
    updates_per_check: int
    patience: int | None  # checks on dev without a gain, before stopping early
    non_projective_only: bool

    def make_agent(self, system: System, trees: Trees, seed: int, **overrides: Any) -> AveragedDuelingDQN:
        env = make_vec_env("ParseEnv-v0", system=system, treebank=trees, **self.env_arguments)
        arguments = self.agent_arguments | overrides
        arguments["policy_kwargs"] = {"optimizer_kwargs": {"fused": True}} | arguments["policy_kwargs"]
        return self.algorithm("MlpPolicy", env, train_freq=1, seed=seed, **arguments)


PAPER = OracleRecipe(
    name="paper",
    algorithm=AveragedDuelingDQN,
    env_arguments={"n_envs": 256, "fork": True},  # 5 sentences and their forks give about 256 transitions
    agent_arguments={
        "policy_kwargs": {"net_arch": [128]},
        "batch_size": 1000,
        "buffer_size": 100_000,
        "learning_starts": 5_000,
        "target_update_interval": 256 * 25,
    },
    learning_rate=lambda done: 2e-3 * (1 - done),
    epsilon=lambda done: max(1 - 50 * done, 0.1),
    updates=50_000,
    updates_per_check=1_000,
    patience=10,
    non_projective_only=True,
)

TUNED = OracleRecipe(
    name="tuned",
    algorithm=FullBackupDQN,
    env_arguments={"n_envs": 256, "features": "extended-1", "mid_start": 0.5, "max_episode_steps": 60},
    agent_arguments={
        "policy_kwargs": {"net_arch": [128, 96, 64]},
        "batch_size": 384,
        "buffer_size": 100_000,
        "learning_starts": 5_000,
        "target_update_interval": 256 * 10,
        "priority_alpha": 0.8,
        "priority_beta": 0.3,
    },
    learning_rate=lambda done: 1.5e-3 * (1 - done),
    epsilon=lambda done: 0.15,
    updates=8_000,
    updates_per_check=1_000,
    patience=None,
    non_projective_only=False,
)


def load_recipe(recipe: str | OracleRecipe) -> OracleRecipe:
    if isinstance(recipe, OracleRecipe):
        return recipe
    if recipe not in ("paper", "tuned"):
        raise ParseGymError(f"unknown recipe {recipe!r}: give paper or tuned")
    return PAPER if recipe == "paper" else TUNED
