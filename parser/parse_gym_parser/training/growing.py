"""Growing a trained parser, so that it can learn new words, tags and labels."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.edit_scripts import CASES
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.tagset import Tagset

UNLIKELY = -1.0  # the bias of a new output, below that of the least likely old one


def grown(model: Model, sentences: Sequence[Sentence]) -> Model:
    """With room for what is new in `sentences`. It parses as before: new words add nothing, and new labels lose."""
    old, tagset = model.blueprint, model.blueprint.tagset
    vocabulary = old.vocabulary.grown(sentences)
    new = replace(old, vocabulary=vocabulary, tagset=tagset and tagset.joined(Tagset.collect(sentences)))
    weights, (old_rows, new_rows) = dict(model.weights), map(_row_names, (old, new))
    for name, shape in new.weight_shapes.items():
        if (layer := name.removesuffix(".weight").removesuffix(".bias")) in new_rows:
            places = {row: place for place, row in enumerate(new_rows[layer])}
            weights[name] = np.full(shape, model.weights[name].min() + UNLIKELY if len(shape) == 1 else 0, np.float32)
            weights[name][[places[row] for row in old_rows[layer]]] = model.weights[name][: len(old_rows[layer])]
    return replace(
        model, blueprint=new, weights=weights, calibration=np.pad(model.calibration, (0, new.signals - old.signals))
    )


def output_rows(blueprint: Blueprint) -> dict[str, Sequence[Hashable]]:
    """What each row stands for, in the output layers that can grow."""
    rows: dict[str, Sequence[Hashable]] = {"labels": blueprint.vocabulary.scored_labels}
    if (tagset := blueprint.tagset) is not None:
        tags = [(part, tag) for part, classes in enumerate([*tagset.classes, CASES]) for tag in classes]
        rows |= {"tags": tags, "scripts": tagset.scripts}
    return rows


def _row_names(blueprint: Blueprint) -> dict[str, Sequence[Hashable]]:
    keys = blueprint.vocabulary.keys
    return output_rows(blueprint) | {f"encoder.embeddings.{name}": [None, *own] for name, own in keys.items()}
