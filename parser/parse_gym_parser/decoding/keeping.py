"""Parsing around the arcs that a user has given."""

from itertools import pairwise

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym.trees.heads import UNKNOWN
from parse_gym_parser.decoding.completion import complete_tree, root_first
from parse_gym_parser.decoding.head_picker import HeadPicker, all_arc_scores
from parse_gym_parser.model.vocabulary import is_root_label

PARSERS_CHOICE, RULED_OUT, NEARNESS = 1e2, 1e3, 1e-3  # added to arc scores


def known_heads(sentence: Sentence) -> list[int]:
    """The label "root" says what a word's head is, unless the sentence has another root."""
    sentence.require_tree(partial=True)
    heads = [UNKNOWN if head is None else head for head in sentence.heads]
    roots = [word for word, label in enumerate(sentence.deprels) if is_root_label(label)]
    if len(roots) > 1 and any(heads[word] == UNKNOWN for word in roots):
        raise sentence.error_at(roots[1], f"multiple roots: words {roots[0] + 1} and {roots[1] + 1} are labelled root")
    if roots and heads[roots[0]] == UNKNOWN:
        if 0 in heads:
            raise sentence.error_at(roots[0], f"this word is labelled root, but word {heads.index(0) + 1} has HEAD 0")
        heads[roots[0]] = 0
    return heads


def with_known_heads(
    found: np.ndarray, known: np.ndarray, is_no_root: np.ndarray, picker: HeadPicker, offsets: np.ndarray
) -> np.ndarray:
    """Mend the trees in which the search missed a known arc. Other words keep their heads where they can."""
    heads, is_missed = found.copy(), np.where(known == UNKNOWN, is_no_root & (found == 0), found != known)
    for start, end in pairwise(offsets.tolist()):
        if is_missed[start:end].any():
            scores, words = root_first(all_arc_scores(picker, start, end)), np.arange(end - start)
            scores[:, 1:] -= NEARNESS * abs(words[:, None] - words)  # it decides in a model without a picker
            scores[words, found[start:end]] += PARSERS_CHOICE
            scores[is_no_root[start:end], 0] -= RULED_OUT
            heads[start:end] = complete_tree(known[start:end], scores)
    return heads
