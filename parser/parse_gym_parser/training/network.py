"""The network in torch, for training. `inference.py` computes the same without it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parse_gym.runs.compute import checked_device
from parse_gym_parser.compiled import scorer as scoring
from parse_gym_parser.encoders.layers.bilstm import ReadingOrder, bilstm
from parse_gym_parser.encoders.layers.characters import convolve
from parse_gym_parser.encoders.layers.products import linear
from parse_gym_parser.model.stored import CHARACTER_DIMENSION, DIRECTIONS, FILTER_WIDTHS, FILTERS, Blueprint, Model
from parse_gym_parser.model.vocabulary import NOTHING, Words

PAIR_DIMENSION = 64

Dropout = Callable[[Tensor], Tensor]


def no_dropout(values: Tensor) -> Tensor:
    return values


class Network(nn.Module):
    """Embeddings, a BiLSTM, and the scorers of actions and labels."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        shape, vocabulary, widths = blueprint.architecture, blueprint.vocabulary, blueprint.input_widths
        actions, labels = len(blueprint.system.moves), len(vocabulary.labels)
        self.embeddings = nn.ParameterDict()
        for name, width in widths.items():
            table = torch.randn(vocabulary.table_size(name), CHARACTER_DIMENSION if name == "characters" else width)
            table[NOTHING] = 0
            self.embeddings[name] = table * (0.1 if name == "form" else 0.5)
        sizes = [sum(widths.values())] + [2 * shape.lstm] * (shape.layers - 1)
        self.lstms = nn.ModuleDict(
            {f"{way}{layer}": _new_lstm(size, shape.lstm) for layer, size in enumerate(sizes) for way in DIRECTIONS}
        )
        self.slots = nn.Linear(2 * shape.lstm, blueprint.rows_per_word * shape.hidden, bias=False)
        self.learned_rows = nn.Parameter(0.02 * torch.randn(scoring.LEARNED_ROWS, shape.hidden))
        self.state_bias = nn.Parameter(torch.zeros(shape.hidden))
        self.actions = nn.Linear(shape.hidden, actions)
        self.labels = nn.Linear(shape.hidden + (actions if shape.paper else 0), labels)
        if shape.paper:
            self.deep = nn.Linear(shape.hidden, shape.hidden)
            self.filters = nn.ModuleList(
                nn.Conv1d(CHARACTER_DIMENSION, FILTERS, width, padding=width // 2) for width in FILTER_WIDTHS
            )
        else:
            # For training only.
            self.tagger = nn.Linear(2 * shape.lstm, vocabulary.table_size("upos") + vocabulary.table_size("feats"))
            self.pairs = nn.Linear(2 * shape.lstm, 2 * PAIR_DIMENSION)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.state_bias.device)

    def encode(self, rows: dict[str, np.ndarray], offsets: np.ndarray, drop: Dropout = no_dropout) -> list[Tensor]:
        """Each layer's vectors for the words, which have the embedding rows `rows`."""
        vectors = torch.cat([self._embed(name, rows[name]) for name in self.embeddings], dim=1)
        layers, vectors, order = [], drop(vectors), ReadingOrder(offsets)
        for layer in range(self.blueprint.architecture.layers):
            ahead, back = (self.lstms[f"{way}{layer}"] for way in DIRECTIONS)
            vectors = drop(bilstm(ahead, back, vectors, order))
            layers.append(vectors)
        return layers

    def table(self, vectors: Tensor) -> Tensor:
        """The rows that `scoring.py` sums."""
        return torch.cat([self.learned_rows, linear(vectors, self.slots.weight).view(-1, len(self.state_bias))])

    def state_layer(self, table: Tensor, features: np.ndarray) -> Tensor:
        """The last hidden layer for each state."""
        hidden = torch.relu(self._sum_rows(table, features) + self.state_bias)
        if not self.blueprint.architecture.paper:
            return hidden
        return torch.relu(linear(hidden, self.deep.weight) + self.deep.bias)

    def arc_layer(self, table: Tensor, features: np.ndarray) -> Tensor:
        return torch.relu(self._sum_rows(table, features))

    def with_actions(self, hidden: Tensor, actions: np.ndarray) -> Tensor:
        """What the paper's label scorer reads."""
        return torch.cat([hidden, functional.one_hot(self.tensor(actions), self.actions.out_features)], dim=1)

    def weights(self) -> dict[str, np.ndarray]:
        """On the CPU these are views, which follow the training."""
        return {name: weight.detach().cpu().numpy() for name, weight in self.named_parameters()}

    def _sum_rows(self, table: Tensor, features: np.ndarray) -> Tensor:
        return functional.embedding_bag(self.tensor(np.ascontiguousarray(features)), table, mode="sum")

    def _embed(self, name: str, rows: np.ndarray) -> Tensor:
        if name == "characters":
            return convolve(self.embeddings[name], self.filters, rows)
        used = rows != NOTHING
        starts = np.cumsum(used.sum(axis=1)) - used.sum(axis=1)
        return functional.embedding_bag(self.tensor(rows[used]), self.embeddings[name], self.tensor(starts), mode="sum")


def table_on_device(model: Model, device: str) -> Callable[[Words], np.ndarray]:
    """The encoder of a trained model on a torch device."""
    with torch.random.fork_rng(devices=[]):
        network = Network(model.blueprint)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in model.weights.items()}, strict=False)
    network.to(checked_device(torch, device))

    @torch.no_grad()
    def table(words: Words) -> np.ndarray:
        rows = {name: words.rows[name][types] for name, types in words.types.items()}
        return network.table(network.encode(rows, words.offsets)[-1]).cpu().numpy()

    return table


def _new_lstm(inputs: int, units: int) -> nn.LSTM:
    lstm = nn.LSTM(inputs, units)
    for name, weight in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.orthogonal_(weight, gain=1.5)
        else:
            nn.init.zeros_(weight)
    return lstm
