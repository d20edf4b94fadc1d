"""The interface of a prediction task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from torch import Tensor

    from parse_gym.treebank import Sentence
    from parse_gym_parser.heads.chunk import Chunk
    from parse_gym_parser.heads.step import Step
    from parse_gym_parser.model.blueprint import Blueprint
    from parse_gym_parser.model.layers import Layer

SAME_SCHEME = 0.9  # the share of a treebank's words whose labels a head must know, to suit it

Cells = dict[str, list[Any]]
"""For some columns of `Sentence`, the cells of a chunk's words, end to end."""


class Head(BaseModel):
    """One prediction task. Its fields hold what it has collected, such as its labels, and are stored with the model.

    Heads run in order, in training and in parsing, so each may use what the earlier ones have found.

    Attributes:
        name: What the model's file and the settings call it.
        columns: Those of `Sentence` that it fills, besides the tree.
        on_request: Whether it runs only if `tag=True` asks for them.
        needs_tree: Whether it runs after the search, when "heads" and "deprels" are filled.
        weight: Of its loss: a number, or the name of a setting in `loss`. A head of weight 0 is not trained.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]] = ()
    on_request: ClassVar[bool] = True
    needs_tree: ClassVar[bool] = False
    weight: ClassVar[float | str] = "tagger_weight"

    @classmethod
    def collect(cls, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self | None:
        """The head for these training sentences, or None if they teach it nothing. `blueprint` has the earlier ones."""
        return cls()

    def grown(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        """With what is new in these sentences, for a model that goes on training. No label may be dropped."""
        return self

    def suits(self, sentences: Sequence[Sentence]) -> bool:
        """Whether they keep to its labels. If not, a parser that goes on from a starter collects the head anew."""
        return True

    def check(self, blueprint: Blueprint) -> None:
        """Raise a ValueError if the fields that were read from a file do not fit the rest of the model."""

    def layers(self, blueprint: Blueprint) -> dict[str, Layer]:
        """The layers that it adds to the network, by name."""
        return {}

    def targets(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> np.ndarray:
        """What is to be learned: a row for each word, end to end. `loss` is given the rows of a step's words."""
        return np.empty((sum(map(len, sentences)), 0))

    def loss(self, step: Step, targets: np.ndarray) -> Tensor | None:
        """Summed over the words of a training step."""
        return None

    def predict(self, chunk: Chunk) -> Cells:
        """Turn scores into cells. This needs no torch, and must not let one sentence bear on another."""
        return {}
