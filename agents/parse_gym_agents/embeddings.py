"""A network's inputs from an observation with tokens: embeddings, where Stable-Baselines3 would code them one-hot."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

WIDEST = 32


def is_row_of_tokens(space: spaces.Space) -> bool:
    """Whether all its places draw on one set of categories, so that they can share an embedding."""
    return isinstance(space, spaces.MultiDiscrete) and len(set(space.nvec.flat)) == 1 and not space.start.any()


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
        super().__init__(observation_space, total)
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
