"""`parse-gym experiment`."""

from pathlib import Path
from typing import Annotated

import typer


def experiment(
    grid: Annotated[Path, typer.Argument(metavar="GRID.toml")],
    ud: Annotated[Path | None, typer.Option(envvar="PARSE_GYM_UD")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE")] = None,
    in_turn: Annotated[bool, typer.Option("--in-turn")] = False,
) -> None:
    """Train and score a grid of parsers."""
    from parse_gym.cli.console import console
    from parse_gym.errors import ParseGymError
    from parse_gym_pipeline.experiment.corpora import Corpora
    from parse_gym_pipeline.experiment.grid import read_grid, select_cells
    from parse_gym_pipeline.experiment.runners import InTurn
    from parse_gym_pipeline.experiment.schedule import Schedule
    from parse_gym_pipeline.experiment.store import Store
    from parse_gym_pipeline.experiment.workspace import Workspace

    plan = read_grid(grid, ud)
    workspace = Workspace(Path("runs", "experiments", plan.name), plan.oracle_files)
    store = Store(plan.results or workspace.folder)
    known = store.read_all(plan.cells)
    cells = [cell for cell in select_cells(plan.cells, only or []) if cell not in known]
    outcome = Schedule(Corpora(plan.folders), workspace, store, InTurn(), console.print).run(cells, known)
    if outcome.failed:
        raise ParseGymError(f"{len(outcome.failed)} of {len(cells)} cells failed")
