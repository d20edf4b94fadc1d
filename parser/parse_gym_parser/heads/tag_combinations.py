"""A word's tags and features are chosen together, so that a noun does not get a verb's features."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from parse_gym.jit import compiled_as, lean, merged
from parse_gym.treebank import Sentence
from parse_gym_parser.heads.chunk import Chunk
from parse_gym_parser.heads.classifier import Classifier
from parse_gym_parser.heads.head import Cells, Head
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.vocabulary import NO_LABEL, column

MOST_COMBINATIONS = 3_000
GIVEN = 1e4  # added to the score of a tag that the user gave, so that the other tags go with it


class TagCombinations(Head):
    """It overrules the classifiers before it with the best combination of their labels that training saw.

    Attributes:
        classifiers: Their names.
        combinations: A label's number for each of them. NO_LABEL goes with any label: it stands where a combination
            was only seen in sentences that lack the column.
    """

    name = "tag_combinations"

    classifiers: list[str]
    combinations: list[tuple[int, ...]] = Field(min_length=1)

    @classmethod
    def collect(cls, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self | None:
        names = [head.name for head in blueprint.heads if isinstance(head, Classifier)]
        if len(names) < 2:
            return None
        return cls(classifiers=names, combinations=_attested(_named(names, blueprint), sentences, blueprint, []))

    def grown(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        combinations = _attested(_named(self.classifiers, blueprint), sentences, blueprint, self.combinations)
        return type(self)(classifiers=self.classifiers, combinations=combinations)

    def check(self, blueprint: Blueprint) -> None:
        for head, numbers in zip(_named(self.classifiers, blueprint), self._numbers, strict=True):
            if not np.isin(numbers, [NO_LABEL, *range(len(head.labels))]).all():
                raise ValueError(f"a combination of tags has a label that {head.name} lacks")

    def predict(self, chunk: Chunk) -> Cells:
        heads = _named(self.classifiers, chunk.blueprint)
        blocks, places, start = list[np.ndarray](), [], 0
        for head, numbers in zip(heads, self._numbers, strict=True):
            scores = _favouring_given(head, chunk)
            blocks += [scores, scores.max(axis=1, keepdims=True)] if NO_LABEL in numbers else [scores]
            places.append(start + np.where(numbers == NO_LABEL, len(head.labels), numbers))
            start = sum(block.shape[1] for block in blocks)
        best, cells = np.zeros(chunk.offsets[-1], np.int64), {}
        _best_sums(np.hstack(blocks), np.column_stack(places), best)
        for head, numbers in zip(heads, self._numbers[:, best], strict=True):
            (name,) = head.columns
            labels = head.names(np.maximum(numbers, 0))
            if NO_LABEL in numbers:
                labels = np.where(numbers == NO_LABEL, head.best_labels(chunk), labels)
            cells[name] = chunk.filled(name, labels)
        return cells

    @cached_property
    def _numbers(self) -> np.ndarray:
        """By classifier and combination."""
        return np.array(self.combinations, np.int64).T


def _named(names: Sequence[str], blueprint: Blueprint) -> list[Classifier]:
    classifiers = {head.name: head for head in blueprint.heads if isinstance(head, Classifier)}
    return [classifiers[name] for name in names]


def _attested(
    heads: Sequence[Classifier], sentences: Sequence[Sentence], blueprint: Blueprint, old: list[tuple[int, ...]]
) -> list[tuple[int, ...]]:
    """The `old` combinations and those of the sentences. One with gaps counts only if no fuller one agrees with it."""
    counts = Counter(zip(*(head.targets(sentences, blueprint).tolist() for head in heads), strict=True))
    seen = np.array(list(dict.fromkeys([*old, *(row for row, _ in counts.most_common(MOST_COMBINATIONS))])))

    def is_needed(row: np.ndarray) -> bool:
        filled = row != NO_LABEL
        return (seen[:, filled] == row[filled]).all(axis=1).sum() == 1

    return [tuple(row.tolist()) for row in seen if NO_LABEL not in row or is_needed(row)]


def _favouring_given(head: Classifier, chunk: Chunk) -> np.ndarray:
    scores, (name,) = chunk.outputs(head.name), head.columns
    if chunk.is_known(name).any():
        given = np.array([head.numbers.get(cell, NO_LABEL) for cell in column(chunk.sentences, name)])
        words, scores = np.flatnonzero(chunk.is_known(name) & (given != NO_LABEL)), scores.copy()
        scores[words, given[words]] += GIVEN
    return scores


@merged
def _best_sum_in_a_loop(scores: np.ndarray, combinations: np.ndarray) -> int:
    best, highest = 0, np.float32(-np.inf)
    for index in range(len(combinations)):
        total = np.float32(0)
        for part in range(combinations.shape[1]):
            total += scores[np.uint64(combinations[index, part])]
        if total > highest:
            best, highest = index, total
    return best


@compiled_as(_best_sum_in_a_loop)
def _best_sum(scores: np.ndarray, combinations: np.ndarray) -> int:
    return np.argmax(sum(scores[part] for part in combinations.T))  # type: ignore[return-value]


@lean
def _best_sums(scores: np.ndarray, combinations: np.ndarray, best: np.ndarray) -> None:
    for word in range(len(scores)):
        best[word] = _best_sum(scores[word], combinations)
