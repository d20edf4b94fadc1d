"""The folder of a training run: the best parser so far and, until the run ends, a checkpoint."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from parse_gym.errors import FileError
from parse_gym.files import StrPath
from parse_gym.model_files import ModelFormat
from parse_gym.runs.run import Run
from parse_gym_parser.model.stored import PARSER_FILE, Model
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.report import TrainingReport

CHECKPOINT_FORMAT = ModelFormat("parser checkpoint", version=1)
CHECKPOINT_FILE = "checkpoint.safetensors"


def parser_run(folder: StrPath) -> Run:
    return Run(Path(folder), "parser", Path(folder, PARSER_FILE), Path(folder, CHECKPOINT_FILE))


class RunFolder:
    """The checkpoint is written before the first parser and removed last, so a parser without one is finished.

    Args:
        settings: What a resumed run must have in common with the stopped one.
    """

    def __init__(self, path: StrPath, settings: dict[str, Any], *, resume: bool, overwrite: bool) -> None:
        self.path, self.settings = Path(path), settings
        self._checkpoint = self.path / CHECKPOINT_FILE
        if self.path.exists() and not self.path.is_dir():
            raise FileError(path, "is a file; name a folder for the parser")
        if resume and overwrite:
            raise FileError(path, "can be resumed or overwritten, not both")
        stopped, has_parser = self._checkpoint.exists(), (self.path / PARSER_FILE).exists()
        if stopped and not (resume or overwrite):
            raise FileError(path, "holds a stopped training run: --resume continues it, and --overwrite starts again")
        if has_parser and not (resume or overwrite):
            raise FileError(path, "holds a finished parser: name another folder, or replace it with --overwrite")
        self.is_stopped, self.is_finished = resume and stopped, resume and has_parser and not stopped

    def finished(self) -> tuple[Model, TrainingReport]:
        model = Model.load(self.path)
        self._require_same(model.training.get("settings", {}))
        return model, TrainingReport(**model.training["report"])

    def stopped_recipe(self) -> Recipe:
        """A run ends with the values that it began with, even if a later release has tuned the recipe."""
        with CHECKPOINT_FORMAT.read(self._checkpoint) as (_, description):
            self._require_same(description["settings"])
            return Recipe.from_dict(description["recipe"])

    def restore(self, into: Callable[[dict[str, np.ndarray]], None]) -> TrainingReport:
        with CHECKPOINT_FORMAT.read(self._checkpoint) as (tensors, description):
            into(tensors)
            return TrainingReport(**description["report"])

    def save_checkpoint(self, state: dict[str, np.ndarray], recipe: Recipe, report: TrainingReport) -> None:
        description = {"settings": self.settings, "recipe": asdict(recipe), "report": asdict(report)}
        CHECKPOINT_FORMAT.write(self._checkpoint, state, description)

    def save_parser(self, model: Model, report: TrainingReport) -> None:
        model.training.update(settings=self.settings, report=asdict(report))
        model.save(self.path)

    def finish(self, report: TrainingReport) -> Model:
        model = Model.load(self.path)
        self.save_parser(model, report)
        for name in PARSER_FILE, CHECKPOINT_FILE:
            for leftover in self.path.glob(f".{name}.*.tmp"):  # of a run that was killed while it wrote
                leftover.unlink()
        self._checkpoint.unlink()
        return model

    def _require_same(self, settings: dict[str, Any]) -> None:
        if changed := [name for name, value in self.settings.items() if settings.get(name) != value]:
            raise FileError(
                self.path,
                f"cannot be resumed, as these differ from its run: {', '.join(changed)}. "
                "Give the same ones, or start again with --overwrite",
            )
