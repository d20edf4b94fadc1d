"""Scoring a model on the dev set, and fitting its confidences there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym.treebank.scoring.metrics import measure
from parse_gym_parser.analysis import Analyser
from parse_gym_parser.chunks import chunks
from parse_gym_parser.decoding import confidence
from parse_gym_parser.model.stored import Model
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
    """A model that tags is also tried on the bare words, and its confidences must hold for both."""
    parsed, signals = _parse(analyser, dev, tag=False)
    metrics, is_right = measure(dev, parsed, ["UAS", "LAS"]), confidence.right_arcs(dev, parsed)
    scores = DevScores(metrics["UAS"].f1, metrics["LAS"].f1)
    if (tagset := analyser.model.blueprint.tagset) is not None:
        parsed, more = _parse(analyser, list(map(without_tags, dev)), tag=True)
        metrics = measure(dev, parsed, ["LAS", "UPOS"])
        upos = metrics["UPOS"].f1 if "upos" in tagset.columns else None
        scores = scores._replace(dev_las_from_words=metrics["LAS"].f1, dev_upos=upos)
        signals, is_right = np.vstack([signals, more]), np.hstack([is_right, confidence.right_arcs(dev, parsed)])
    return DevCheck(scores, analyser.model, signals, is_right)


def without_tags(sentence: Sentence) -> Sentence:
    empty = ["_"] * len(sentence)
    return sentence.with_columns(lemmas=empty, upos=empty, xpos=empty, feats=empty, deps=empty)


def _parse(analyser: Analyser, sentences: Sequence[Sentence], tag: bool) -> tuple[list[Sentence], np.ndarray]:
    analyses = [analyser.analyse(chunk, tag) for chunk in chunks(sentences)]
    return [one for part in analyses for one in part.sentences], np.vstack([part.signals for part in analyses])
