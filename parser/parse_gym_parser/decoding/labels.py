"""The labels of finished arcs. They are scored like actions, by other output weights."""

import numpy as np

from parse_gym_parser.compiled.scorer import Scorer, score_all
from parse_gym_parser.decoding.replay import Arcs
from parse_gym_parser.model import parts
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.stored import Model


def label_scores(model: Model, scorer: Scorer, arcs: Arcs, offsets: np.ndarray) -> np.ndarray:
    """One row a word."""
    weights, hidden = model.weights["labels.weight"], len(scorer.bias)
    scorer = scorer._replace(output=np.ascontiguousarray(weights[:, :hidden]), output_bias=model.weights["labels.bias"])
    if model.blueprint.architecture.labeller.name == parts.FROM_STATE:
        return score_all(scorer, arcs.features) + weights[:, hidden:].T[arcs.actions]
    one_layer = scorer._replace(bias=np.zeros_like(scorer.bias), deep=None)
    return score_all(one_layer, describe_arcs(arcs.heads, offsets, scorer.rows_per_word))


def best_labels(model: Model, scorer: Scorer, arcs: Arcs, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of each word's label, and its margin over the next best."""
    scores = label_scores(model, scorer, arcs, offsets)
    words, best = np.arange(len(scores)), scores.argmax(axis=1)
    top = scores[words, best]
    scores[words, best] = -np.inf
    return best, top - scores.max(axis=1)
