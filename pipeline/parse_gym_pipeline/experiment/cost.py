"""A rough estimate of CPU time, which stored results correct."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

from parse_gym_parser.training.recipes import find_recipe
from parse_gym_parser.training.schedules import EarlyStopping
from parse_gym_pipeline.experiment.cells import Cell, Method
from parse_gym_pipeline.experiment.corpora import DataFacts
from parse_gym_pipeline.experiment.store import Result

# Round figures from runs on Hungarian, on one core of a server.
WORDS_TRAINED_A_SECOND = {("paper", "base"): 6_500, ("tuned", "base"): 7_500, ("tuned", "small"): 10_000}
ORACLE_MINUTES = {"paper": 8.0, "tuned": 5.0}
CHECKS_BEFORE_STOPPING = 45
UNSEEN_TREEBANK = DataFacts(digest="", sentences=10_000, words=180_000, synthetic=False)


class CostModel:
    """Scales its guess for each recipe and size by how the stored cells of that kind compared with theirs."""

    def __init__(self, facts_at_hand: Callable[[str], DataFacts | None], results: Mapping[Cell, Result]) -> None:
        self._facts_at_hand = facts_at_hand
        self._stored_facts = {cell.treebank: result.data for cell, result in results.items()}
        self._spent: dict[tuple[str, str], float] = defaultdict(float)
        self._guessed: dict[tuple[str, str], float] = defaultdict(float)
        for cell, result in results.items():
            if cell.method.minutes is None:
                self._spent[_kind(cell.method)] += result.cpu_minutes
                self._guessed[_kind(cell.method)] += _guess(cell.method, result.data)

    def facts(self, treebank: str) -> DataFacts:
        return self._stored_facts.get(treebank) or self._facts_at_hand(treebank) or UNSEEN_TREEBANK

    def cell_minutes(self, cell: Cell) -> float:
        method, kind = cell.method, _kind(cell.method)
        scale = self._spent[kind] / self._guessed[kind] if self._guessed[kind] else 1
        return _capped(scale * _guess(method, self.facts(cell.treebank)), method.minutes)

    def oracle_minutes(self, method: Method) -> float:
        return _capped(ORACLE_MINUTES[method.recipe], method.oracle_minutes)


def _kind(method: Method) -> tuple[str, str]:
    return method.recipe, method.size


def _capped(minutes: float, budget: float | None) -> float:
    return minutes if budget is None else min(minutes, budget)


def _guess(method: Method, data: DataFacts) -> float:
    recipe = find_recipe(*_kind(method))
    batch_words = recipe.words_per_batch(data.words)
    if recipe.batch_sentences is not None:
        batch_words = math.ceil(recipe.batch_sentences * data.words / data.sentences)
    steps_per_epoch = math.ceil(data.words / batch_words)
    steps = recipe.schedule.planned_steps(data.words, steps_per_epoch)
    if isinstance(recipe.schedule, EarlyStopping):
        steps = min(steps, CHECKS_BEFORE_STOPPING * recipe.schedule.steps_between_checks(data.words, steps_per_epoch))
    return steps * batch_words / WORDS_TRAINED_A_SECOND[_kind(method)] / 60
