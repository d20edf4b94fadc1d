"""The network's forward pass in NumPy and Numba, so that parsing needs no torch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parse_gym.jit import compiled, vectorized
from parse_gym_parser import scoring
from parse_gym_parser.decoding import Decoded
from parse_gym_parser.model import DIRECTIONS, FILTER_WIDTHS, Model
from parse_gym_parser.vocabulary import Words, character_line


class Inference:
    def __init__(self, model: Model) -> None:
        self.blueprint, self.weights = model.blueprint, model.weights

    def table(self, words: Words) -> np.ndarray:
        """The rows that `scoring.py` sums."""
        shape, weights = self.blueprint.architecture, self.weights
        vectors = np.hstack(
            [self._embed(name, words.rows[name])[words.types[name]] for name in self.blueprint.input_widths]
        )
        lengths = np.diff(words.offsets)
        order = np.argsort(-lengths, kind="stable")
        starts, ends = words.offsets[order], words.offsets[order + 1] - 1
        active = np.searchsorted(-lengths[order], -np.arange(lengths.max()))
        for layer in range(shape.layers):
            outputs = np.empty((len(vectors), 2, shape.lstm), np.float32)
            for side, way in enumerate(DIRECTIONS):
                name = f"lstms.{way}{layer}."
                inputs = vectors @ weights[name + "weight_ih_l0"].T
                inputs += weights[name + "bias_ih_l0"] + weights[name + "bias_hh_l0"]
                hidden, cells = np.zeros((2, len(order), shape.lstm), np.float32)
                for time, count in enumerate(active):
                    gates = hidden[:count] @ weights[name + "weight_hh_l0"].T
                    _advance(gates, inputs, ends - time if side else starts + time, hidden, cells, outputs, side)
            vectors = outputs.reshape(len(vectors), -1)
        return np.vstack([weights["learned_rows"], (vectors @ weights["slots.weight"].T).reshape(-1, shape.hidden)])

    def label_scores(self, table: np.ndarray, decoded: Decoded, offsets: np.ndarray) -> np.ndarray:
        weights = self.weights
        if self.blueprint.architecture.paper:
            hidden = np.maximum(_sum_bags(table, decoded.features) + weights["state_bias"], 0)
            hidden = np.maximum(hidden @ weights["deep.weight"].T + weights["deep.bias"], 0)
            actions = np.eye(len(self.blueprint.system.moves), dtype=np.float32)[decoded.attached_by]
            hidden = np.hstack([hidden, actions])
        else:
            arcs = scoring.describe_arcs(decoded.heads, offsets, self.blueprint.rows_per_word)
            hidden = np.maximum(_sum_bags(table, arcs), 0)
        return hidden @ weights["labels.weight"].T + weights["labels.bias"]

    def _embed(self, name: str, rows: np.ndarray) -> np.ndarray:
        table = self.weights[f"embeddings.{name}"]
        if name != "characters":
            return _sum_bags(table, rows)
        line, owners = character_line(rows)
        inside, responses = owners >= 0, []
        for bank, width in enumerate(FILTER_WIDTHS):
            windows = sliding_window_view(table[np.pad(line, width // 2)], width, axis=0)[inside]
            filters = self.weights[f"filters.{bank}.weight"]
            products = windows.reshape(len(windows), -1) @ filters.reshape(len(filters), -1).T
            responses.append(products + self.weights[f"filters.{bank}.bias"])
        starts = np.searchsorted(owners[inside], np.arange(len(rows)))
        return np.maximum(np.maximum.reduceat(np.hstack(responses), starts), 0)


@compiled
def _sum_bags(table: np.ndarray, bags: np.ndarray) -> np.ndarray:
    sums, zeros = np.empty((len(bags), table.shape[1]), np.float32), np.zeros(table.shape[1], np.float32)
    for index in range(len(bags)):
        scoring.sum_rows(table, bags[index], zeros, sums[index])
    return sums


@vectorized
def _tanh(x: np.float32) -> np.float32:
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    s = x * x
    above = np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s))
    return x * above / (np.float32(135135) + s * (np.float32(62370) + s * (np.float32(3150) + s * np.float32(28))))


@vectorized
def _advance(gates, inputs, words, hidden, cells, outputs, side):
    units, half = hidden.shape[1], np.float32(0.5)
    for index in range(len(gates)):
        gate, extra, cell, state, output = (
            gates[index],
            inputs[words[index]],
            cells[index],
            hidden[index],
            outputs[words[index], side],
        )
        for unit in range(4 * units):
            gate[unit] = _tanh((gate[unit] + extra[unit]) * (np.float32(1) if 2 * units <= unit < 3 * units else half))
        enter, keep, new, leave = gate[:units], gate[units:], gate[2 * units :], gate[3 * units :]
        for unit in range(units):
            cell[unit] = (half + half * keep[unit]) * cell[unit] + (half + half * enter[unit]) * new[unit]
        for unit in range(units):
            state[unit] = output[unit] = (half + half * leave[unit]) * _tanh(cell[unit])
