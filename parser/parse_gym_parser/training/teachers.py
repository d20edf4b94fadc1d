"""What `train_parser` takes for an oracle."""

from typing import Any

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.oracles.base import Oracle
from parse_gym.transitions.state import StateBatch


def as_oracle(teacher: Any) -> Oracle:
    if isinstance(teacher, Oracle):
        return teacher
    if not hasattr(teacher, "margins"):
        raise ParseGymError(f"oracle must be an Oracle, not a {type(teacher).__name__}: see parse_gym.load_oracle")
    return _MarginsOnly(teacher)


class _MarginsOnly(Oracle):
    """An object that is no `Oracle`, but has a `system` and `margins` in arcs."""

    def __init__(self, teacher: Any) -> None:
        self._teacher, self.system = teacher, teacher.system
        self.name, self.dynamic = getattr(teacher, "name", self.name), getattr(teacher, "dynamic", self.dynamic)

    @property
    def identity(self) -> str:
        return getattr(self._teacher, "identity", self.name)

    def batch_costs(self, states: StateBatch) -> np.ndarray:
        return self._teacher.margins(states)

    batch_margins = batch_costs  # so that its preferences are taught, and not the plain policy's
