"""An LSTM layer in one direction or both, over sentences of any lengths at once, in fixed point and without padding."""

from collections.abc import Sequence

import numpy as np

from parse_gym.jit import copy, elementwise, hot, inner, lean
from parse_gym_parser.compiled import fixed_point
from parse_gym_parser.compiled.fixed_point import BLOCK_ROWS, ONE, Matrix

HALF, FLOAT_ONE = np.float32(0.5), np.float32(ONE)
TANH_LIMIT = np.float32(4.97)  # where the approximation reaches 1


def pack_lstm(inputs: np.ndarray, recurrent: np.ndarray, bias: np.ndarray, input_bounds: np.ndarray) -> Matrix:
    """From torch's weights. A sigmoid is a tanh of half its argument, so the rows of the three gates are halved."""
    units = recurrent.shape[1]
    halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    bounds = np.concatenate([input_bounds, np.ones(units, np.float32)])
    return fixed_point.pack(np.hstack([inputs, recurrent]) * halves[:, None], bias * halves, bounds)


@hot
def tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4. Unlike the library's tanh, it vectorizes."""
    x = np.minimum(np.maximum(value, -TANH_LIMIT), TANH_LIMIT)
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return x * above / below


@inner
def _tanh_in_place(values: np.ndarray) -> None:
    for index in elementwise(len(values)):
        values[index] = tanh(values[index])


@inner
def _update(gates: np.ndarray, cell: np.ndarray, output: np.ndarray) -> None:
    units = len(cell)
    _tanh_in_place(gates)
    input_gate, forget_gate, cell_gate, output_gate = gates, gates[units:], gates[2 * units :], gates[3 * units :]
    for unit in elementwise(units):
        cell[unit] = (HALF + HALF * forget_gate[unit]) * cell[unit] + (HALF + HALF * input_gate[unit]) * cell_gate[unit]
    squashed = gates[:units]  # the input gate is spent
    copy(cell, squashed)
    _tanh_in_place(squashed)
    for unit in elementwise(units):
        output[unit] = np.int32(np.rint((HALF + HALF * output_gate[unit]) * squashed[unit] * FLOAT_ONE))


def run_layer(matrices: Sequence[Matrix], inputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each word, the output of the LSTM that reads ahead and then that of any that reads back."""
    order, units = np.argsort(-np.diff(offsets), kind="stable"), len(matrices[0].bias) // 4
    outputs = np.empty((len(inputs), len(matrices) * units), np.int16)
    gates = np.empty((BLOCK_ROWS, 4 * units), np.float32)
    for block in np.split(order, range(BLOCK_ROWS, len(order), BLOCK_ROWS)):
        starts, ends = offsets[block], offsets[block + 1]
        for matrix, firsts, step in zip(matrices, (starts, ends - 1), (1, -1), strict=False):
            joined = np.zeros((len(block), inputs.shape[1] + units), np.int16)
            cells = np.zeros((len(block), units), np.float32)
            _read(matrix, inputs, firsts, ends - starts, step, joined, gates, cells, outputs)
    return outputs


class RunningLSTM:
    """One LSTM in the middle of a sentence. It gives just what `run_layer` gives for the same words."""

    def __init__(self, matrix: Matrix) -> None:
        units = len(matrix.bias) // 4
        self._matrix, self._joined = matrix, np.zeros((1, 2 * matrix.panels.shape[1]), np.int16)
        self._gates, self._cells = np.empty((1, 4 * units), np.float32), np.zeros((1, units), np.float32)

    def read(self, inputs: np.ndarray) -> np.ndarray:
        """The outputs for the next words."""
        outputs, first, length = np.empty((len(inputs), self._cells.shape[1]), np.int16), [0], [len(inputs)]
        _read(
            self._matrix, inputs, np.array(first), np.array(length), 1, self._joined, self._gates, self._cells, outputs
        )
        return outputs


@lean
def _read(
    matrix: Matrix,
    inputs: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    step: int,
    joined: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Read sentences, the longest first, from `firsts` by `step`. `joined` holds an input and the last output."""
    width, column, active = inputs.shape[1], 0 if step > 0 else cells.shape[1], len(lengths)
    for time in range(lengths[0]):
        while lengths[active - 1] <= time:
            active -= 1
        for row in range(active):
            copy(inputs[firsts[row] + step * time], joined[row])
        fixed_point.multiply(joined[:active], matrix, gates)
        for row in range(active):
            _update(gates[row], cells[row], joined[row, width:])
            copy(joined[row, width:], outputs[firsts[row] + step * time, column:])
