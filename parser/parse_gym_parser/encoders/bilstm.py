"""The LSTM encoder in torch: what training uses, and the reference for `compiled/encoder.py`."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parse_gym.runs.compute import checked_device
from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.encoder import WordVectors
from parse_gym_parser.encoders.character_cnn import convolve
from parse_gym_parser.model.blueprint import CHARACTER_DIMENSION, FILTER_WIDTHS, FILTERS, Blueprint
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import NOTHING

Dropout = Callable[[Tensor], Tensor]
no_dropout = nn.Identity()


class BiLSTMEncoder(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        shape, widths = blueprint.architecture.encoder, blueprint.input_widths
        self.embeddings, self.layers, self.ways = nn.ParameterDict(), shape.layers, blueprint.directions
        for name in widths:
            table = torch.randn(blueprint.weight_shapes[f"encoder.embeddings.{name}"])
            table[NOTHING] = 0
            self.embeddings[name] = table * (0.1 if name == "form" else 0.5)
        sizes = [blueprint.input_width] + [blueprint.vector_width] * (shape.layers - 1)
        self.lstms = nn.ModuleDict(
            {f"{way}{layer}": _new_lstm(size, shape.units) for layer, size in enumerate(sizes) for way in self.ways}
        )
        if "characters" in widths:
            self.filters = nn.ModuleList(
                nn.Conv1d(CHARACTER_DIMENSION, FILTERS, width, padding=width // 2) for width in FILTER_WIDTHS
            )
        if pretrained := blueprint.architecture.pretrained:
            self.pretrained = nn.Linear(pretrained.width, pretrained.units)
            self.vector_mean = nn.Parameter(torch.zeros(pretrained.width), requires_grad=False)
            self.vector_scale = nn.Parameter(torch.ones(pretrained.width), requires_grad=False)

    def forward(
        self,
        rows: dict[str, np.ndarray],
        offsets: np.ndarray,
        projected: Tensor | None = None,
        drop: Dropout = no_dropout,
    ) -> list[Tensor]:
        """The inputs and each layer's vectors. The words have the embedding rows `rows`, and `projected` vectors."""
        pieces = [self._embed(name, rows[name]) for name in self.embeddings]
        layers = [drop(torch.cat(pieces if projected is None else [*pieces, projected], dim=1))]
        for layer in range(self.layers):
            layers.append(drop(lstm_layer([self.lstms[f"{way}{layer}"] for way in self.ways], layers[-1], offsets)))
        return layers

    def project(self, vectors: Tensor, drop: Dropout = no_dropout) -> Tensor:
        """From a pretrained encoder's vectors, in which a few dimensions may be far larger than the others."""
        return self.pretrained(drop((vectors - self.vector_mean) * self.vector_scale))

    def _embed(self, name: str, rows: np.ndarray) -> Tensor:
        table, used = self.embeddings[name], rows != NOTHING
        if name == "characters":
            return convolve(table, self.filters, rows)
        starts = np.cumsum(used.sum(axis=1)) - used.sum(axis=1)
        keys, bags = (torch.from_numpy(array).to(table.device) for array in (rows[used], starts))
        return functional.embedding_bag(keys, table, bags, mode="sum")


class TorchEncoder:
    """A trained model's `Encoder` on a torch device."""

    def __init__(self, model: Model, device: str, vectors: WordVectors | None = None) -> None:
        self._blueprint, self._vectors, self._device = model.blueprint, vectors, checked_device(torch, device)
        with torch.random.fork_rng(devices=[]):
            self._module = BiLSTMEncoder(model.blueprint)
        self._module.load_state_dict({name: torch.from_numpy(one) for name, one in model.weights_in("encoder").items()})
        self._module.to(self._device).requires_grad_(False)
        self._projections = {
            name: {key: torch.from_numpy(one).to(self._device) for key, one in model.weights_in(name).items()}
            for name in model.blueprint.projections
        }

    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        words, projected = self._blueprint.vocabulary.encode(sentences), None
        if self._vectors is not None:
            projected = self._module.project(torch.from_numpy(self._vectors(sentences)).to(self._device))
        rows = {name: words.rows[name][types] for name, types in words.types.items()}
        return self._module(rows, words.offsets, projected)

    def project(self, name: str, layers: list[Tensor], products: np.ndarray) -> None:
        inputs = torch.cat(layers[self._blueprint.projections[name]], dim=1)
        torch.from_numpy(products).copy_(functional.linear(inputs, **self._projections[name]))


def lstm_layer(lstms: Sequence[nn.Module], vectors: Tensor, offsets: np.ndarray) -> Tensor:
    """Read sentences that lie end to end: ahead, and back if there are two LSTMs. Padding comes last, and is unread."""
    lengths = np.diff(offsets)
    sentence, words, halves = np.repeat(np.arange(len(lengths)), lengths), np.arange(len(vectors)), []
    for lstm, time in zip(lstms, (words - offsets[sentence], offsets[sentence + 1] - 1 - words), strict=False):
        places = torch.from_numpy(time * len(lengths) + sentence).to(vectors.device)
        padded = vectors.new_zeros(lengths.max() * len(lengths), vectors.shape[1]).index_copy(0, places, vectors)
        halves.append(lstm(padded.view(lengths.max(), len(lengths), -1))[0].flatten(0, 1).index_select(0, places))
    return torch.cat(halves, dim=1)


def _new_lstm(inputs: int, units: int) -> nn.LSTM:
    lstm = nn.LSTM(inputs, units)
    for name, weight in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.orthogonal_(weight, gain=1.5)
        else:
            nn.init.zeros_(weight)
    return lstm
