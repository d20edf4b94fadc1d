"""Training a parser from an oracle."""

import math
import time
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from parse_gym.errors import ParseGymError, import_extra
from parse_gym.files import StrPath
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.derivable import derivable
from parse_gym.progress import ReportProgress
from parse_gym.runs.compute import check_training_options, checked_device, thread_count, torch_threads
from parse_gym.treebank import Sentence, Treebank, score
from parse_gym_parser.decoding import confidence
from parse_gym_parser.model.stored import Blueprint, Model
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.parser import Parser, parse_with_signals
from parse_gym_parser.training.examples import Examples, fingerprint, heads_of, hold_out, lift_until_derivable
from parse_gym_parser.training.learner import Learner
from parse_gym_parser.training.recipes import find_recipe
from parse_gym_parser.training.report import TrainingReport
from parse_gym_parser.training.run_files import RunFolder


def train_parser(
    train: Treebank | StrPath,
    dev: Treebank | StrPath | None = None,
    *,
    oracle: Oracle,
    out: StrPath,
    recipe: str = "tuned",
    size: str = "base",
    seed: int = 0,
    minutes: float | None = None,
    all_trees: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    threads: int = 1,
    device: str = "cpu",
    tensorboard: StrPath | None = None,
    progress: ReportProgress | None = None,
) -> tuple[Parser, TrainingReport]:
    """Train a parser for the oracle's transition system. The best one so far is always in the folder `out`.

    Args:
        dev: Chooses the model and calibrates its confidences. By default a tenth of `train` is held out.
        recipe: "tuned" or "paper".
        size: "base", or "small" under the tuned recipe.
        seed: The same seed repeats a CPU run exactly, unless `minutes` cuts it short.
        minutes: Hurry the schedule, if need be, to end in this time.
        all_trees: Keep the trees that the system cannot derive. The tuned recipe always does.
        resume: Continue a stopped run in `out`. A finished one is returned as it is.
        overwrite: Replace a run in `out`.
        threads: 0 takes all cores.
        tensorboard: A folder for learning curves.
        progress: Called after each step with the share done and a status line.
    """
    clock = _Clock()
    plan, torch_device, threads = find_recipe(recipe, size), checked_device(torch, device), thread_count(threads)
    if not isinstance(oracle, Oracle) and not hasattr(oracle, "margins"):
        raise ParseGymError(f"oracle must be an Oracle, not a {type(oracle).__name__}: see parse_gym.load_oracle")
    check_training_options(seed, minutes)
    sentences: Sequence[Sentence] = Treebank.load(train)
    sentences, dev_sentences = hold_out(sentences) if dev is None else (sentences, Treebank.load(dev))
    all_trees = all_trees or not plan.architecture.paper
    settings = {
        "recipe": str(recipe),
        "size": str(size),
        "system": oracle.system.to_dict(),
        "oracle": oracle.name,
        "seed": int(seed),
        "all trees": all_trees,
        "training sentences": fingerprint(sentences),
        "dev sentences": fingerprint(dev_sentences),
    }
    folder = RunFolder(out, settings, resume=resume, overwrite=overwrite)
    if folder.is_finished:
        model, report = folder.finished()
        return Parser(model, threads=threads), report
    if folder.is_stopped:
        plan = folder.stopped_recipe()

    report = TrainingReport(trees_held_out=len(dev_sentences) if dev is None else 0)
    sentences, trees = _teachable(sentences, oracle, all_trees, report)
    blueprint = Blueprint(oracle.system, plan.architecture, Vocabulary.collect(plan.architecture.paper, sentences))
    examples = Examples(sentences, trees, blueprint.vocabulary, plan, seed)
    with torch_threads(torch, threads), _curves(tensorboard) as curves:
        learner = Learner(blueprint, plan, oracle, examples.planned_steps, seed, torch_device)
        if folder.is_stopped:
            report = folder.restore(learner.restore)
        else:
            folder.save_checkpoint(learner.state(), plan, report)
        _Run(learner, examples, dev_sentences, folder, report, clock, minutes, seed, curves).train(progress)
    return Parser(folder.finish(report), threads=threads), report


