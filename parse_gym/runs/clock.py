"""The time that a run has spent, and the share of its budget that this is."""

import time

from parse_gym.compile_time import compile_time
from parse_gym.errors import ParseGymError


def check_minutes(budget: float | None) -> None:
    if budget is not None and not budget >= 0:
        raise ParseGymError(f"minutes is {budget}, but must be at least 0")


class Clock:
    """Counts minutes by the wall and by the CPU. Compiling, which only a first run does, counts as neither."""

    def __init__(self, budget: float | None = None) -> None:
        check_minutes(budget)
        self.budget, self._wall_start, self._cpu_start = budget, 0.0, 0.0
        self._wall_start, self._cpu_start = self.minutes, self.cpu_minutes

    @property
    def minutes(self) -> float:
        return (time.monotonic() - compile_time.wall) / 60 - self._wall_start

    @property
    def cpu_minutes(self) -> float:
        return (time.process_time() - compile_time.cpu) / 60 - self._cpu_start

    @property
    def minutes_left(self) -> float | None:
        return None if self.budget is None else max(self.budget - self.minutes, 0.0)

    def add(self, minutes: float, cpu_minutes: float) -> None:
        """Count the time that a resumed run had spent before it was stopped."""
        self._wall_start -= minutes
        self._cpu_start -= cpu_minutes

    def share_done(self, share_of_steps: float) -> float:
        """How far a schedule is, from 0 to 1: by its steps, or by the budget if that runs out sooner."""
        by_time = 0.0 if self.budget is None else self.minutes / self.budget if self.budget else 1.0
        return min(max(share_of_steps, by_time), 1.0)
