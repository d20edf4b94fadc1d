"""A section of the page, and what several of them share."""

import json
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from parse_gym.escaping import markdown_text
from parse_gym.tables import markdown_table
from parse_gym_pipeline.experiment.comparison import Findings
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.plot import plot_svg
from parse_gym_pipeline.experiment.reports import gain_table
from parse_gym_pipeline.experiment.store import Store

HERE = Path(__file__).resolve().parents[1]
FEWEST_OBSERVATIONS = 3
NOT_RUN = "not yet run"


@dataclass
class Section:
    """`claims` are rows of the table at the top, and `plots` draw the SVG file for each path under docs/."""

    title: str
    parts: list[str]
    claims: list[list[str]] = field(default_factory=list)
    plots: dict[str, Callable[[], str]] = field(default_factory=dict)


def load_findings(name: str, results: Path) -> Findings:
    grid = read_grid(HERE / "grids" / f"{name}.toml")
    return Findings(grid, Store(results / name).read_all(grid.cells))


def load_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None


def load_runs(path: Path, *keys: str) -> dict[Any, list[dict]]:
    """Grouped by the values of the keys."""
    groups: dict[Any, list[dict]] = {}
    for run in load_json(path) or []:
        groups.setdefault(itemgetter(*keys)(run), []).append(run)
    return groups


def wrapped(text: str) -> str:
    """Each paragraph anew. The later lines of a list item are indented."""
    return "\n\n".join(
        textwrap.fill(one, 120, subsequent_indent="  " * one.startswith("- "), break_on_hyphens=False)
        for one in text.split("\n\n")
    )


def table_section(title: str, line: str, about: str, header: list[str], rows: list[list[str]]) -> Section:
    """`line` is the command that measures it."""
    table = markdown_table(header, rows) if rows else f"{NOT_RUN.capitalize()}."
    return Section(title, [wrapped(about), table, command(line)])


def command(text: str) -> str:
    return f"```sh\n{text}\n```"


def grid_section(title: str, about: str, findings: Findings, tables: list[str], claims: list[list[str]]) -> Section:
    name, hours = findings.grid.name, sum(result.cpu_minutes for result in findings.results.values()) / 60
    status = f"{len(findings.results)} of {len(findings.grid.cells)} cells are done, in {hours:.1f} CPU hours."
    parts = [command(f"parse-gym experiment benchmarks/grids/{name}.toml"), about]
    section = Section(
        title, [*parts, " ".join([status, *map(markdown_text, findings.cautions(about_code=False))]), *tables], claims
    )
    if any(findings.gain(*pair).differences for pair in findings.comparisons()):
        path = f"images/{name}-gains.svg"
        section.parts += [gain_table(findings), f"![Gains over the static oracle]({path})"]
        section.plots[path] = partial(plot_svg, findings)
    return section
