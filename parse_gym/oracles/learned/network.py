"""A ReLU network for sparse inputs, without torch. Weights are stored as (inputs, outputs)."""

from collections.abc import Sequence

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from parse_gym.jit import hot, merged, vectorized

Layer = tuple[np.ndarray, np.ndarray]  # weight, bias


@hot
def list_nonzero(values: np.ndarray, found: np.ndarray) -> int:
    """Write the indices of the positive values to `found`, and return how many there are."""
    count = 0
    for start in range(0, len(values), 32):  # a bit mask for each 32 values, which vectorizes
        mask, chunk = np.uint32(0), values[start : start + 32]
        for index in range(len(chunk)):
            mask = np.uint32(mask | np.uint32(np.uint32(chunk[index] > 0) << np.uint32(index & 31)))
        while mask:
            found[np.uint64(count)] = start + trailing_zeros(mask)
            mask = np.uint32(mask & (mask - np.uint32(1)))
            count += 1
    return count


@merged
def _add_rows(weight: np.ndarray, values: np.ndarray, found: np.ndarray, count: int, total: np.ndarray) -> None:
    """Four rows a pass, since reading and writing `total` costs as much as a row."""
    for start in range(0, count - 3, 4):
        a, b, c, d = found[start], found[start + 1], found[start + 2], found[start + 3]
        row_a, row_b, row_c, row_d = weight[a], weight[b], weight[c], weight[d]
        x_a, x_b, x_c, x_d = np.float32(values[a]), np.float32(values[b]), np.float32(values[c]), np.float32(values[d])
        for unit in range(len(total)):
            total[unit] += x_a * row_a[unit] + x_b * row_b[unit] + x_c * row_c[unit] + x_d * row_d[unit]
    for rest in range(count - count % 4, count):
        row, x = weight[found[rest]], np.float32(values[found[rest]])
        for unit in range(len(total)):
            total[unit] += x * row[unit]


@vectorized
def _layer(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, found: np.ndarray, outputs: np.ndarray) -> None:
    for index in range(len(inputs)):
        total = outputs[index]
        for unit in range(len(bias)):
            total[unit] = bias[unit]
        _add_rows(weight, inputs[index], found, list_nonzero(inputs[index], found), total)


def rectified_product(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`relu(inputs) @ weight + bias`, in time that grows with the number of positive inputs."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    _layer(inputs, weight, bias, np.empty(inputs.shape[1], np.uint32), outputs)
    return outputs


def run_network(layers: Sequence[Layer], values: np.ndarray) -> np.ndarray:
    for weight, bias in layers:
        values = rectified_product(values, weight, bias)
    return values
