"""What every oracle offers."""

from abc import ABC, abstractmethod

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.oracles.advice import Advice, advice_from_costs
from parse_gym.transitions.state import State, StateBatch, rows_of
from parse_gym.transitions.system import System

RETURN_PER_ARC = 1.5  # about what the paper's reward charges for one lost arc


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
        """The costs plus any preference among free moves, in the oracle's own unit."""
        margins = self.batch_margins(StateBatch(self.system, rows_of(states, self.system)))
        return margins[0] if isinstance(states, State) else margins

    def advice(self, states: State | StateBatch) -> Advice:
        """What to teach a learner: whole costs, the moves that are right, and how far the others should trail."""
        advice = self.batch_advice(StateBatch(self.system, rows_of(states, self.system)))
        return Advice(*(array[0] for array in advice)) if isinstance(states, State) else advice

    def learn_from(self, mistakes: StateBatch) -> None:  # noqa: B027 (most oracles learn nothing)
        """A parser in training calls this with the states that its mistakes have led to."""

    @abstractmethod
    def batch_costs(self, states: StateBatch) -> np.ndarray:
        """The costs as a float32 matrix, one row a state. A finished state's row is all inf."""

    def batch_margins(self, states: StateBatch) -> np.ndarray:
        return self.batch_costs(states)

    def batch_advice(self, states: StateBatch) -> Advice:
        gaps = self._gaps(states, self.batch_costs(states))
        costs = np.floor(gaps + np.float32(0.5))
        if type(self).batch_margins is not Oracle.batch_margins:  # it has preferences of its own
            gaps = self._gaps(states, self.batch_margins(states))
            return Advice.from_gaps(np.where(gaps == 0, np.float32(0), costs), gaps)
        return advice_from_costs(states, costs) if self.unit == "arcs" else Advice.from_gaps(costs, gaps)

    def _gaps(self, states: StateBatch, prices: np.ndarray) -> np.ndarray:
        """How much worse each action is than the best, in arcs. A subclass's prices are checked first."""
        legal, prices = states.action_masks > 0, np.asarray(prices, np.float32)
        if prices.shape != legal.shape:
            raise ParseGymError(f"the oracle {self.name} gave prices of shape {prices.shape}, not {legal.shape}")
        if not np.isfinite(prices[legal]).all():
            raise ParseGymError(f"the oracle {self.name} gave a legal move a price that is not a finite number")
        best = prices.min(axis=1, keepdims=True, where=legal, initial=np.finfo(np.float32).max)
        return np.where(legal, prices - best, np.float32(np.inf)) / (RETURN_PER_ARC if self.unit == "return" else 1)
