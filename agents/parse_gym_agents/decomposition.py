"""Return decomposition (Ren et al. 2022): a reward for each step, learned so that an episode's mean is its return."""

from typing import NamedTuple, Self

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

RETURN_SPREAD = 0.2  # the returns' standard deviation, which makes the learned rewards about as large as the paper's
UNEVEN_PENALTY = 0.02  # of the many rewards that fit the returns, it picks the most even ones


class Episodes(NamedTuple):
    """The whole episodes in a replay buffer. One that was truncated is left out, since it has not been paid.

    Attributes:
        rows: Where each starts in the buffer, in the column `envs`.
        returns: Centred and rescaled, so that the reward's scale does not matter.
    """

    rows: np.ndarray
    envs: np.ndarray
    lengths: np.ndarray
    returns: np.ndarray

    @classmethod
    def of(cls, replay: ReplayBuffer) -> Self:
        order = np.arange(replay.pos - replay.size(), replay.pos)  # of the rows, from the oldest
        envs, ends = replay.dones[order].T.nonzero()
        is_first = np.diff(envs, prepend=-1) > 0
        starts = np.where(is_first, 0, np.roll(ends, 1) + 1)
        paid = np.pad(replay.rewards[order].cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
        is_whole = (replay.timeouts[order[ends], envs] == 0) & ~(is_first & replay.full)
        envs, starts, ends = envs[is_whole], starts[is_whole], ends[is_whole]
        returns = paid[ends + 1, envs] - paid[starts, envs]
        if len(returns):
            returns = RETURN_SPREAD * (returns - returns.mean()) / (returns.std() + 1e-6)
        return cls(order[starts], envs, ends + 1 - starts, returns.astype(np.float32))

    def draw(self, steps: int) -> Self:
        """Some at random, with about this many steps in all."""
        chosen = np.random.randint(len(self.rows), size=max(round(steps / self.lengths.mean()), 1))
        return type(self)(*(column[chosen] for column in self))

    def steps(self, buffer_size: int) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of every step, episode by episode."""
        earlier = self.lengths.cumsum() - self.lengths
        rows = (self.rows - earlier).repeat(self.lengths) + np.arange(self.lengths.sum())
        return rows % buffer_size, self.envs.repeat(self.lengths)

    def loss(self, rewards: torch.Tensor) -> torch.Tensor:
        """How badly these rewards, one for each of `steps`, explain the returns."""
        means = torch.segment_reduce(rewards, "mean", lengths=torch.as_tensor(self.lengths, device=rewards.device))
        return (means - rewards.new_tensor(self.returns)).square().mean() + UNEVEN_PENALTY * rewards.square().mean()
