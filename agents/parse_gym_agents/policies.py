"""The Q-network, with a dueling head and masks, and the policy that keeps its last K copies."""

from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from parse_gym.errors import ParseGymError
from parse_gym.oracles.advice import gaps_among, least_effort_actions
from parse_gym_agents.binary_linear import BinaryLinear
from parse_gym_agents.embeddings import TokenBits, TokenEmbeddings, is_row_of_tokens
from parse_gym_agents.masks import masks_in

WHOLE_ARC = 0.9  # true gaps are whole arcs, so a smaller one is noise
REWARD_LAYERS = [32]  # few, since it has only one example an episode


class DuelingQNetwork(BasePolicy):
    """Hidden layers, then `groups` groups of outputs: an advantage for each action and the state's value.

    If `masked`, the observation has the legal actions: at its end, or as "action_mask" in a dict. Without `dueling`,
    the advantages are the Q-values. Of two groups, the first counts the arcs that will be lost, and the second chooses
    among the moves that lose fewest: by the paper's return if `guided`, and else by their effort.
    """

    def __init__(
        self,
        *,
        features_dim: int,
        net_arch: list[int],
        activation_fn: type[nn.Module],
        head: dict[str, Any],
        **base: Any,
    ) -> None:
        super().__init__(**base)
        self._arguments: dict[str, Any] = {
            "features_dim": features_dim,
            "net_arch": net_arch,
            "activation_fn": activation_fn,
        }
        self._arguments |= {"head": head, "features_extractor": self.features_extractor}
        self.actions = int(cast(spaces.Discrete, self.action_space).n)
        self.dueling, self.masked, self.guided = head["dueling"], head["masked"], head.get("guided", False)
        self.groups = head["groups"] + self.guided
        self.counts_arcs = self.groups > 1
        self.takes_bits = type(self.features_extractor) is FlattenExtractor and isinstance(
            self.observation_space, spaces.MultiBinary
        )
        has_bits = self.takes_bits or isinstance(self.features_extractor, TokenBits)
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([features_dim, *net_arch, self.groups * (self.actions + 1)]):
            linear = BinaryLinear if has_bits and not layers else nn.Linear
            layers += [linear(inputs, outputs), activation_fn()]
        self.layers = nn.Sequential(*layers[:-1])

    def outputs(self, observations: PyTorchObs) -> torch.Tensor:
        """The last layer, as (batch, group, actions + 1)."""
        if self.takes_bits:
            inputs = cast(torch.Tensor, observations).flatten(1)
        elif isinstance(self.features_extractor, TokenBits | TokenEmbeddings):
            inputs = self.features_extractor(observations)
        else:
            inputs = self.extract_features(observations, self.features_extractor)
        return self.layers(inputs).unflatten(1, (self.groups, -1))

    def legal(self, observations: PyTorchObs) -> torch.Tensor:
        """Which actions are legal, in a shape that broadcasts against the Q-values."""
        if self.masked:
            return masks_in(observations, self.actions)
        return torch.ones((1, self.actions), dtype=torch.bool, device=self.device)

    def values(self, observations: PyTorchObs) -> torch.Tensor:
        """Q-values, as (batch, group, action). Those of illegal actions mean nothing."""
        advantages, value = self.outputs(observations).split(self.actions, dim=2)
        if not self.dueling:
            return advantages
        legal = self.legal(observations)[:, None]
        mean = (advantages * legal).sum(2, keepdim=True) / legal.sum(2, keepdim=True).clamp(min=1)
        return value + advantages - mean

    def forward(self, observations: PyTorchObs) -> torch.Tensor:
        """The Q-values of the first group."""
        return self.values(observations)[:, 0]

    def choose(self, values: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The greedy actions, given Q-values or advantages as (batch, group, action)."""
        legal = legal | ~legal.any(axis=1, keepdims=True)  # in a finished state any will do
        if self.guided:
            legal = gaps_among(-values[:, 0], legal) < WHOLE_ARC
        elif self.counts_arcs:
            return least_effort_actions(-values[:, 0], -values[:, 1], legal)
        return np.where(legal, values[:, -1], -np.inf).argmax(axis=1)

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> torch.Tensor:
        values, legal = (one.numpy(force=True) for one in (self.values(observation), self.legal(observation)))
        return torch.as_tensor(self.choose(values, legal), device=self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._arguments

    def oracle_layers(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Views of the weights, laid out as in an oracle."""
        modules = list(self.layers)
        if not self.takes_bits or not all(isinstance(module, nn.ReLU) for module in modules[1::2]):
            raise ParseGymError("an oracle file holds ReLU layers on the plain observation, and this network differs")
        first, *rest = cast(list[nn.Linear], modules[::2])
        layers = [(first.weight, first.bias), *((layer.weight.T, layer.bias) for layer in rest)]
        return [(weight.detach(), bias.detach()) for weight, bias in layers]


class AveragedDuelingPolicy(DQNPolicy):
    """`q_net_target` is a `ModuleList` of the last `n_averaged` networks, so SB3 saves them as tensors.

    If it `decomposes`, the outputs of its `reward_net` are the rewards that it has learned for the actions.
    """

    def __init__(
        self,
        *arguments: Any,
        net_arch: list[int] | None = None,
        n_averaged: int = 1,
        dueling: bool = True,
        masked: bool = False,
        groups: int = 1,
        guided: bool = False,
        decomposes: bool = False,
        sparsity: float = 0.0,
        **keywords: Any,
    ) -> None:
        if n_averaged < 1:
            raise ValueError(f"n_averaged must be at least 1, not {n_averaged}")
        if not sparsity >= 0:
            raise ValueError(f"sparsity must be at least 0, not {sparsity}")
        self.n_averaged, self.decomposes, self.sparsity = n_averaged, decomposes, sparsity
        self.head = {"dueling": dueling, "masked": masked, "groups": groups, "guided": guided}
        super().__init__(*arguments, net_arch=[128] if net_arch is None else net_arch, **keywords)  # type: ignore[misc]

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        targets = nn.ModuleList(self.make_q_net() for _ in range(self.n_averaged))
        for target in targets:
            target.load_state_dict(self.q_net.state_dict())
        self.q_net_target = targets.requires_grad_(False).eval()  # type: ignore[assignment]
        self.learners = [self.q_net]
        if self.decomposes:
            self.reward_net = self.make_q_net(net_arch=REWARD_LAYERS, head=self.head | {"dueling": False})
            self.optimizer.add_param_group({"params": self.reward_net.parameters()})
            self.learners.append(self.reward_net)

    def make_q_net(self, **changes: Any) -> Any:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        arguments.update({"head": self.head}, **changes)
        return DuelingQNetwork(**arguments).to(self.device)

    def shrink_inputs(self) -> None:
        """After each update. Adam moves a rare bit's weights as fast as any, and they would fit the noise."""
        for network in self.learners if self.sparsity else ():
            if isinstance(first := cast(DuelingQNetwork, network).layers[0], BinaryLinear):
                first.shrink(self.sparsity * self.optimizer.param_groups[0]["lr"])

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"n_averaged": self.n_averaged, "decomposes": self.decomposes, "sparsity": self.sparsity}
        return super()._get_constructor_parameters() | self.head | own


class AveragedDuelingDictPolicy(AveragedDuelingPolicy):
    """For `Dict` observations. Tokens become bits that `sparsity` can act on or, if they are many, embeddings."""

    def __init__(self, observation_space: spaces.Dict, *arguments: Any, **keywords: Any) -> None:
        if keywords.get("sparsity") and TokenBits.fits(observation_space):
            keywords.setdefault("features_extractor_class", TokenBits)
        has_tokens = any(map(is_row_of_tokens, observation_space.values()))
        keywords.setdefault("features_extractor_class", TokenEmbeddings if has_tokens else CombinedExtractor)
        super().__init__(observation_space, *arguments, **keywords)
