"""A run from its inputs to its last step, whether it is new or resumed."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from parse_gym.files import StrPath
from parse_gym.model_files import checksum
from parse_gym.oracles.base import Oracle
from parse_gym.progress import ReportProgress
from parse_gym.runs.clock import Clock
from parse_gym.runs.run import Run
from parse_gym_parser.heads.head import Head
from parse_gym_parser.settings import ParserSettings
from parse_gym_parser.stored import Model
from parse_gym_parser.training import run_files
from parse_gym_parser.training.data import TrainingData, word_count
from parse_gym_parser.training.growing import grown_calibration
from parse_gym_parser.training.loop import Loop
from parse_gym_parser.training.report import TrainingReport
from parse_gym_parser.training.setup import new_model, prepare, pretrained_part, resumed_model
from parse_gym_parser.training.teachable import plan_epoch

TRIAL_SHARE_OF_MINUTES = 0.3


@dataclass(frozen=True)
class Job:
    """The settings, and all that they name, loaded. `start` is the parser to go on from."""

    settings: ParserSettings
    oracle: Oracle
    heads: Sequence[type[Head]]
    start: Model | None
    data: TrainingData
    device: torch.device
    progress: ReportProgress | None

    def identity(self) -> dict[str, Any]:
        """What a resumed run must share with its start. Files count by their content."""
        oracle, start = self.oracle, self.start
        named: dict[str, Any] = {"system": oracle.system.to_dict(), "oracle": oracle.name}
        named |= {"oracle identity": oracle.identity, "heads": [head.name for head in self.heads]}
        named |= {"the parser to go on from": start and checksum(start.weights, None)}
        if start is None:
            named["encoder"] = (part := pretrained_part(self.settings)) and part.revision.partition("+")[0]
        return run_files.asked_for(self.settings) | named | self.data.fingerprints

    def train(self, run: Run, minutes: float | None, tensorboard: StrPath | None = None) -> TrainingReport:
        clock = Clock(minutes)
        with run_files.read_checkpoint(run) if run.is_stopped else nullcontext() as checkpoint:
            loop = self._prepared(run, checkpoint, clock)
        calibration = np.zeros_like(loop.template.calibration)
        if self.start is not None:
            calibration = grown_calibration(self.start, loop.template.blueprint)
        if self.start is not None and not self.data.dev and (trial := self.data.with_own_dev(self.start)):
            # A parser that learns all its sentences takes the confidences of a run that holds some of them out.
            trial_loop = replace(self, settings=loop.settings, data=trial)._prepared(run, None, clock)
            fitted = trial_loop.trial(minutes and minutes * TRIAL_SHARE_OF_MINUTES, self.progress)
            calibration = grown_calibration(replace(trial_loop.template, calibration=fitted), loop.template.blueprint)
            minutes = minutes and minutes * (1 - TRIAL_SHARE_OF_MINUTES)
        loop.template = replace(loop.template, calibration=calibration, training=loop.data.record)
        loop.train(minutes, tensorboard, self.progress)
        return loop.report

    def _prepared(self, run: Run, checkpoint: run_files.Checkpoint | None, clock: Clock) -> Loop:
        settings, data = self.settings, self.data
        # The dev set is all in the training set. A stopped run keeps the sentences with which it began.
        if not (data.dev or self.start) and (checkpoint is None or checkpoint.report.trees_held_out > data.held_out):
            data = data.with_own_dev(None) or data
        report = TrainingReport(trees_held_out=data.held_out)
        if checkpoint is not None:
            settings = checkpoint.settings.model_copy(update=settings.model_dump(include=run_files.FREE_ON_RESUME))
            report = checkpoint.report
        epoch, training = plan_epoch(data, self.oracle, settings.training, report)
        settings, resumed = settings.model_copy(update={"training": training}), checkpoint if report.steps else None
        if resumed is None:
            model = new_model(settings, self.oracle, self.heads, data, epoch, self.start, self.device)
        else:
            model = resumed_model(run.result, self.heads, resumed)
        dropout = settings.dropout.for_data(word_count(data.gold), word_count(data.silver))
        in_effect = settings.model_copy(update={"dropout": dropout})
        learner, examples = prepare(model, in_effect, self.oracle, data, epoch, self.start, self.device, self.progress)
        if resumed is not None:
            learner.restore(resumed.state)
        return Loop(settings, data, model, learner, examples, run, report, clock)
