"""How long a run lasts, how often it is checked on dev, and how its learning rate falls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

SMALL_TREEBANK_WORDS = 20_000
WARM_UP = 0.03  # of the run
FEWEST_CHECKS, MOST_STEPS_BETWEEN_CHECKS = 16, 500


@dataclass(frozen=True)
class FixedEpochs:
    """`epochs` passes over a small treebank. Larger ones get more steps, but fewer epochs."""

    epochs: int = 50
    name: str = "fixed-epochs"
    patience = math.inf

    def planned_steps(self, words: int, steps_per_epoch: int) -> int:
        return math.ceil(steps_per_epoch * self.epochs * min(1.0, SMALL_TREEBANK_WORDS / words) ** 0.4)

    def steps_between_checks(self, words: int, steps_per_epoch: int) -> int:
        return min(math.ceil(self.planned_steps(words, steps_per_epoch) / FEWEST_CHECKS), MOST_STEPS_BETWEEN_CHECKS)

    def rate_factor(self, share_done: float, checks_done: float) -> float:
        return min(0.1 + share_done / WARM_UP, 1.0, 2.0 * (1.05 - share_done))


@dataclass(frozen=True)
class EarlyStopping:
    """Ends after `patience` dev checks without a better LAS, or at `most_steps`.

    Checks come once an epoch, within the bounds `check_steps`. The rate falls by `decay` from each to the next.
    """

    most_steps: int = 50_000
    check_steps: Sequence[int] = (50, 2_000)
    decay: float = 0.97
    patience: int = 5
    name: str = "early-stopping"

    def planned_steps(self, words: int, steps_per_epoch: int) -> int:
        return self.most_steps

    def steps_between_checks(self, words: int, steps_per_epoch: int) -> int:
        fewest, most = self.check_steps
        return min(max(steps_per_epoch, fewest), most)

    def rate_factor(self, share_done: float, checks_done: float) -> float:
        return self.decay**checks_done


SCHEDULES = {kind.name: kind for kind in (FixedEpochs, EarlyStopping)}
