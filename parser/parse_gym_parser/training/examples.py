"""Training sentences: which are used, and how they are cut into batches."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np

from parse_gym.errors import ParseGymError, option
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.derivable import derivable
from parse_gym.progress import notice
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence
from parse_gym.trees.heads import checked_heads
from parse_gym.trees.projectivity import lift_shortest_arc
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.tagset import TagTargets
from parse_gym_parser.model.vocabulary import NOTHING
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.report import TrainingReport

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1_000
LONGEST_SENTENCE = 1_000  # words; a batch is padded to its longest, and picking heads takes quadratic room
MOST_WITH_UPOS_ONLY = 0.05  # of the sentences
LENGTH_JITTER = 0.15  # batches hold sentences of about one length, but other ones each epoch


def hold_out(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Training and dev sentences, the same for every seed. A single sentence has to serve as both."""
    annotated = [index for index, one in enumerate(sentences) if one.heads.count(None) < len(one.heads)]
    count = min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(annotated))))
    held = {annotated[index] for index in np.random.default_rng(0).permutation(len(annotated))[:count]}
    dev = [sentences[index] for index in sorted(held)]
    return [one for index, one in enumerate(sentences) if index not in held or len(annotated) == 1], dev


def heads_of(sentences: Sequence[Sentence]) -> list[list[int]]:
    return [checked_heads(sentence.heads) for sentence in sentences]


def check_sentences(sentences: Sequence[Sentence], split: str = "training") -> None:
    """A sentence's lists may have been edited since loading, and compiled code checks no index."""
    for one in sentences:
        if not len(one.forms) == len(one.heads) == len(one.deprels):
            raise ParseGymError(f"a sentence of {len(one.forms)} words needs as many heads and deprels: one was edited")
        one.require_tree(partial=True)
    if all(form == "_" for one in sentences for form in one.forms):
        raise ParseGymError(f"every FORM of the {split} set is _: its treebank withholds the words; see its README")


def teachable(
    sentences: Sequence[Sentence], oracle: Oracle, all_trees: bool, report: TrainingReport
) -> tuple[Sequence[Sentence], list[list[int]]]:
    """The sentences to train on and the heads to teach, counted in `report`."""
    sentences = _without_the_longest(sentences, report)
    report.heads_unknown = sum(one.heads.count(None) for one in sentences)
    if report.heads_unknown and not (oracle.dynamic and all_trees):
        first = next(one for one in sentences if None in one.heads)
        cause = f"HEAD is missing: partial trees need a dynamic oracle, and {option('all_trees')} in the paper recipe"
        raise first.error_at(first.heads.index(None), cause)
    if not all_trees:
        kept = derivable(oracle.system, heads_of(sentences))
        sentences, report.trees_skipped = list(compress(sentences, kept)), int((~kept).sum())
        if not sentences:
            raise ParseGymError(f"{oracle.system.name} derives no training tree; {option('all_trees')} keeps them")
    gold = trees = heads_of(sentences)
    if all_trees and not oracle.dynamic:  # a static oracle is lost once it has missed an arc
        trees = lift_until_derivable(oracle.system, gold)
    report.trees, report.trees_lifted = len(trees), sum(old != new for old, new in zip(gold, trees, strict=True))
    return sentences, trees


def _without_the_longest(sentences: Sequence[Sentence], report: TrainingReport) -> list[Sentence]:
    kept = [one for one in sentences if len(one) <= LONGEST_SENTENCE]
    if not kept:
        raise ParseGymError(
            f"every training sentence has over {LONGEST_SENTENCE:,} words: split them into shorter ones"
        )
    report.trees_too_long = len(sentences) - len(kept)
    if report.trees_too_long:
        notice(f"Set aside, as they have over {LONGEST_SENTENCE:,} words: {report.trees_too_long:,} training trees.")
    return kept


def lift_until_derivable(system: System, trees: Sequence[list[int]]) -> list[list[int]]:
    """Lift one crossing arc after another, until the system derives the tree."""
    lifted, pending = list(trees), list(range(len(trees)))
    while pending:
        found = derivable(system, [lifted[index] for index in pending])
        changes = {index: lift_shortest_arc(lifted[index]) for index, ok in zip(pending, found, strict=True) if not ok}
        pending = [index for index, heads in changes.items() if heads != lifted[index]]
        for index in pending:
            lifted[index] = changes[index]
    return lifted


def places_of(chosen: Sequence[Sentence], sentences: Sequence[Sentence]) -> list[int]:
    """Where these very objects are among the sentences."""
    identities = set(map(id, chosen))
    return [index for index, one in enumerate(sentences) if id(one) in identities]


