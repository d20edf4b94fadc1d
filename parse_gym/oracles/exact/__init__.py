"""Exact oracles: the true cost of every action, in any transition system."""

from typing import TYPE_CHECKING

from parse_gym.lazy import lazy_exports

if TYPE_CHECKING:
    from parse_gym.oracles.exact.oracle import DEFAULT_BUDGET, BudgetExceededError, ExactOracle

__all__ = ["DEFAULT_BUDGET", "BudgetExceededError", "ExactOracle"]

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, dict.fromkeys(__all__, "oracle"))
