"""The table and the plot of some runs on the ladder."""

from collections.abc import Sequence
from statistics import fmean

from matplotlib.figure import Figure

from parse_gym.escaping import markdown_text, terminal_text
from parse_gym.tables import markdown_table, text_table
from parse_gym_pipeline.bench.store import Run
from parse_gym_pipeline.experiment.comparison import mean_interval
from parse_gym_pipeline.experiment.plot import MEAN_COLOUR, OVERALL_COLOUR, SEED_COLOUR, as_svg

COLUMNS, TICKS = 3, (0, 1, 3, 10, 30, 100)


class Report:
    """Every agent must have runs on every level, as `run_ladder` gives them."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.optima = {run["level"]: run["optimum"] for run in runs}
        self.agents = list(dict.fromkeys(run["agent"] for run in runs))
        self.scores: dict[tuple[str, str], list[float]] = {}
        for run in runs:
            self.scores.setdefault((run["level"], run["agent"]), []).append(run["excess_loss_percent"])
        seeds, first = len({run["seed"] for run in runs}), runs[0]
        self.title = f"Excess loss, %, on ladder {first['ladder']} after {first['steps']:,} steps: " + (
            f"mean ± 95% interval of {seeds} seeds" if seeds > 1 else "one seed"
        )

    def text(self) -> str:
        return f"{self.title}\n\n{text_table(['Level', 'optimum', *self.agents], self._rows())}"

    def markdown(self) -> str:
        return (
            f"{self.title}\n\n{markdown_table(['Level', 'optimum', *map(markdown_text, self.agents)], self._rows())}\n"
        )

    def svg(self) -> str:
        return as_svg(self._draw)

    def _rows(self) -> list[list[str]]:
        return [
            [level, f"{optimum:.1f}", *(mean_and_error(self.scores[level, agent]) for agent in self.agents)]
            for level, optimum in self.optima.items()
        ]

    def _draw(self) -> Figure:
        columns = min(len(self.optima), COLUMNS)
        rows = -(-len(self.optima) // columns)
        size = 1.5 + 3 * columns, 0.5 + rows * (0.7 + 0.25 * len(self.agents))
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for panel, (level, optimum) in zip(panels, self.optima.items(), strict=False):
            panel.axvline(optimum, color=OVERALL_COLOUR, linestyle="--", linewidth=1)
            for place, agent in enumerate(self.agents):
                scores = self.scores[level, agent]
                panel.plot(scores, [place] * len(scores), "|", color=SEED_COLOUR, markersize=11)
                panel.plot(fmean(scores), place, "o", color=MEAN_COLOUR, markersize=5)
            panel.set_xscale("symlog", linthresh=1, linscale=0.5)
            panel.set_xticks(TICKS, map(str, TICKS))
            panel.set_yticks(range(len(self.agents)), map(terminal_text, self.agents))
            panel.set(title=level, xlim=(-0.1, 120), ylim=(len(self.agents) - 0.5, -0.5))
            panel.spines[["top", "right"]].set_visible(False)
        for panel in panels[len(self.optima) :]:
            panel.set_visible(False)
        figure.supxlabel("Excess loss, %: seeds, their mean, and the optimum (dashed)", fontsize=10)
        return figure


def mean_and_error(scores: Sequence[float], digits: int = 1) -> str:
    """The mean, and half the width of its 95% interval."""
    interval, mean = mean_interval(scores), fmean(scores)
    return f"{mean:.{digits}f}" + ("" if interval is None else f" ± {interval[1] - mean:.{digits}f}")
