"""Finished cells, one JSON file each."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from parse_gym.errors import FileError
from parse_gym.files import atomic_write
from parse_gym_pipeline.experiment.cells import Cell
from parse_gym_pipeline.experiment.corpora import DataFacts

KIND, FORMAT_VERSION = "experiment cell", 1
METRICS = ("test_las", "test_uas", "dev_las", "dev_uas")


@dataclass(frozen=True)
class Result:
    """What a cell found, and from what.

    Attributes:
        scores: Each of `METRICS`, in percent.
        cpu_minutes: Of the parser's training; an oracle's is shared by many cells, and is not counted.
        oracle: For an oracle with weights, their "digest" and what its file says of its training.
        code: The "version", the git "commit" if there is one, and a digest of the "sources" that ran.
        training: The parser's training report.
    """

    scores: dict[str, float]
    cpu_minutes: float
    data: DataFacts
    oracle: dict[str, Any] | None
    code: dict[str, Any]
    training: dict[str, Any]


class Store:
    def __init__(self, results: Path) -> None:
        self.folder = results / "cells"

    def path(self, cell: Cell) -> Path:
        return self.folder / f"{cell.name}.json"

    def require_writable(self) -> None:
        """Fail now, not after a training."""
        self.folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=self.folder).close()

    def write(self, cell: Cell, result: Result) -> None:
        record = {"kind": KIND, "format_version": FORMAT_VERSION, "settings": cell.settings} | asdict(result)
        with atomic_write(self.path(cell)) as stream:
            stream.write(f"{json.dumps(record, indent=1)}\n".encode())

    def read(self, cell: Cell) -> Result | None:
        if not (path := self.path(cell)).exists():
            return None
        try:
            record = json.loads(path.read_bytes())
            if (version := record["format_version"]) > FORMAT_VERSION:
                raise FileError(path, f"has format version {version}, newer than {FORMAT_VERSION}: upgrade parse-gym")
            if record["kind"] != KIND or record["settings"] != cell.settings:
                raise FileError(path, "holds another cell than its name says; delete it to run the cell again")
            return _result(record)
        except FileError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            cause = f"is damaged ({type(error).__name__}: {error}); delete it to run the cell again"
            raise FileError(path, cause) from error

    def read_all(self, cells: Iterable[Cell]) -> dict[Cell, Result]:
        """The results of those cells that are done."""
        return {cell: result for cell in cells if (result := self.read(cell))}


def _result(record: dict[str, Any]) -> Result:
    scores, minutes = {name: float(record["scores"][name]) for name in METRICS}, float(record["cpu_minutes"])
    if not all(0 <= score <= 100 for score in scores.values()) or not 0 <= minutes < math.inf:
        raise ValueError("a score or a time is out of range")
    oracle = record["oracle"] and {**record["oracle"], "digest": record["oracle"]["digest"]}
    code = {key: record["code"][key] for key in ("version", "commit", "sources")}
    return Result(scores, minutes, DataFacts(**record["data"]), oracle, code, record["training"])
