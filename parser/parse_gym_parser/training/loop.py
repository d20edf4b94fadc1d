"""The steps of a run, and its checks on dev."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parse_gym.progress import ReportProgress, notice
from parse_gym.runs.clock import Clock
from parse_gym.runs.run import Run
from parse_gym.treebank import Sentence
from parse_gym_parser.analysis import Analyser
from parse_gym_parser.encoders.interface import open_encoder
from parse_gym_parser.model.stored import Model
from parse_gym_parser.training import run_files
from parse_gym_parser.training.dev_check import check_on_dev
from parse_gym_parser.training.examples import Examples
from parse_gym_parser.training.learner import Learner
from parse_gym_parser.training.report import TrainingReport


@dataclass
class Loop:
    """All that a resumed run needs is in the learner and the report.

    Attributes:
        template: The model to save, but for its weights.
        is_dev_apart: False if the dev sentences are trained on too. They then neither choose nor calibrate the model.
    """

    learner: Learner
    examples: Examples
    template: Model
    dev: Sequence[Sentence]
    is_dev_apart: bool
    run: Run
    report: TrainingReport
    clock: Clock
    seed: int
    curves: Any

    def train(self, progress: ReportProgress | None) -> None:
        report, examples, schedule, losses = self.report, self.examples, self.learner.recipe.schedule, []
        if not self.run.is_stopped:
            self.run.discard()
            run_files.save_checkpoint(self.run, self.learner.state(), self.learner.recipe, report)
        interval = schedule.steps_between_checks(examples.words, examples.steps_per_epoch)
        done = self._share_done()
        while not self._is_over(done, schedule.patience * interval):
            losses.append(self._step(schedule.rate_factor(done, report.steps / interval)))
            done = self._share_done()
            if report.steps % interval == 0 or done >= 1:
                self._evaluate(float(np.mean(losses)))
                losses = []
            if progress is not None:
                best = f", best dev LAS {report.dev_las:.2f}" if report.best_step else ""
                progress(done, f"step {report.steps:,}{best}")
        report.cut_short = done >= 1 and report.steps < examples.planned_steps
        if report.cut_short:
            notice(f"The time budget cut training short, at step {report.steps:,} of {examples.planned_steps:,}.")
        self._share_done()
        run_files.save_parser(self.run, Model.load(self.run.result), report)
        self.run.finish()

    def _is_over(self, done: float, patience: float) -> bool:
        report = self.report
        cannot_improve = report._dev_scores.merit == 100 and done >= 0.25 and self.is_dev_apart
        return report.best_step > 0 and (done >= 1 or cannot_improve or report.steps - report.best_step >= patience)

    def _share_done(self) -> float:
        """Also brings the report's times up to date."""
        self.report.minutes, self.report.cpu_minutes = self.clock.minutes, self.clock.cpu_minutes
        return self.clock.share_done(self.report.steps / self.examples.planned_steps)

    def _step(self, rate_factor: float) -> float:
        report, recipe, start = self.report, self.learner.recipe, self.clock.minutes
        rng = np.random.default_rng([self.seed, report.steps])
        batch, rate = self.examples.batch(report.steps, rng), recipe.learning_rate * rate_factor
        may_explore = report.steps >= recipe.exploration_start * self.examples.steps_per_epoch
        loss, oracle_seconds = self.learner.learn(batch, report.steps, rate, may_explore, rng)
        report.steps += 1
        report.oracle_seconds += oracle_seconds
        report.step_seconds += 60 * (self.clock.minutes - start)
        return loss

    def _evaluate(self, loss: float) -> None:
        report, learner, blueprint = self.report, self.learner, self.learner.blueprint
        model = replace(self.template, weights=learner.averaged_weights())
        is_tuned = blueprint.architecture.pretrained is not None and learner.vectors is None
        device = str(learner.network.state_bias.device) if is_tuned else "cpu"
        check = check_on_dev(Analyser(model, open_encoder(model, device, learner.vectors)), self.dev)
        if check.scores.merit > report._dev_scores.merit or not (report.best_step and self.is_dev_apart):
            vars(report).update(check.scores._asdict(), best_step=report.steps)
            run_files.save_parser(self.run, check.calibrated() if self.is_dev_apart else model, report)
        if self.curves is not None:
            for name, value in {"train_loss": loss, **check.scores._asdict()}.items():
                if value is not None:
                    self.curves.add_scalar(name.replace("_", "/", 1), value, report.steps)
            self.curves.flush()
        run_files.save_checkpoint(self.run, self.learner.state(), self.learner.recipe, report)
