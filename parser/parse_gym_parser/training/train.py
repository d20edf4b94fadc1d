"""Training a parser from an oracle."""

import json
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from parse_gym.errors import import_extra
from parse_gym.files import StrPath
from parse_gym.oracles.base import Oracle
from parse_gym.progress import ReportProgress, notice
from parse_gym.runs.clock import Clock
from parse_gym.runs.compute import check_seed, checked_device, thread_count, torch_threads
from parse_gym.runs.run import Run
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence, Treebank
from parse_gym_parser.analysis import Analyser
from parse_gym_parser.encoders.interface import open_encoder
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.parts import Architecture
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.tagset import Tagset
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.parser import Parser
from parse_gym_parser.training import run_files
from parse_gym_parser.training.dev_check import check_on_dev
from parse_gym_parser.training.examples import Examples, check_sentences, fingerprint, hold_out, teachable
from parse_gym_parser.training.learner import Learner
from parse_gym_parser.training.recipes import Recipe, find_recipe
from parse_gym_parser.training.report import TrainingReport
from parse_gym_parser.training.teachers import as_oracle
from parse_gym_parser.training.vector_cache import CachedVectors


def train_parser(
    train: Treebank | StrPath,
    dev: Treebank | StrPath | None = None,
    *,
    oracle: Oracle,
    out: StrPath,
    recipe: str | Recipe = "tuned",
    size: str = "base",
    incremental: bool = False,
    parser_only: bool = False,
    encoder: StrPath | None = None,
    fine_tune: bool = False,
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
        recipe: "tuned", "paper", or a `Recipe` of `training/recipes.py`.
        size: "base", or "small" under the tuned recipe.
        incremental: Read from left to right, with one word of look-ahead. See `Parser.incremental`.
        parser_only: Learn no tagger. The paper recipe and incremental parsers have none either.
        encoder: A Hugging Face model's name or folder. Its vectors join the words' embeddings.
        fine_tune: Train that encoder too, which calls for a GPU.
        seed: The same seed repeats a CPU run exactly, unless `minutes` cuts it short.
        minutes: Hurry the schedule, if need be, to end in this time.
        all_trees: Keep the trees that the system cannot derive. The tuned recipe always does.
        resume: Continue a stopped run in `out`. A finished one is returned as it is.
        overwrite: Replace a run in `out`.
        threads: 0 takes all cores.
        tensorboard: A folder for learning curves.
        progress: Called after each step with the share done and a status line.
    """
    clock = Clock(minutes)
    plan, oracle = find_recipe(recipe, size, incremental, parser_only, encoder, fine_tune), as_oracle(oracle)
    torch_device, threads = checked_device(torch, device), thread_count(threads)
    check_seed(seed)
    sentences: Sequence[Sentence] = Treebank.load(train)
    sentences, dev_sentences = hold_out(sentences) if dev is None else (sentences, Treebank.load(dev))
    check_sentences(sentences)
    check_sentences(dev_sentences, "dev")
    all_trees, run = all_trees or plan.all_trees, run_files.parser_run(out)
    run.settings = {
        "recipe": json.dumps(asdict(recipe))
        if isinstance(recipe, Recipe)
        else str(recipe) + ", incremental" * incremental,
        "size": str(size),
        "system": oracle.system.to_dict(),
        "oracle": oracle.name,
        "oracle identity": oracle.identity,
        "seed": int(seed),
        "all trees": all_trees,
        "training sentences": fingerprint(sentences),
        "dev sentences": fingerprint(dev_sentences),
        "lemmas and XPOS": fingerprint(sentences, "lemmas xpos"),
        "parser only": parser_only,
        "encoder": (part := plan.architecture.pretrained) and part.revision,
        "fine-tuning": fine_tune,
    }
    with run.claim(resume=resume, overwrite=overwrite), torch_threads(torch, threads):
        if run.is_finished:
            return Parser.load(out, threads=threads), run_files.finished_report(run)
        report = TrainingReport(trees_held_out=len(dev_sentences) if dev is None else 0)
        sentences, trees = teachable(sentences, oracle, all_trees, report)

        def prepare(plan: Recipe, state: dict[str, np.ndarray] | None = None) -> tuple[Learner, Examples]:
            blueprint, part, vectors = (
                _blueprint(oracle.system, plan.architecture, sentences),
                plan.architecture.pretrained,
                None,
            )
            if state is not None:  # before sizes from a file are allocated
                blueprint.check({name.removeprefix("weight/"): one for name, one in state.items()})
            if part is not None and not part.fine_tuned:
                vectors = CachedVectors(part, [sentences, dev_sentences], device, threads, progress)
            examples = Examples(sentences, trees, blueprint, plan, seed)
            return Learner(blueprint, plan, oracle, examples.planned_steps, seed, torch_device, vectors), examples

        if run.is_stopped:  # it ends with the recipe that it began with, even if a later release has tuned that
            with run_files.read_checkpoint(run) as (state, plan, report):
                learner, examples = prepare(plan, state)
                learner.restore(state)
                clock.add(report.minutes, report.cpu_minutes)
        else:
            learner, examples = prepare(plan)
            learner.standardize_vectors(sentences)
        with _curves(tensorboard) as curves:
            _Loop(learner, examples, dev_sentences, run, report, clock, seed, curves).train(progress)
        return Parser.load(out, threads=threads), report


def _blueprint(system: System, shape: Architecture, sentences: Sequence[Sentence]) -> Blueprint:
    tagset = shape.tagger and Tagset.collect(sentences)
    shape = shape if tagset else replace(shape, tagger=None)
    return Blueprint(system, shape, Vocabulary.collect(shape.inputs.name, sentences), tagset)


@dataclass
class _Loop:
    """Steps and dev checks. All that a resumed run needs is in the learner and the report."""

    learner: Learner
    examples: Examples
    dev: Sequence[Sentence]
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
        cannot_improve = report._dev_scores.merit == 100 and done >= 0.25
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
        model = Model(blueprint, learner.averaged_weights(), np.zeros(blueprint.signals))
        is_tuned = blueprint.architecture.pretrained is not None and learner.vectors is None
        device = str(learner.network.state_bias.device) if is_tuned else "cpu"
        check = check_on_dev(Analyser(model, open_encoder(model, device, learner.vectors)), self.dev)
        if check.scores.merit > report._dev_scores.merit or not report.best_step:
            vars(report).update(check.scores._asdict(), best_step=report.steps)
            run_files.save_parser(self.run, check.calibrated(), report)
        if self.curves is not None:
            for name, value in {"train_loss": loss, **check.scores._asdict()}.items():
                if value is not None:
                    self.curves.add_scalar(name.replace("_", "/", 1), value, report.steps)
            self.curves.flush()
        run_files.save_checkpoint(self.run, self.learner.state(), self.learner.recipe, report)


def _curves(folder: StrPath | None) -> Any:
    if folder is None:
        return nullcontext()
    import_extra("tensorboard", "tensorboard")
    from torch.utils.tensorboard import SummaryWriter

    return closing(SummaryWriter(str(folder)))
