"""The labels of arcs. They are scored from the same table as moves are, by other output weights."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from parse_gym.treebank import Sentence
from parse_gym.trees.heads import UNKNOWN
from parse_gym_parser.compiled.scorer import Scorer, score_all
from parse_gym_parser.decoding import roles
from parse_gym_parser.decoding.confidence import MARGIN_SIGNALS, PROBABILITY_SIGNALS, BestLabels
from parse_gym_parser.decoding.derivation import Arcs
from parse_gym_parser.decoding.keeping import ROOT_LABEL, is_root_label
from parse_gym_parser.heads.chunk import Chunk
from parse_gym_parser.heads.head import SAME_SCHEME, Cells, Head
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.layers import Layer, Linear
from parse_gym_parser.model.vocabulary import NO_LABEL, column, head_places

if TYPE_CHECKING:
    from torch import Tensor

    from parse_gym_parser.heads.step import Step

VAGUEST_LABEL = "dep"


class Labels(Head):
    """A label is scored from the finished arc, or from the state that made it and its move.

    Attributes:
        labels: Those of words below the root.
        root_labels: Those of the root's word.
        repeated_roles: Of "subject" and "object", those that the treebank lets a word have twice, if that is known.
    """

    name = "labels"
    weight = "label_weight"
    on_request = False
    needs_tree = True

    labels: list[str] = Field(min_length=1)
    root_labels: list[str] = Field(min_length=1)
    repeated_roles: list[roles.Role] | None

    @classmethod
    def collect(cls, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        labels, root_labels = _used_labels(sentences)
        return cls(
            labels=labels or [VAGUEST_LABEL],
            root_labels=root_labels or [ROOT_LABEL],
            repeated_roles=roles.repeated_in(sentences),
        )

    def grown(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        labels, root_labels = _used_labels(sentences)
        return type(self)(
            labels=list(dict.fromkeys(self.labels + labels)),
            root_labels=list(dict.fromkeys(self.root_labels + root_labels)),
            repeated_roles=sorted({*(self.repeated_roles or ()), *roles.repeated_in(sentences)}),
        )

    def suits(self, sentences: Sequence[Sentence]) -> bool:
        """A subtype, such as nmod:poss, counts as its label."""
        known = {label.partition(":")[0] for label in self.labels + self.root_labels}
        gold = [label.partition(":")[0] for label in column(sentences, "deprels") if label != "_"]
        return sum(label in known for label in gold) >= SAME_SCHEME * len(gold)

    @cached_property
    def scored_labels(self) -> list[tuple[str, bool]]:
        """The outputs, each with whether it is for the root's word. A single root label needs none."""
        of_root = self.root_labels if len(self.root_labels) > 1 else []
        return [(label, False) for label in self.labels] + [(label, True) for label in of_root]

    def layers(self, blueprint: Blueprint) -> dict[str, Layer]:
        moves = len(blueprint.system.moves) if blueprint.network.labels_from == "state" else 0
        return {self.name: Linear(self.scored_labels, reads=blueprint.network.hidden_units + moves)}

    def targets(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> np.ndarray:
        return self.numbers(_arcs(sentences))

    def numbers(self, arcs: Iterable[tuple[str, bool]]) -> np.ndarray:
        """The places of these among `scored_labels`."""
        numbers = dict(zip(self.scored_labels, count()))
        return np.array([numbers.get(arc, NO_LABEL) for arc in arcs])

    def loss(self, step: Step, targets: np.ndarray) -> Tensor:
        if step.blueprint.network.labels_from == "arc":
            scores = self.arc_scores(step, step.trees)
            return step.cross_entropy(scores, np.where(step.trees == UNKNOWN, NO_LABEL, targets))
        right = np.flatnonzero(step.rollout.attached_words != UNKNOWN)
        scores = self.state_scores(step, step.select(step.states, right), step.rollout.actions[right])
        return step.cross_entropy(scores, targets[step.rollout.attached_words[right]])

    def state_scores(self, step: Step, states: Tensor, actions: np.ndarray) -> Tensor:
        import torch

        one_hot = np.eye(len(step.blueprint.system.moves), dtype=np.float32)[actions]
        return step.apply(self.name, torch.cat([states, step.tensor(one_hot)], dim=1))

    def arc_scores(self, step: Step, heads: np.ndarray) -> Tensor:
        arcs = describe_arcs(heads, step.offsets, step.blueprint.rows_per_word)
        return step.apply(self.name, step.drop(step.sum_rows(step.table, arcs).relu()))

    def predict(self, chunk: Chunk) -> Cells:
        arcs, scores = chunk.arcs, self.scores(chunk, chunk.arcs)
        given = column(chunk.sentences, "deprels") if chunk.choices.keep else []
        order = arcs.steps if chunk.blueprint.is_incremental else None  # its labels are never taken back
        parents = np.where(arcs.heads, head_places(arcs.heads, chunk.offsets), -1 - np.arange(len(scores)))
        self.role_keeper(chunk.choices.single_roles).rule_out_repeats(scores, parents, given, order)
        chunk.labels = best_labels(scores)
        names = np.array([label for label, _ in self.scored_labels], object)
        deprels = names[chunk.labels.numbers]
        if len(self.root_labels) == 1:
            deprels[arcs.heads == 0] = self.root_labels[0]
        return {"deprels": chunk.filled("deprels", deprels) if chunk.choices.keep else deprels.tolist()}

    def role_keeper(self, single_roles: bool | None) -> roles.RoleKeeper:
        """For the roles that the treebank keeps single, unless `single_roles` says all or none."""
        if single_roles is None and self.repeated_roles is not None:
            single = [role for role in roles.ROLES if role not in self.repeated_roles]
        else:
            single = list(roles.ROLES) if single_roles else []
        return roles.RoleKeeper(single, self.labels)

    def scores(self, chunk: Chunk, arcs: Arcs) -> np.ndarray:
        """One row a word. Where the root's word has labels of its own, each word is kept to its kind."""
        described = describe_arcs(arcs.heads, chunk.offsets, chunk.blueprint.rows_per_word)
        actions = arcs.derivations.actions[arcs.steps]
        scores = score_labels(chunk.blueprint, chunk.weights, chunk.scorer, described, arcs.states, actions)
        if (below := len(self.labels)) < scores.shape[1]:
            scores[arcs.heads == 0, :below] = scores[arcs.heads != 0, below:] = -np.inf
        return scores


def score_labels(
    blueprint: Blueprint,
    weights: dict[str, np.ndarray],
    scorer: Scorer,
    arcs: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
) -> np.ndarray:
    """One row an arc, from the table rows of the arcs, or from those of the states that made them."""
    of_hidden, of_moves = np.hsplit(weights["labels.weight"], [len(scorer.bias)])
    scorer = scorer._replace(output=np.ascontiguousarray(of_hidden), output_bias=weights["labels.bias"])
    if blueprint.network.labels_from == "state":
        return score_all(scorer, states) + of_moves.T[actions]
    return score_all(scorer._replace(bias=np.zeros_like(scorer.bias), deep=None), arcs)


def best_labels(scores: np.ndarray) -> BestLabels:
    words, best = np.arange(len(scores)), scores.argmax(axis=1)
    scores = scores - scores[words, best, None]
    scores[words, best] = -np.inf
    return BestLabels(best, -scores.max(axis=1), -np.log1p(np.exp(scores).sum(axis=1)))


def signal_count(blueprint: Blueprint) -> int:
    """How many numbers a confidence is computed from."""
    if not blueprint.network.confidence_from_arcs:
        return MARGIN_SIGNALS
    return MARGIN_SIGNALS + PROBABILITY_SIGNALS + len(blueprint.head(Labels).labels)


def _arcs(sentences: Sequence[Sentence]) -> list[tuple[str, bool]]:
    """Each word's label, and whether it is the root's word."""
    return [(label, head == 0) for one in sentences for label, head in zip(one.deprels, one.heads, strict=True)]


def _used_labels(sentences: Sequence[Sentence]) -> tuple[list[str], list[str]]:
    used = sorted({(label, is_root) for label, is_root in _arcs(sentences) if label != "_"})
    below_root = [label for label, is_root in used if not is_root and not is_root_label(label)]
    return below_root, [label for label, is_root in used if is_root]
