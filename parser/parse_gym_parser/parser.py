"""The trained parser."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.files import StrPath
from parse_gym.runs.compute import thread_count
from parse_gym.transitions.system import System
from parse_gym.treebank import InvalidSentence, Sentence
from parse_gym_parser.compiled.encoder import CompiledEncoder
from parse_gym_parser.compiled.scorer import action_scorer
from parse_gym_parser.decoding import confidence
from parse_gym_parser.decoding.greedy import greedy_search
from parse_gym_parser.decoding.labels import best_labels
from parse_gym_parser.decoding.replay import Derivations, replay
from parse_gym_parser.encoders.interface import open_encoder, slot_table
from parse_gym_parser.incremental import IncrementalParse
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import ROOT_LABEL

CHUNK_WORDS = 2_000

Item = Sentence | InvalidSentence


class Analysis(NamedTuple):
    """The parse of a chunk of sentences. `signals` are what confidences are computed from."""

    sentences: list[Sentence]
    derivations: Derivations
    signals: np.ndarray


class Parser:
    """A dependency parser. Get one from `Parser.load` or `train_parser`.

    Sentences may be lists of words, `parse_gym.Sentence`s or `conllu.TokenList`s, with or without UPOS and FEATS.
    """

    def __init__(self, model: Model, *, threads: int = 1, device: str = "cpu") -> None:
        self._model, self._threads, self._device = model, thread_count(threads), device
        self._labels = np.array([*model.blueprint.vocabulary.labels, ROOT_LABEL], dtype=object)
        self._encoder = open_encoder(model, device)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Parser, threads=self._threads, device=self._device), (self._model,)

    @classmethod
    def load(cls, path: StrPath, *, threads: int = 1, device: str = "cpu") -> Parser:
        """Open a parser's folder. `threads=0` parses on all cores; a `device` other than "cpu" encodes with torch."""
        return cls(Model.load(path), threads=threads, device=device)

    def save(self, path: StrPath) -> None:
        """Write the parser into a folder, replacing any parser there."""
        self._model.save(path)

    @property
    def system(self) -> System:
        return self._model.blueprint.system

    def parse(self, sentences: Iterable[Any]) -> list[Sentence]:
        """Copies of the sentences with `heads`, `deprels` and `confidences`."""
        return list(self.stream(sentences))

    def stream(self, sentences: Iterable[Any]) -> Iterator[Any]:
        """Like `parse`, lazily and in constant memory. An `InvalidSentence` passes through in its place."""
        return (item for chunk, analysis in self._analyses(_items(sentences)) for item in _merge(chunk, analysis))

    def transitions(self, sentences: Iterable[Any]) -> list[list[int]]:
        """The numbers of the actions that parse each sentence."""
        return [
            analysis.derivations.actions[start:end].tolist()
            for _, analysis in self._analyses(_items(sentences))
            if analysis is not None
            for start, end in pairwise(analysis.derivations.offsets)
        ]

    def incremental(self) -> IncrementalParse:
        """Start a sentence that will come a word at a time. The parser must have been trained as incremental."""
        if not isinstance(self._encoder, CompiledEncoder):
            raise ParseGymError('single words are parsed on the CPU: load the parser with device="cpu"')
        return IncrementalParse(self._model, self._encoder, self.parse)

    def __repr__(self) -> str:
        return f"<Parser for {self.system.name}, {len(self._labels)} labels>"

    def _analyses(self, items: Iterable[Item]) -> Iterator[tuple[list[Item], Analysis | None]]:
        if self._threads == 1:
            yield from ((chunk, self._analyse(chunk)) for chunk in _chunks(items))
            return
        waiting: deque[tuple[list[Item], Future[Analysis | None]]] = deque()
        with ThreadPoolExecutor(self._threads) as pool:
            for chunk in _chunks(items):
                waiting.append((chunk, pool.submit(self._analyse, chunk)))
                if len(waiting) > 2 * self._threads:
                    oldest, future = waiting.popleft()
                    yield oldest, future.result()
            yield from ((chunk, future.result()) for chunk, future in waiting)

    def _analyse(self, chunk: list[Item]) -> Analysis | None:
        sentences = [item for item in chunk if isinstance(item, Sentence)]
        if not sentences:
            return None
        model, offsets = self._model, np.cumsum([0, *map(len, sentences)])
        scorer = action_scorer(model.blueprint, model.weights.__getitem__, slot_table(model, self._encoder, sentences))
        derivations = greedy_search(model.blueprint, scorer, offsets)
        arcs = replay(model.blueprint, derivations, offsets)
        labels, label_margins = best_labels(model, scorer, arcs, offsets)
        signals = confidence.arc_signals(arcs.margins, label_margins, arcs.heads, offsets)
        heads, deprels = arcs.heads.tolist(), self._labels[np.where(arcs.heads, labels, -1)].tolist()
        sureness = confidence.confidences(signals, model.calibration).tolist()
        parsed = [
            sentence.with_tree(heads[start:end], deprels[start:end], sureness[start:end])
            for sentence, (start, end) in zip(sentences, pairwise(offsets.tolist()), strict=True)
        ]
        return Analysis(parsed, derivations, signals)


def parse_with_signals(model: Model, sentences: Sequence[Sentence]) -> tuple[list[Sentence], np.ndarray]:
    """The parses, and what their confidences are computed from."""
    analyses = [analysis for _, analysis in Parser(model)._analyses(sentences) if analysis is not None]
    return [one for part in analyses for one in part.sentences], np.vstack([part.signals for part in analyses])


def _items(sentences: Iterable[Any]) -> Iterator[Item]:
    if isinstance(sentences, str | bytes | os.PathLike | Sentence):
        raise ParseGymError(
            f'expected a list of sentences, such as [["Dogs", "bark"]], not a single {type(sentences).__name__}'
        )
    return map(_item, enumerate(sentences, 1))


def _item(numbered: tuple[int, Any]) -> Item:
    number, sentence = numbered
    if isinstance(sentence, Item):
        return sentence
    if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
        raise ParseGymError(
            f'sentence {number} is a {type(sentence).__name__}: give each as a list of words, as in [["Dogs", "bark"]]'
        )
    try:
        tokens: Any = sentence if isinstance(sentence, list) else list(sentence)
        if tokens and all(isinstance(token, Mapping) for token in tokens):
            return Sentence.from_tokenlist(tokens)
        return Sentence.from_words(tokens)
    except ParseGymError as error:
        raise ParseGymError(f"sentence {number}: {error}") from None


def _chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk, words = [], 0
    for item in items:
        chunk.append(item)
        words += len(item) if isinstance(item, Sentence) else item.text.count("\n")
        if words >= CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def _merge(chunk: list[Item], analysis: Analysis | None) -> list[Item]:
    parsed = iter(analysis.sentences if analysis else ())
    return [next(parsed) if isinstance(item, Sentence) else item for item in chunk]
