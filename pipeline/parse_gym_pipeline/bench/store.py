"""Finished runs in one JSON file, so that a benchmark that was stopped goes on where it was."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from parse_gym.errors import FileError
from parse_gym.files import StrPath, atomic_write

Run = dict[str, Any]


class RunStore:
    """A run is a dict: the keys that name it, and its figures. Several processes may add to one file."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)

    def runs(self, **keys: Any) -> list[Run]:
        """The stored runs that have these values."""
        try:
            runs = json.loads(self.path.read_bytes()) if self.path.exists() else []
        except ValueError as error:
            raise FileError(self.path, f"is not valid JSON: {error}") from error
        if not isinstance(runs, list) or not all(isinstance(run, dict) for run in runs):
            raise FileError(self.path, "is not a list of runs")
        return [run for run in runs if all(run.get(key) == value for key, value in keys.items())]

    def run(self, measure: Callable[[], Run], **keys: Any) -> Run:
        """The stored run with these keys; or else call `measure` for its figures, and store it."""
        if found := self.runs(**keys):
            return found[0]
        self.path.parent.mkdir(parents=True, exist_ok=True)  # an unwritable place fails before the work
        run = keys | measure()
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            lines = ",\n".join(map(json.dumps, [*self.runs(), run]))
            with atomic_write(self.path) as stream:
                stream.write(f"[\n{lines}\n]\n".encode())
        return run
