"""The commonest kind of head: a softmax over labels for each word."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from parse_gym.treebank import Sentence
from parse_gym_parser.heads.chunk import Chunk
from parse_gym_parser.heads.head import SAME_SCHEME, Cells, Head
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.layers import Layer, Linear
from parse_gym_parser.model.vocabulary import NO_LABEL

if TYPE_CHECKING:
    from torch import Tensor

    from parse_gym_parser.heads.step import Step

MOST_LABELS = 3_000


class Classifier(Head):
    """Its labels are the cells of its one column, unless a subclass overrides `gold` and `predict`."""

    labels: list[str] = Field(min_length=1)

    @classmethod
    def gold(cls, sentence: Sentence) -> Sequence[str | None]:
        """Each word's label, or None where it is unknown."""
        (name,) = cls.columns
        cells = zip(getattr(sentence, name), sentence.known(name), strict=True)
        return [cell if is_known else None for cell, is_known in cells]

    @classmethod
    def collect(cls, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self | None:
        counts = Counter(label for sentence in sentences for label in cls.gold(sentence) if label is not None)
        return cls(labels=[label for label, _ in counts.most_common(MOST_LABELS)]) if counts else None

    def grown(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        new = self.collect(sentences, blueprint)
        labels = self.labels + new.labels if new else self.labels
        return self.model_validate(self.model_dump() | {"labels": list(dict.fromkeys(labels))})

    def suits(self, sentences: Sequence[Sentence]) -> bool:
        gold = [label for sentence in sentences for label in self.gold(sentence) if label is not None]
        return sum(label in self.numbers for label in gold) >= SAME_SCHEME * len(gold)

    def layers(self, blueprint: Blueprint) -> dict[str, Layer]:
        return {self.name: Linear(self.labels, reads="tagger")}

    def targets(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> np.ndarray:
        return np.array([self.numbers.get(label, NO_LABEL) for one in sentences for label in self.gold(one)])

    def loss(self, step: Step, targets: np.ndarray) -> Tensor:
        return step.cross_entropy(step.outputs(self.name), targets)

    def predict(self, chunk: Chunk) -> Cells:
        (name,) = self.columns
        return {name: chunk.filled(name, self.best_labels(chunk))}

    def best_labels(self, chunk: Chunk) -> np.ndarray:
        """The likeliest label of each word."""
        return self.names(chunk.outputs(self.name).argmax(axis=1))

    def names(self, numbers: np.ndarray) -> np.ndarray:
        return np.array(self.labels, object)[numbers]

    @cached_property
    def numbers(self) -> dict[str | None, int]:
        return dict(zip(self.labels, count()))
