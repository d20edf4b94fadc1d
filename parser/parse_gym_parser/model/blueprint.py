"""Which weights a parser has."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from parse_gym.transitions.system import System
from parse_gym_parser.model import features, parts
from parse_gym_parser.model.tagset import Tagset
from parse_gym_parser.model.vocabulary import Vocabulary

CHARACTER_DIMENSION = 32
FILTER_WIDTHS = (3, 5, 7, 9)
FILTERS = 32  # of each width
MARGIN_SIGNALS, PROBABILITY_SIGNALS = 17, 11
DIRECTIONS = ("ahead", "back")

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Blueprint:
    """All that fixes the names and shapes of a parser's weights. The names are torch's."""

    system: System
    architecture: parts.Architecture
    vocabulary: Vocabulary
    tagset: Tagset | None = None

    @property
    def input_widths(self) -> dict[str, int]:
        """The embeddings in a word's input vector, in order. A pretrained encoder's projection follows them."""
        inputs = self.architecture.inputs
        characters = {"characters": FILTERS * len(FILTER_WIDTHS)} if inputs.name == parts.CHARACTERS else {}
        return {"form": inputs.form, **characters, "upos": inputs.upos, "feats": inputs.feats}

    @property
    def input_width(self) -> int:
        pretrained = self.architecture.pretrained
        return sum(self.input_widths.values()) + (pretrained.units if pretrained else 0)

    @property
    def projections(self) -> dict[str, slice]:
        """The linear layers on top of the encoder, and what each reads of its inputs and layers, side by side."""
        picker = {"pairs": slice(-1, None)} if self.architecture.head_picker else {}
        return {"slots": slice(-1, None), **picker, **({"tagging": slice(None)} if self.tagset else {})}

    @property
    def tag_columns(self) -> tuple[str, ...]:
        return () if self.tagset is None else (*["lemmas"] * bool(self.tagset.scripts), *self.tagset.columns)

    @property
    def signals(self) -> int:
        """How many numbers a confidence is computed from."""
        if self.architecture.confidence.name == parts.LOGISTIC:
            return MARGIN_SIGNALS
        return MARGIN_SIGNALS + PROBABILITY_SIGNALS + len(self.vocabulary.labels)

    @property
    def is_incremental(self) -> bool:
        return self.architecture.encoder.name == parts.LSTM

    @property
    def directions(self) -> tuple[str, ...]:
        return DIRECTIONS[:1] if self.is_incremental else DIRECTIONS

    @property
    def vector_width(self) -> int:
        """Of what the encoder gives for a word."""
        return len(self.directions) * self.architecture.encoder.units

    @property
    def looks_past_b0(self) -> bool:
        """An incremental parser looks one word past those that its arcs can join: at b1 if they join b0, else at b0."""
        return self.is_incremental and self._has_arc_at("b0")

    @property
    def layout(self) -> features.Layout:
        has_extras = self.architecture.state_features.name == parts.SLOTS_AND_FACTS
        sees_s3, sees_b1 = has_extras and self._has_arc_at("s3"), has_extras and self.looks_past_b0
        arc_slots = features.ARC_SLOTS * (self.architecture.labeller.name == parts.FROM_ARC)
        return features.STATE_SLOTS + arc_slots + sees_s3 + sees_b1, sees_s3, sees_b1

    @property
    def rows_per_word(self) -> int:
        return self.layout[0]

    @property
    def features_per_state(self) -> int:
        has_facts = self.architecture.state_features.name != parts.SLOTS
        return features.STATE_SLOTS + features.STATE_FACTS * has_facts + sum(self.layout[1:])

    @property
    def weight_shapes(self) -> Shapes:
        """What parsing needs."""
        shape, actions = self.architecture, len(self.system.moves)
        hidden, label_facts = shape.state_features.units, actions * (shape.labeller.name == parts.FROM_STATE)
        return {
            **{f"encoder.{name}": sizes for name, sizes in self._encoder_shapes().items()},
            "slots.weight": (self.rows_per_word * hidden, self.vector_width),
            "learned_rows": (features.learned_rows(self.rows_per_word), hidden),
            "state_bias": (hidden,),
            **(_layer("deep", hidden, hidden) if shape.state_features.layers > 1 else {}),
            **_layer("actions", actions, hidden),
            **_layer("labels", len(self.vocabulary.scored_labels), hidden + label_facts),
            **(_layer("pairs", 2 * parts.PAIR_DIMENSION, self.vector_width) if shape.head_picker else {}),
            **self._tagger_shapes(),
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

    def _has_arc_at(self, slot: str) -> bool:
        return any(slot in (move.head, move.dependent) for move in self.system.moves)

    def _tagger_shapes(self) -> Shapes:
        if self.tagset is None or (tagger := self.architecture.tagger) is None:
            return {}
        inputs = self.input_width + self.architecture.encoder.layers * self.vector_width
        outputs = -(-self.tagset.bounds[-1] // 16) * 16  # to fill the compiled tiles
        scripts = _layer("scripts", len(self.tagset.scripts), tagger.units) if self.tagset.scripts else {}
        return _layer("tagging", tagger.units, inputs) | _layer("tags", outputs, tagger.units) | scripts

    def _encoder_shapes(self) -> Shapes:
        lstm, widths = self.architecture.encoder, self.input_widths
        shapes: Shapes = {f"embeddings.{name}": (self.vocabulary.table_size(name), widths[name]) for name in widths}
        if "characters" in widths:
            shapes["embeddings.characters"] = self.vocabulary.table_size("characters"), CHARACTER_DIMENSION
            for bank, width in enumerate(FILTER_WIDTHS):
                shapes |= _layer(f"filters.{bank}", FILTERS, CHARACTER_DIMENSION, width)
        if pretrained := self.architecture.pretrained:
            shapes |= _layer("pretrained", pretrained.units, pretrained.width)
            shapes |= dict.fromkeys(["vector_mean", "vector_scale"], (pretrained.width,))
        for layer, way in product(range(lstm.layers), self.directions):
            for part, inputs in ("ih", self.vector_width if layer else self.input_width), ("hh", lstm.units):
                shapes[f"lstms.{way}{layer}.weight_{part}_l0"] = 4 * lstm.units, inputs
                shapes[f"lstms.{way}{layer}.bias_{part}_l0"] = (4 * lstm.units,)
        return shapes


def _layer(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
