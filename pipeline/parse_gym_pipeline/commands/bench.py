"""`parse-gym bench`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from parse_gym.cli import options
from parse_gym.cli.console import console, progress_bar
from parse_gym.files import atomic_write


def bench(
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT...",
            help="random, sb3-dqn, maskable-ppo, dqn, cloning, dagger, aggrevate, or FILE.py:FUNCTION, which gets a "
            "level and a seed and returns a policy. By default, all of ours.",
        ),
    ] = None,
    level: Annotated[list[str] | None, typer.Option(help="Run only this level. Repeat it for several.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs of each agent on each level.")] = 3,
    steps: Annotated[int | None, typer.Option(min=1, help="Another budget than the ladder's, for a trial.")] = None,
    out: Annotated[str, typer.Option(metavar="DIR", help="For the runs, the table and the plot.")] = "runs/bench",
    as_json: options.JsonOption = False,
) -> None:
    """Train and score agents on a ladder of generated tasks. A run that is already in --out is not made again."""
    from parse_gym.ladder.levels import LEVELS, load_level
    from parse_gym_agents.baselines import BASELINES
    from parse_gym_pipeline.bench.report import Report
    from parse_gym_pipeline.bench.runs import load_agent, run_ladder
    from parse_gym_pipeline.bench.store import RunStore

    levels = [load_level(name) for name in dict.fromkeys(level or LEVELS)]
    levels = [one if steps is None else replace(one, steps=steps) for one in levels]
    chosen = [load_agent(name) for name in dict.fromkeys(agents or BASELINES)]
    with progress_bar("Training") as progress:
        runs = run_ladder(chosen, levels, seeds, RunStore(Path(out, "runs.json")), progress)
    report = Report(runs)
    for name, text in {"table.md": report.markdown(), "plot.svg": report.svg()}.items():
        with atomic_write(Path(out, name)) as stream:
            stream.write(text.encode())
    print(json.dumps(runs) if as_json else report.text())
    console.print(f"The runs, the table and the plot are in {out}.")