def fingerprint(sentences: Sequence[Sentence], columns: str = "forms upos feats heads deprels") -> str:
    digest = hashlib.sha256()
    for one in sentences:
        digest.update(repr(tuple(getattr(one, name) for name in columns.split())).encode())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Batch:
    """Words end to end. `rows` are their embedding rows, some of them hidden, and `tags` has those of all tags."""

    offsets: np.ndarray
    rows: dict[str, np.ndarray]
    tags: dict[str, np.ndarray]
    heads: np.ndarray
    labels: np.ndarray
    sentences: list[Sentence]
    targets: TagTargets | None


class Examples:
    """The training set as arrays. The batch of a step depends on nothing but the seed and the step."""

    def __init__(
        self, sentences: Sequence[Sentence], trees: list[list[int]], blueprint: Blueprint, recipe: Recipe, seed: int
    ) -> None:
        vocabulary, self._sentences = blueprint.vocabulary, sentences
        self._targets = blueprint.tagset.targets(sentences) if blueprint.tagset else None
        self._words, self._recipe, self._seed = vocabulary.encode(sentences), recipe, seed
        self._heads, self._lengths = np.concatenate(trees), np.diff(self._words.offsets)
        self._labels = vocabulary.label_numbers(sentences, self._heads)
        self._key_counts = np.bincount(self._words.rows["form"][self._words.types["form"]].ravel())
        self.words = len(self._heads)
        if recipe.batch_sentences:
            self.steps_per_epoch = -(-len(sentences) // recipe.batch_sentences)
        else:
            self.steps_per_epoch = min(len(sentences), -(-self.words // recipe.words_per_batch(self.words)))
        self.planned_steps = recipe.schedule.planned_steps(self.words, self.steps_per_epoch)
        self._epoch = lru_cache(1)(self._cut_epoch)

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        epoch, number = divmod(step, self.steps_per_epoch)
        batches = self._epoch(epoch)
        chosen = batches[number % len(batches)]
        lengths = self._lengths[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        words = np.arange(offsets[-1]) + np.repeat(self._words.offsets[chosen] - offsets[:-1], lengths)
        rows = {name: self._words.rows[name][types[words]] for name, types in self._words.types.items()}
        tags = {name: rows[name].copy() for name in ("upos", "feats")}
        self._hide(rows, lengths, rng)
        sentences = [self._sentences[index] for index in chosen]
        targets = None if self._targets is None else TagTargets(*(array[words] for array in self._targets))
        return Batch(offsets, rows, tags, self._heads[words], self._labels[words], sentences, targets)

    def _hide(self, rows: dict[str, np.ndarray], lengths: np.ndarray, rng: np.random.Generator) -> None:
        """Make the input look as it will in use: with unknown words, and at times without FEATS or any tags."""
        recipe, forms = self._recipe, rows["form"][:, 0]
        forms[rng.random(len(forms)) * (recipe.rare_forms + self._key_counts[forms]) < recipe.rare_forms] = NOTHING
        if recipe.rare_affixes:
            affixes, rare = rows["form"][:, 1:], recipe.rare_affixes
            affixes[rng.random((len(forms), 1)) * (rare + self._key_counts[affixes]) < rare] = NOTHING
        draws = np.repeat(rng.random(len(lengths)), lengths)
        rows["upos"][draws < recipe.untagged] = NOTHING
        rows["feats"][draws < min(recipe.untagged * 4 / 3, recipe.untagged + MOST_WITH_UPOS_ONLY)] = NOTHING
        unspelled = rng.random(len(forms)) < np.where(
            draws < recipe.untagged, recipe.word_dropout, recipe.spelling_factor * recipe.channel_dropout
        )
        rows["form"][unspelled] = NOTHING
        if "characters" in rows:
            rows["characters"][unspelled, 1:] = NOTHING
        for name in "upos", "feats":
            rows[name][rng.random(len(forms)) < recipe.channel_dropout / 2] = NOTHING

    def _cut_epoch(self, epoch: int) -> list[np.ndarray]:
        rng = np.random.default_rng([self._seed, epoch, 1])
        order = np.argsort(np.log(self._lengths) + rng.uniform(-LENGTH_JITTER, LENGTH_JITTER, len(self._lengths)))
        if size := self._recipe.batch_sentences:
            cuts = np.arange(size, len(order), size)
        else:
            shares = np.arange(1, self.steps_per_epoch) * self.words / self.steps_per_epoch
            cuts = np.searchsorted(np.cumsum(self._lengths[order]), shares)
        batches = [batch for batch in np.split(order, cuts) if len(batch)]
        return [batches[index] for index in rng.permutation(len(batches))]
