"""The labels of finished arcs. They are scored like actions, by other output weights."""

from typing import NamedTuple

import numpy as np

from parse_gym_parser.compiled.scorer import Scorer, score_all
from parse_gym_parser.decoding.replay import Arcs
from parse_gym_parser.model import parts
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.stored import Model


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
    """One row a word."""
    arc_features = describe_arcs(arcs.heads, offsets, model.blueprint.rows_per_word)
    return score_labels(model, scorer, arc_features, arcs.features, arcs.actions)


def best_labels(model: Model, scorer: Scorer, arcs: Arcs, offsets: np.ndarray) -> Labels:
    scores = label_scores(model, scorer, arcs, offsets)
    words, best = np.arange(len(scores)), scores.argmax(axis=1)
    scores -= scores[words, best, None]
    scores[words, best] = -np.inf
    return Labels(best, -scores.max(axis=1), -np.log1p(np.exp(scores).sum(axis=1)))
