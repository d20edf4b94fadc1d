"""One chunk of sentences through the model: encode, tag, search, label, and judge each arc."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.scorer import Scorer, action_scorer
from parse_gym_parser.decoding import confidence
from parse_gym_parser.decoding.beam import beam_search
from parse_gym_parser.decoding.greedy import greedy_search
from parse_gym_parser.decoding.head_picker import HeadPicker, arc_scores, head_picker
from parse_gym_parser.decoding.labels import best_labels
from parse_gym_parser.decoding.replay import Derivations, replay
from parse_gym_parser.encoders.interface import Encoder, projection, slot_table
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import ROOT_LABEL
from parse_gym_parser.text.tagger import Tagger

WIDENINGS = 3  # how often a beam that ended with too few distinct trees is doubled


class Analysis(NamedTuple):
    """`signals` are what the confidences were computed from."""

    sentences: list[Sentence]
    derivations: Derivations
    signals: np.ndarray


class ScoredParse(NamedTuple):
    """`score` is the sum of the log-probabilities of the parse's moves and of its arcs."""

    sentence: Sentence
    score: float


class _Encoded(NamedTuple):
    sentences: Sequence[Sentence]
    offsets: np.ndarray
    scorer: Scorer
    picker: HeadPicker


class Analyser:
    """It changes no state of its own, so threads may share it."""

    def __init__(self, model: Model, encoder: Encoder) -> None:
        self.model, self.encoder, tagset = model, encoder, model.blueprint.tagset
        self._labels = np.array([*model.blueprint.vocabulary.labels, ROOT_LABEL], dtype=object)
        self._tagger = None if tagset is None else Tagger(model, tagset)

    def analyse(self, sentences: Sequence[Sentence], tag: bool = False, beam: int = 1) -> Analysis:
        encoded, blueprint = self._encode(sentences, tag), self.model.blueprint
        if beam == 1:
            return self._finish(encoded, greedy_search(blueprint, encoded.scorer, encoded.offsets))
        (best,) = beam_search(blueprint, encoded.scorer, encoded.picker, encoded.offsets, beam)
        return self._finish(encoded, best.derivations)

    def k_best(
        self, sentences: Sequence[Sentence], k: int, tag: bool, beam: int, widenings: int = WIDENINGS
    ) -> list[list[ScoredParse]]:
        encoded = self._encode(sentences, tag)
        found: list[list[ScoredParse]] = [[] for _ in sentences]
        for rank in beam_search(self.model.blueprint, encoded.scorer, encoded.picker, encoded.offsets, beam, k):
            parsed = self._finish(encoded, rank.derivations).sentences
            for own, sentence, score in zip(found, parsed, rank.scores.tolist(), strict=True):
                own += [ScoredParse(sentence, score)] * (score > -np.inf)
        short = [index for index, own in enumerate(found) if len(own) < k]
        if short and widenings:
            again = self.k_best([sentences[index] for index in short], k, tag, 2 * beam, widenings - 1)
            for index, own in zip(short, again, strict=True):
                found[index] = max(own, found[index], key=len)
        return found

    def _encode(self, sentences: Sequence[Sentence], tag: bool) -> _Encoded:
        model, layers, offsets = self.model, self.encoder.encode(sentences), np.cumsum([0, *map(len, sentences)])
        scorer = action_scorer(model.blueprint, model.weights.__getitem__, slot_table(model, self.encoder, layers))
        has_picker = model.blueprint.architecture.head_picker is not None
        pairs = (
            projection(model, self.encoder, "pairs", layers) if has_picker else np.empty((offsets[-1], 0), np.float32)
        )
        if tag and self._tagger is not None:
            sentences = self._tagger.fill(sentences, projection(model, self.encoder, "tagging", layers))
        return _Encoded(sentences, offsets, scorer, head_picker(pairs, offsets))

    def _finish(self, encoded: _Encoded, derivations: Derivations) -> Analysis:
        model, (sentences, offsets, scorer, picker) = self.model, encoded
        arcs = replay(model.blueprint, derivations, offsets)
        labels = best_labels(model, scorer, arcs, offsets)
        signals = confidence.signals(model.blueprint, arcs, labels, arc_scores(picker, arcs.heads, offsets), offsets)
        heads, deprels = arcs.heads.tolist(), self._labels[np.where(arcs.heads, labels.numbers, -1)].tolist()
        sureness = confidence.confidences(signals, model.calibration).tolist()
        parsed = [
            sentence.with_tree(heads[start:end], deprels[start:end], sureness[start:end])
            for sentence, (start, end) in zip(sentences, pairwise(offsets.tolist()), strict=True)
        ]
        return Analysis(parsed, derivations, signals)
