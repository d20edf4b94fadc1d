"""What our two DQNs share: a masked network with past copies as targets, the update loop, and safe files."""

from abc import abstractmethod
from collections.abc import Mapping
from itertools import chain
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import polyak_update
from stable_baselines3.common.vec_env import VecEnv

from parse_gym.errors import ParseGymError
from parse_gym.observations.features import MODULES, Features
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.transitions.system import System
from parse_gym_agents.masks import is_wrapped, masks_in, task_of
from parse_gym_agents.policies import AveragedDuelingDictPolicy, AveragedDuelingPolicy, DuelingQNetwork
from parse_gym_agents.replay import require_finite
from parse_gym_agents.replay_files import load_replay, save_replay
from parse_gym_agents.sb3_files import AgentZip

TRANSITIONS_PER_UPDATE = 8  # by default, unless more envs than that step at once
UPDATES_PER_TARGET = 20
TEMPERATURE = 0.05  # only learned rewards have a known scale


class MaskedDQN(DQN):
    """A subclass says how it explores, what it stores, and what its `_loss` is. It calls `_setup_model` itself.

    Attributes:
        task: What it plays and observes, as JSON; None unless that is a parse-gym environment.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": AveragedDuelingPolicy,
        "MultiInputPolicy": AveragedDuelingDictPolicy,
    }
    policy: AveragedDuelingPolicy
    unit = "return"

    def __init__(
        self,
        policy: str | type[AveragedDuelingPolicy],
        env: GymEnv | str | None,
        *,
        prioritized: bool = True,
        priority_alpha: float = 0.9,
        priority_beta: float = 0.5,
        train_freq: int | tuple[int, str] | None = None,
        target_update_interval: int | None = None,
        **dqn_arguments: Any,
    ) -> None:
        super().__init__(policy, cast(GymEnv, env), _init_setup_model=False, **dqn_arguments)
        self.prioritized, self.priority_alpha, self.priority_beta = prioritized, priority_alpha, priority_beta
        self.task: dict[str, Any] | None = None
        self._asks_for_masks = False  # whether they come from the env, since the observations are not its own
        if self.env is not None:
            vector_steps = max(TRANSITIONS_PER_UPDATE // self.n_envs, 1)
            self.train_freq = train_freq or vector_steps
            self.target_update_interval = target_update_interval or UPDATES_PER_TARGET * vector_steps * self.n_envs

    def _setup_model(self) -> None:
        """`load` calls this too, after it has set the stored attributes and its own arguments."""
        if changed := [name for name, value in self.policy_kwargs.items() if vars(self).pop(name, value) != value]:
            raise ValueError(f"{changed[0]} is part of the stored networks, so `load` cannot change it")
        if self.env is not None:
            self.task = _task_in(self.env, self.task)
        super()._setup_model()
        self.unit = "arcs" if self.network.counts_arcs else "return"

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """As in SB3. A word env must number its words as the agent's last one did."""
        task = _task_in(env := self._wrap_env(env, self.verbose), self.task)
        super().set_env(env, force_reset)
        self.task = task

    @classmethod
    def load(
        cls,
        path: Any,
        env: GymEnv | None = None,
        device: torch.device | str = "auto",
        custom_objects: dict[str, Any] | None = None,
        *arguments: Any,
        allow_pickle: bool = False,
        **keywords: Any,
    ) -> Self:
        """As in SB3, but runs no code from the file unless `allow_pickle`.

        A zip needs that only for objects of your own, such as a schedule. `custom_objects` can give those instead.
        """
        stored = AgentZip(path)
        if env is not None:
            _task_in(env := cls._wrap_env(env, verbose=0), stored.attributes.get("task"))
        objects = custom_objects if allow_pickle else stored.custom_objects(custom_objects, env)
        return super().load(stored.content, env, device, objects, *arguments, **keywords)

    def save_replay_buffer(self, path: Any) -> None:
        """Write its arrays, where SB3 would write a pickle."""
        save_replay(path, self.replay_buffer)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True, *, allow_pickle: bool = False) -> None:
        """Read what `save_replay_buffer` wrote. A pickle, as earlier releases wrote, needs `allow_pickle`."""
        load_replay(path, self.replay_buffer, allow_pickle)

    @property
    def network(self) -> DuelingQNetwork:
        return cast(DuelingQNetwork, self.q_net)

    @property
    def targets(self) -> list[DuelingQNetwork]:
        return list(cast(Any, self.q_net_target))

    def to_oracle(self) -> LearnedOracle:
        """The current network as an oracle, which runs and loads without torch."""
        if self.task is None:
            raise ParseGymError("only an agent trained in a parse-gym environment makes an oracle")
        if self.task["features"] not in MODULES or self.task.get("wrapped"):
            raise ParseGymError("an oracle reads a set of binary features as they are, and this agent sees otherwise")
        features = Features(self.task["features"], System.from_dict(self.task["system"]))
        training = {"algorithm": type(self).__name__, "transitions": self.num_timesteps, "updates": self._n_updates}
        layers = [(weight.numpy(force=True), bias.numpy(force=True)) for weight, bias in self.network.oracle_layers()]
        return LearnedOracle(features, layers, self.unit, training=training)

    def start_from(self, oracle: LearnedOracle) -> None:
        """Take an oracle's weights, to train them further. Its features, unit and layers must be this agent's."""
        ours, theirs = _make_up(self.to_oracle()), _make_up(oracle)
        if differing := [f"{name} {theirs[name]}, not {ours[name]}" for name in ours if ours[name] != theirs[name]]:
            raise ParseGymError(f"the oracle does not fit this agent: it has the {differing[0]}")
        for network in (self.network, *self.targets):
            for tensor, array in zip(chain(*network.oracle_layers()), chain(*oracle.layers), strict=True):
                tensor.copy_(torch.from_numpy(array))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """A legal action for each observation: the greedy one if `deterministic`, else epsilon-greedy.

        `action_masks` are needed under an observation wrapper, or with an observer of your own.
        """
        if action_masks is None and self._asks_for_masks:
            raise ParseGymError(
                "this agent's observations are not the env's own, so give predict the legal actions as action_masks=. "
                "sb3_contrib's MaskableEvalCallback and its evaluate_policy do"
            )
        self.policy.set_training_mode(False)
        tensors, is_batch = self.policy.obs_to_tensor(observation)
        with torch.no_grad():
            values = self.network.values(tensors).numpy(force=True)
        masks = self.network.legal(tensors).numpy(force=True) if action_masks is None else action_masks
        legal = np.reshape(masks, (-1, self.network.actions)) > 0
        if self.policy.decomposes and not deterministic:  # Boltzmann's rule tries the close calls, which teach most
            values += TEMPERATURE * np.random.gumbel(size=values.shape)
        actions = self.network.choose(values, legal)
        if not deterministic:
            explores = np.random.random(actions.shape) < self.exploration_rate  # a coin for each env
            actions = np.where(explores, self._random_actions(len(actions), legal), actions)
        return actions if is_batch else actions.squeeze(0), state

    def _random_actions(self, count: int, legal: np.ndarray | None) -> np.ndarray:
        """By default, among those that the last observations allow."""
        draws = 1 + np.random.random((count, self.network.actions))
        if legal is None and self.network.masked:
            legal = masks_in(self._last_obs, self.network.actions)
        return (draws if legal is None else draws * legal).argmax(axis=1)

    def _setup_learn(self, *arguments: Any, **keywords: Any) -> Any:
        if self._custom_logger or self.verbose or self.tensorboard_log:
            return super()._setup_learn(*arguments, **keywords)
        self.set_logger(Logger(None, []))  # SB3's default leaves an empty folder behind
        try:
            return super()._setup_learn(*arguments, **keywords)
        finally:
            self._custom_logger = False  # a later call may be asked for logs

    def _on_step(self) -> None:
        self._n_calls += 1
        snapshots, remainder = divmod(self._n_calls, max(self.target_update_interval // self.n_envs, 1))
        if remainder == 0:
            oldest = self.targets[snapshots % len(self.targets)]
            polyak_update(self.network.parameters(), oldest.parameters(), self.tau)
            for ours, theirs in zip(self.network.buffers(), oldest.buffers(), strict=True):
                theirs.copy_(ours)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        losses = []
        for _ in range(gradient_steps):
            loss = self._loss(batch_size)
            losses.append(loss.item())
            require_finite(losses[-1])
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            self.policy.shrink_inputs()
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    @abstractmethod
    def _loss(self, batch_size: int) -> torch.Tensor:
        """The loss on a mini-batch from the replay buffer."""


def _task_in(env: VecEnv, before: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The description of an env's task, for an agent that has learned in the task `before`."""
    if (task := task_of(env)) is None:
        return None
    now = task.description() | {"wrapped": is_wrapped(env, task)}
    if before is not None and before.get("words") != now.get("words"):
        raise ParseGymError(
            "the env has another vocabulary, lookahead or labels than this agent learned with, so the same numbers "
            "would mean other things. Make it with the agent's: gym.make(..., **agent.task['words'])"
        )
    return now


def _make_up(oracle: LearnedOracle) -> dict[str, Any]:
    layers = [len(bias) for _, bias in oracle.layers]
    return {"moves": oracle.system.effects, "features": oracle.features.name, "unit": oracle.unit, "layers": layers}
