"""The network's forward pass in compiled fixed point, so that parsing needs no torch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parse_gym.jit import compiled
from parse_gym_parser.compiled import fixed_point, scorer as scoring
from parse_gym_parser.compiled.fixed_point import LARGEST_INPUT, Matrix, to_fixed
from parse_gym_parser.compiled.lstm import pack_lstm, run_lstm
from parse_gym_parser.decoding.greedy import Decoded
from parse_gym_parser.model.stored import DIRECTIONS, FILTER_WIDTHS, Model
from parse_gym_parser.model.vocabulary import Words, character_line

WINDOW = max(FILTER_WIDTHS)


class Inference:
    """A model's weights, packed for speed."""

    def __init__(self, model: Model) -> None:
        self.blueprint, self.weights = model.blueprint, model.weights
        self._shape = model.blueprint.architecture
        self._layers = [[self._lstm(layer, way) for way in DIRECTIONS] for layer in range(self._shape.layers)]
        self._slots = fixed_point.pack(self.weights["slots.weight"], None, 1.0)
        self._filters = self._widened_filters() if self._shape.paper else None

    def table(self, words: Words) -> np.ndarray:
        """The rows that `scoring.py` sums."""
        by_type = {name: to_fixed(self._embed(name, words.rows[name])) for name in self.blueprint.input_widths}
        vectors = np.hstack([embedded.take(words.types[name], axis=0) for name, embedded in by_type.items()])
        order = np.argsort(-np.diff(words.offsets), kind="stable")
        starts, ends = words.offsets[order], words.offsets[order + 1]
        for ahead, back in self._layers:
            outputs = np.empty((len(vectors), 2 * self._shape.lstm), np.int16)
            run_lstm(ahead, vectors, starts, ends - starts, 1, outputs)
            run_lstm(back, vectors, ends - 1, ends - starts, -1, outputs)
            vectors = outputs
        learned = self.weights["learned_rows"]
        table = np.empty((len(learned) + len(vectors) * self.blueprint.rows_per_word, self._shape.hidden), np.float32)
        table[: len(learned)] = learned
        fixed_point.multiply(vectors, self._slots, table[len(learned) :].reshape(len(vectors), -1))
        return table

    def label_scores(self, scorer: scoring.Scorer, decoded: Decoded, offsets: np.ndarray) -> np.ndarray:
        """One row a word. Labels are scored like actions, by other output weights."""
        weights, hidden = self.weights["labels.weight"], self._shape.hidden
        scorer = scorer._replace(
            output=np.ascontiguousarray(weights[:, :hidden]), output_bias=self.weights["labels.bias"]
        )
        if self._shape.paper:
            return _score_all(scorer, decoded.features) + weights[:, hidden:].T[decoded.attached_by]
        arcs = scoring.describe_arcs(decoded.heads, offsets, scorer.rows_per_word)
        return _score_all(scorer._replace(bias=np.zeros_like(scorer.bias)), arcs)

    def _lstm(self, layer: int, way: str) -> Matrix:
        inputs, recurrent, *biases = (
            self.weights[f"lstms.{way}{layer}.{part}_l0"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        return pack_lstm(inputs, recurrent, biases[0] + biases[1], 1.0 if layer else LARGEST_INPUT)

    def _widened_filters(self) -> Matrix:
        """All banks of the character CNN as one matrix, the narrow ones padded with zeros."""
        banks = [
            np.pad(self.weights[f"filters.{bank}.weight"], [(0, 0), (0, 0), ((WINDOW - width) // 2,) * 2])
            for bank, width in enumerate(FILTER_WIDTHS)
        ]
        bias = np.concatenate([self.weights[f"filters.{bank}.bias"] for bank in range(len(banks))])
        return fixed_point.pack(np.concatenate(banks).transpose(0, 2, 1).reshape(len(bias), -1), bias, LARGEST_INPUT)

    def _embed(self, name: str, rows: np.ndarray) -> np.ndarray:
        table = self.weights[f"embeddings.{name}"]
        if name != "characters" or self._filters is None:
            return _sum_bags(table, rows)
        line, owners = character_line(rows)
        characters, inside = to_fixed(table)[np.pad(line, WINDOW // 2)], owners >= 0
        windows = sliding_window_view(characters, WINDOW, axis=0).transpose(0, 2, 1)[inside]
        responses = np.empty((len(windows), len(self._filters.bias)), np.float32)
        fixed_point.multiply(np.ascontiguousarray(windows).reshape(len(windows), -1), self._filters, responses)
        return np.maximum(np.maximum.reduceat(responses, np.searchsorted(owners[inside], np.arange(len(rows)))), 0)


@compiled
def _sum_bags(table: np.ndarray, bags: np.ndarray) -> np.ndarray:
    sums, zeros = np.empty((len(bags), table.shape[1]), np.float32), np.zeros(table.shape[1], np.float32)
    for index in range(len(bags)):
        scoring.sum_rows(table, bags[index], zeros, sums[index])
    return sums


@compiled
def _score_all(scorer: scoring.Scorer, features: np.ndarray) -> np.ndarray:
    scores = np.empty((len(features), len(scorer.output)), np.float32)
    hidden = np.empty((2, len(scorer.bias)), np.float32)
    for index in range(len(features)):
        scoring.score(scorer, features[index], hidden, scores[index])
    return scores
