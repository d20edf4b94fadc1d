"""Learning from the expert in the env: behaviour cloning, DAgger and AggreVaTe.

All three alternate between playing and training on every state seen so far. They differ in who plays, and in the loss.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import nn

from parse_gym.envs.task import Task
from parse_gym.errors import ParseGymError
from parse_gym.observations.observer import combine, map_arrays, take
from parse_gym_agents.binary_linear import BinaryLinear
from parse_gym_agents.embeddings import TokenEmbeddings
from parse_gym_agents.masks import masks_in


def make_network(space: spaces.Space, actions: int, hidden: Sequence[int], dropout: float) -> nn.Module:
    """An MLP from a batch of raw observations to a score for each action."""
    takes_bits = isinstance(space, spaces.MultiBinary) and len(space.shape) == 1
    layers: list[nn.Module] = [] if takes_bits else [inputs := TokenEmbeddings(space), nn.Dropout(dropout)]
    for width, next_width in pairwise([spaces.flatdim(space) if takes_bits else inputs.features_dim, *hidden, actions]):
        layers += [(nn.Linear if layers else BinaryLinear)(width, next_width), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class BehaviourCloning:
    """The expert plays, and the network learns to choose one of its targets among the legal actions.

    Args:
        envs: A vector env with an expert, such as `gym.make_vec("ParseWords-Swap-v0", 64, expert="learned")`.
        network: Your own module, from a batch of observations to a score for each action. By default, an MLP.
        hidden: The widths of that MLP's hidden layers.
        dropout: The share of its embedded inputs that it drops in training.
        temperature: When the network plays in training, it draws its move from the softmax of its scores over this,
            so that it errs even on sentences that it has learned by heart. At 0 it takes the best.
        rounds: How often playing and training take turns.
        replays: How many states are drawn for training, for each step played.
    """

    def __init__(
        self,
        envs: VectorEnv,
        *,
        network: nn.Module | None = None,
        hidden: Sequence[int] = (128, 128),
        dropout: float = 0.0,
        learning_rate: float = 3e-3,
        batch_size: int = 256,
        temperature: float = 1.0,
        rounds: int = 20,
        replays: float = 4,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        task = getattr(getattr(envs, "unwrapped", None), "task", None)
        if not isinstance(envs, VectorEnv) or not isinstance(task, Task) or task.expert is None:
            raise ParseGymError("imitation needs a batch with an expert: gym.make_vec(ID, 64, expert='learned')")
        if envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            raise ParseGymError("imitation needs envs that reset themselves")
        if min(batch_size, rounds) < 1 or not replays > 0:
            raise ParseGymError("batch_size and rounds must be at least 1, and replays above 0")
        self.envs, self.observation_space, self.action_space = envs, envs.single_observation_space, task.spaces()[1]
        self.task = task.description() | {"wrapped": self.observation_space != task.spaces()[0]}
        self._learning_rate, self._batch_size, self._rounds, self._replays = learning_rate, batch_size, rounds, replays
        self._rng, self._device, self._temperature = np.random.default_rng(seed), device, temperature
        torch.manual_seed(seed)
        if network is None:
            network = make_network(self.observation_space, len(task.action_names), hidden, dropout)
        self.network = network.to(device)
        self._optimizer = torch.optim.Adam(self.network.parameters(), learning_rate, fused=True)
        self._seen: list[tuple[Any, ...]] = []  # batches of observations, costs and targets
        self.num_timesteps = self._rounds_done = 0

    def expert_share(self, round_: int) -> float:
        """The probability that the expert, and not the network, takes a step in this round."""
        return 1.0

    def loss(self, scores: torch.Tensor, costs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Minus the log of the probability of all targets together. An illegal action's cost is infinite."""
        legal_scores = scores.masked_fill(costs.isinf(), -torch.inf)
        return (legal_scores.logsumexp(dim=1) - scores.masked_fill(~targets, -torch.inf).logsumexp(dim=1)).mean()

    def learn(self, total_timesteps: int, callback: Callable[[Self], object] | None = None) -> Self:
        """Play about this many more steps, as the learning rate falls to 0. `callback` is called after each round."""
        vector_steps = -(-total_timesteps // self.envs.num_envs)
        position = self.envs.reset(seed=int(self._rng.integers(2**32)))
        for first, last in pairwise(np.unique(np.linspace(0, vector_steps, self._rounds + 1).astype(int)).tolist()):
            position = self._play(position, last - first)
            updates = max(round(self._replays * (last - first) * self.envs.num_envs / self._batch_size), 1)
            self._train(self._learning_rate * (1 - np.linspace(first, last, updates, endpoint=False) / vector_steps))
            self._rounds_done += 1
            if callback is not None:
                callback(self)
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """The best legal action for an observation, or for each of a batch, as in Stable-Baselines3."""
        if action_masks is None:
            if self.task["wrapped"] or self.task["features"] is None:
                raise ParseGymError("these observations are not the env's own, so give action_masks=")
            action_masks = masks_in(observation, int(self.action_space.n))
        is_batch = np.ndim(action_masks) == 2
        scores = self._scores(
            observation if is_batch else map_arrays(lambda array: np.asarray(array)[None], observation)
        )
        return np.where(action_masks, scores if is_batch else scores[0], -np.inf).argmax(axis=-1), state

    @torch.no_grad()
    def _scores(self, observations: Any) -> np.ndarray:
        return self.network.eval()(self._tensors(observations)).numpy(force=True)

    def _play(self, position: tuple[Any, dict[str, Any]], vector_steps: int) -> tuple[Any, dict[str, Any]]:
        (observations, infos), share = position, self.expert_share(self._rounds_done)
        for _ in range(vector_steps):
            masks, targets = infos["action_mask"], infos["targets"]
            self._seen.append(take((observations, infos["costs"], targets), masks.sum(axis=1) > 1))
            actions = ((1 + self._rng.random(targets.shape)) * targets).argmax(axis=1)
            if share < 1:
                scores = self._scores(observations) + self._temperature * self._rng.gumbel(size=masks.shape)
                own = np.where(masks, scores, -np.inf).argmax(axis=1)
                # A free move that is no target only puts work off, and its states would teach detours.
                is_detour = ((infos["costs"] == 0) & ~targets)[np.arange(len(own)), own]
                actions = np.where(is_detour | (self._rng.random(len(own)) < share), actions, own)
            observations, *_, infos = self.envs.step(actions)
            self.num_timesteps += self.envs.num_envs
        return observations, infos

    def _train(self, learning_rates: np.ndarray) -> None:
        self._seen = [seen := combine(np.concatenate, self._seen)]
        self.network.train()
        for rate in learning_rates.tolist() if len(seen[1]) else ():
            batch = take(seen, self._rng.integers(len(seen[1]), size=self._batch_size))
            observations, costs, targets = self._tensors(batch)
            self._optimizer.param_groups[0]["lr"] = rate
            self._optimizer.zero_grad()
            self.loss(self.network(observations), costs, targets).backward()
            self._optimizer.step()

    def _tensors(self, arrays: Any) -> Any:
        return map_arrays(lambda array: torch.as_tensor(array, device=self._device), arrays)


class DAgger(BehaviourCloning):
    """The network takes over the playing, and is taught in the states its mistakes lead to (Ross et al. 2011)."""

    def expert_share(self, round_: int) -> float:
        return 0.5**round_


class AggreVaTe(DAgger):
    """DAgger that weighs each mistake by what it costs (Ross and Bagnell 2014).

    The expert knows the cost to go of every action, so none has to be tried out.
    """

    def loss(self, scores: torch.Tensor, costs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Softmax-margin, which bounds the cost of the best-scored action: each must trail by its cost."""
        return super().loss(scores + costs.nan_to_num(posinf=0), costs, targets)
