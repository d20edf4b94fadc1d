"""Growing a trained parser, so that it can learn new words, tags and labels."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.heads.labels import Labels
from parse_gym_parser.heads.tag_combinations import TagCombinations
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.layers import Embedding
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.stored import Model

UNLIKELY = -1.0  # the bias of a new output, below that of the least likely old one


def grown_blueprint(old: Blueprint, sentences: Sequence[Sentence], is_starter: bool = False) -> Blueprint:
    """With room for what is new in `sentences`. A starter gives up the labels of each head that does not suit them."""
    keys = Vocabulary.collect(old.network, sentences, old.vocabulary.lexicon).keys
    new = replace(old, vocabulary=old.vocabulary.grown(keys), heads=())
    unsuited = {head.name for head in old.heads if is_starter and not head.suits(sentences)}
    for head in old.heads:
        is_outdated = isinstance(head, TagCombinations) and unsuited & set(head.classifiers)
        own = head.collect(sentences, new) if head.name in unsuited or is_outdated else None
        new = replace(new, heads=(*new.heads, own or head.grown(sentences, new)))
    return new


def grown_model(model: Model, blueprint: Blueprint) -> Model:
    """It parses as before: new words add nothing, and new labels lose. Other new layers get no weights."""
    weights, old_rows = dict(model.weights), _row_labels(model.blueprint)
    for layer, labels in _row_labels(blueprint).items():
        for name in {f"{layer}.weight", f"{layer}.bias"} & blueprint.weight_shapes.keys():
            old = model.weights.get(name, np.zeros((0, *blueprint.weight_shapes[name][1:]), np.float32))
            filling = old.min(initial=0) + UNLIKELY if old.ndim == 1 else 0
            weights[name] = _rearranged(old, old_rows.get(layer, ()), labels, filling)
    return replace(model, blueprint=blueprint, weights=weights, calibration=grown_calibration(model, blueprint))


def grown_calibration(model: Model, blueprint: Blueprint) -> np.ndarray:
    """Its last coefficients may be those of the labels."""
    if not blueprint.network.confidence_from_arcs:
        return model.calibration
    old, new = (one.head(Labels).labels for one in (model.blueprint, blueprint))
    shared, by_label = np.split(model.calibration, [-len(old)])
    return np.concatenate([shared, _rearranged(by_label, old, new, 0)])


def _rearranged(rows: np.ndarray, old: Sequence[Hashable], new: Sequence[Hashable], filling: float) -> np.ndarray:
    """The rows of the `old` labels, in the order of the `new` ones."""
    places = {label: place for place, label in enumerate(old)}
    filled = np.concatenate([rows, np.full((1, *rows.shape[1:]), filling, rows.dtype)])
    return filled[[places.get(label, -1) for label in new]]


def _row_labels(blueprint: Blueprint) -> dict[str, Sequence[Hashable]]:
    tables = {name: [None, *layer.keys] for name, layer in blueprint.layers.items() if isinstance(layer, Embedding)}
    return blueprint.output_labels | tables
