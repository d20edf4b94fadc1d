"""Reports on the cells that are done: Markdown, CSV and a plot."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from parse_gym.escaping import markdown_text
from parse_gym.files import atomic_write
from parse_gym.tables import csv_table, markdown_table
from parse_gym_pipeline.experiment.cells import Method
from parse_gym_pipeline.experiment.comparison import Findings
from parse_gym_pipeline.experiment.store import METRICS

PLOT_FILE = "gains.svg"
MISSING = "–"


def write_reports(findings: Findings, folder: Path) -> str:
    """Returns the Markdown."""
    from parse_gym_pipeline.experiment.plot import plot_svg

    report = markdown_report(findings)
    files = {
        "report.md": f"{report}\n![Test LAS by treebank and seed]({PLOT_FILE})\n",
        "cells.csv": csv_table(list(_cell_rows(findings))),
        "means.csv": csv_table(list(_mean_rows(findings))),
        "gains.csv": csv_table(list(_gain_rows(findings))),
        PLOT_FILE: plot_svg(findings),
    }
    for name, text in files.items():
        with atomic_write(folder / name) as stream:
            stream.write(text.encode())
    return report


def markdown_report(findings: Findings) -> str:
    grid, hours = findings.grid, sum(result.cpu_minutes for result in findings.results.values()) / 60
    exception = ', but those marked "raw text" had only the text of the test sets' * any(
        one.raw_text for one in grid.methods
    )
    parts = [
        f"# Experiment: {markdown_text(grid.name)}",
        f"{len(findings.results)} of {len(grid.cells)} cells are done, in {hours:.1f} CPU hours. "
        f"Parsers were given the treebanks' own tokens and tags{exception}.",
        *map(markdown_text, findings.cautions()),
        "## Test LAS",
        "Means over seeds. Where some are missing, brackets give the number done.",
        score_table(findings),
    ]
    if findings.comparisons():
        parts += [
            "## Test LAS gained over the static oracle",
            "A pair shares its treebank and its seed. Intervals are Student's t at 95%.",
            gain_table(findings),
            "## Dev LAS gained over the static oracle",
            "Choose settings by this table, not by the one above.",
            gain_table(findings, "dev_las"),
        ]
    return "\n\n".join(parts) + "\n"


def number(value: float | None, sign: str = "") -> str:
    return MISSING if value is None else f"{value:{sign}z.2f}"


def interval(ends: tuple[float, float] | None) -> str:
    return MISSING if ends is None else f"{number(ends[0], '+')} to {number(ends[1], '+')}"


def wins(differences: Sequence[float]) -> str:
    return f"{sum(difference > 0 for difference in differences)} of {len(differences)}" if differences else MISSING


def mean_score(findings: Findings, method: Method, treebank: str) -> str:
    scores, planned = findings.scores(method, treebank), len(findings.cells(method, treebank))
    count = f" ({len(scores)} of {planned})" if len(scores) < planned else ""
    return f"{fmean(scores):.2f}{count}" if scores else MISSING


def score_table(findings: Findings) -> str:
    methods = findings.grid.methods
    rows = [
        [markdown_text(treebank), *(mean_score(findings, method, treebank) for method in methods)]
        for treebank in findings.grid.treebanks
    ]
    if len(rows) > 1:
        rows.append(["**Mean**", *(number(findings.mean_over_treebanks(method)) for method in methods)])
    return markdown_table(["Treebank", *(markdown_text(method.label) for method in methods)], rows)


def gain_table(findings: Findings, metric: str = "test_las") -> str:
    rows = []
    for method, baseline in findings.comparisons():
        label, several = markdown_text(method.label), len(findings.grid.treebanks) > 1
        for treebank in [*findings.grid.treebanks, *[None] * several]:
            gain = findings.gain(method, baseline, treebank, metric)
            if gain.planned:
                name = "**All pairs**" if treebank is None else markdown_text(treebank)
                rows.append([label, name, number(gain.mean, "+"), interval(gain.interval), wins(gain.differences)])
        if len(means := gain.treebank_means) > 1:
            across = interval(gain.interval_across_treebanks)
            rows.append([label, "**Treebanks' means**", number(fmean(means), "+"), across, wins(means)])
    return markdown_table(["Method", "Treebank", "Gain", "95% interval", "Wins"], rows)


def _columns(method: Method) -> dict[str, Any]:
    keys = "oracle", "recipe", "size", "minutes", "all_trees", "incremental", "raw_text"
    return {"system": method.system.name} | {key: getattr(method, key) for key in keys}


def _cell_rows(findings: Findings) -> Iterator[dict[str, Any]]:
    for cell, result in findings.results.items():
        settings = {"treebank": cell.treebank} | _columns(cell.method) | {"seed": cell.seed}
        yield settings | result.scores | {"cpu_minutes": result.cpu_minutes} | result.code


def _mean_rows(findings: Findings) -> Iterator[dict[str, Any]]:
    for treebank in findings.grid.treebanks:
        for method in findings.grid.methods:
            if done := findings.scores(method, treebank):
                means = {metric: fmean(findings.scores(method, treebank, metric)) for metric in METRICS}
                spread = {"test_las_sd": stdev(done) if len(done) > 1 else None}
                yield {"treebank": treebank} | _columns(method) | {"seeds": len(done)} | means | spread


def _gain_rows(findings: Findings) -> Iterator[dict[str, Any]]:
    """The rows over all pairs have no treebank."""
    for method, baseline in findings.comparisons():
        for treebank in [*findings.grid.treebanks, None]:
            for metric in METRICS:
                gain = findings.gain(method, baseline, treebank, metric)
                if differences := gain.differences:
                    low, high = gain.interval or (None, None)
                    about = {"treebank": treebank} | _columns(method) | {"baseline": baseline.label, "metric": metric}
                    counts = {
                        "wins": sum(one > 0 for one in differences),
                        "losses": sum(one < 0 for one in differences),
                    }
                    yield about | {"pairs": len(differences), "gain": gain.mean, "low": low, "high": high} | counts
