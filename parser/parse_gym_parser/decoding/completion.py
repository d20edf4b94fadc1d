"""Completing a partial tree."""

import numpy as np

from parse_gym.trees.heads import UNKNOWN


def complete_tree(known: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Heads with one root that include the `known` ones, which must fit in some tree.

    `scores[word, head]` rates each arc, with words counted from 0 and heads from 1. The surest words choose first, and
    each takes its best head that closes no cycle.
    """
    heads, parts = known.copy(), np.arange(len(known))  # words that arcs join are in one part
    for word in np.flatnonzero(known > 0):
        parts[parts == parts[word]] = parts[known[word] - 1]
    if 0 not in known:
        heads[np.where(known == UNKNOWN, scores[:, 0], -np.inf).argmax()] = 0
    free = np.flatnonzero(heads == UNKNOWN)
    for word in free[np.argsort(-scores[free, 1:].max(axis=1), kind="stable")]:
        own = parts == parts[word]
        heads[word] = np.where(own, -np.inf, scores[word, 1:]).argmax() + 1
        parts[own] = parts[heads[word] - 1]
    return heads


def root_first(picks: np.ndarray) -> np.ndarray:
    """From the head picker's scores, where a word picks itself for the root, to those of `complete_tree`."""
    return np.column_stack([picks.diagonal(), picks - np.diag(np.full(len(picks), 1e4, picks.dtype))])
