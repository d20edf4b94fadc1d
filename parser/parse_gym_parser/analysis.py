"""One chunk of sentences through the model: the heads that need no tree, the search, and then the other heads."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Sentence
from parse_gym.treebank.conllu.columns import checked_column
from parse_gym.trees.heads import UNKNOWN
from parse_gym_parser.compiled.first_words import interpreted_at_first
from parse_gym_parser.decoding import confidence
from parse_gym_parser.decoding.arc_scores import arc_scorer
from parse_gym_parser.decoding.beam import Ranked, beam_search
from parse_gym_parser.decoding.derivation import Arcs, Derivations, derive
from parse_gym_parser.decoding.keeping import known_heads, with_known_heads
from parse_gym_parser.encoders.interface import Encoder
from parse_gym_parser.heads.chunk import Choices, Chunk
from parse_gym_parser.heads.labels import Labels
from parse_gym_parser.model.vocabulary import word_offsets
from parse_gym_parser.stored import Model

USUAL_BEAM = 8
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


class Analyser:
    """It changes no state of its own, so threads may share it."""

    def __init__(self, model: Model, encoder: Encoder) -> None:
        model.require_all_heads()
        self.model, self.encoder, self._system = model, encoder, model.blueprint.system

    def parse(self, sentences: Sequence[Sentence], choices: Choices) -> list[Sentence]:
        """A sentence with no head to keep is searched as it would be without `keep`."""
        if not choices.keep:
            is_light = choices.beam == 1 and self.model.blueprint.pretrained is None
            with interpreted_at_first(sum(map(len, sentences))) if is_light else nullcontext():
                return self.analyse(sentences, choices).sentences
        is_open = [max(known_heads(one)) == UNKNOWN for one in sentences]
        parsed = {}
        for kind in set(is_open):
            own = [one for one, flag in zip(sentences, is_open, strict=True) if flag == kind]
            beam = choices.beam if kind else max(choices.beam, USUAL_BEAM)
            parsed[kind] = iter(self.analyse(own, choices._replace(beam=beam)).sentences)
        return [next(parsed[kind]) for kind in is_open]

    def analyse(self, sentences: Sequence[Sentence], choices: Choices = Choices()) -> Analysis:  # noqa: B008
        chunk = self.encode(sentences, choices)
        known = np.concatenate(list(map(known_heads, sentences))) if choices.keep else None
        best = None if choices.beam == 1 else self._search(chunk, 1, known)[0].derivations
        return self.finish(chunk, derive(self._system, chunk.scorer, chunk.offsets, best), known)

    def k_best(
        self, sentences: Sequence[Sentence], k: int, choices: Choices, widenings: int = WIDENINGS
    ) -> list[list[ScoredParse]]:
        chunk = self.encode(sentences, choices)
        found: list[list[ScoredParse]] = [[] for _ in sentences]
        for rank in self._search(chunk, k):
            parsed = self.finish(chunk, derive(self._system, chunk.scorer, chunk.offsets, rank.derivations)).sentences
            for own, sentence, score in zip(found, parsed, rank.scores.tolist(), strict=True):
                if score > -np.inf:
                    own.append(ScoredParse(sentence, score))
        short = [index for index, own in enumerate(found) if len(own) < k]
        if short and widenings:
            wider = choices._replace(beam=2 * choices.beam)
            again = self.k_best([sentences[index] for index in short], k, wider, widenings - 1)
            for index, own in zip(short, again, strict=True):
                found[index] = max(own, found[index], key=len)
        return found

    def encode(self, sentences: Sequence[Sentence], choices: Choices) -> Chunk:
        """All that comes before the search."""
        model, offsets = self.model, word_offsets(sentences)
        chunk = Chunk(sentences, offsets, choices, model.blueprint, self.encoder.encode(sentences), model.weights)
        chunk.arc_scorer = arc_scorer(np.empty((offsets[-1], 0), np.float32), offsets)  # unless a head has a better
        _run_heads(chunk, needs_tree=False)
        return chunk

    def finish(self, encoded: Chunk, arcs: Arcs, known: np.ndarray | None = None) -> Analysis:
        """From the arcs that a search found to whole sentences. They get the `known` heads in any case."""
        chunk, labels = copy(encoded), encoded.blueprint.head(Labels)
        if known is not None:
            roles = labels.role_keeper(chunk.choices.single_roles).single
            heads = with_known_heads(chunk.sentences, arcs.heads, known, chunk.arc_scorer, labels.root_labels, roles)
            arcs = arcs._replace(heads=heads)
        chunk.arcs, chunk.predicted = arcs, encoded.predicted | {"heads": arcs.heads.tolist()}
        _run_heads(chunk, needs_tree=True)
        label_count = len(labels.labels) if chunk.blueprint.network.confidence_from_arcs else 0
        signals = confidence.signals(arcs, chunk.labels, chunk.arc_scorer, chunk.offsets, label_count)
        confidences = confidence.confidences(signals, self.model.calibration)
        if known is not None:
            of_label = np.where(chunk.is_known("deprels") | (known == 0), 1, np.exp(chunk.labels.scores))
            confidences = np.where(known == UNKNOWN, confidences, of_label)
        return Analysis(_written(chunk, confidences.tolist()), arcs.derivations, signals)

    def _search(self, chunk: Chunk, trees: int, known: np.ndarray | None = None) -> list[Ranked]:
        width, stop = chunk.choices.beam, chunk.choices.stop
        return beam_search(self._system, chunk.scorer, chunk.arc_scorer, chunk.offsets, width, trees, known, stop)


def _run_heads(chunk: Chunk, needs_tree: bool) -> None:
    for head in chunk.blueprint.heads:
        if head.needs_tree == needs_tree and (chunk.choices.tag or not head.on_request):
            for name, cells in head.predict(chunk).items():
                try:
                    chunk.predicted[name] = list(checked_column(name, cells, chunk.offsets[-1]))
                except ParseGymError as error:
                    raise ParseGymError(f"the head {head.name} gave cells that cannot be written: {error}") from None


def _written(chunk: Chunk, confidences: list[float]) -> list[Sentence]:
    columns, written = dict(chunk.predicted), []
    heads, deprels, deps = columns.pop("heads"), columns.pop("deprels"), columns.pop("deps", None)
    for sentence, own in zip(chunk.sentences, starmap(slice, pairwise(chunk.offsets.tolist())), strict=True):
        if columns:
            sentence = sentence.with_columns(**{name: cells[own] for name, cells in columns.items()}, check=False)
        sentence = sentence.with_tree(heads[own], deprels[own], confidences[own], check=False)
        # A new tree does away with an old graph, so a new graph comes last.
        written.append(sentence if deps is None else sentence.with_columns(deps=deps[own], check=False))
    return written
