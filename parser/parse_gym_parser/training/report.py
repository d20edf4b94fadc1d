"""What a training run did."""

from dataclasses import dataclass
from typing import NamedTuple


class DevScores(NamedTuple):
    dev_uas: float
    dev_las: float
    dev_las_from_words: float | None = None
    dev_upos: float | None = None

    @property
    def merit(self) -> float:
        """What the saved model is chosen by."""
        return self.dev_las if self.dev_las_from_words is None else (self.dev_las + self.dev_las_from_words) / 2


@dataclass
class TrainingReport:
    """Times add up over a resumed run.

    Attributes:
        dev_uas: Of the saved model, in percent, as the official scorer counts.
        dev_las: Likewise. The saved model has the best, or the best mean of this and the next.
        dev_las_from_words: For a model that tags, the LAS when it is given no tags.
        dev_upos: The accuracy of its UPOS.
        best_step: The step at which the saved model was taken.
        trees: How many trees were trained on.
        trees_skipped: Left out because the system cannot derive them.
        trees_too_long: Left out because one such tree would make a step slow and large.
        trees_lifted: Made derivable for a static oracle, by lifting crossing arcs.
        trees_held_out: Set aside as the dev set, when none was given.
        heads_unknown: How many training words have no HEAD. Dev scores count only the words that have one.
        minutes: By the clock, which is what a budget counts. No time includes compiling.
        oracle_seconds: Spent asking the oracle.
        step_seconds: Spent on training steps, `oracle_seconds` included.
        cut_short: Whether the time budget ended the run before its steps were done.
    """

    dev_uas: float = 0.0
    dev_las: float = 0.0
    steps: int = 0
    best_step: int = 0
    trees: int = 0
    trees_skipped: int = 0
    trees_lifted: int = 0
    trees_held_out: int = 0
    minutes: float = 0.0
    cpu_minutes: float = 0.0
    oracle_seconds: float = 0.0
    step_seconds: float = 0.0
    cut_short: bool = False
    trees_too_long: int = 0
    dev_las_from_words: float | None = None
    dev_upos: float | None = None
    heads_unknown: int = 0

    @property
    def _dev_scores(self) -> DevScores:
        return DevScores(self.dev_uas, self.dev_las, self.dev_las_from_words, self.dev_upos)
