"""A network's inputs from an observation with tokens: embeddings or, where there are few tokens, a bit for each."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

WIDEST = 32
MOST_BITS = 4_096  # a real vocabulary needs more, and embeddings that all its places share


def is_row_of_tokens(space: spaces.Space) -> bool:
    """Whether all its places draw on one set of categories, so that they can share an embedding."""
    return isinstance(space, spaces.MultiDiscrete) and len(set(space.nvec.flat)) == 1 and not space.start.any()


def _categories(space: spaces.Space) -> np.ndarray | None:
    """How many values each of its places takes, if they are counted from 0."""
    if isinstance(space, spaces.MultiBinary):
        return np.full(spaces.flatdim(space), 2)
    return space.nvec.ravel() if isinstance(space, spaces.MultiDiscrete) and not space.start.any() else None


class TokenBits(BaseFeaturesExtractor):
    """A raw `Dict` observation, coded one-hot for `BinaryLinear`."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        sizes = np.concatenate([_categories(part) for part in observation_space.values()])
        super().__init__(observation_space, int(sizes.sum()))
        self.keys = list(observation_space)
        self.offsets = nn.Buffer(torch.as_tensor(sizes.cumsum() - sizes), persistent=False)

    @staticmethod
    def fits(space: spaces.Space) -> bool:
        parts = list(map(_categories, space.values())) if isinstance(space, spaces.Dict) else [None]
        return sum(np.inf if sizes is None else sizes.sum() for sizes in parts) <= MOST_BITS

    def forward(self, observations: Any) -> torch.Tensor:
        places = torch.cat([observations[key].flatten(1) for key in self.keys], dim=1).long() + self.offsets
        return places.new_zeros((len(places), self.features_dim), dtype=torch.int8).scatter_(1, places, 1)


class TokenEmbeddings(BaseFeaturesExtractor):
    """One vector from raw observations of any space. Rows of tokens are embedded, and all else is flattened."""

    def __init__(self, observation_space: spaces.Space) -> None:
        is_dict = isinstance(observation_space, spaces.Dict)
        parts: dict[Any, Any] = dict(observation_space.spaces) if is_dict else {None: observation_space}  # type: ignore[attr-defined]
        sizes = {key: int(part.nvec.max()) for key, part in parts.items() if is_row_of_tokens(part)}
        widths = {key: min((size + 1) // 2, WIDEST) for key, size in sizes.items()}
        total = sum(
            part.nvec.size * widths[key] if key in sizes else spaces.flatdim(part) for key, part in parts.items()
        )
        super().__init__(observation_space, int(total))
        self.parts = parts
        self.tables = nn.ModuleDict({f"of_{key}": nn.Embedding(size, widths[key]) for key, size in sizes.items()})
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.3)  # at torch's 1, a rare word's noise would outlast a short training

    def forward(self, observations: Any) -> torch.Tensor:
        vectors = []
        for key, space in self.parts.items():
            part = observations if key is None else observations[key]
            is_embedded = f"of_{key}" in self.tables
            vector: Any = self.tables[f"of_{key}"](part.long()) if is_embedded else preprocess_obs(part, space)
            vectors.append(vector.reshape(len(part), -1))
        return torch.cat(vectors, dim=1)
