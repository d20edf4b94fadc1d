"""What every oracle offers."""

from abc import ABC, abstractmethod

import numpy as np

from parse_gym.transitions.state import State, StateBatch, rows_of
from parse_gym.transitions.system import System


class Oracle(ABC):
    """Prices the actions of a state. To write your own, set `system` and implement `batch_costs`.

    Attributes:
        system: The transition system that it serves.
        name: What reports and model files call it.
        unit: "arcs", "return" (differences of Q-values) or "choice" (0 for one move, 1 for the others).
        dynamic: Whether its answers hold after mistakes, so that a parser may explore.
    """

    system: System
    name: str = "custom"
    unit: str = "arcs"
    dynamic: bool = True

    @property
    def identity(self) -> str:
        """What tells this oracle from another of the same system, when a run is resumed."""
        return self.name

    def costs(self, states: State | StateBatch) -> np.ndarray:
        """One float an action: 0 for the best, inf if illegal. A batch gives one row a state."""
        costs = self.batch_costs(StateBatch(self.system, rows_of(states, self.system)))
        return costs[0] if isinstance(states, State) else costs

    def margins(self, states: State | StateBatch) -> np.ndarray:
        """What a parser is taught, in the shape of `costs`: the costs plus any preference among free moves."""
        margins = self.batch_margins(StateBatch(self.system, rows_of(states, self.system)))
        return margins[0] if isinstance(states, State) else margins

    @abstractmethod
    def batch_costs(self, states: StateBatch) -> np.ndarray:
        """The costs as a float32 matrix, one row a state. A finished state's row is all inf."""

    def batch_margins(self, states: StateBatch) -> np.ndarray:
        return self.batch_costs(states)
