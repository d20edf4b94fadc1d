"""The DQN of Yu, Vu and Kuhn (2018), section 2.2, as a Stable-Baselines3 algorithm, with multi-step returns."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import LinearSchedule

from parse_gym.errors import ParseGymError
from parse_gym.observations.observer import MASK_KEY, map_arrays, take
from parse_gym_agents.decomposition import Episodes
from parse_gym_agents.masked_dqn import MaskedDQN
from parse_gym_agents.masks import current_masks, is_wrapped, masks_in, reward_of, task_of
from parse_gym_agents.policies import AveragedDuelingPolicy
from parse_gym_agents.replay import PrioritizedDictReplayBuffer, PrioritizedReplayBuffer, Windows
from parse_gym_agents.returns import lambda_returns, watkins_traces

PAPER_DISCOUNT = 0.9
LEARNED_DISCOUNT = 0.8  # learned rewards come at once, and are noisy
N_STEPS = 32
ENVS_PER_UPDATE = 32
REWARD_BATCHES = 2  # a mini-batch holds few whole episodes
ARCS_ERROR_SCALE = 0.3  # undiscounted returns are noisy, and would drown the others in the layers that both share
FALLING_RATE = LinearSchedule(4e-3, 0.0, 1.0)
CHECKED_STEPS = 50  # at the start of `learn`, the masks in the observations are compared with the env's


class MiniBatch(NamedTuple):
    items: np.ndarray
    observations: Any
    actions: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor


class AveragedDuelingDQN(MaskedDQN):
    """DQN with averaged targets, a dueling head, prioritized replay, action masks and multi-step returns.

    With `gamma=0.9, n_steps=1, sparsity=0` it is the paper's. Arguments not listed here are those of SB3's `DQN`.

    Args:
        learning_rate: By default it falls from 0.004 to 0 during `learn`.
        gamma: By default 1 for parse-gym's own rewards, so that the best return is that of the best tree, and 0.9 for
            any other. At 1, the bonuses in the paper's reward only choose among the moves that lose fewest arcs.
            With `decompose` it discounts the learned rewards, by default by 0.8.
        n_steps: The most steps that a return looks ahead: by default 32, or 1 in a replay buffer of your own.
        decompose: Learn a reward for each step from the returns of whole episodes, and learn the Q-values from those.
            By default, true for parse-gym's sparse rewards, unless `n_steps` is 1.
        sparsity: The strength of a group lasso on binary inputs, which lets those that tell nothing fade.
        n_averaged: Targets use the mean of this many past networks (Anschel et al. 2016); 1 is plain DQN.
        dueling: Estimate the state's value and the actions' advantages apart (Wang et al. 2016).
        prioritized: Replay transitions in proportion to their error (Schaul et al. 2015).
        priority_alpha: The exponent of the error.
        priority_beta: The exponent of the importance weights.
        masked: Whether to keep to the legal actions. By default, true for parse-gym's environments, whose masks it
            gets under any wrapper. Any other env's observations must end with them, or have them as "action_mask".
        train_freq: In vector steps. By default, about 8 transitions.
        gradient_steps: The updates in a round of training. By default, one for each 32 envs.
        target_update_interval: In transitions. By default, 4 rounds of training, or 20 if `n_steps` is 1.
    """

    def __init__(
        self,
        policy: str | type[AveragedDuelingPolicy],
        env: GymEnv | str | None,
        learning_rate: float | Schedule = FALLING_RATE,
        buffer_size: int = 100_000,
        learning_starts: int = 1_000,
        batch_size: int = 256,
        *,
        gamma: float | None = None,
        n_steps: int | None = None,
        decompose: bool | None = None,
        sparsity: float = 0.025,
        n_averaged: int = 5,
        dueling: bool = True,
        prioritized: bool = True,
        priority_alpha: float = 0.9,
        priority_beta: float = 0.5,
        masked: bool | None = None,
        train_freq: int | tuple[int, str] | None = None,
        gradient_steps: int | None = None,
        target_update_interval: int | None = None,
        _init_setup_model: bool = True,
        **dqn_arguments: Any,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate=learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            prioritized=prioritized,
            priority_alpha=priority_alpha,
            priority_beta=priority_beta,
            train_freq=train_freq,
            target_update_interval=target_update_interval,
            **dqn_arguments,
        )
        self._waiting: list[MiniBatch] = []
        if self.env is None:
            return  # `load` brings the rest
        self.gradient_steps = max(self.n_envs // ENVS_PER_UPDATE, 1) if gradient_steps is None else gradient_steps
        task, reward = task_of(self.env), reward_of(self.env)
        self.n_steps = n_steps if n_steps is not None else N_STEPS if self._has_own_replay else 1
        if decompose is None:
            decompose = task is not None and task.pays_late and self.n_steps > 1
        usual_gamma = LEARNED_DISCOUNT if decompose else PAPER_DISCOUNT if reward is None else 1.0
        self.gamma = usual_gamma if gamma is None else gamma
        if self.n_steps > 1 and target_update_interval is None:
            self.target_update_interval //= 5  # returns are reckoned n_steps updates ahead, so they lag already
        masked = task is not None if masked is None else masked
        self._asks_for_masks = masked and task is not None and (is_wrapped(self.env, task) or not task.has_own_view)
        self.policy_kwargs = self.policy_kwargs | {
            "n_averaged": n_averaged,
            "dueling": dueling,
            "masked": masked and not self._asks_for_masks,
            "guided": reward == "paper" and self.gamma == 1 and not decompose,
            "decomposes": decompose,
            "sparsity": sparsity,
        }
        if not self.policy_kwargs.keys() & {"optimizer_class", "optimizer_kwargs"}:
            self.policy_kwargs["optimizer_kwargs"] = {"fused": True}
        if _init_setup_model:
            self._setup_model()

    @property
    def _has_own_replay(self) -> bool:
        return self.replay_buffer_class is None and (self.prioritized or not self.optimize_memory_usage)

    def _setup_model(self) -> None:
        if self.n_steps < 1:
            raise ValueError(f"n_steps must be at least 1, not {self.n_steps}")
        if not self._has_own_replay:
            if self._asks_for_masks or self.n_steps > 1 or self.policy_kwargs.get("decomposes"):
                raise ValueError("n_steps, decompose and observation wrappers need the agent's own replay buffer")
            return super()._setup_model()
        # SB3 is shown these only while it makes the buffer, so that `load` can choose anew.
        given = self.n_steps, self.replay_buffer_class, self.replay_buffer_kwargs
        is_dict = isinstance(self.observation_space, spaces.Dict)
        self.n_steps, self.replay_buffer_class = 1, PrioritizedDictReplayBuffer if is_dict else PrioritizedReplayBuffer
        self.replay_buffer_kwargs = self.replay_buffer_kwargs | {"alpha": self.priority_alpha * self.prioritized}
        super()._setup_model()
        self.n_steps, self.replay_buffer_class, self.replay_buffer_kwargs = given

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_waiting", "_episodes"]

    def _setup_learn(self, *arguments: Any, **keywords: Any) -> Any:
        self._waiting = []  # the weights, the buffer or the settings may have changed since the last call
        return super()._setup_learn(*arguments, **keywords)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        masks = self._masks_from_env()
        if self.num_timesteps < learning_starts:
            actions = self._random_actions(n_envs, masks)
        else:
            self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)  # or the first is 0
            actions, _ = self.predict(self._last_obs, action_masks=masks)
        return actions, actions

    def _masks_from_env(self) -> np.ndarray | None:
        """The current masks, unless the observations have them."""
        assert self.env is not None
        if self._asks_for_masks:
            return current_masks(self.env)
        is_early = self.num_timesteps - self._num_timesteps_at_start < CHECKED_STEPS * self.n_envs
        is_checked = is_early and self.task is not None and self.network.masked
        if is_checked and not np.array_equal(current_masks(self.env), masks_in(self._last_obs, self.network.actions)):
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

    def _loss(self, batch_size: int) -> torch.Tensor:
        """The paper's squared error."""
        self._waiting = self._waiting or self._mini_batches(batch_size)
        batch = self._waiting.pop()
        errors = self.network.values(batch.observations)[range(len(batch.actions)), :, batch.actions] - batch.targets
        if self.network.guided:
            errors = errors * errors.new_tensor([ARCS_ERROR_SCALE, 1])
        if isinstance(self.replay_buffer, PrioritizedReplayBuffer):
            self.replay_buffer.priorities.update(batch.items, errors.abs().sum(dim=1).numpy(force=True))
        loss = (batch.weights * errors.square().sum(dim=1)).mean()
        return loss + self._decomposition_loss(REWARD_BATCHES * batch_size) if self.policy.decomposes else loss

    def _decomposition_loss(self, size: int) -> torch.Tensor | float:
        if not len(self._episodes.returns):
            return 0.0
        replay: Any = self.replay_buffer
        episodes = self._episodes.draw(size)
        where = episodes.steps(replay.buffer_size)
        observations = replay._normalize_obs(take(replay.observations, where), self._vec_normalize_env)
        return episodes.loss(self._learned_rewards(observations, replay.actions[where][:, 0]))

    def _learned_rewards(self, observations: Any, actions: np.ndarray) -> torch.Tensor:
        rewards = self.policy.reward_net(map_arrays(self._tensor, observations))
        return rewards.gather(1, self._tensor(actions).long()[:, None])[:, 0]

    def _mini_batches(self, size: int) -> list[MiniBatch]:
        """The next `n_steps` mini-batches. Each takes one step of every window, so a return costs as much as a step."""
        replay: Any = self.replay_buffer
        if isinstance(replay, PrioritizedReplayBuffer):
            windows = replay.sample_windows(size, self.n_steps, self.priority_beta, self._vec_normalize_env)
        else:
            windows = Windows.of_single_steps(replay.sample(size, self._vec_normalize_env))
        if self.policy.decomposes:
            self._episodes = Episodes.of(replay)
            seen = map_arrays(lambda array: array.reshape(-1, *array.shape[2:]), windows.observations)
            with torch.no_grad():
                learned = self._learned_rewards(seen, windows.actions.ravel()).numpy(force=True)
            windows = windows._replace(rewards=learned.reshape(windows.rewards.shape))
        arrays = windows.observations, windows.actions, self._returns(windows), windows.weights
        steps, batches = len(windows.actions), []
        for first in range(steps):
            where = (first + np.arange(size)) % steps, np.arange(size)
            batches.append(MiniBatch(windows.items[where], *map_arrays(self._tensor, take(arrays, where))))
        return batches

    def _returns(self, windows: Windows) -> np.ndarray:
        """The target of each step, as (step, window, group)."""
        shape = (*windows.actions.shape, -1)
        after = map_arrays(lambda array: self._tensor(array).flatten(0, 1), windows.next_observations)
        with torch.no_grad():
            values = torch.stack([target.values(after) for target in self.targets]).mean(dim=0).numpy(force=True)
        legal = self.network.legal(after).numpy(force=True) if windows.next_masks is None else windows.next_masks
        greedy = self.network.choose(values, legal.reshape(-1, self.network.actions))
        best = values[range(len(values)), :, greedy].reshape(shape)
        stays_greedy = np.roll(windows.actions, -1, axis=0) == greedy.reshape(windows.actions.shape)
        traces = watkins_traces(windows.rewards, windows.continues & stays_greedy)[..., None]
        rewards, discounts = self._objectives(windows.rewards, windows.discounts)
        return lambda_returns(rewards, discounts * (1 - windows.terminated[..., None]), best, traces)

    def _objectives(self, rewards: np.ndarray, discounts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rewards and discounts of each group of outputs, along a new last axis."""
        if not self.network.guided:
            return rewards[..., None], np.asarray(self.gamma if discounts is None else discounts, np.float32)[..., None]
        if discounts is not None:
            raise ValueError("this buffer sums rewards, and so hides the losses: give n_steps=, or a gamma below 1")
        losses = np.ceil(rewards).clip(max=0)  # in the paper's reward, nothing else reaches -1
        return np.stack([losses, rewards], axis=-1), np.array([self.gamma, PAPER_DISCOUNT], np.float32)
