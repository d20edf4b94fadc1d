"""What one call of `parse-gym experiment` does, and what it tells the user."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from parse_gym.cli.console import console, progress_bar
from parse_gym.errors import FileError, ParseGymError
from parse_gym.escaping import terminal_text
from parse_gym.runs.compute import thread_count
from parse_gym_pipeline.experiment.cells import Cell
from parse_gym_pipeline.experiment.comparison import Findings
from parse_gym_pipeline.experiment.corpora import Corpora
from parse_gym_pipeline.experiment.cost import UNSEEN_TREEBANK, CostModel
from parse_gym_pipeline.experiment.grid import Grid, select_cells
from parse_gym_pipeline.experiment.jobs import run_cell, train_teacher
from parse_gym_pipeline.experiment.process_pool import ProcessPool
from parse_gym_pipeline.experiment.ray_runner import RayRunner
from parse_gym_pipeline.experiment.reports import write_reports
from parse_gym_pipeline.experiment.runners import InTurn, Runner
from parse_gym_pipeline.experiment.schedule import Outcome, Schedule, changed_cells
from parse_gym_pipeline.experiment.store import Store
from parse_gym_pipeline.experiment.workspace import Workspace


class Session:
    def __init__(self, grid: Grid, work: Path | None, results: Path | None) -> None:
        self.grid, self.corpora = grid, Corpora(grid.folders)
        self.workspace = Workspace(grid, work)
        self.folder = results or grid.results or self.workspace.folder
        for folder in self.folder, self.workspace.folder:
            if folder.exists() and not folder.is_dir():
                raise FileError(folder, "is a file; name a folder")
        self.store = Store(self.folder)
        self.known = self.store.read_all(grid.cells)

    def choose_cells(self, only: Sequence[str], redo_changed: bool) -> list[Cell]:
        for method in self.grid.methods:
            self.workspace.check_ready_oracle(method)
        cells = select_cells(self.grid.cells, only)
        done = {cell: self.known[cell] for cell in cells if cell in self.known}
        changed = set(changed_cells(done, self.corpora, self.workspace))
        if changed and not redo_changed:
            _say(f"Stored cells whose treebank or oracle file has changed: {len(changed)}. --redo-changed runs them.")
        return [cell for cell in cells if cell not in done or (redo_changed and cell in changed)]

    def describe(self, cells: Sequence[Cell], only: Sequence[str]) -> None:
        """Print the jobs in their order, with their cost."""
        costs, to_run = CostModel(self.corpora.facts_at_hand, self.known), set(cells)
        minutes, oracles = 0.0, set()
        for cell in select_cells(self.grid.cells, only):
            if cell not in to_run:
                print(f"{'done':>11}  {terminal_text(cell.label)}")
                continue
            jobs = [(costs.cell_minutes(cell), cell.label)]
            if (oracle := self.workspace.missing_oracle(cell.method)) and oracle not in oracles:
                oracles.add(oracle)
                jobs.insert(0, (costs.oracle_minutes(cell.method), cell.method.oracle_label))
            for cost, label in jobs:
                minutes += cost
                print(f"{cost:7.1f} min  {terminal_text(label)}")
        total = f"{minutes / 60:,.1f} CPU hours" if minutes > 90 else f"{minutes:.1f} CPU minutes"
        counts = f"Cells to run: {len(cells):,} of {len(self.grid.cells):,}. Oracles to train: {len(oracles)}."
        print(f"{counts} About {total}.")
        if unseen := {cell.treebank for cell in cells if costs.facts(cell.treebank) is UNSEEN_TREEBANK}:
            print(f"Treebanks not at hand: {len(unseen)}, each taken to have {UNSEEN_TREEBANK.words:,} training words.")

    def run(self, cells: Sequence[Cell], address: str | None, workers: int | None, in_turn: bool) -> None:
        outcome = Outcome()
        _say(f"Cells to run: {len(cells):,} of {len(self.grid.cells):,}; done before: {len(self.known):,}.")
        if cells:
            self.store.require_writable()
            runner: Runner
            jobs: dict[str, Any] = {}
            if in_turn:  # one job at a time has the terminal to itself
                runner = InTurn()
                jobs = {job.__name__: partial(job, show=progress_bar) for job in (run_cell, train_teacher)}
            else:
                runner = ProcessPool(workers or thread_count(0)) if address is None else RayRunner(address, workers)
            with closing(runner):
                schedule = Schedule(self.corpora, self.workspace, self.store, runner, _say, **jobs)
                outcome = schedule.run(cells, self.known)
        if outcome.left:
            _say(f"Cells left to another run in {self.workspace.folder}: {len(outcome.left)}.")
        self.report()
        if outcome.failed:
            lines = [terminal_text(f"  {cell.label}: {failure.message}") for cell, failure in outcome.failed.items()]
            where = self.workspace.failure_path("").parent
            heading = f"{len(lines)} of {len(cells)} cells failed; a rerun tries them again. Details are in {where}"
            raise ParseGymError("\n".join([heading, *lines]))

    def report(self) -> None:
        if results := self.store.read_all(self.grid.cells):
            print(write_reports(Findings(self.grid, results), self.folder), end="")
            _say(f"The report, its CSV tables and its plot are in {self.folder}")
        else:
            _say(f"Nothing to report: {self.folder} has none of the grid's cells.")


def _say(message: str) -> None:
    console.print(terminal_text(message))
