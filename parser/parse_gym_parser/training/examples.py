"""Training sentences as arrays, cut into batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Sentence
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.vocabulary import NOTHING, WHOLE_FORM, Words
from parse_gym_parser.settings import ParserSettings

MOST_WITH_UPOS_ONLY = 0.05  # of the sentences
LENGTH_JITTER = 0.15  # batches hold sentences of about one length, but other ones each epoch


@dataclass(frozen=True)
class Batch:
    """Some embedding rows of `words` are hidden. `trees` are their heads, and `targets` has each task's by its name."""

    sentences: list[Sentence]
    words: Words
    trees: np.ndarray
    targets: dict[str, np.ndarray]


class Examples:
    """The training set as arrays. The batch of a step depends on nothing but the seed and the step."""

    def __init__(
        self, sentences: Sequence[Sentence], trees: list[list[int]], blueprint: Blueprint, settings: ParserSettings
    ) -> None:
        self._sentences, self._settings = sentences, settings
        self._words, self._trees = blueprint.vocabulary.encode(sentences), np.concatenate(trees)
        self._lengths = np.diff(self._words.offsets)
        self._targets = {head.name: np.asarray(head.targets(sentences, blueprint)) for head in blueprint.heads}
        for name, targets in self._targets.items():
            if len(targets) != len(self._trees):
                raise ParseGymError(f"the head {name} gave {len(targets):,} targets for {len(self._trees):,} words")
        self._key_counts = np.bincount(self._words.rows_by_word("form").ravel())
        self.steps_per_epoch = settings.training.steps_per_epoch(len(sentences), len(self._trees))
        self.planned_steps = settings.training.planned_steps(self.steps_per_epoch)
        self._epoch = lru_cache(1)(self._cut_epoch)

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        epoch, number = divmod(step, self.steps_per_epoch)
        batches = self._epoch(epoch)
        chosen = batches[number % len(batches)]
        lengths = self._lengths[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        words = np.arange(offsets[-1]) + np.repeat(self._words.offsets[chosen] - offsets[:-1], lengths)
        rows = {name: self._words.rows[name][types[words]] for name, types in self._words.types.items()}
        self._hide(rows, lengths, rng)
        return Batch(
            [self._sentences[index] for index in chosen],
            Words(offsets, dict.fromkeys(rows, np.arange(len(words))), rows),
            self._trees[words],
            {name: targets[words] for name, targets in self._targets.items()},
        )

    def _hide(self, rows: dict[str, np.ndarray], lengths: np.ndarray, rng: np.random.Generator) -> None:
        """Make the input look as it will in use: with unknown words, and at times without FEATS or any tags."""
        rates, forms = self._settings.dropout, rows["form"][:, 0]
        rows[WHOLE_FORM] = forms[:, None].copy()
        forms[rng.random(len(forms)) * (rates.rare_forms + self._key_counts[forms]) < rates.rare_forms] = NOTHING
        if rates.rare_affixes:
            affixes, rare = rows["form"][:, 1:], rates.rare_affixes
            affixes[rng.random((len(forms), 1)) * (rare + self._key_counts[affixes]) < rare] = NOTHING
        draws = np.repeat(rng.random(len(lengths)), lengths)
        rows["upos"][draws < rates.untagged] = NOTHING
        rows["feats"][draws < min(rates.untagged * 4 / 3, rates.untagged + MOST_WITH_UPOS_ONLY)] = NOTHING
        unspelled = rng.random(len(forms)) < np.where(
            draws < rates.untagged, rates.word, rates.spelling_factor * rates.channel
        )
        rows["form"][unspelled] = rows[WHOLE_FORM][unspelled] = NOTHING
        if "characters" in rows:
            rows["characters"][unspelled, 1:] = NOTHING
        for name in "upos", "feats":
            rows[name][rng.random(len(forms)) < rates.channel / 2] = NOTHING

    def _cut_epoch(self, epoch: int) -> list[np.ndarray]:
        rng = np.random.default_rng([self._settings.seed, epoch, 1])
        order = np.argsort(np.log(self._lengths) + rng.uniform(-LENGTH_JITTER, LENGTH_JITTER, len(self._lengths)))
        if size := self._settings.training.batch_sentences:
            cuts = np.arange(size, len(order), size)
        else:
            shares = np.arange(1, self.steps_per_epoch) * len(self._trees) / self.steps_per_epoch
            cuts = np.searchsorted(np.cumsum(self._lengths[order]), shares)
        batches = [batch for batch in np.split(order, cuts) if len(batch)]
        return [batches[index] for index in rng.permutation(len(batches))]