def _teachable(
    sentences: Sequence[Sentence], oracle: Oracle, all_trees: bool, report: TrainingReport
) -> tuple[Sequence[Sentence], list[list[int]]]:
    """The sentences to train on and the heads to teach, counted in `report`."""
    if not all_trees:
        kept = derivable(oracle.system, heads_of(sentences))
        report.trees_skipped = int((~kept).sum())
        sentences = [sentence for sentence, keep in zip(sentences, kept, strict=True) if keep]
        if not sentences:
            raise ParseGymError(f"{oracle.system.name} can derive none of the training trees; --all-trees keeps them")
    gold = trees = heads_of(sentences)
    if all_trees and not oracle.dynamic:  # a static oracle is lost once it has missed an arc
        trees = lift_until_derivable(oracle.system, gold)
    report.trees, report.trees_lifted = len(trees), sum(old != new for old, new in zip(gold, trees, strict=True))
    return sentences, trees


class _Clock:
    """Adds the time since its last reading to a report."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.monotonic(), time.process_time()

    def charge(self, report: TrainingReport) -> None:
        wall, cpu = time.monotonic(), time.process_time()
        report.minutes += (wall - self._wall) / 60
        report.cpu_minutes += (cpu - self._cpu) / 60
        self._wall, self._cpu = wall, cpu


class _Run:
    """The loop of steps and evaluations. All its state is in the learner and the report."""

    def __init__(
        self,
        learner: Learner,
        examples: Examples,
        dev: Sequence[Sentence],
        folder: RunFolder,
        report: TrainingReport,
        clock: _Clock,
        minutes: float | None,
        seed: int,
        curves: Any,
    ) -> None:
        self.learner, self.examples, self.dev, self.folder, self.report = learner, examples, dev, folder, report
        self.clock, self.minutes, self.seed, self.curves = clock, minutes, seed, curves
        recipe = learner.recipe
        self.interval = recipe.steps_between_checks(examples.words, examples.steps_per_epoch)
        self.patience = recipe.patience * self.interval if recipe.epochs is None else math.inf

    def train(self, progress: ReportProgress | None) -> None:
        report, losses = self.report, []
        while not self._is_over():
            losses.append(self._step())
            self.clock.charge(report)
            if report.steps % self.interval == 0 or self._share_done() >= 1:
                self._evaluate(float(np.mean(losses)))
                losses = []
            if progress is not None:
                best = f", best dev LAS {report.dev_las:.2f}" if report.best_step else ""
                progress(min(1.0, self._share_done()), f"step {report.steps:,}{best}")
        self.clock.charge(report)

    def _is_over(self) -> bool:
        report = self.report
        cannot_improve = report.dev_las == 100 and self._share_done() >= 0.25
        out_of_patience = report.steps - report.best_step >= self.patience
        return report.best_step > 0 and (self._share_done() >= 1 or cannot_improve or out_of_patience)

    def _share_done(self) -> float:
        by_steps = self.report.steps / self.examples.planned_steps
        if self.minutes is None:
            return by_steps
        return max(by_steps, self.report.minutes / self.minutes if self.minutes else 1.0)

    def _step(self) -> float:
        report, start = self.report, time.perf_counter()
        rng = np.random.default_rng([self.seed, report.steps])
        batch = self.examples.batch(report.steps, rng)
        rate = self.learner.recipe.rate(min(1.0, self._share_done()), report.steps / self.interval)
        may_explore = report.steps >= self.learner.recipe.exploration_start * self.examples.steps_per_epoch
        loss, oracle_seconds = self.learner.learn(batch, report.steps, rate, may_explore, rng)
        report.steps += 1
        report.oracle_seconds += oracle_seconds
        report.step_seconds += time.perf_counter() - start
        return loss

    def _evaluate(self, loss: float) -> None:
        report = self.report
        model = Model(self.learner.network.blueprint, self.learner.averaged_weights(), np.zeros(confidence.SIGNALS))
        parsed, signals = parse_with_signals(model, self.dev)
        result = score(self.dev, parsed)
        if result.las > report.dev_las or not report.best_step:
            report.dev_uas, report.dev_las, report.best_step = result.uas, result.las, report.steps
            calibration = confidence.calibrate(signals, confidence.right_arcs(self.dev, parsed))
            self.folder.save_parser(replace(model, calibration=calibration), report)
        if self.curves is not None:
            for name, value in [("train/loss", loss), ("dev/uas", result.uas), ("dev/las", result.las)]:
                self.curves.add_scalar(name, value, report.steps)
            self.curves.flush()
        self.folder.save_checkpoint(self.learner.state(), self.learner.recipe, report)


def _curves(folder: StrPath | None) -> Any:
    if folder is None:
        return nullcontext()
    import_extra("tensorboard", "tensorboard")
    from torch.utils.tensorboard import SummaryWriter

    return closing(SummaryWriter(str(folder)))
