"""Matrix products in 16-bit integers.

A CPU multiplies and adds these at twice the rate of floats. The sums are exact, so a sentence's parse does not depend
on its neighbours in a batch, on the number of threads or on the width of the processor's vectors.
"""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import compiled_as, lean, vectorized

ONE = 1024  # an input of 1.0
LARGEST = 32_767
LARGEST_INPUT = LARGEST / ONE
TILE_COLUMNS = 16
BLOCK_ROWS = 32  # their inputs stay in the first-level cache


class Matrix(NamedTuple):
    """`panels[p, k]` holds the weights of inputs 2k and 2k + 1, side by side, for `TILE_COLUMNS` outputs."""

    panels: np.ndarray
    scales: np.ndarray
    bias: np.ndarray


def to_fixed(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values * ONE), -LARGEST, LARGEST).astype(np.int16)


def pack(weights: np.ndarray, bias: np.ndarray | None, input_bounds: np.ndarray | float) -> Matrix:
    """Round `weights[output, input]` as finely as is safe: no sum can overflow while the inputs keep their bounds."""
    outputs, inputs = weights.shape
    if outputs % TILE_COLUMNS or inputs % 2:
        raise ValueError(f"a matrix of {outputs} by {inputs} does not divide into tiles")
    magnitudes = np.abs(weights)
    room = 2**31 - inputs * LARGEST  # less what rounding can add
    worst_sums = (magnitudes * input_bounds).sum(axis=1) * ONE
    steps = np.maximum(np.maximum(worst_sums / room, magnitudes.max(axis=1) / LARGEST), 1e-12)
    rounded = np.rint(weights / steps[:, None]).astype(np.int16)
    panels = rounded.reshape(-1, TILE_COLUMNS, inputs // 2, 2).transpose(0, 2, 1, 3)
    return Matrix(
        np.ascontiguousarray(panels).reshape(-1, inputs // 2, 2 * TILE_COLUMNS),
        (steps / ONE).astype(np.float32),
        np.zeros(outputs, np.float32) if bias is None else bias.astype(np.float32),
    )


@lean
def multiply(inputs: np.ndarray, matrix: Matrix, outputs: np.ndarray) -> None:
    """Write `inputs @ weights.T + bias` into the first rows of `outputs`, as floats."""
    panels, _, bias = matrix
    if inputs.shape[1] != 2 * panels.shape[1] or outputs.shape[1] != len(bias) or len(outputs) < len(inputs):
        raise ValueError("the shapes of a product do not fit")
    _multiply(inputs, matrix, outputs)


@compiled_as("parse_gym_parser.compiled.tiles:multiply")
def _multiply(inputs: np.ndarray, matrix: Matrix, outputs: np.ndarray) -> None:
    """Doubles hold the sums exactly."""
    even, odd = (inputs[:, first::2] @ matrix.panels[:, :, first::2].astype(np.float64) for first in (0, 1))
    sums = (even + odd).transpose(1, 0, 2).reshape(len(inputs), len(matrix.bias))
    outputs[: len(inputs)] = sums.astype(np.float32) * matrix.scales + matrix.bias


def product(inputs: np.ndarray, matrix: Matrix) -> np.ndarray:
    multiply(inputs, matrix, outputs := np.empty((len(inputs), len(matrix.bias)), np.float32))
    return outputs


@vectorized
def scale_rows(values: np.ndarray, bound: float, fixed: np.ndarray, scales: np.ndarray) -> None:
    """Round each row so that its largest value becomes `bound`. The values are `fixed / ONE * scales`."""
    for index in range(len(values)):
        row, target, bits, largest = values[index], fixed[index], values[index].view(np.int32), np.int32(1 << 29)
        for unit in range(len(row)):  # floats of one sign are ordered as their bits are, and this vectorizes
            largest = max(largest, np.int32(bits[unit] & np.int32(0x7FFFFFFF)))
        scales[index, 0] = np.int32(largest).view(np.float32) / bound
        factor = np.float32(ONE / scales[index, 0])
        for unit in range(len(row)):
            target[unit] = np.int32(np.rint(row[unit] * factor))
