"""Paired differences between two methods: same treebank, same seed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from scipy import stats

from parse_gym_pipeline.experiment.cells import Cell, Method
from parse_gym_pipeline.experiment.grid import Grid
from parse_gym_pipeline.experiment.store import Result


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval of the mean, or None for fewer than two values."""
    if len(values) < 2:
        return None
    half_width = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return fmean(values) - half_width, fmean(values) + half_width


@dataclass(frozen=True)
class Gain:
    """How much better a method scored than its baseline.

    Attributes:
        by_treebank: The differences of the pairs that are done, for each treebank that has some.
        planned: The number of pairs in the grid.
    """

    by_treebank: Mapping[str, Sequence[float]]
    planned: int

    @property
    def differences(self) -> list[float]:
        return [difference for group in self.by_treebank.values() for difference in group]

    @property
    def mean(self) -> float | None:
        return fmean(self.differences) if self.differences else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Each pair counts as one observation."""
        return mean_interval(self.differences)

    @property
    def treebank_means(self) -> list[float]:
        return [fmean(group) for group in self.by_treebank.values()]

    @property
    def interval_across_treebanks(self) -> tuple[float, float] | None:
        """Each treebank counts as one observation, so this is the interval that speaks of other treebanks."""
        return mean_interval(self.treebank_means)


class Findings:
    """A grid with the results that it has so far."""

    def __init__(self, grid: Grid, results: Mapping[Cell, Result]) -> None:
        self.grid, self.results, self._planned = grid, results, set(grid.cells)
        self._cells: dict[Method, dict[str, list[Cell]]] = {method: {} for method in grid.methods}
        for cell in grid.cells:
            self._cells[cell.method].setdefault(cell.treebank, []).append(cell)

    def cells(self, method: Method, treebank: str | None = None) -> list[Cell]:
        """Those in the grid, done or not."""
        groups = self._cells[method]
        return [cell for group in groups.values() for cell in group] if treebank is None else groups.get(treebank, [])

    def scores(self, method: Method, treebank: str, metric: str = "test_las") -> list[float]:
        return [self.results[cell].scores[metric] for cell in self.cells(method, treebank) if cell in self.results]

    def mean_over_treebanks(self, method: Method, metric: str = "test_las") -> float | None:
        """None until every treebank has a score, since means over different treebanks do not compare."""
        groups = [self.scores(method, treebank, metric) for treebank in self.grid.treebanks]
        return fmean(map(fmean, groups)) if all(groups) else None

    def baseline(self, method: Method) -> Method | None:
        """The static oracle under the same settings or, if the grid lacks that, the one without `all_trees`."""
        static = replace(method, oracle="static", oracle_pool=(), oracle_minutes=None)
        candidates = static, replace(static, all_trees=False)
        return next((one for one in candidates if one != method and one in self._cells), None)

    def comparisons(self) -> list[tuple[Method, Method]]:
        return [(method, baseline) for method in self.grid.methods if (baseline := self.baseline(method))]

    def gain(self, method: Method, baseline: Method, treebank: str | None = None, metric: str = "test_las") -> Gain:
        pairs = [(cell, replace(cell, method=baseline)) for cell in self.cells(method, treebank)]
        pairs = [pair for pair in pairs if pair[1] in self._planned]
        by_treebank: dict[str, list[float]] = {}
        for cell, partner in pairs:
            if cell in self.results and partner in self.results:
                difference = self.results[cell].scores[metric] - self.results[partner].scores[metric]
                by_treebank.setdefault(cell.treebank, []).append(difference)
        return Gain(by_treebank, len(pairs))

    def cautions(self, about_code: bool = True) -> list[str]:
        """What makes the stored cells less comparable than their settings suggest."""
        notes, done = [], self.results.items()
        if about_code and (versions := len({result.code["sources"] for _, result in done})) > 1:
            notes.append(f"The cells were made by {versions} versions of the code; each cell's file names its own.")
        for name, _ in _ambiguous({(cell.treebank, result.data.digest) for cell, result in done}):
            notes.append(f"The cells of {name} were made from different versions of its files.")
        weights = {(cell.method.label, result.oracle["digest"]) for cell, result in done if result.oracle}
        for name, count in _ambiguous(weights):
            notes.append(f"The cells of {name} were taught by {count} different oracle files.")
        if synthetic := dict.fromkeys(cell.treebank for cell, result in done if result.data.synthetic):
            notes.append(f"Synthetic data: {', '.join(synthetic)}.")
        return notes


def _ambiguous(pairs: set[tuple[str, str]]) -> list[tuple[str, int]]:
    return sorted((name, count) for name, count in Counter(name for name, _ in pairs).items() if count > 1)
