"""Greedy decoding, in one compiled loop over the kernel."""

from typing import NamedTuple

import numpy as np

from parse_gym.jit import compiled, hot
from parse_gym.transitions import kernel
from parse_gym_parser.compiled import scorer as scoring

SWAPS_PER_WORD = 8
MOST_STEPS_PER_WORD = 2 + 2 * SWAPS_PER_WORD  # each swap is undone by a shift
CERTAIN = 30.0  # the lead of a move that has no rival

# A move's lead is its score minus its best rival's. Each word keeps that of the move that attached it, and the
# smallest lead of the moves made while it was in each slot. Those are also small where only the order of arcs was in
# doubt, so it keeps the smallest lead over an arc that would have given it another head, too.
ATTACHING, AS_S0, AS_S1, AS_B0, OVER_OTHER_HEADS = range(5)
LEADS = 5


class Decoded(NamedTuple):
    """By word: its head, the state's features and the action that attached it, and its leads. Then all actions."""

    heads: np.ndarray
    features: np.ndarray
    attached_by: np.ndarray
    leads: np.ndarray
    actions: np.ndarray
    action_offsets: np.ndarray


def decode(scorer: scoring.Scorer, offsets: np.ndarray) -> Decoded:
    return Decoded(*_decode(scorer, offsets, kernel.new_rows(1, int(np.diff(offsets).max()))[0]))


@hot
def _note_head(head: int, lead: float, index: int, closest: np.ndarray, closest_heads: np.ndarray) -> None:
    """Keep a word's two smallest leads over arcs from different heads, and the head of the smallest."""
    if head == closest_heads[index]:
        closest[index, 0] = min(closest[index, 0], lead)
    elif lead < closest[index, 0]:
        closest[index, 1] = closest[index, 0]
        closest[index, 0], closest_heads[index] = lead, head
    else:
        closest[index, 1] = min(closest[index, 1], lead)


@compiled
def _decode(scorer: scoring.Scorer, offsets: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, ...]:
    words, moves = offsets[-1], scorer.moves
    heads, attached_by = np.full(words, kernel.NONE), np.empty(words, np.int64)
    features = np.empty(scoring.STATE_SLOTS + scorer.facts, np.int64)
    features_by_word = np.empty((words, len(features)), np.int64)
    leads, all_children = np.full((words, LEADS), CERTAIN, np.float32), scoring.new_children(words)
    actions, action_offsets = np.empty(words * MOST_STEPS_PER_WORD, np.int8), np.zeros_like(offsets)
    hidden, scores = np.empty((2, len(scorer.bias)), np.float32), np.empty(len(moves), np.float32)
    closest, closest_heads = np.full((words, 2), CERTAIN, np.float32), np.full(words, kernel.NONE)
    steps = 0
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        children, swaps_left = all_children[first:end], SWAPS_PER_WORD * (end - first)
        kernel.start(row, heads[first:end])
        while not kernel.is_done(row):
            scoring.describe(scorer, row, first, children, features)
            scoring.score(scorer, features, hidden, scores)
            best, lead = kernel.NONE, CERTAIN
            for action in range(len(moves)):
                if not scoring.is_allowed(moves, row, action, swaps_left):
                    continue
                if best == kernel.NONE:
                    best = action
                elif scores[action] > scores[best]:
                    best, lead = action, min(CERTAIN, scores[action] - scores[best])
                else:
                    lead = min(lead, scores[best] - scores[action])
            for depth, kind in ((0, AS_S0), (1, AS_S1), (-1, AS_B0)):
                if kernel.buffer_size(row) > 0 if depth < 0 else depth < row[kernel.STACK_SIZE] - 1:
                    index = first + kernel.word_at(row, depth) - 1
                    leads[index, kind] = min(leads[index, kind], lead)
            for action in range(len(moves)):
                if moves[action, kernel.KIND] == kernel.ATTACH and kernel.is_legal(moves, row, action):
                    index = first + kernel.word_at(row, moves[action, kernel.DEPENDENT_DEPTH]) - 1
                    head = kernel.word_at(row, moves[action, kernel.HEAD_DEPTH])
                    _note_head(head, scores[best] - scores[action], index, closest, closest_heads)
            swaps_left -= moves[best, kernel.KIND] == kernel.SWAP
            actions[steps] = best
            steps += 1
            word = scoring.take(moves, row, best, children)
            if word != scoring.NO_WORD:
                index = first + word - 1
                heads[index], attached_by[index] = kernel.get(row, kernel.HEAD, word), best
                leads[index, ATTACHING] = lead
                leads[index, OVER_OTHER_HEADS] = closest[index, int(closest_heads[index] == heads[index])]
                for feature in range(len(features)):
                    features_by_word[index, feature] = features[feature]
        action_offsets[sentence + 1] = steps
    return heads, features_by_word, attached_by, leads, actions[:steps], action_offsets
