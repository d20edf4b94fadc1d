"""Which weights a parser has."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from parse_gym.transitions.system import System
from parse_gym_parser.model import features, parts
from parse_gym_parser.model.vocabulary import Vocabulary

CHARACTER_DIMENSION = 32
FILTER_WIDTHS = (3, 5, 7, 9)
FILTERS = 32  # of each width
DIRECTIONS = ("ahead", "back")

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Blueprint:
    """All that fixes the names and shapes of a parser's weights. The names are torch's."""

    system: System
    architecture: parts.Architecture
    vocabulary: Vocabulary

    @property
    def input_widths(self) -> dict[str, int]:
        """The pieces of a word's input vector, in order."""
        inputs = self.architecture.inputs
        characters = {"characters": FILTERS * len(FILTER_WIDTHS)} if inputs.name == parts.CHARACTERS else {}
        return {"form": inputs.form, **characters, "upos": inputs.upos, "feats": inputs.feats}

    @property
    def features_per_state(self) -> int:
        has_facts = self.architecture.state_features.name == parts.SLOTS_AND_FACTS
        return features.STATE_SLOTS + features.STATE_FACTS * has_facts

    @property
    def rows_per_word(self) -> int:
        return features.STATE_SLOTS + features.ARC_SLOTS * (self.architecture.labeller.name == parts.FROM_ARC)

    @property
    def weight_shapes(self) -> Shapes:
        """What parsing needs."""
        shape, actions = self.architecture, len(self.system.moves)
        hidden, label_facts = shape.state_features.units, actions * (shape.labeller.name == parts.FROM_STATE)
        return {
            **{f"encoder.{name}": sizes for name, sizes in self._encoder_shapes().items()},
            "slots.weight": (self.rows_per_word * hidden, 2 * shape.encoder.units),
            "learned_rows": (features.LEARNED_ROWS, hidden),
            "state_bias": (hidden,),
            **(_layer("deep", hidden, hidden) if shape.state_features.layers > 1 else {}),
            **_layer("actions", actions, hidden),
            **_layer("labels", len(self.vocabulary.labels), hidden + label_facts),
        }

    def check(self, weights: Mapping[str, np.ndarray]) -> None:
        """Compiled code checks no index, so a damaged file must not reach it."""
        for name, shape in self.weight_shapes.items():
            if weights[name].shape != shape:
                raise ValueError(f"{name} has the shape {weights[name].shape}, not {shape}")
            if not np.isfinite(weights[name]).all():
                raise ValueError(f"{name} has numbers that are not finite")
        if spare := {name for name in weights if name.startswith("encoder.")} - set(self.weight_shapes):
            raise ValueError(f"{min(spare)} is no weight of its encoder")

    def _encoder_shapes(self) -> Shapes:
        lstm, widths = self.architecture.encoder, self.input_widths
        shapes: Shapes = {f"embeddings.{name}": (self.vocabulary.table_size(name), widths[name]) for name in widths}
        if "characters" in widths:
            shapes["embeddings.characters"] = self.vocabulary.table_size("characters"), CHARACTER_DIMENSION
            for bank, width in enumerate(FILTER_WIDTHS):
                shapes |= _layer(f"filters.{bank}", FILTERS, CHARACTER_DIMENSION, width)
        for layer, way in product(range(lstm.layers), DIRECTIONS):
            for part, inputs in ("ih", 2 * lstm.units if layer else sum(widths.values())), ("hh", lstm.units):
                shapes[f"lstms.{way}{layer}.weight_{part}_l0"] = 4 * lstm.units, inputs
                shapes[f"lstms.{way}{layer}.bias_{part}_l0"] = (4 * lstm.units,)
        return shapes


def _layer(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
