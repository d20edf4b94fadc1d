"""The whole network in torch: an encoder, and the scorers that `compiled/scorer.py` computes without it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parse_gym_parser.encoders.bilstm import BiLSTMEncoder
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.parts import PAIR_DIMENSION


class Network(nn.Module):
    """With `auxiliary`, it also guesses hidden tags and picks heads, even if only training uses that."""

    def __init__(self, blueprint: Blueprint, auxiliary: bool = False) -> None:
        super().__init__()
        self.blueprint, self.encoder, shapes = blueprint, BiLSTMEncoder(blueprint), blueprint.weight_shapes

        def linear(name: str) -> nn.Linear:
            outputs, inputs = shapes[f"{name}.weight"]
            return nn.Linear(inputs, outputs, bias=f"{name}.bias" in shapes)

        self.slots = linear("slots")
        self.learned_rows = nn.Parameter(0.02 * torch.randn(shapes["learned_rows"]))
        self.state_bias = nn.Parameter(torch.zeros(shapes["state_bias"]))
        self.actions, self.labels = linear("actions"), linear("labels")
        self.deep = linear("deep") if "deep.weight" in shapes else None
        if auxiliary:
            self.tagger = nn.Linear(
                self.slots.in_features, sum(map(blueprint.vocabulary.table_size, ("upos", "feats")))
            )
        if auxiliary or "pairs.weight" in shapes:
            self.pairs = nn.Linear(self.slots.in_features, 2 * PAIR_DIMENSION)
        if "tags.weight" in shapes:
            self.tagging, self.tags = linear("tagging"), linear("tags")
        if "scripts.weight" in shapes:
            self.scripts = linear("scripts")

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.state_bias.device)

    def weight(self, name: str) -> np.ndarray:
        return self.get_parameter(name).detach().cpu().numpy()

    def table(self, vectors: Tensor) -> Tensor:
        """The table that `model/features.py` describes."""
        return torch.cat([self.learned_rows, self.slots(vectors).view(-1, len(self.state_bias))])

    def state_layer(self, table: Tensor, features: np.ndarray) -> Tensor:
        """The last hidden layer for each state."""
        hidden = torch.relu(self._sum_rows(table, features) + self.state_bias)
        return hidden if self.deep is None else torch.relu(self.deep(hidden))

    def arc_layer(self, table: Tensor, features: np.ndarray) -> Tensor:
        return torch.relu(self._sum_rows(table, features))

    def with_actions(self, hidden: Tensor, actions: np.ndarray) -> Tensor:
        """What a labeller of states reads."""
        return torch.cat([hidden, functional.one_hot(self.tensor(actions), self.actions.out_features)], dim=1)

    def _sum_rows(self, table: Tensor, features: np.ndarray) -> Tensor:
        return functional.embedding_bag(self.tensor(np.ascontiguousarray(features)), table, mode="sum")
