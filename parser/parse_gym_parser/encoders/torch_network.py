"""The layers of a blueprint in torch: what training uses, and the reference for `compiled/network.py`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parse_gym.runs.compute import checked_device
from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.network import WordVectors
from parse_gym_parser.model import layers
from parse_gym_parser.model.blueprint import Blueprint, TrainedNetwork
from parse_gym_parser.model.vocabulary import NOTHING, WHOLE_FORM, Words, character_line

FORMS = "form_embedding"
PROJECTION_SCALE = 0.1  # a step moves each of hundreds of weights as far as it moves an embedding

Dropout = Callable[[str | None, Tensor], Tensor]
"""From a kind of dropout and some values to those that are left."""


def no_dropout(kind: str | None, values: Tensor) -> Tensor:
    return values


class TorchNetwork:
    """A module for each layer, with random weights. `weights` has them under the blueprint's names.

    Args:
        word_vectors: For training: a fixed vector for each row of the forms' embeddings, whose projection is added.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        word_vectors: np.ndarray | None = None,
    ) -> None:
        self.blueprint, self.device = blueprint, device
        self.modules = {
            name: _KINDS[type(layer)](layer, blueprint.input_width(name)).to(device, dtype)
            for name, layer in blueprint.layers.items()
        }
        if word_vectors is not None:
            self.modules[FORMS] = _WithWordVectors(blueprint.layers[FORMS], word_vectors).to(device, dtype)
        self.weights = {
            f"{name}.{part}": weight for name in self.modules for part, weight in self.modules[name].named_parameters()
        }

    def without_word_vectors(self, weights: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """Weights that compute the same without them, since their projection is added to the table."""
        if not isinstance(forms := self.modules[FORMS], _WithWordVectors):
            return weights
        table = weights[f"{FORMS}.weight"].addmm(forms.vectors, weights[f"{FORMS}.projection"])
        return {**weights, f"{FORMS}.weight": table}

    @torch.no_grad()
    def load(self, weights: Mapping[str, np.ndarray]) -> None:
        """Take those of the weights that it has."""
        for name in weights.keys() & self.weights.keys():
            self.weights[name].copy_(torch.from_numpy(weights[name]))


class TorchOutputs:
    """The outputs of a network's layers for some words. A layer is computed when it is first asked for."""

    def __init__(self, network: TorchNetwork, words: Words, dropout: Dropout = no_dropout) -> None:
        self._network, self._words, self._dropout = network, words, dropout
        self._outputs: dict[str, Tensor] = {}

    def tensor(self, name: str) -> Tensor:
        if name not in self._outputs:
            layer, module = self._network.blueprint.layers[name], self._network.modules[name]
            sources = [self.tensor(source) for source in layer.sources]
            inputs = torch.cat(sources, dim=1) if len(sources) > 1 else next(iter(sources), None)
            self._outputs[name] = self._dropout(layer.dropout, module(inputs, self._words, self._dropout))
        return self._outputs[name]

    def __call__(self, layer: str, out: np.ndarray | None = None) -> np.ndarray:
        outputs = self.tensor(layer).float()
        return (outputs if out is None else torch.from_numpy(out).copy_(outputs)).numpy(force=True)


class TorchEncoder:
    """A trained model's `Encoder` on a torch device."""

    def __init__(self, model: TrainedNetwork, device: str, vectors: WordVectors | None = None) -> None:
        place = checked_device(torch, device)
        # How a sum is rounded depends on the batch. In 64 bits, that is lost when the outputs become 32 bits.
        dtype = torch.float32 if place.type == "mps" else torch.float64
        with torch.random.fork_rng(devices=[]):
            self._network, self._vectors = TorchNetwork(model.blueprint, place, dtype), vectors
        self._network.load(model.weights)
        for module in self._network.modules.values():
            module.requires_grad_(False)

    def encode(self, sentences: Sequence[Sentence]) -> TorchOutputs:
        vectors = None if self._vectors is None else self._vectors(sentences)
        return TorchOutputs(self._network, self._network.blueprint.vocabulary.encode(sentences, vectors))


# Each module is made from a layer and the width of its inputs, and is called with those inputs, words and a dropout.


class _Joined(nn.Identity):
    def forward(self, inputs: Tensor, *_: Any) -> Tensor:
        return inputs


class _Linear(nn.Linear):
    def __init__(self, layer: layers.Linear, inputs: int) -> None:
        outputs, inputs = layer.shapes(inputs)["weight"]
        super().__init__(inputs, outputs, layer.bias)
        self._relu = layer.relu

    def forward(self, inputs: Tensor, *_: Any) -> Tensor:
        return super().forward(inputs).relu() if self._relu else super().forward(inputs)


class _Weights(nn.Module):
    def __init__(self, layer: layers.Weights, inputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(layer.spread * torch.randn(layer.shape))


class _LSTM(nn.ModuleDict):
    def __init__(self, layer: layers.LSTM, inputs: int) -> None:
        super().__init__({direction: nn.LSTM(inputs, layer.units) for direction in layer.directions})
        for weight in self.parameters():
            if weight.ndim == 2:
                nn.init.orthogonal_(weight, gain=1.5)
            else:
                nn.init.zeros_(weight)

    def forward(self, inputs: Tensor, words: Words, *_: Any) -> Tensor:
        """The sentences are padded at the end at which a direction leaves them, so padding reaches no word."""
        offsets, lengths = words.offsets, np.diff(words.offsets)
        sentence, word, halves = np.repeat(np.arange(len(lengths)), lengths), np.arange(len(inputs)), []
        times = {"ahead": word - offsets[sentence], "back": offsets[sentence + 1] - 1 - word}
        for direction, lstm in self.items():
            places = torch.from_numpy(times[direction] * len(lengths) + sentence).to(inputs.device)
            padded = inputs.new_zeros(lengths.max() * len(lengths), inputs.shape[1]).index_copy(0, places, inputs)
            outputs = lstm(padded.view(lengths.max(), len(lengths), -1))[0]
            halves.append(outputs.flatten(0, 1).index_select(0, places))
        return torch.cat(halves, dim=1)


class _Embedding(nn.Module):
    def __init__(self, layer: layers.Embedding, inputs: int) -> None:
        super().__init__()
        table = layer.spread * torch.randn(layer.shapes(inputs)["weight"])
        table[NOTHING] = 0
        self.weight, self._table_name = nn.Parameter(table), layer.table

    def forward(self, inputs: None, words: Words, *_: Any) -> Tensor:
        rows = words.rows_by_word(self._table_name)
        counts = (rows != NOTHING).sum(axis=1)
        keys, starts = self._tensor(rows[rows != NOTHING]), self._tensor(counts.cumsum() - counts)
        return functional.embedding_bag(keys, self.weight, starts, mode="sum")

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.weight.device)


class _WithWordVectors(_Embedding):
    vectors: Tensor

    def __init__(self, layer: Any, vectors: np.ndarray) -> None:
        super().__init__(layer, 0)
        self.register_buffer("vectors", PROJECTION_SCALE * torch.from_numpy(vectors))
        self.projection = nn.Parameter(torch.zeros(vectors.shape[1], layer.units))

    def forward(self, inputs: None, words: Words, dropout: Dropout) -> Tensor:
        """A rare word whose own row is hidden keeps its vector, as a word does that the treebank lacks."""
        vectors = self.vectors[self._tensor(words.rows_by_word(WHOLE_FORM)[:, 0])]
        return super().forward(inputs, words).addmm(dropout("vectors", vectors), self.projection)


class _CharacterCNN(_Embedding):
    def __init__(self, layer: layers.CharacterCNN, inputs: int) -> None:
        super().__init__(layer, inputs)
        self.filters = nn.ModuleList(
            nn.Conv1d(layer.units, layer.filters, one, padding="same") for one in layer.windows
        )

    def forward(self, inputs: None, words: Words, *_: Any) -> Tensor:
        spellings, types = np.unique(words.rows_by_word(self._table_name), axis=0, return_inverse=True)
        line, places, starts = map(self._tensor, character_line(spellings))
        characters = functional.embedding(line, self.weight, NOTHING).T
        responses = torch.cat([bank(characters) for bank in self.filters]).T.contiguous()
        largest = functional.embedding_bag(places, responses, starts, mode="max")
        return largest.relu().index_select(0, self._tensor(types.ravel()))


class _PretrainedProjection(nn.Linear):
    def __init__(self, layer: layers.PretrainedProjection, inputs: int) -> None:
        super().__init__(layer.size, layer.units)
        self.mean = nn.Parameter(torch.zeros(layer.size), requires_grad=False)
        self.scale = nn.Parameter(torch.ones(layer.size), requires_grad=False)

    def forward(self, inputs: None, words: Words, dropout: Dropout) -> Tensor:  # type: ignore[override]
        standard = (torch.from_numpy(words.vectors).to(self.weight) - self.mean) * self.scale
        return dropout("channel", super().forward(dropout("vectors", standard)))


_KINDS: dict[type[layers.Layer], Callable[..., nn.Module]] = {
    layers.Joined: _Joined,
    layers.Linear: _Linear,
    layers.Weights: _Weights,
    layers.LSTM: _LSTM,
    layers.Embedding: _Embedding,
    layers.CharacterCNN: _CharacterCNN,
    layers.PretrainedProjection: _PretrainedProjection,
}
