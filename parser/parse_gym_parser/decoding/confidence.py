"""The probability that an arc is right, head and label: a logistic regression on how close the decisions were."""

from collections.abc import Iterable

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym.treebank.scoring.metrics import same_label

RIDGE = 1.0
NEWTON_STEPS = 12
WIDEST_MARGIN = 15.0


def arc_signals(margins: np.ndarray, label_margins: np.ndarray, heads: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """What the regression reads, one row a word."""
    lengths = np.diff(offsets)
    first = np.repeat(offsets[:-1], lengths)
    own, is_root = np.arange(len(heads)), heads == 0
    head = np.where(is_root, own, first + heads - 1)
    all_margins = np.minimum(np.column_stack([margins, np.where(is_root, WIDEST_MARGIN, label_margins)]), WIDEST_MARGIN)
    closest = np.minimum(margins.min(axis=1), WIDEST_MARGIN)
    sentence_doubt = np.repeat(np.add.reduceat(np.exp(-closest), offsets[:-1]) / lengths, lengths)
    context = [np.log1p(closest[head]), np.log1p(abs(head - own)), sentence_doubt, is_root, np.ones(len(heads))]
    return np.column_stack([all_margins / WIDEST_MARGIN, np.log1p(all_margins), *context])


def confidences(signals: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * np.einsum("ws,s->w", signals, coefficients))  # BLAS would start threads


def calibrate(signals: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Fit the coefficients by Newton's method. The ridge keeps them finite when every arc is right."""
    coefficients = np.zeros(signals.shape[1])
    for _ in range(NEWTON_STEPS):
        predicted = confidences(signals, coefficients)
        curvature = (signals.T * (predicted * (1 - predicted))) @ signals + RIDGE * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, signals.T @ (right - predicted) - RIDGE * coefficients)
    return coefficients


def right_arcs(gold: Iterable[Sentence], parsed: Iterable[Sentence]) -> np.ndarray:
    """For each word, whether LAS counts it as right."""
    return np.array(
        [
            head == gold_head and same_label(gold_label, label)
            for expected, found in zip(gold, parsed, strict=True)
            for gold_head, gold_label, head, label in zip(
                expected.heads, expected.deprels, found.heads, found.deprels, strict=True
            )
        ]
    )
