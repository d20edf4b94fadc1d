"""From the actions that any search found to their arcs, with what labels and confidences are computed from."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import lean, merged
from parse_gym.transitions import kernel
from parse_gym_parser.decoding.hypothesis import Hypothesis, advance, best_allowed, describe, new_hypothesis, start
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.features import Layout

CERTAIN = np.float32(30)  # the margin of a move that has no rival

# A move's margin is its score minus its best rival's. Each word keeps that of the move that attached it, and the
# smallest margin of the moves made while it was in each slot. Those are also small where only the order of arcs was in
# doubt, so it keeps the smallest margin over an arc that would have given it another head, too.
ATTACHING, AS_S0, AS_S1, AS_B0, OVER_OTHER_HEADS = MARGINS = range(5)


class Derivations(NamedTuple):
    """By step, the action taken and all actions' scores. Sentence i has the steps `offsets[i]` to `offsets[i + 1]`."""

    actions: np.ndarray
    scores: np.ndarray
    offsets: np.ndarray


class Arcs(NamedTuple):
    """By word: its head, the action that attached it and the features of that state, and its margins."""

    heads: np.ndarray
    actions: np.ndarray
    features: np.ndarray
    margins: np.ndarray


def replay(blueprint: Blueprint, derivations: Derivations, offsets: np.ndarray) -> Arcs:
    system, words = blueprint.system, offsets[-1]
    features = np.empty((words, blueprint.features_per_state), np.int64)
    arcs = Arcs(
        np.full(words, kernel.NONE), np.empty(words, np.int64), features, np.full((words, len(MARGINS)), CERTAIN)
    )
    closest = np.full((words, 2), CERTAIN), np.full(words, kernel.NONE)
    sizes = system.detours_per_word, blueprint.layout
    _replay(system.table, sizes, derivations, offsets, new_hypothesis(np.diff(offsets).max()), closest, arcs)
    return arcs


@merged
def _note_head(head: int, margin: float, index: int, closest: np.ndarray, closest_heads: np.ndarray) -> None:
    """Keep a word's two smallest margins over arcs from different heads, and the head of the smallest."""
    if head == closest_heads[index]:
        closest[index, 0] = min(closest[index, 0], margin)
    elif margin < closest[index, 0]:
        closest[index, 1] = closest[index, 0]
        closest[index, 0], closest_heads[index] = margin, head
    else:
        closest[index, 1] = min(closest[index, 1], margin)


@lean
def _replay(
    moves: np.ndarray,
    sizes: tuple[int, Layout],
    derivations: Derivations,
    offsets: np.ndarray,
    hypothesis: Hypothesis,
    closest_arcs: tuple[np.ndarray, np.ndarray],
    arcs: Arcs,
) -> None:
    (detours_per_word, layout), (closest, closest_heads), row = sizes, closest_arcs, hypothesis.row
    for sentence in range(len(offsets) - 1):
        first = offsets[sentence]
        start(hypothesis, arcs.heads[first : offsets[sentence + 1]], first, detours_per_word)
        for step in range(derivations.offsets[sentence], derivations.offsets[sentence + 1]):
            taken, scores = derivations.actions[step], derivations.scores[step]
            rival = best_allowed(moves, hypothesis, scores, taken)
            margin = CERTAIN if rival == kernel.NONE else min(CERTAIN, scores[taken] - scores[rival])
            for depth, kind in ((0, AS_S0), (1, AS_S1), (-1, AS_B0)):
                word = kernel.slot_word(row, depth)
                if word > 0:
                    arcs.margins[first + word - 1, kind] = min(arcs.margins[first + word - 1, kind], margin)
            for action in range(len(moves)):
                if kernel.is_legal(moves, row, action):
                    head, word = kernel.arc_of(moves, row, action)
                    if word != kernel.NONE:
                        _note_head(head, scores[taken] - scores[action], first + word - 1, closest, closest_heads)
            head, word = kernel.arc_of(moves, row, taken)
            if word != kernel.NONE:
                index = first + word - 1
                describe(hypothesis, layout, arcs.features[index])
                arcs.heads[index], arcs.actions[index], arcs.margins[index, ATTACHING] = head, taken, margin
                arcs.margins[index, OVER_OTHER_HEADS] = closest[index, int(closest_heads[index] == head)]
            advance(moves, hypothesis, taken)
