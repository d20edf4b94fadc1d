"""The DQN of Yu, Vu and Kuhn (2018), section 2.2, as a Stable-Baselines3 algorithm."""

from itertools import chain
from typing import Any, ClassVar, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import polyak_update

from parse_gym.errors import ParseGymError
from parse_gym.observations.features import MODULES, Features
from parse_gym.observations.observer import map_arrays
from parse_gym.observations.tokens import MASK_KEY
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.oracles.loading import shipped_on_extended_1
from parse_gym.transitions.system import System
from parse_gym_agents.masks import current_masks, is_wrapped, mask_offsets, masks_at, masks_in, task_of
from parse_gym_agents.policies import AveragedDuelingDictPolicy, AveragedDuelingPolicy, DuelingQNetwork
from parse_gym_agents.replay import PrioritizedDictReplayBuffer, PrioritizedReplayBuffer, require_finite

TRANSITIONS_PER_UPDATE = 8  # by default, unless more envs than that step at once
UPDATES_PER_TARGET = 20
CHECKED_STEPS = 50  # at the start of `learn`, the masks in the observations are compared with the env's
OWN_BUFFERS = (PrioritizedReplayBuffer, PrioritizedDictReplayBuffer)


class AveragedDuelingDQN(DQN):
    """DQN with averaged targets, a dueling head, prioritized replay and action masks.

    Arguments not listed here are those of SB3's `DQN`.

    Args:
        n_averaged: Targets use the mean of this many past networks (Anschel et al. 2016); 1 is plain DQN.
        dueling: Estimate the state's value and the actions' advantages apart (Wang et al. 2016).
        prioritized: Replay transitions in proportion to their error (Schaul et al. 2015).
        priority_alpha: The exponent of the error.
        priority_beta: The exponent of the importance weights.
        masked: Whether to keep to the legal actions. By default, true for parse-gym's environments, whose masks it
            gets under any wrapper. Any other env's observations must end with them, or have them as "action_mask".
        train_freq: In vector steps. By default, about 8 transitions.
        target_update_interval: In transitions. By default, 20 rounds of training.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": AveragedDuelingPolicy,
        "MultiInputPolicy": AveragedDuelingDictPolicy,
    }
    unit: ClassVar[str] = "return"
    # An older zip has none of these.
    _asks_for_masks = False  # whether they come from the env, since the observations are not its own
    _mask_offsets: list[int] | None = None
    _steps_to_check = 0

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
        self.task: dict[str, Any] | None = None  # what it plays and observes, as JSON for SB3's zip
        if self.env is None:
            return  # `load` brings the rest
        task = task_of(self.env)
        masked = task is not None if masked is None else masked
        self._asks_for_masks = masked and task is not None and (is_wrapped(self.env, task) or not task.has_own_view)
        head = {"n_averaged": n_averaged, "dueling": dueling, "masked": masked and not self._asks_for_masks}
        self.policy_kwargs = self.policy_kwargs | head
        vector_steps = max(TRANSITIONS_PER_UPDATE // self.n_envs, 1)
        self.train_freq = train_freq or vector_steps
        self.target_update_interval = target_update_interval or UPDATES_PER_TARGET * vector_steps * self.n_envs
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        """`load` calls this too, after it has set the stored attributes and its own arguments."""
        for name in ("n_averaged", "dueling", "masked"):
            if vars(self).pop(name, self.policy_kwargs[name]) != self.policy_kwargs[name]:
                raise ValueError(f"{name} is part of the stored networks, so `load` cannot change it")
        self._note_task()
        given_class = None if self.replay_buffer_class in OWN_BUFFERS else self.replay_buffer_class
        given_arguments = dict(self.replay_buffer_kwargs)
        if self.replay_buffer_class in OWN_BUFFERS:  # a zip of the first release names it
            given_arguments.pop("alpha", None)
        self.replay_buffer_class, self.replay_buffer_kwargs = given_class, dict(given_arguments)
        if self._asks_for_masks and (given_class is not None or self.n_steps > 1):
            raise ValueError("under observation wrappers, n_steps and replay_buffer_class would lose the masks")
        if given_class is None and (self.prioritized or self._asks_for_masks):
            if self.n_steps > 1:
                raise ValueError("n_steps needs prioritized=False")
            self.replay_buffer_class = OWN_BUFFERS[isinstance(self.observation_space, spaces.Dict)]
            self.replay_buffer_kwargs["alpha"] = self.priority_alpha * self.prioritized
        super()._setup_model()
        self.replay_buffer_class, self.replay_buffer_kwargs = given_class, given_arguments  # so `load` can choose anew

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self._note_task()

    def _note_task(self) -> None:
        if self.env is not None:
            task = task_of(self.env)
            self.task = None if task is None else task.description() | {"wrapped": is_wrapped(self.env, task)}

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
        if self.to_oracle().features.name == "extended-1":
            oracle = shipped_on_extended_1(oracle)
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
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """A legal action for each observation: the greedy one if `deterministic`, else epsilon-greedy.

        `action_masks` are needed only under a wrapper that leaves no copy of them in the observation.
        """
        if action_masks is None and not self._asks_for_masks:
            actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        else:
            actions, action_masks = self._best_among(observation, action_masks)
        if not deterministic:
            explores = np.random.random(actions.shape) < self.exploration_rate  # a coin for each env
            actions = np.where(explores, self._random_actions(observation, actions.shape, action_masks), actions)
        return actions, state

    def _best_among(self, observation: Any, masks: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        self.policy.set_training_mode(False)
        tensors, is_batch = self.policy.obs_to_tensor(observation)
        if masks is None and not self._mask_offsets:
            raise ParseGymError("this agent has not seen the legal actions in its observations: give action_masks=")
        if masks is None:
            arrays = map_arrays(lambda tensor: tensor.numpy(force=True), tensors)
            masks = masks_at(arrays, cast(list, self._mask_offsets)[-1], self.network.actions)
        with torch.no_grad():
            values = self.network(tensors).numpy(force=True)
        legal = np.reshape(masks, values.shape) > 0
        actions = np.where(legal, values, -np.inf).argmax(axis=1)
        return (actions, legal) if is_batch else (actions.squeeze(0), legal[0])

    def _random_actions(self, observations: Any, shape: tuple[int, ...], masks: np.ndarray | None = None) -> np.ndarray:
        draws = 1 + np.random.random((*shape, self.network.actions))
        if masks is None and self.network.masked:
            given = observations if isinstance(observations, dict) else np.asarray(observations)
            masks = masks_in(given, self.network.actions)
        return (draws if masks is None else draws * masks).argmax(axis=-1)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        masks = self._masks_from_env()
        if self.num_timesteps < learning_starts:
            actions = self._random_actions(self._last_obs, (n_envs,), masks)
        else:
            self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)  # or the first is 0
            actions, _ = self.predict(self._last_obs, action_masks=masks)
        return actions, actions

    def _masks_from_env(self) -> np.ndarray | None:
        """The current masks, unless the observations have them."""
        assert self.env is not None
        if self._asks_for_masks:
            masks = current_masks(self.env)
            self._mask_offsets = mask_offsets(self._last_obs, masks, self._mask_offsets)
            return masks
        if self._steps_to_check and self.task is not None and self.network.masked:
            self._steps_to_check -= 1
            if not np.array_equal(current_masks(self.env), masks_in(self._last_obs, self.network.actions)):
                raise ParseGymError(
                    "a wrapper changes the legal actions that the observations show. Make a new agent for this env, "
                    "and let the wrapper be a gymnasium.ObservationWrapper"
                )
        return None

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        if self._asks_for_masks:
            assert self.env is not None
            masks = current_masks(self.env)
            for env in np.flatnonzero(dones):  # the env has gone on to its next episode
                masks[env] = infos[env][MASK_KEY]
            replay_buffer.add_next_masks(masks)
        super()._store_transition(replay_buffer, buffer_action, new_obs, reward, dones, infos)

    def _setup_learn(self, *arguments: Any, **keywords: Any) -> Any:
        self._steps_to_check = CHECKED_STEPS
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
        masks = None if replay.next_masks is None else torch.as_tensor(replay.next_masks[items], device=self.device)
        errors = self._errors(samples, masks)
        replay.priorities.update(items, errors.numpy(force=True))
        return (torch.as_tensor(weights, device=self.device) * errors.square()).mean()

    def _errors(self, samples: Any, next_masks: torch.Tensor | None = None) -> torch.Tensor:
        with torch.no_grad():
            averaged = torch.stack([target(samples.next_observations) for target in self.targets]).mean(dim=0)
            legal = self.network.legal(samples.next_observations) if next_masks is None else next_masks
            best = averaged.masked_fill(~legal, -torch.inf).amax(dim=1, keepdim=True)
            discounts = self.gamma if samples.discounts is None else samples.discounts
            # A finished state has no legal action, and 0 * -inf is NaN.
            targets = samples.rewards + torch.where(samples.dones > 0, 0, discounts * best)
        return (self.network(samples.observations).gather(1, samples.actions.long()) - targets).squeeze(1)
