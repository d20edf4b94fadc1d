"""The DQN of Yu, Vu and Kuhn (2018), section 2.2, as a Stable-Baselines3 algorithm."""

from itertools import chain
from typing import Any, ClassVar, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, ReplayBufferSamples, Schedule
from stable_baselines3.common.utils import polyak_update

from parse_gym.errors import ParseGymError
from parse_gym.observations.features import Features
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.transitions.system import System
from parse_gym_agents.policies import AveragedDuelingPolicy, DuelingQNetwork
from parse_gym_agents.replay import PrioritizedReplayBuffer

TRANSITIONS_PER_UPDATE = 8  # by default, unless more envs than that step at once
UPDATES_PER_TARGET = 20


class AveragedDuelingDQN(DQN):
    """DQN with averaged targets, a dueling head, prioritized replay and action masks.

    Arguments not listed here are those of SB3's `DQN`.

    Args:
        n_averaged: Targets use the mean of this many past networks (Anschel et al. 2016); 1 is plain DQN.
        dueling: Estimate the state's value and the actions' advantages apart (Wang et al. 2016).
        prioritized: Replay transitions in proportion to their error (Schaul et al. 2015).
        priority_alpha: The exponent of the error.
        priority_beta: The exponent of the importance weights.
        masked: Whether observations end with the legal actions. By default, true for parse-gym's environments.
        train_freq: In vector steps. By default, about 8 transitions.
        target_update_interval: In transitions. By default, 20 rounds of training.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": AveragedDuelingPolicy}
    unit: ClassVar[str] = "return"

    def __init__(
        self,
        policy: str | type[AveragedDuelingPolicy],
        env: GymEnv | str | None,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 100_000,
        learning_starts: int = 1_000,
        batch_size: int = 256,
        *,
        gamma: float = 0.9,
        n_averaged: int = 5,
        dueling: bool = True,
        prioritized: bool = True,
        priority_alpha: float = 0.9,
        priority_beta: float = 0.5,
        masked: bool | None = None,
        train_freq: int | tuple[int, str] | None = None,
        target_update_interval: int | None = None,
        _init_setup_model: bool = True,
        **dqn_arguments: Any,
    ) -> None:
        if n_averaged < 1:
            raise ValueError(f"n_averaged must be at least 1, not {n_averaged}")
        dqn_arguments |= {"gamma": gamma, "_init_setup_model": False}
        super().__init__(
            policy, cast(GymEnv, env), learning_rate, buffer_size, learning_starts, batch_size, **dqn_arguments
        )
        self.prioritized, self.priority_alpha, self.priority_beta = prioritized, priority_alpha, priority_beta
        self.task: dict[str, Any] | None = None  # what an oracle needs to know, as JSON for SB3's zip
        if self.env is None:
            return  # `load` brings the rest
        if self.env.has_attr("task") and self.env.has_attr("feature_names"):
            task = self.env.get_attr("task", 0)[0]
            self.task = {"system": task.system.to_dict(), "features": task.features.name}
        masked = self.task is not None if masked is None else masked
        self.policy_kwargs = self.policy_kwargs | {"n_averaged": n_averaged, "dueling": dueling, "masked": masked}
        vector_steps = max(TRANSITIONS_PER_UPDATE // self.n_envs, 1)
        self.train_freq = train_freq or vector_steps
        self.target_update_interval = target_update_interval or UPDATES_PER_TARGET * vector_steps * self.n_envs
        if prioritized and self.replay_buffer_class is None:
            if self.n_steps > 1 or isinstance(self.observation_space, spaces.Dict):
                raise ValueError("n_steps and Dict observations need prioritized=False")
            self.replay_buffer_class = PrioritizedReplayBuffer
            self.replay_buffer_kwargs = self.replay_buffer_kwargs | {"alpha": priority_alpha}
        if _init_setup_model:
            self._setup_model()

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
        features = Features(self.task["features"], System.from_dict(self.task["system"]))
        training = {"algorithm": type(self).__name__, "transitions": self.num_timesteps, "updates": self._n_updates}
        layers = [(weight.numpy(force=True), bias.numpy(force=True)) for weight, bias in self.network.oracle_layers()]
        return LearnedOracle(features, layers, self.unit, training=training)

    def start_from(self, oracle: LearnedOracle) -> None:
        """Take an oracle's weights, to train them further. Its features, unit and layers must be this agent's."""
        ours, theirs = (
            (one.system.effects, one.features.name, one.unit, [weight.shape for weight, _ in one.layers])
            for one in (self.to_oracle(), oracle)
        )
        if ours != theirs:
            raise ParseGymError("the oracle has another system, other features or other layers than the agent")
        for network in (self.network, *self.targets):
            for tensor, array in zip(chain(*network.oracle_layers()), chain(*oracle.layers), strict=True):
                tensor.copy_(torch.from_numpy(array))

    def predict(
        self, observation: Any, state: Any = None, episode_start: np.ndarray | None = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """A legal action for each observation: the greedy one if `deterministic`, else epsilon-greedy."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            explores = np.random.random(actions.shape) < self.exploration_rate  # a coin for each env
            actions = np.where(explores, self._random_actions(observation, actions.shape), actions)
        return actions, state

    def _random_actions(self, observations: Any, shape: tuple[int, ...]) -> np.ndarray:
        draws = 1 + np.random.random((*shape, self.network.actions))
        if self.network.masked:
            draws *= np.asarray(observations)[..., -self.network.actions :] > 0
        return draws.argmax(axis=-1)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.num_timesteps < learning_starts:
            actions = self._random_actions(self._last_obs, (n_envs,))
        else:
            self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)  # or the first is 0
            actions, _ = self.predict(self._last_obs)
        return actions, actions

    def _setup_learn(self, *arguments: Any, **keywords: Any) -> Any:
        if not (self._custom_logger or self.verbose or self.tensorboard_log):
            self.set_logger(Logger(None, []))  # SB3's default leaves an empty folder behind
        return super()._setup_learn(*arguments, **keywords)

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
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            losses.append(loss.item())
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def _loss(self, batch_size: int) -> torch.Tensor:
        """The paper's squared temporal-difference loss, on a batch from the replay buffer."""
        replay = self.replay_buffer
        assert replay is not None
        if not isinstance(replay, PrioritizedReplayBuffer):
            return self._errors(replay.sample(batch_size, self._vec_normalize_env)).square().mean()
        samples, items, weights = replay.sample_weighted(batch_size, self.priority_beta, self._vec_normalize_env)
        errors = self._errors(samples)
        replay.priorities.update(items, errors.numpy(force=True))
        return (torch.as_tensor(weights, device=self.device) * errors.square()).mean()

    def _errors(self, samples: ReplayBufferSamples) -> torch.Tensor:
        with torch.no_grad():
            averaged = torch.stack([target(samples.next_observations) for target in self.targets]).mean(dim=0)
            legal = self.network.legal(samples.next_observations)
            best = averaged.masked_fill(~legal, -torch.inf).amax(dim=1, keepdim=True)
            discounts = self.gamma if samples.discounts is None else samples.discounts
            # A finished state has no legal action, and 0 * -inf is NaN.
            targets = samples.rewards + torch.where(samples.dones > 0, 0, discounts * best)
        return (self.network(samples.observations).gather(1, samples.actions.long()) - targets).squeeze(1)
