"""Training a parser from an oracle."""

import json
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from parse_gym.errors import ParseGymError, import_extra, option
from parse_gym.files import StrPath
from parse_gym.model_files import checksum
from parse_gym.oracles.base import Oracle
from parse_gym.progress import ReportProgress
from parse_gym.runs.clock import Clock
from parse_gym.runs.compute import check_seed, checked_device, thread_count, torch_threads
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence, Treebank
from parse_gym.treebank.provenance import describe_sources
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.tagset import Tagset
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.parser import Parser
from parse_gym_parser.training import run_files
from parse_gym_parser.training.examples import Examples, check_sentences, fingerprint, hold_out, places_of, teachable
from parse_gym_parser.training.growing import grown
from parse_gym_parser.training.learner import Learner
from parse_gym_parser.training.loop import Loop
from parse_gym_parser.training.recipes import Recipe, continuing, find_recipe, with_silver
from parse_gym_parser.training.report import TrainingReport
from parse_gym_parser.training.segmenting import train_segmenter
from parse_gym_parser.training.teachers import as_oracle
from parse_gym_parser.training.vector_cache import CachedVectors


def train_parser(
    train: Treebank | StrPath | Sequence[StrPath],
    dev: Treebank | StrPath | Sequence[StrPath] | None = None,
    *,
    oracle: Oracle,
    out: StrPath,
    recipe: str | Recipe = "tuned",
    size: str = "base",
    incremental: bool = False,
    parser_only: bool = False,
    encoder: StrPath | None = None,
    fine_tune: bool = False,
    start_from: StrPath | None = None,
    silver: Treebank | StrPath | Sequence[StrPath] | None = None,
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
        train: Gold trees, in which any heads and labels may be missing.
        dev: Chooses the model and calibrates its confidences. By default a tenth of `train` is held out.
        recipe: "tuned", "paper", or a `Recipe` of `training/recipes.py`.
        size: "base", or "small" under the tuned recipe.
        incremental: Read from left to right, with one word of look-ahead. See `Parser.incremental`.
        parser_only: Learn no tagger and no segmenter. The paper recipe and incremental parsers have none either.
        encoder: A Hugging Face model's name or folder. Its vectors join the words' embeddings.
        fine_tune: Train that encoder too, which calls for a GPU.
        start_from: The folder of a parser that is to go on learning. Without `dev`, nothing is held out then, and
            the dev scores are those of training sentences.
        silver: More training trees, which a model made. They count for less than the gold ones, are never held out,
            and do not teach the segmenter, since their text's spacing may be lost.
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
    oracle, start = as_oracle(oracle), None if start_from is None else Model.load(start_from)
    if start is None:
        plan = find_recipe(recipe, size, incremental, parser_only, encoder, fine_tune)
    else:
        run_files.require_other_folder(out, start_from, "the parser to go on from")
        kinds = {"incremental": incremental, "parser_only": parser_only, "encoder": encoder, "fine_tune": fine_tune}
        _check_start(
            start, oracle.system, kinds | {"size": size != "base" and size, "recipe": recipe == "paper" and recipe}
        )
        shape = start.blueprint.architecture
        plan = replace(recipe, architecture=shape) if isinstance(recipe, Recipe) else continuing(shape)
    torch_device, threads = checked_device(torch, device), thread_count(threads)
    check_seed(seed)
    sentences: Sequence[Sentence] = (loaded := Treebank.load(train, partial=True))
    treebanks = [*(start.training.get("treebanks", []) if start else []), *describe_sources(loaded)]
    is_dev_apart = dev is not None or start is None
    rest, dev_sentences = hold_out(sentences) if dev is None else (sentences, Treebank.load(dev, partial=True))
    sentences = rest if is_dev_apart else sentences
    gold = sentences
    if silver is not None:
        silver = Treebank.load(silver, partial=True)
        sentences, treebanks = [*gold, *silver], treebanks + describe_sources(silver)
        if recipe == "tuned" and start is None:
            plan = with_silver(plan, sum(map(len, gold)), sum(map(len, silver)))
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
        "silver trees": len(sentences) - len(gold),
        "dev sentences": fingerprint(dev_sentences),
        "lemmas and XPOS": fingerprint(sentences, "lemmas xpos"),
        "parser only": parser_only,
        "encoder": (part := plan.architecture.pretrained) and part.revision,
        "fine-tuning": fine_tune,
        "parser to go on from": start and checksum(start.weights, None),
    }
    with run.claim(resume=resume, overwrite=overwrite), torch_threads(torch, threads):
        if run.is_finished:
            return Parser.load(out, threads=threads), run_files.finished_report(run)
        report = TrainingReport(trees_held_out=len(dev_sentences) if dev is None and is_dev_apart else 0)
        sentences, trees = teachable(sentences, oracle, all_trees, report)
        gold_places = places_of(gold, sentences)

        def prepare(plan: Recipe, state: dict[str, np.ndarray] | None = None) -> tuple[Model, Learner, Examples]:
            taught = [*range(len(sentences)), *gold_places * (plan.gold_repeats - 1)]
            epoch, vectors = [sentences[index] for index in taught], None
            model = _template(start, oracle.system, plan, epoch)
            if model.blueprint.architecture.segmenter is not None:
                written = [sentences[index] for index in gold_places] or gold
                model = replace(model, segmentation=train_segmenter(written, dev_sentences, model.segmentation))
            if state is not None:  # before sizes from a file are allocated
                model.blueprint.check({name.removeprefix("weight/"): one for name, one in state.items()})
            if (part := plan.architecture.pretrained) is not None and not part.fine_tuned:
                vectors = CachedVectors(part, [sentences, dev_sentences], device, threads, progress)
            examples = Examples(epoch, [trees[index] for index in taught], model.blueprint, plan, seed)
            learner = Learner(model.blueprint, plan, oracle, examples.planned_steps, seed, torch_device, vectors)
            if start is not None:
                learner.start_from(model.weights)
            elif state is None:
                learner.standardize_vectors(sentences)
            return replace(model, training={"treebanks": treebanks, "is_dev_apart": is_dev_apart}), learner, examples

        if run.is_stopped:  # it ends with the recipe that it began with, even if a later release has tuned that
            with run_files.read_checkpoint(run) as (state, plan, report):
                template, learner, examples = prepare(plan, state)
                learner.restore(state)
                clock.add(report.minutes, report.cpu_minutes)
        else:
            template, learner, examples = prepare(plan)
        with _curves(tensorboard) as curves:
            loop = Loop(learner, examples, template, dev_sentences, is_dev_apart, run, report, clock, seed, curves)
            loop.train(progress)
        return Parser.load(out, threads=threads), report


def _template(start: Model | None, system: System, plan: Recipe, sentences: Sequence[Sentence]) -> Model:
    """The network's tables and shapes. It has weights only if it goes on from `start`."""
    if start is not None:
        return grown(start, sentences)
    tagset = Tagset.collect(sentences) if plan.architecture.tagger else None
    shape = plan.architecture if tagset else replace(plan.architecture, tagger=None)
    vocabulary = Vocabulary.collect(shape.inputs.name, sentences, plan.labels_as_in_format_1)
    return Model(blueprint := Blueprint(system, shape, vocabulary, tagset), {}, np.zeros(blueprint.signals))


def _check_start(start: Model, system: System, choices: dict[str, object]) -> None:
    if start.blueprint.system != system:
        raise ParseGymError(f"the parser to go on from is for {start.blueprint.system.name}, not {system.name}")
    if chosen := [option(name, value) for name, value in choices.items() if value]:
        raise ParseGymError(f"a parser that goes on training keeps its network, so {chosen[0]} has no use")


def _curves(folder: StrPath | None) -> Any:
    if folder is None:
        return nullcontext()
    import_extra("tensorboard", "tensorboard")
    from torch.utils.tensorboard import SummaryWriter

    return closing(SummaryWriter(str(folder)))
