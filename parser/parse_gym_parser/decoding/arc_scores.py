"""Arc scores: the log-probabilities of the head picker, for the beam, for kept arcs and for confidences."""

import math
from typing import NamedTuple

import numpy as np

from parse_gym.jit import hot, lean
from parse_gym_parser.compiled.scorer import dot
from parse_gym_parser.model.vocabulary import head_places

PAIR_SCALE = 0.25


class ArcScorer(NamedTuple):
    """By word: its vector as a dependent and then as a head, and the log of its softmax's denominator.

    Vectors of no width stand for a model that has no picker: then every arc scores 0.
    """

    vectors: np.ndarray
    log_sums: np.ndarray


def arc_scorer(vectors: np.ndarray, offsets: np.ndarray) -> ArcScorer:
    log_sums = np.zeros(len(vectors))
    if vectors.shape[1]:
        _fill_log_sums(vectors, offsets, np.empty(np.diff(offsets).max(), np.float32), log_sums)
    return ArcScorer(vectors, log_sums)


def arc_scores(scorer: ArcScorer, heads: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The log-probability of each word's arc."""
    as_dependent, as_head = np.hsplit(scorer.vectors, 2)
    return np.einsum("wu,wu->w", as_dependent, as_head[head_places(heads, offsets)]) * PAIR_SCALE - scorer.log_sums


def all_arc_scores(scorer: ArcScorer, start: int, end: int) -> np.ndarray:
    """Of one sentence, by dependent and head."""
    dependents, heads = np.hsplit(scorer.vectors[start:end], 2)
    return np.einsum("du,hu->dh", dependents, heads) * PAIR_SCALE - scorer.log_sums[start:end, None]


@hot
def _pair_score(vectors: np.ndarray, head: int, dependent: int) -> np.float32:
    half = vectors.shape[1] // 2
    return dot(vectors[dependent, :half], vectors[head, half:]) * np.float32(PAIR_SCALE)


@hot
def arc_score(scorer: ArcScorer, first_word: int, head: int, dependent: int) -> float:
    """Words count from 1 in a sentence that starts at `first_word`."""
    own = first_word + dependent - 1
    return _pair_score(scorer.vectors, first_word + head - 1 if head else own, own) - scorer.log_sums[own]


@lean
def _fill_log_sums(vectors: np.ndarray, offsets: np.ndarray, affinities: np.ndarray, log_sums: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        first, words = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        for dependent in range(first, first + words):
            highest, total = np.float32(-np.inf), 0.0
            for head in range(words):
                affinities[head] = _pair_score(vectors, first + head, dependent)
                highest = max(highest, affinities[head])
            for head in range(words):
                total += math.exp(np.float64(affinities[head] - highest))  # NumPy's own exp rounds unlike Numba's
            log_sums[dependent] = np.float64(highest) + math.log(total)
