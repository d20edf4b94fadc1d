"""Arc scores: the log-probability with which a word picks its head from the whole sentence."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import hot, inner_vectorized, lean
from parse_gym_parser.model.parts import PAIR_SCALE


class HeadPicker(NamedTuple):
    """By word: its vector as a dependent and then as a head, and the log of its softmax's denominator.

    Vectors of no width stand for a model that has no picker: then every arc scores 0.
    """

    vectors: np.ndarray
    normalizers: np.ndarray


@inner_vectorized
def _affinity(vectors: np.ndarray, head: int, dependent: int) -> np.float32:
    half, total = vectors.shape[1] // 2, np.float32(0)
    as_dependent, as_head = vectors[dependent], vectors[head, half:]
    for unit in range(half):
        total += as_dependent[unit] * as_head[unit]
    return total * np.float32(PAIR_SCALE)


@hot
def arc_score(picker: HeadPicker, first_word: int, head: int, dependent: int) -> float:
    """Words count from 1 in a sentence that starts at `first_word`. The root's word picks itself."""
    own = first_word + dependent - 1
    return _affinity(picker.vectors, first_word + head - 1 if head else own, own) - picker.normalizers[own]


def head_picker(vectors: np.ndarray, offsets: np.ndarray) -> HeadPicker:
    normalizers = np.zeros(len(vectors))
    if vectors.shape[1]:
        _normalize(vectors, offsets, np.empty(np.diff(offsets).max(), np.float32), normalizers)
    return HeadPicker(vectors, normalizers)


def arc_scores(picker: HeadPicker, heads: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Of each word's arc."""
    own, half = np.arange(len(heads)), picker.vectors.shape[1] // 2
    picked = np.where(heads == 0, own, np.repeat(offsets[:-1], np.diff(offsets)) + heads - 1)
    return (
        np.einsum("wu,wu->w", picker.vectors[:, :half], picker.vectors[picked, half:]) * PAIR_SCALE - picker.normalizers
    )


@lean
def _normalize(vectors: np.ndarray, offsets: np.ndarray, affinities: np.ndarray, normalizers: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        first, words = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        for dependent in range(first, first + words):
            highest, total = np.float32(-np.inf), 0.0
            for head in range(words):
                affinities[head] = _affinity(vectors, first + head, dependent)
                highest = max(highest, affinities[head])
            for head in range(words):
                total += np.exp(affinities[head] - highest)
            normalizers[dependent] = highest + np.log(total)


def all_arc_scores(picker: HeadPicker, start: int, end: int) -> np.ndarray:
    """Of one sentence, by dependent and head."""
    dependents, heads = np.hsplit(picker.vectors[start:end], 2)
    return np.einsum("du,hu->dh", dependents, heads) * PAIR_SCALE - picker.normalizers[start:end, None]
