"""What a parser's run keeps in its folder: the best parser so far and, until the run ends, a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from parse_gym.errors import FileError
from parse_gym.files import StrPath
from parse_gym.runs.run import Run
from parse_gym_parser.model.migration import migrate
from parse_gym_parser.model.stored import PARSER_FILE, PARSER_FORMAT, Model
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.report import TrainingReport


def parser_run(folder: StrPath) -> Run:
    return Run(Path(folder), "parser", Path(folder, PARSER_FILE), Path(folder, "checkpoint.safetensors"))


def require_other_folder(out: StrPath, model: StrPath | None, role: str) -> None:
    """A run that replaced the parser that it needs could not be resumed."""
    if model is not None and Path(out, PARSER_FILE).resolve() in (
        Path(model).resolve(),
        Path(model, PARSER_FILE).resolve(),
    ):
        raise FileError(out, f"holds {role}; name another folder for the new one")


def save_parser(run: Run, model: Model, report: TrainingReport) -> None:
    replace(model, training={**model.training, "settings": run.settings, "report": asdict(report)}).save(run.out)


def finished_report(run: Run) -> TrainingReport:
    with PARSER_FORMAT.read(run.result) as (_, description):
        run.require_settings(description["training"]["settings"])
        return TrainingReport(**description["training"]["report"])


def save_checkpoint(run: Run, state: dict[str, np.ndarray], recipe: Recipe, report: TrainingReport) -> None:
    run.save_checkpoint(state, {"recipe": asdict(recipe), "report": asdict(report)})


@contextmanager
def read_checkpoint(run: Run) -> Iterator[tuple[dict[str, np.ndarray], Recipe, TrainingReport]]:
    """Whatever does not fit in the block is reported as damage to the file."""
    with run.read_checkpoint() as (state, description):
        run.require_settings(description["settings"])
        migrate(state, description)
        yield state, Recipe.from_dict(description["recipe"]), TrainingReport(**description["report"])
