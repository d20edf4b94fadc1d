"""The labels of finished arcs. They are scored like actions, by other output weights."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parse_gym_parser.compiled.scorer import Scorer, score_all
from parse_gym_parser.decoding.replay import Arcs
from parse_gym_parser.model import parts
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import Vocabulary


class Labels(NamedTuple):
    """By word: the number of its label, that label's margin over the next best, and its log-probability."""

    numbers: np.ndarray
    margins: np.ndarray
    scores: np.ndarray


def score_labels(
    model: Model, scorer: Scorer, arc_features: np.ndarray, state_features: np.ndarray, actions: np.ndarray
) -> np.ndarray:
    """One row an arc. The labeller reads either the arc, or the state that made it and its action."""
    weights, hidden = model.weights["labels.weight"], len(scorer.bias)
    scorer = scorer._replace(output=np.ascontiguousarray(weights[:, :hidden]), output_bias=model.weights["labels.bias"])
    if model.blueprint.architecture.labeller.name == parts.FROM_STATE:
        return score_all(scorer, state_features) + weights[:, hidden:].T[actions]
    return score_all(scorer._replace(bias=np.zeros_like(scorer.bias), deep=None), arc_features)


def label_scores(model: Model, scorer: Scorer, arcs: Arcs, offsets: np.ndarray) -> np.ndarray:
    """One row a word. Where the root's word has labels of its own, each word is kept to its kind."""
    arc_features = describe_arcs(arcs.heads, offsets, model.blueprint.rows_per_word)
    scores = score_labels(model, scorer, arc_features, arcs.features, arcs.actions)
    if (below := len(model.blueprint.vocabulary.labels)) < scores.shape[1]:
        scores[arcs.heads == 0, :below] = scores[arcs.heads != 0, below:] = -np.inf
    return scores


def best_labels(scores: np.ndarray) -> Labels:
    words, best = np.arange(len(scores)), scores.argmax(axis=1)
    scores = scores - scores[words, best, None]
    scores[words, best] = -np.inf
    return Labels(best, -scores.max(axis=1), -np.log1p(np.exp(scores).sum(axis=1)))


def label_names(vocabulary: Vocabulary, numbers: np.ndarray, heads: np.ndarray) -> np.ndarray:
    names = np.array([*(label for label, _ in vocabulary.scored_labels), *vocabulary.root_labels[:1]], object)
    return names[numbers if len(vocabulary.root_labels) > 1 else np.where(heads, numbers, -1)]


def role_of(label: str) -> str | None:
    """Of which a head may have only one, by the rules of Universal Dependencies."""
    relation, *subtypes = label.split(":")
    return (
        "subject"
        if relation in ("nsubj", "csubj") and "outer" not in subtypes
        else "object"
        if relation == "obj"
        else None
    )


def rule_out_second_roles(
    scores: np.ndarray, vocabulary: Vocabulary, parents: np.ndarray, given: Sequence[str]
) -> None:
    """Leave each head one subject and one object: the one that is `given`, or the one that would lose most otherwise.

    `parents` tell apart the heads of all sentences.
    """
    roles = np.array([None if is_root else role_of(label) for label, is_root in vocabulary.scored_labels])
    if roles.all():  # no other label is left to take
        return
    is_free, taken = np.array(given) == "_", set(zip(parents.tolist(), map(role_of, given), strict=True))
    best = best_labels(scores)
    rivals = np.flatnonzero(is_free & roles[best.numbers].astype(bool))
    waiting = deque(rivals[np.argsort(-best.margins[rivals], kind="stable")].tolist())
    while waiting:
        word = waiting.popleft()
        if (role := roles[scores[word].argmax()]) and (parents[word], role) in taken:
            scores[word, roles == role] = -np.inf
            waiting.append(word)
        taken.add((parents[word], role))
