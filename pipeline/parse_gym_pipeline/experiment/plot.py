"""A plot of each method's gain over the static oracle or, in a grid without such pairs, of its scores."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from statistics import fmean

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parse_gym.escaping import terminal_text
from parse_gym_pipeline.experiment.comparison import Findings, mean_interval

# Names are text, not TeX, and the same results give the same file.
STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "parse-gym"}
MOST_COLUMNS, MOST_LETTERS = 3, 40
SEED_COLOUR, MEAN_COLOUR, OVERALL_COLOUR = "#9a9a9a", "#0072b2", "#d55e00"

Row = tuple[str, Sequence[float]]


def plot_svg(findings: Findings) -> str:
    return as_svg(lambda: draw(findings))


def as_svg(draw_figure: Callable[[], Figure]) -> str:
    text = io.StringIO()
    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        draw_figure().savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def draw(findings: Findings) -> Figure:
    treebanks, comparisons = findings.grid.treebanks, findings.comparisons()
    panels: list[tuple[str, list[Row]]] = []
    for method, baseline in comparisons:
        rows: list[Row] = [(name, findings.gain(method, baseline, name).differences) for name in treebanks]
        overall = [("all pairs", findings.gain(method, baseline).differences)] if len(rows) > 1 else []
        panels.append((method.label, rows + overall))
    for method in () if comparisons else findings.grid.methods:
        panels.append((method.label, [(name, findings.scores(method, name)) for name in treebanks]))

    columns = min(len(panels), MOST_COLUMNS)
    lines, height = math.ceil(len(panels) / columns), 0.9 + 0.28 * len(panels[0][1])
    figure = Figure(figsize=(max(6, 1 + 3.3 * columns), 0.5 + lines * height), layout="constrained")
    axes = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for panel, (title, rows) in zip(axes, panels, strict=False):
        _draw_panel(panel, title, rows, overall_row=len(treebanks))
        if comparisons:
            panel.axvline(0, color="black", linewidth=0.8, zorder=0)
    for unused in axes[len(panels) :]:
        unused.set_visible(False)
    measure = "Test LAS minus the static oracle's" if comparisons else "Test LAS"
    figure.supxlabel(f"{measure}: seeds (grey), mean and 95% interval", fontsize=10)
    return figure


def _draw_panel(panel: Axes, title: str, rows: Sequence[Row], overall_row: int) -> None:
    for place, (_, values) in enumerate(rows):
        if not values:
            continue
        colour = OVERALL_COLOUR if place == overall_row else MEAN_COLOUR
        if place != overall_row:
            panel.plot(values, [place + 0.22] * len(values), ".", color=SEED_COLOUR)
        # Two seeds give an interval of nine standard deviations each way, which would flatten all the others.
        if len(values) > 2 and (ends := mean_interval(values)):
            panel.plot(ends, [place, place], color=colour, linewidth=1.8)
        panel.plot(fmean(values), place, "D" if place == overall_row else "o", color=colour)
    panel.set_yticks(range(len(rows)), [_shortened(name) for name, _ in rows])
    panel.set_ylim(len(rows) - 0.4, -0.6)
    panel.set_title(_shortened(title), fontsize=10)
    panel.tick_params(labelbottom=True, left=False)
    panel.spines[["top", "right", "left"]].set_visible(False)


def _shortened(name: str) -> str:
    text = terminal_text(name)
    return text if len(text) <= MOST_LETTERS else f"{text[: MOST_LETTERS // 2]}…{text[1 - MOST_LETTERS // 2 :]}"
