"""What a segmenter has learned, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

DECISIONS = ("tokens", "sentences", "splits")


class Split(NamedTuple):
    """How a multiword token becomes words. All is in lower case.

    A token that starts with `front` and ends with `back` gives the words `before`, what lies between, and the words
    `after`. With no `back` at all, the rule is for the one token `front`, and `before` are all its words. What lies
    between may get letters at each end to make its word, as "faz" gets "er" in the Portuguese "fazê-lo".
    """

    front: str
    before: Sequence[str]
    back: str | None = None
    after: Sequence[str] = ()
    add_front: str = ""
    add_back: str = ""

    @property
    def affixes(self) -> list[str]:
        """What it may share with other splits."""
        words = [*(f"{word}+" for word in self.before), *(f"+{word}" for word in self.after)]
        return [f"{len(self.before)} and {len(self.after)} words", *dict.fromkeys(words)]


@dataclass(frozen=True)
class Segmentation:
    """It is stored in the model's file.

    Attributes:
        lexicon: For each known word, folded: its usual UPOS, a finer tag, and whether it was seen in lower case.
        cuts: For each run of letters that ever held two tokens, such as the "don" of "don't", the places between them.
        spaces_in_words: Whether a token may hold a space.
        abbreviations: Those that the user named in the settings. So too `final_abbreviations`.
        token_templates: How many of today's feature templates it has weights for. So too `sentence_templates`.
        weights: A table for each of `DECISIONS`, whose size is a power of 2. A feature's hash says where its weight is.
            With an encoder there are also "kinds", the vectors' "moments", and each decision's "mix" of the two
            regressions.
        split_features: How many of today's features of a split it has weights for.
        kinds: Of the questions to the encoder, in the order of their weights.
    """

    lexicon: Mapping[str, str]
    cuts: Mapping[str, Sequence[int]]
    splits: Sequence[Split]
    spaces_in_words: bool
    sentence_threshold: float
    abbreviations: Sequence[str]
    token_templates: int
    sentence_templates: int
    weights: Mapping[str, np.ndarray]
    split_features: int = 30
    kinds: Sequence[str] = ()
    final_abbreviations: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "weights"}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], weights: Mapping[str, np.ndarray], width: int) -> "Segmentation":
        """`width` is that of the encoder's vectors, or 0."""
        for table in map(weights.__getitem__, DECISIONS):
            if table.ndim != 1 or len(table).bit_count() != 1:
                raise ValueError("its segmenter's weights are no table")
        if kinds := len(stored.get("kinds", ())):
            shapes = [weights[name].shape for name in ("kinds", "moments", "mix")]
            if shapes != [(kinds, 3 * width + 1), (2, width), (len(DECISIONS), 3)] or not weights["moments"][1].all():
                raise ValueError("its segmenter's weights do not fit its encoder")
        if not all(np.isfinite(one).all() for one in weights.values()):
            raise ValueError("its segmenter's weights are not finite")
        return cls(**{**stored, "splits": [Split(*split) for split in stored["splits"]]}, weights=weights)
