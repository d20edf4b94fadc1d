"""The layers that score actions and labels, from the table rows that `model/features.py` names."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import compiled_as, copy, elementwise, inner, lean, merged
from parse_gym_parser.model.features import Layout


class Scorer(NamedTuple):
    """`deep` is any second hidden layer: weights by input and output, and biases. `hidden` is room for both layers."""

    table: np.ndarray
    layout: Layout
    features_per_state: int
    bias: np.ndarray
    deep: tuple[np.ndarray, np.ndarray] | None
    output: np.ndarray
    output_bias: np.ndarray
    hidden: np.ndarray


@inner
def sum_rows(table: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    """Add these rows to `total`."""
    for row in rows:
        values = table[row]
        for unit in elementwise(len(total)):
            total[unit] += values[unit]


@compiled_as("parse_gym.simd:dot")
def dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    """It adds in the order of its compiled form, and so rounds alike."""
    sums = (left * right).reshape(-1, 8).sum(axis=0)
    while half := len(sums) // 2:
        sums = sums[:half] + sums[half:]
    return sums[0]


@inner
def _rectified_product(weights: np.ndarray, bias: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    for index in elementwise(len(inputs)):
        inputs[index] = np.maximum(inputs[index], np.float32(0))
    for unit in range(len(bias)):
        outputs[unit] = bias[unit] + dot(weights[unit], inputs)


@inner
def _deepen(deep: tuple[np.ndarray, np.ndarray] | None, hidden: np.ndarray) -> int:
    """Returns the last hidden layer's number. It skips the many inputs that the rectifier makes zero."""
    if deep is None:  # then the rest is not even compiled
        return 0
    (weights, bias), inputs, outputs = deep, hidden[0], hidden[1]
    copy(bias, outputs)
    for index in range(len(inputs)):
        if inputs[index] > 0:
            value, row = inputs[index], weights[index]
            for unit in elementwise(len(outputs)):
                outputs[unit] += value * row[unit]
    return 1


@merged
def score(scorer: Scorer, features: np.ndarray, scores: np.ndarray) -> None:
    copy(scorer.bias, scorer.hidden[0])
    sum_rows(scorer.table, features, scorer.hidden[0])
    _rectified_product(scorer.output, scorer.output_bias, scorer.hidden[_deepen(scorer.deep, scorer.hidden)], scores)


def score_all(scorer: Scorer, features: np.ndarray) -> np.ndarray:
    scores = np.empty((len(features), len(scorer.output)), np.float32)
    _score_all(scorer, features, scores)
    return scores


@lean
def _score_all(scorer: Scorer, features: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(features)):
        score(scorer, features[index], scores[index])
