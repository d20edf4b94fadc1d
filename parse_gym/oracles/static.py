"""Static oracles: one right move a state, trustworthy only until the first mistake."""

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import compiled
from parse_gym.oracles.base import Oracle
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import can_swap, make_plan, new_plan, plain_action
from parse_gym.transitions.state import StateBatch, rows_of
from parse_gym.transitions.system import LEFT_HYBRID, SYSTEMS, System
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.packed import Trees


class StaticOracle(Oracle):
    """Gives 0 to one legal move and 1 to the others. Swaps come late, unless `eager`."""

    unit = "choice"
    dynamic = False

    def __init__(self, system: System, *, eager: bool = False) -> None:
        if not self.supports(system):
            raise ParseGymError(
                f"{system.name} has no static oracle: with these moves, sorting by swaps misses some trees. "
                "Use a learned oracle or the exact one"
            )
        self.system, self.name, self._lazy = system, "static-eager" if eager else "static", not eager

    @staticmethod
    def supports(system: System) -> bool:
        if system.has_kind("swap"):
            return system.has_moves_of(SYSTEMS["swap"])
        return not system.has_kind("swap-buffer") or LEFT_HYBRID.effect in system.effects

    def batch_costs(self, states: StateBatch) -> np.ndarray:
        return _costs(self.system.table, rows_of(states, self.system), self._lazy)

    def derives(self, trees: TreesLike) -> np.ndarray:
        """For each tree of a treebank, or each list of heads, whether following this oracle rebuilds it."""
        return plain_play_derives(self.system, load_trees(trees), lazy=self._lazy)


def plain_play_derives(system: System, trees: Trees, *, lazy: bool = True) -> np.ndarray:
    return _derives(system.table, kernel.new_rows(1, trees.longest), trees.heads, trees.offsets, lazy)


@compiled
def _costs(table: np.ndarray, rows: np.ndarray, lazy: bool) -> np.ndarray:
    costs, plan = np.empty((len(rows), len(table)), np.float32), new_plan(rows)
    initial = np.empty(rows.shape[1], np.int16)
    for index in range(len(rows)):
        row = rows[index]
        for action in range(len(table)):
            costs[index, action] = 1 if kernel.is_legal(table, row, action) else np.inf
        if not kernel.is_done(row):
            if can_swap(table):  # the order to sort into is fixed at the start of the sentence
                kernel.restart(row, initial)
                make_plan(initial, plan)
            costs[index, plain_action(table, row, plan, lazy)] = 0
    return costs


@compiled
def _derives(table: np.ndarray, rows: np.ndarray, heads: np.ndarray, offsets: np.ndarray, lazy: bool) -> np.ndarray:
    derived, row, plan = np.empty(len(offsets) - 1, np.bool_), rows[0], new_plan(rows)
    for tree in range(len(derived)):
        kernel.start(row, heads[offsets[tree] : offsets[tree + 1]])
        if can_swap(table):
            make_plan(row, plan)
        while not kernel.is_done(row):
            kernel.apply(table, row, plain_action(table, row, plan, lazy))
        derived[tree] = kernel.arcs_lost(row) == 0
    return derived
