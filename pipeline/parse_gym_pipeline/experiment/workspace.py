"""The work folder: learned oracles, stopped trainings, failures and locks. None of it is a result."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from parse_gym.errors import FileError
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.oracles.loading import shipped_oracle_path
from parse_gym_pipeline.experiment.cells import Method, settings_digest, slug
from parse_gym_pipeline.experiment.grid import Grid


class Workspace:
    def __init__(self, grid: Grid, folder: Path | None = None) -> None:
        self.folder, self._oracle_files = folder or Path("runs", "experiments", grid.name), grid.oracle_files

    def oracle_path(self, method: Method) -> Path | None:
        """The file of the method's oracle, which is missing if it has yet to be trained. None if it needs no file."""
        if method.oracle != "learned":
            return self._oracle_files.get(method.oracle)
        if (ready := self._ready_oracle(method)).exists():
            return ready
        if method.recipe == "tuned" and (shipped := shipped_oracle_path(method.system)):
            return shipped
        return ready.with_stem(f"{ready.stem}-{settings_digest(method.oracle_settings)}")

    def missing_oracle(self, method: Method) -> Path | None:
        path = self.oracle_path(method)
        return path if method.oracle == "learned" and path is not None and not path.exists() else None

    def check_ready_oracle(self, method: Method) -> None:
        if method.oracle == "learned" and (path := self._ready_oracle(method)).exists():
            recipe = LearnedOracle.load(path, method.system).recipe
            if recipe != method.recipe:
                raise FileError(path, f"is an oracle of the recipe {recipe}, but its name says {method.recipe}")

    def _ready_oracle(self, method: Method) -> Path:
        return self.folder / "oracles" / f"{slug(method.recipe, method.system.name)}.safetensors"

    def training_folder(self, job: str) -> Path:
        return (self.folder / "training" / job).absolute()

    def failure_path(self, job: str) -> Path:
        return self.folder / "failures" / f"{job}.txt"

    def claim(self, job: str) -> BaseFileLock | None:
        """A lock on the job, or None if another run has it. The system frees the locks of a process that dies."""
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / "locks" / f"{job}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return None
        return lock
