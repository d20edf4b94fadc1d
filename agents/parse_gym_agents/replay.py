"""Proportional prioritized replay (Schaul et al. 2015), of windows of consecutive steps."""

from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

from parse_gym.errors import ParseGymError
from parse_gym.observations.observer import map_arrays, take

SMALLEST_ERROR = 1e-3  # so that every transition can be drawn again


def require_finite(errors: np.ndarray | float) -> None:
    if not np.isfinite(errors).all():
        raise ParseGymError(
            "a temporal-difference error is not a finite number. Either a reward or an observation is not, or an "
            "unfinished state has no legal action (does a wrapper change the masks?), or the learning rate is too high"
        )


class SumTree:
    """Weights in the leaves of a binary tree of sums. Every method takes a whole batch."""

    def __init__(self, size: int) -> None:
        self._depth = max(size - 1, 1).bit_length()
        self._sums = np.zeros(2 << self._depth)  # node i has the children 2i and 2i + 1

    @property
    def total(self) -> float:
        return self._sums[1]

    def __getitem__(self, leaves: np.ndarray) -> np.ndarray:
        return self._sums[leaves + (1 << self._depth)]

    def __setitem__(self, leaves: np.ndarray, weights: np.ndarray | float) -> None:
        nodes = leaves + (1 << self._depth)
        self._sums[nodes] = weights
        for _ in range(self._depth):
            nodes >>= 1
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

    def find(self, masses: np.ndarray) -> np.ndarray:
        """The leaf at which the running sum of the weights passes each mass. Never one of weight 0."""
        nodes = np.ones(len(masses), np.int64)
        for _ in range(self._depth):
            left = self._sums[2 * nodes]
            goes_right = (masses >= left) & (self._sums[2 * nodes + 1] > 0)
            masses, nodes = masses - left * goes_right, 2 * nodes + goes_right
        return nodes - (1 << self._depth)


class Priorities:
    """Draws items with probability proportional to their last error to the power `alpha`."""

    def __init__(self, size: int, alpha: float) -> None:
        self.alpha, self._tree, self._highest = alpha, SumTree(size), 1.0

    def admit(self, items: np.ndarray) -> None:
        """New items get the highest priority so far, so that each is seen soon."""
        self._tree[items] = self._highest

    def update(self, items: np.ndarray, errors: np.ndarray) -> None:
        require_finite(errors)
        self._tree[items] = priorities = (np.abs(errors).astype(np.float64) + SMALLEST_ERROR) ** self.alpha
        self._highest = max(self._highest, priorities.max())

    def draw(self, count: int, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """Items, one from each of `count` equal slices of the mass, and importance weights of at most 1."""
        items = self._tree.find((np.arange(count) + np.random.random(count)) * (self._tree.total / count))
        priorities = self._tree[items]
        return items, ((priorities.min() / priorities) ** beta).astype(np.float32)


class Windows(NamedTuple):
    """Consecutive steps of one env each. All arrays are (step, window, ...).

    Attributes:
        terminated: 1 where the episode ended for good. One that was truncated bootstraps.
        continues: Whether the next step of the window is the next one of the same episode.
        weights: The importance weight of the window.
        items: Where each step stands in the buffer.
        next_masks: The legal actions after each step, where the observations do not show them.
        discounts: Set by a buffer that sums several steps itself.
    """

    observations: Any
    actions: np.ndarray
    rewards: np.ndarray
    next_observations: Any
    terminated: np.ndarray
    continues: np.ndarray
    weights: np.ndarray
    items: np.ndarray
    next_masks: np.ndarray | None = None
    discounts: np.ndarray | None = None

    @classmethod
    def of_single_steps(cls, samples: Any) -> "Windows":
        """From what one of SB3's own buffers gives."""
        seen = samples.observations, samples.next_observations
        before, after = map_arrays(lambda tensor: tensor.numpy(force=True)[None], seen)
        columns = samples.actions.long(), samples.rewards, samples.dones
        actions, rewards, ended = (column.numpy(force=True).T for column in columns)
        discounts = None if samples.discounts is None else samples.discounts.numpy(force=True).T
        zeros = np.zeros_like(actions)
        return cls(before, actions, rewards, after, ended, zeros > 0, np.ones_like(rewards), zeros, None, discounts)


class PrioritizedReplayBuffer(ReplayBuffer):
    """SB3's buffer with a priority for each transition. Item i is row `i // n_envs`, column `i % n_envs`."""

    next_masks: np.ndarray | None = None  # by item, where the observations do not show the legal actions

    def __init__(self, *arguments: Any, alpha: float = 0.9, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.optimize_memory_usage:
            raise ValueError("prioritized replay does not support optimize_memory_usage")
        self.priorities = Priorities(self.buffer_size * self.n_envs, alpha)

    def add(self, *arguments: Any, **keywords: Any) -> None:
        self.priorities.admit(self._next_items())
        super().add(*arguments, **keywords)

    def add_next_masks(self, masks: np.ndarray) -> None:
        """The legal actions after the transitions that `add` is about to get."""
        if self.next_masks is None:
            self.next_masks = np.ones((self.buffer_size * self.n_envs, masks.shape[1]), bool)
        self.next_masks[self._next_items()] = masks

    def _next_items(self) -> np.ndarray:
        return self.pos * self.n_envs + np.arange(self.n_envs)

    def reset(self) -> None:
        super().reset()
        self.priorities = Priorities(self.buffer_size * self.n_envs, self.priorities.alpha)

    def sample_windows(self, count: int, length: int, beta: float, env: VecNormalize | None = None) -> Windows:
        """Each starts at a step that is drawn by its priority, or as much earlier as it needs to fit.

        It runs on across the ends of episodes.
        """
        rows = self.size()
        capacity, oldest = self.buffer_size * self.n_envs, (self.pos - rows) * self.n_envs
        firsts, weights = self.priorities.draw(count, beta)
        if length > 1:  # or the scale of the loss would jump from one draw to the next, and stay for many updates
            weights /= weights.mean()
        first_rows, envs = np.divmod((firsts - oldest) % capacity, self.n_envs)  # counted from the oldest
        steps = np.minimum(first_rows, max(rows - length, 0)) + np.arange(length)[:, None]
        items = (oldest + steps % rows * self.n_envs + envs) % capacity  # fewer rows than a window has are repeated
        where = np.divmod(items, self.n_envs)
        before, after = take(self.observations, where), take(self.next_observations, where)
        continues = (self.dones[where] == 0) & (where[0] != (self.pos - 1) % self.buffer_size)
        # An env may also have been reset between two steps, as it is by a new call of `learn`.
        pairs = [(before[key], after[key]) for key in before] if isinstance(before, dict) else [(before, after)]
        for earlier, later in pairs:
            continues[:-1] &= (later[:-1] == earlier[1:]).all(axis=tuple(range(2, later.ndim)))
        return Windows(
            self._normalize_obs(before, env),
            self.actions[where][..., 0].astype(np.int64),
            self._normalize_reward(self.rewards[where], env),
            self._normalize_obs(after, env),
            self.dones[where] * (1 - self.timeouts[where]),
            continues,
            np.tile(weights, (length, 1)),
            items,
            None if self.next_masks is None else self.next_masks[items],
        )


class PrioritizedDictReplayBuffer(PrioritizedReplayBuffer, DictReplayBuffer):
    """The same for `Dict` observations."""
