"""Projectivity: an arc is projective if every word between its ends descends from its head."""

import numpy as np

from parse_gym.jit import hot, lean
from parse_gym.trees.packed import Trees


@hot
def is_projective_arc(heads: np.ndarray, word: int) -> bool:
    """Of the arc into `word`. `heads[i]` heads word i + 1, and is negative if unknown."""
    head = int(heads[word - 1])
    for between in range(min(word, head) + 1, max(word, head) if head else 0):
        ancestor = between
        while ancestor != head and ancestor > 0:
            ancestor = heads[ancestor - 1]
        if ancestor != head:
            return False
    return True


@lean
def _mark(heads: np.ndarray, offsets: np.ndarray, marks: np.ndarray) -> None:
    for tree in range(len(offsets) - 1):
        first, end = offsets[tree], offsets[tree + 1]
        for index in range(first, end):
            marks[index] = not is_projective_arc(heads[first:end], index - first + 1)


def non_projective_arcs(trees: Trees) -> np.ndarray:
    """A boolean for each word of all trees."""
    marks = np.empty(len(trees.heads), bool)
    _mark(trees.heads, trees.offsets, marks)
    return marks


def non_projective_trees(trees: Trees) -> np.ndarray:
    """A boolean for each tree."""
    return np.logical_or.reduceat(non_projective_arcs(trees), trees.offsets[:-1])


def lift_shortest_arc(heads: list[int]) -> list[int]:
    """Move the shortest non-projective arc, if there is one, up to the grandparent (Nivre and Nilsson 2005)."""
    crossing = np.flatnonzero(non_projective_arcs(Trees.pack([heads]))).tolist()
    if not crossing:
        return heads
    index = min(crossing, key=lambda index: abs(heads[index] - index - 1))
    return [*heads[:index], heads[heads[index] - 1], *heads[index + 1 :]]
