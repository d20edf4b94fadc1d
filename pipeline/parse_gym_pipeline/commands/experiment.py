"""`parse-gym experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from parse_gym.errors import ParseGymError


def experiment(
    grid: Annotated[Path, typer.Argument(metavar="GRID.toml", help="Treebanks, systems, oracles, recipes and seeds.")],
    workers: Annotated[int | None, typer.Option(min=1, help="Cells at a time. By default, one a core.")] = None,
    address: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Use this running Ray cluster.")] = None,
    in_turn: Annotated[bool, typer.Option("--in-turn", help="Run one cell after another, in this process.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Run part of the grid: treebank=hu or seed=1,2.")
    ] = None,
    redo_changed: Annotated[
        bool, typer.Option("--redo-changed", help="Run cells again whose treebank or oracle file has changed.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells and estimate their cost.")] = False,
    report: Annotated[bool, typer.Option("--report", help="Only report on the cells that are done.")] = False,
    ud: Annotated[
        Path | None,
        typer.Option(metavar="DIR", envvar="PARSE_GYM_UD", help="Look for treebanks here before downloading them."),
    ] = None,
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For oracles and checkpoints. By default runs/experiments/GRID.")
    ] = None,
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default the grid's `results`, or else the work folder.")
    ] = None,
) -> None:
    """Train and compare a grid of parsers. Skips those that are done, and reports means and paired intervals."""
    if in_turn and (address is not None or (workers or 1) > 1):
        raise ParseGymError("--in-turn runs one cell at a time here, so it cannot go with --address or --workers")
    if dry_run and report:
        raise ParseGymError("give --dry-run or --report, not both")
    if ud is not None and not ud.is_dir() and not report:
        raise ParseGymError(f"{ud}: no such folder, but --ud or PARSE_GYM_UD names it")

    from parse_gym_pipeline.commands.experiment_session import Session
    from parse_gym_pipeline.experiment.grid import read_grid

    session = Session(read_grid(grid, ud), work, results)
    if report:
        session.report()
        return
    cells = session.choose_cells(only or [], redo_changed)
    if dry_run:
        session.describe(cells, only or [])
    else:
        session.run(cells, address, workers, in_turn)
