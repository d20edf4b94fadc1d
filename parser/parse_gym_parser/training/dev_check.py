"""Scoring a model on the dev set, and fitting its confidences there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.analysis import Analyser, Choices
from parse_gym_parser.chunks import chunks
from parse_gym_parser.decoding import confidence
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import column
from parse_gym_parser.training.report import DevScores


@dataclass(frozen=True)
class DevCheck:
    scores: DevScores
    model: Model
    signals: np.ndarray
    is_right: np.ndarray

    def calibrated(self) -> Model:
        return replace(self.model, calibration=confidence.calibrate(self.signals, self.is_right))


def check_on_dev(analyser: Analyser, dev: Sequence[Sentence]) -> DevCheck:
    """A model that tags is also tried on the bare words, and its confidences must hold for both.

    Only the words with a head count, and a missing label is never wrong.
    """
    gold_heads, tagset = np.array(column(dev, "heads"), float), analyser.model.blueprint.tagset
    known, is_unlabelled = ~np.isnan(gold_heads), np.array(column(dev, "deprels")) == "_"
    parses = [_parse(analyser, dev, tag=False)]
    parses += [] if tagset is None else [_parse(analyser, list(map(without_tags, dev)), tag=True)]
    attached = [(gold_heads == column(parsed, "heads"))[known] for parsed, _ in parses]
    right = [
        own & (confidence.right_arcs(dev, parsed) | is_unlabelled)[known]
        for own, (parsed, _) in zip(attached, parses, strict=True)
    ]
    figures = [attached[0], *right]
    if tagset is not None and "upos" in tagset.columns:
        figures.append(np.array(column(dev, "upos")) == column(parses[1][0], "upos"))
    scores = DevScores(*(100 * float(figure.mean()) for figure in figures))
    return DevCheck(scores, analyser.model, np.vstack([signals[known] for _, signals in parses]), np.hstack(right))


def without_tags(sentence: Sentence) -> Sentence:
    empty = ["_"] * len(sentence)
    return sentence.with_columns(lemmas=empty, upos=empty, xpos=empty, feats=empty, deps=empty)


def _parse(analyser: Analyser, sentences: Sequence[Sentence], tag: bool) -> tuple[list[Sentence], np.ndarray]:
    analyses = [analyser.analyse(chunk, Choices(tag)) for chunk in chunks(sentences)]
    return [one for part in analyses for one in part.sentences], np.vstack([part.signals for part in analyses])
