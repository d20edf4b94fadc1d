"""The table, the picture of the sweeps and the learning curves of some runs on ladder 2."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import trim_mean

from parse_gym.escaping import markdown_text
from parse_gym.ladder.ladder_2 import LEVELS, QUESTIONS
from parse_gym.ladder.meter import CURVE_POINTS
from parse_gym.tables import markdown_table, text_table
from parse_gym_pipeline.runner.figures import MISSING, missing_seeds, release_notes, shortened, svg, write_texts

RESAMPLES = 2_000
MEASURE = "Excess loss, %: lower is better"

Lines = Mapping[str, Mapping[float, Sequence[float]]]
"""For each agent, and each place on the x axis, one score a seed."""


def interquartile_mean(scores: Sequence[float]) -> tuple[float, float, float]:
    """The mean of the middle half, and the ends of its 95% percentile bootstrap interval (Agarwal et al. 2021)."""
    resamples = np.random.default_rng(0).choice(np.sort(scores), (RESAMPLES, len(scores)))
    low, high = np.percentile(trim_mean(resamples, 0.25, axis=1), [2.5, 97.5])
    return trim_mean(scores, 0.25), low, high


def write_sweep_report(runs: Sequence[Any], folder: Path) -> str:
    """Returns the table for a terminal."""
    budget, seeds = runs[0].settings["steps"], len({run.settings["seed"] for run in runs})
    taught = {run.settings["agent"] for run in runs if run.asked_expert}
    agents = {(agent := run.settings["agent"]): agent + " (expert)" * (agent in taught) for run in runs}
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    curves: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for run in runs:
        level, agent = run.settings["level"], agents[run.settings["agent"]]
        scores[level, agent].append(run.excess_loss_percent)
        for point, score in {round(steps * CURVE_POINTS / budget): one for steps, one in run.curve.items()}.items():
            curves[level][agent][point * budget / CURVE_POINTS].append(score)

    names, sweeps = list(agents.values()), defaultdict(list)
    for one in LEVELS:
        if one.name in curves:
            sweeps[one.sweep].append(one.name)
    rows = [
        [level, *(score_cell(scores[level, name], seeds) for name in names)] for own in sweeps.values() for level in own
    ]
    most_steps = (max(run.steps_taken for run in runs if run.settings["agent"] == agent) for agent in agents)
    rows.append(["Most steps taken", *(f"{steps:,}" for steps in most_steps)])
    spread = f"interquartile mean [95% bootstrap interval] of {seeds} seeds" if seeds > 1 else "one seed"
    heading = "\n\n".join([f"Excess loss, %, on ladder 2 within {budget:,} steps: {spread}", *release_notes(runs)])
    table = markdown_table(["Level", *map(markdown_text, names)], rows)
    columns = max(map(len, sweeps.values()))
    texts = {
        "table.md": f"{heading}\n\n{table}\n",
        "plot.svg": svg(3 + 3.3 * len(sweeps), 3.6, partial(_draw_sweeps, sweeps, names, scores)),
        "curves.svg": svg(3 + 3 * columns, 0.8 + 2.4 * len(sweeps), partial(_draw_curves, sweeps, names, curves)),
    }
    write_texts(folder, texts)
    return f"{heading}\n\n{text_table(['Level', *names], rows)}"


def score_cell(scores: Sequence[float], seeds: int, digits: int = 1) -> str:
    if not scores:
        return MISSING
    middle, low, high = (f"{one:.{digits}f}" for one in interquartile_mean(scores))
    return f"{middle}{f' [{low}, {high}]' * (len(scores) > 1)}{missing_seeds(scores, seeds)}"


def _draw_sweeps(sweeps: Mapping[str, list[str]], agents: list[str], scores: Any, figure: Figure) -> None:
    grid = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
    for axes, (sweep, levels) in zip(grid, sweeps.items(), strict=True):
        lines: Lines = {agent: dict(enumerate(scores[level, agent] for level in levels)) for agent in agents}
        _draw_lines(axes, agents, lines)
        question, difficulty = QUESTIONS[sweep]
        axes.set_xticks(range(len(levels)), [level.partition("-")[2] for level in levels])
        axes.set_title(question, fontsize=10)
        axes.set_xlabel(difficulty)
    _label(figure, agents)


def _draw_curves(sweeps: Mapping[str, list[str]], agents: list[str], curves: Any, figure: Figure) -> None:
    grid = figure.subplots(len(sweeps), max(map(len, sweeps.values())), sharey=True, squeeze=False)
    for row, levels in zip(grid, sweeps.values(), strict=True):
        for axes, level in zip(row, levels, strict=False):
            _draw_lines(axes, agents, curves[level])
            axes.set_title(level, fontsize=10)
            axes.locator_params("x", nbins=4)
        for unused in row[len(levels) :]:
            unused.set_visible(False)
    figure.supxlabel("Steps; the scores are of the dev sentences", fontsize=10)
    _label(figure, agents)


def _draw_lines(axes: Axes, agents: list[str], lines: Lines) -> None:
    """One line for each agent, even if it is empty, so that the legend of any panel fits all."""
    for number, agent in enumerate(agents):
        places = sorted(place for place, scores in lines[agent].items() if scores)
        middle, low, high = np.reshape([interquartile_mean(lines[agent][place]) for place in places], (-1, 3)).T
        axes.plot(places, middle, marker="osD^v<>"[number % 7], markersize=4, color=f"C{number}")
        axes.fill_between(places, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)


def _label(figure: Figure, agents: list[str]) -> None:
    figure.legend(figure.axes[0].lines[: len(agents)], map(shortened, agents), loc="outside right center")
    figure.supylabel(MEASURE, fontsize=10)
