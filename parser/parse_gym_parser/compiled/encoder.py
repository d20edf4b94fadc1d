"""The LSTM encoder in 16-bit fixed point. `encoders/bilstm.py` is its reference."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parse_gym.jit import lean
from parse_gym.treebank import Sentence
from parse_gym_parser.compiled import fixed_point
from parse_gym_parser.compiled.fixed_point import LARGEST_INPUT, Matrix, to_fixed
from parse_gym_parser.compiled.form_rows import FormRows
from parse_gym_parser.compiled.lstm import RunningLSTM, pack_lstm, run_layer
from parse_gym_parser.compiled.scorer import sum_rows
from parse_gym_parser.model.blueprint import FILTER_WIDTHS
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import Words, character_line

WINDOW = max(FILTER_WIDTHS)

WordVectors = Callable[[Sequence[Sentence]], np.ndarray]
"""A pretrained encoder: sentences in, a row a word out."""


class CompiledEncoder:
    """A model's weights, packed for speed."""

    def __init__(self, model: Model, vectors: WordVectors | None = None) -> None:
        self._blueprint, self._weights, self._vectors = model.blueprint, model.weights_in("encoder"), vectors
        vocabulary = model.blueprint.vocabulary
        self._form_rows = None if vocabulary.lexicon is None else FormRows(vocabulary.keys["form"], vocabulary.lexicon)
        layers = range(model.blueprint.architecture.encoder.layers)
        self._layers = [[self._lstm(layer, way) for way in model.blueprint.directions] for layer in layers]
        self._filters = self._widened_filters() if "characters" in model.blueprint.input_widths else None
        # An LSTM's outputs are within ±1.
        bounds = [
            np.full(model.blueprint.input_width, LARGEST_INPUT),
            *(np.ones(model.blueprint.vector_width) for _ in layers),
        ]
        self._projections = {
            name: fixed_point.pack(
                model.weights[f"{name}.weight"],
                model.weights.get(f"{name}.bias"),
                np.hstack(bounds[read], dtype=np.float32),
            )
            for name, read in model.blueprint.projections.items()
        }
        if vectors is not None:
            weight, bias = self._weights["pretrained.weight"], self._weights["pretrained.bias"]
            self._pretrained = fixed_point.pack(weight, bias, LARGEST_INPUT)

    def encode(self, sentences: Sequence[Sentence]) -> list[np.ndarray]:
        words = self._blueprint.vocabulary.encode(sentences, self._form_rows)
        layers = [self._inputs(words)]
        if self._vectors is not None:
            standard = (self._vectors(sentences) - self._weights["vector_mean"]) * self._weights["vector_scale"]
            layers = [np.hstack([*layers, to_fixed(fixed_point.product(to_fixed(standard), self._pretrained))])]
        for matrices in self._layers:
            layers.append(run_layer(matrices, layers[-1], words.offsets))
        return layers

    def start_sentence(self) -> list[RunningLSTM]:
        """What `encode_next` remembers of a sentence. The encoder must read from left to right only."""
        return [RunningLSTM(ahead) for (ahead,) in self._layers]

    def encode_next(self, layers: list[RunningLSTM], words: Sentence) -> np.ndarray:
        vectors = self._inputs(self._blueprint.vocabulary.encode([words]))
        for layer in layers:
            vectors = layer.read(vectors)
        return vectors

    def project(self, name: str, layers: list[np.ndarray], products: np.ndarray) -> None:
        read = layers[self._blueprint.projections[name]]
        fixed_point.multiply(read[0] if len(read) == 1 else np.hstack(read), self._projections[name], products)

    def _inputs(self, words: Words) -> np.ndarray:
        by_type = {name: to_fixed(self._embed(name, words.rows[name])) for name in self._blueprint.input_widths}
        return np.hstack([embedded.take(words.types[name], axis=0) for name, embedded in by_type.items()])

    def _lstm(self, layer: int, way: str) -> Matrix:
        inputs, recurrent, *biases = (
            self._weights[f"lstms.{way}{layer}.{part}_l0"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        return pack_lstm(inputs, recurrent, biases[0] + biases[1], 1.0 if layer else LARGEST_INPUT)

    def _widened_filters(self) -> Matrix:
        """All banks of the character CNN as one matrix, the narrow ones padded with zeros."""
        banks = [
            np.pad(self._weights[f"filters.{bank}.weight"], [(0, 0), (0, 0), ((WINDOW - width) // 2,) * 2])
            for bank, width in enumerate(FILTER_WIDTHS)
        ]
        bias = np.concatenate([self._weights[f"filters.{bank}.bias"] for bank in range(len(banks))])
        return fixed_point.pack(np.concatenate(banks).transpose(0, 2, 1).reshape(len(bias), -1), bias, LARGEST_INPUT)

    def _embed(self, name: str, rows: np.ndarray) -> np.ndarray:
        table = self._weights[f"embeddings.{name}"]
        if name != "characters" or self._filters is None:
            _sum_bags(table, rows, sums := np.zeros((len(rows), table.shape[1]), np.float32))
            return sums
        line, owners = character_line(rows)
        characters, inside = to_fixed(table)[np.pad(line, WINDOW // 2)], owners >= 0
        windows = sliding_window_view(characters, WINDOW, axis=0).transpose(0, 2, 1)[inside]
        responses = fixed_point.product(np.ascontiguousarray(windows).reshape(len(windows), -1), self._filters)
        return np.maximum(np.maximum.reduceat(responses, np.searchsorted(owners[inside], np.arange(len(rows)))), 0)


@lean
def _sum_bags(table: np.ndarray, bags: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(bags)):
        sum_rows(table, bags[index], sums[index])
