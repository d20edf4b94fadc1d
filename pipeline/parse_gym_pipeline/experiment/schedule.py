"""Handing out cells in order, each after the oracle that it needs, and storing what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from parse_gym.files import atomic_write
from parse_gym.trees.packed import Trees
from parse_gym_pipeline.experiment import jobs
from parse_gym_pipeline.experiment.cells import Cell, Method, digest
from parse_gym_pipeline.experiment.corpora import Corpora
from parse_gym_pipeline.experiment.runners import Failure, Runner, attempt
from parse_gym_pipeline.experiment.store import Result, Store
from parse_gym_pipeline.experiment.workspace import Workspace

Job = Cell | Path  # a path stands for the training of that oracle file


def changed_cells(results: Mapping[Cell, Result], corpora: Corpora, workspace: Workspace) -> list[Cell]:
    """Stored cells whose treebank or oracle file is at hand, and is no longer the one that they were made from."""
    paths = {cell.method: workspace.oracle_path(cell.method) for cell in results}
    weights = {method: digest(path.read_bytes()) for method, path in paths.items() if path and path.exists()}

    def has_changed(cell: Cell, result: Result) -> bool:
        if result.oracle and cell.method in weights and weights[cell.method] != result.oracle["digest"]:
            return True
        facts = corpora.facts_at_hand(cell.treebank)
        return facts is not None and facts.digest != result.data.digest

    return [cell for cell, result in results.items() if has_changed(cell, result)]


@dataclass
class Outcome:
    """Cells are `left` if another run in the same work folder has taken them, or is training their oracle."""

    finished: list[Cell] = field(default_factory=list)
    failed: dict[Cell, Failure] = field(default_factory=dict)
    left: list[Cell] = field(default_factory=list)


class Schedule:
    """Only as many jobs are handed out as can run, which keeps their order and bounds the data in flight."""

    def __init__(
        self,
        corpora: Corpora,
        workspace: Workspace,
        store: Store,
        runner: Runner,
        say: Callable[[str], object],
        *,
        run_cell: Callable[..., Result] = jobs.run_cell,
        train_teacher: Callable[..., bytes] = jobs.train_teacher,
    ) -> None:
        self.corpora, self.workspace, self.store, self.runner, self.say = corpora, workspace, store, runner, say
        self.run_cell, self.train_teacher = run_cell, train_teacher
        self._running: dict[Job, BaseFileLock] = {}
        self._failed_oracles: dict[Path, Failure] = {}
        self._outcome = Outcome()

    def run(self, cells: Sequence[Cell], known: Mapping[Cell, Result]) -> Outcome:
        """Run `cells`. `known` has the results that were stored when they were chosen."""
        waiting, self._total = list(cells), len(cells)
        try:
            while waiting or self._running:
                slots = self.runner.slots()
                waiting = [cell for cell in waiting if len(self._running) >= slots or not self._advance(cell, known)]
                for job, value in self.runner.wait() if self._running else ():
                    self._end(job, value)
        finally:
            for lock in self._running.values():
                lock.release()
        return self._outcome

    def _advance(self, cell: Cell, known: Mapping[Cell, Result]) -> bool:
        """Start the cell or its oracle. Returns whether the cell's waiting is over."""
        if (oracle := self.workspace.missing_oracle(cell.method)) is None:
            if self._claim(cell, is_needed=lambda: self.store.read(cell) == known.get(cell)):
                self._start(cell, cell.label, self.run_cell, lambda: self._cell_arguments(cell))
            else:
                self._outcome.left.append(cell)
            return True
        if oracle in self._failed_oracles:
            self._fail(cell, Failure(f"its oracle could not be trained: {self._failed_oracles[oracle].message}"))
            return True
        if oracle not in self._running:
            if self._claim(oracle, is_needed=lambda: not oracle.exists()):
                method = cell.method
                self._start(oracle, method.oracle_label, self.train_teacher, lambda: (method, self._pool(method)))
            elif not oracle.exists():
                self._outcome.left.append(cell)
                return True
        return False

    def _claim(self, job: Job, is_needed: Callable[[], bool]) -> bool:
        if (lock := self.workspace.claim(_name(job))) is None:
            return False
        if not is_needed():  # another run has finished it meanwhile
            lock.release()
            return False
        self._running[job] = lock
        return True

    def _start(self, job: Job, label: str, work: Callable[..., Any], gather: Callable[[], tuple[Any, ...]]) -> None:
        if isinstance(arguments := attempt(gather), Failure):
            self._end(job, arguments)
            return
        self.say(f"started {label}")
        keep_in = self.workspace.training_folder(_name(job)) if self.runner.is_local else None
        self.runner.start(job, work, *arguments, keep_in)

    def _cell_arguments(self, cell: Cell) -> tuple[Any, ...]:
        oracle = self.workspace.oracle_path(cell.method)
        return cell, self.corpora.load(cell.treebank), oracle and oracle.read_bytes()

    def _pool(self, method: Method) -> Trees | None:
        sentences = chain.from_iterable(self.corpora.load(name).train for name in method.oracle_pool)
        return Trees.pack(sentence.heads for sentence in sentences) if method.oracle_pool else None

    def _end(self, job: Any, value: Any) -> None:
        failure_path = self.workspace.failure_path(_name(job))
        failure_path.unlink(missing_ok=True)
        if isinstance(value, Failure):
            with atomic_write(failure_path) as stream:
                stream.write(f"{value.message}\n{value.details}".encode(errors="replace"))
            if isinstance(job, Cell):
                self._fail(job, value)
            else:
                self._failed_oracles[job] = value
        elif isinstance(job, Cell):
            self.store.write(job, value)
            self._outcome.finished.append(job)
            self._announce(job, f"test LAS {value.scores['test_las']:.2f}, {value.cpu_minutes:.1f} CPU min")
        else:
            with atomic_write(job) as stream:
                stream.write(value)
        self._running.pop(job).release()

    def _fail(self, cell: Cell, failure: Failure) -> None:
        self._outcome.failed[cell] = failure
        self._announce(cell, f"failed: {failure.message}")

    def _announce(self, cell: Cell, news: str) -> None:
        ended = len(self._outcome.finished) + len(self._outcome.failed) + len(self._outcome.left)
        self.say(f"[{ended}/{self._total}] {cell.label}: {news}")


def _name(job: Job) -> str:
    return job.name if isinstance(job, Cell) else job.stem
