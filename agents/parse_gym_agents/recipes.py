"""The two recipes for an oracle. docs/agent.md says which values are the paper's and which are ours."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.transitions.system import System
from parse_gym.trees.packed import Trees
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.full_backup import FullBackupDQN
from parse_gym_agents.training_trees import hide_heads
from parse_gym_agents.vec_env import make_vec_env

LONGEST_TREE = 250  # every state in the replay takes the room of the longest


@dataclass(frozen=True)
class OracleRecipe:
    """Schedules map the share of the training that is done to a value.

    Attributes:
        patience: Given a dev set, the checks on it without a gain after which the training stops, and keeps its best.
        pool_size: A pool of treebanks gives only its non-projective trees, topped up to this number. None keeps all.
        partial_trees: The share of the trees in which some heads are made unknown.
    """

    name: str
    algorithm: type[AveragedDuelingDQN]
    env_arguments: dict[str, Any]
    agent_arguments: dict[str, Any]
    learning_rate: Callable[[float], float]
    epsilon: Callable[[float], float]
    updates: int
    updates_per_check: int
    patience: int | None
    pool_size: int | None = None
    partial_trees: float = 0.0

    def with_network(self, features: str, layers: list[int]) -> "OracleRecipe":
        agent = self.agent_arguments | {"policy_kwargs": {"net_arch": layers}}
        return replace(self, env_arguments=self.env_arguments | {"features": features}, agent_arguments=agent)

    def make_agent(self, system: System, trees: Trees, seed: int, **overrides: Any) -> AveragedDuelingDQN:
        env = make_vec_env(
            "ParseEnv-v0", system=system, treebank=hide_heads(trees, self.partial_trees, seed), **self.env_arguments
        )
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
    updates=20_000,
    updates_per_check=1_000,
    patience=10,
    pool_size=133_000,
)

TUNED = OracleRecipe(
    name="tuned",
    algorithm=FullBackupDQN,
    env_arguments={"n_envs": 256, "features": "extended-2", "mid_start": 0.5, "max_episode_steps": 60},
    agent_arguments={
        "policy_kwargs": {"net_arch": [128, 96, 64]},
        "batch_size": 384,
        "buffer_size": 100_000,
        "learning_starts": 5_000,
        "target_update_interval": 256 * 10,
        "priority_alpha": 0.8,
        "priority_beta": 0.3,
        "lazy": 0.3,
    },
    learning_rate=lambda done: 1.5e-3 * (1 - done),
    epsilon=lambda done: 0.15,
    updates=8_000,
    updates_per_check=1_000,
    patience=None,
    partial_trees=0.1,
)


# What the recipes were when checkpoints of format 1 were written, which do not store them.
FORMAT_1 = {
    "paper": replace(PAPER, updates=50_000, pool_size=0),
    "tuned": replace(TUNED, updates=8_000).with_network("extended-1", [128, 96, 64]),
}


RECIPES = {
    ("paper", "base"): PAPER,
    ("tuned", "base"): TUNED,
    ("tuned", "small"): TUNED.with_network("extended-2", [64, 64, 32]),
}


def load_recipe(recipe: str | OracleRecipe, size: str = "base") -> OracleRecipe:
    if isinstance(recipe, OracleRecipe):
        return recipe
    if (recipe, size) not in RECIPES:
        raise ParseGymError(
            f"no oracle has the recipe '{recipe}' and the size '{size}': tuned is base or small, and paper is base"
        )
    return RECIPES[recipe, size]
