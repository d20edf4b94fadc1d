"""Which trees a transition system can build."""

from typing import NamedTuple

import numpy as np

from parse_gym.oracles.static import plain_play_derives
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import SYSTEMS, SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees

PLAIN_PLAY_IS_COMPLETE = ("standard", "attardi", "swap", "hybrid")
TREES_PER_SEARCH = 1024


class Derivability(NamedTuple):
    """Two boolean arrays, by tree. A tree that is in neither is proven to be out of the system's reach."""

    derivable: np.ndarray
    undecided: np.ndarray


def derivable(system: SystemLike, trees: TreesLike) -> np.ndarray:
    """For each tree of a treebank, or each list of heads, whether a way to build it was found."""
    return derivability(system, trees).derivable


def derivability(system: SystemLike, trees: TreesLike, budget: int | None = None) -> Derivability:
    """Like `derivable`, and also says for which trees the search ran out of its budget of nodes."""
    system, trees = load_system(system), load_trees(trees)
    found, undecided = plain_play_derives(system, trees), np.zeros(len(trees), bool)
    if found.all() or any(system.has_moves_of(SYSTEMS[name]) for name in PLAIN_PLAY_IS_COMPLETE):
        return Derivability(found, undecided)

    from parse_gym.oracles.exact import DEFAULT_BUDGET, search  # compiled code that the cases above do without

    budget = search.checked_budget(DEFAULT_BUDGET if budget is None else budget)
    missed = np.flatnonzero(~found)
    for first in range(0, len(missed), TREES_PER_SEARCH):
        which = missed[first : first + TREES_PER_SEARCH]
        starts = StateBatch.initial(system, trees.select(which))
        losses = search.least_losses(starts, budget, which, most=0)
        found[which], undecided[which] = losses == 0, losses == search.UNKNOWN
    return Derivability(found, undecided)
