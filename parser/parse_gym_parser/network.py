"""The network in torch, for training. `inference.py` computes the same without it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parse_gym.compute import checked_device
from parse_gym_parser import scoring
from parse_gym_parser.model import CHARACTER_DIMENSION, DIRECTIONS, FILTER_WIDTHS, FILTERS, Blueprint, Model
from parse_gym_parser.vocabulary import NOTHING, Words, character_line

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
        layouts = [tuple(map(self.tensor, layout)) for layout in _padded_layouts(offsets)]
        layers, vectors = [], drop(vectors)
        for layer in range(self.blueprint.architecture.layers):
            halves = []
            for way, (words, places) in zip(DIRECTIONS, layouts, strict=True):
                padded = vectors.index_select(0, words).view(-1, len(offsets) - 1, vectors.shape[1])
                halves.append(self.lstms[f"{way}{layer}"](padded)[0].flatten(0, 1).index_select(0, places))
            vectors = drop(torch.cat(halves, dim=1))
            layers.append(vectors)
        return layers

    def table(self, vectors: Tensor) -> Tensor:
        """The rows that `scoring.py` sums."""
        return torch.cat([self.learned_rows, self.slots(vectors).view(-1, len(self.state_bias))])

    def state_layer(self, table: Tensor, features: np.ndarray) -> Tensor:
        """The last hidden layer for each state."""
        hidden = torch.relu(self._sum_rows(table, features) + self.state_bias)
        return torch.relu(self.deep(hidden)) if self.blueprint.architecture.paper else hidden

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
            return self._convolve(rows)
        used = rows != NOTHING
        starts = np.cumsum(used.sum(axis=1)) - used.sum(axis=1)
        return functional.embedding_bag(self.tensor(rows[used]), self.embeddings[name], self.tensor(starts), mode="sum")

    def _convolve(self, rows: np.ndarray) -> Tensor:
        distinct, types = np.unique(rows, axis=0, return_inverse=True)
        line, owners = character_line(distinct)
        characters = functional.embedding(self.tensor(line), self.embeddings["characters"], NOTHING).T[None]
        responses = torch.cat([bank(characters)[0] for bank in self.filters]).T
        inside = responses.index_select(0, self.tensor(np.flatnonzero(owners >= 0)))
        lengths = self.tensor(np.bincount(owners[owners >= 0]))
        return torch.relu(torch.segment_reduce(inside, "max", lengths=lengths)).index_select(
            0, self.tensor(types.ravel())
        )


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


def _padded_layouts(offsets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each direction, the word at each (time, sentence) and the place of each word.

    Padding always comes last, where it changes nothing. On a CPU this is much faster than torch's packed sequences.
    """
    lengths = np.diff(offsets)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(offsets[-1]) - offsets[sentence]
    layouts = []
    for time in position, lengths[sentence] - 1 - position:
        places, words = time * len(lengths) + sentence, np.zeros(lengths.max() * len(lengths), np.int64)
        words[places] = np.arange(len(places))
        layouts.append((words, places))
    return layouts
