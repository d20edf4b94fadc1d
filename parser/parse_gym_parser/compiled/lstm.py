"""One direction of an LSTM layer, over sentences of any lengths at once, in fixed point and without padding."""

import numpy as np

from parse_gym.jit import compiled, vectorized
from parse_gym_parser.compiled import fixed_point
from parse_gym_parser.compiled.fixed_point import BLOCK_ROWS, ONE, Matrix

HALF, FLOAT_ONE = np.float32(0.5), np.float32(ONE)
TANH_LIMIT = np.float32(4.97)  # where the approximation reaches 1


def pack_lstm(inputs: np.ndarray, recurrent: np.ndarray, bias: np.ndarray, input_bound: float) -> Matrix:
    """From torch's weights. A sigmoid is a tanh of half its argument, so the rows of the three gates are halved."""
    units = recurrent.shape[1]
    halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    bounds = np.repeat(np.array([input_bound, 1], np.float32), [inputs.shape[1], units])
    return fixed_point.pack(np.hstack([inputs, recurrent]) * halves[:, None], bias * halves, bounds)


@vectorized
def tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4. Unlike the library's tanh, it vectorizes."""
    x = min(max(value, -TANH_LIMIT), TANH_LIMIT)
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return x * above / below


@vectorized
def _tanh_in_place(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = tanh(values[index])


@vectorized
def _update(gates: np.ndarray, cell: np.ndarray, output: np.ndarray) -> None:
    units = len(cell)
    _tanh_in_place(gates)
    enter, keep, new, leave = gates[:units], gates[units:], gates[2 * units :], gates[3 * units :]
    for unit in range(units):
        cell[unit] = (HALF + HALF * keep[unit]) * cell[unit] + (HALF + HALF * enter[unit]) * new[unit]
    copy(cell, enter)
    _tanh_in_place(enter)
    for unit in range(units):
        output[unit] = np.int32(np.rint((HALF + HALF * leave[unit]) * enter[unit] * FLOAT_ONE))


@vectorized
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@compiled
def run_lstm(
    matrix: Matrix, inputs: np.ndarray, starts: np.ndarray, lengths: np.ndarray, step: int, outputs: np.ndarray
) -> None:
    """Read each sentence from `starts`, moving by `step`. Forwards fills the left half of `outputs`, else the right.

    The sentences must come longest first.
    """
    width, units = inputs.shape[1], outputs.shape[1] // 2
    column = 0 if step > 0 else units
    gates = np.empty((BLOCK_ROWS, 4 * units), np.float32)
    for block in range(0, len(lengths), BLOCK_ROWS):
        active = min(BLOCK_ROWS, len(lengths) - block)
        joined, cells = np.zeros((active, width + units), np.int16), np.zeros((active, units), np.float32)
        for time in range(lengths[block]):
            while lengths[block + active - 1] <= time:
                active -= 1
            for row in range(active):
                copy(inputs[starts[block + row] + step * time], joined[row])
            fixed_point.multiply(joined[:active], matrix, gates)
            for row in range(active):
                _update(gates[row], cells[row], joined[row, width:])
                copy(joined[row, width:], outputs[starts[block + row] + step * time, column:])
