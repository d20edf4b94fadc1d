"""What an oracle tells a learner: the teaching rule.

Many moves are free: with a swap, `shift` nearly always is. A learner that is told that all of them are right learns far
less than from a static oracle, so only the free moves that make progress are its targets.
"""

from typing import NamedTuple

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import compiled, hot
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE
from parse_gym.transitions.plain import can_swap, make_plan, new_plan, plain_action
from parse_gym.transitions.state import State, StateBatch, rows_of
from parse_gym.transitions.system import ARC_EAGER, FAMILY

# In arcs: a mere preference is still taught, and a disaster does not drown the rest.
LEAST_MARGIN, LARGEST_MARGIN = 0.4, 1.5
GOLD_ARC, PLAIN_MOVE, LAST_RESORT = range(3)  # how late a free move should come


class Advice(NamedTuple):
    """One number an action in each array; for a batch, one row a state.

    Attributes:
        costs: Whole arcs: exactly 0 for a free move, and inf for an illegal one.
        targets: True for the moves to teach as right. They are free, and there is one in every unfinished state.
        margins: How far each move should trail the best target, in arcs: 0 for a target, inf for an illegal move.
    """

    costs: np.ndarray
    targets: np.ndarray
    margins: np.ndarray

    @classmethod
    def from_gaps(cls, costs: np.ndarray, gaps: np.ndarray) -> "Advice":
        """From whole costs, and from how much worse each move is than the targets, whose gaps are 0."""
        targets, margins = gaps == 0, np.minimum(np.maximum(gaps, LEAST_MARGIN), LARGEST_MARGIN)
        margins[targets], margins[np.isinf(gaps)] = 0, np.inf
        return cls(costs, targets, margins)


@hot
def lateness(table: np.ndarray, row: np.ndarray, action: int) -> int:
    """A gold arc that is ready comes first. Detours come last, and so do wrong arcs that clear no word away."""
    if kernel.builds_gold_arc(table, row, action):
        return GOLD_ARC
    _, dependent, leaving = kernel.outcome(table, row, action)
    is_idle_arc = dependent != NONE and leaving == NONE
    return LAST_RESORT if is_idle_arc or kernel.is_detour(table, row, action) else PLAIN_MOVE


@hot
def any_free_move_will_do(table: np.ndarray) -> bool:
    """In arc-eager every move makes progress. To rank the free ones would teach what only the gold tree shows."""
    return table[0, FAMILY] == ARC_EAGER


def advice_from_costs(states: StateBatch, costs: np.ndarray) -> Advice:
    """For an oracle with no preferences of its own.

    The targets are the free gold arcs and the plain policy's move, if that is free; or else the earliest free moves.
    """
    gaps = np.array(costs, np.float32, order="C")
    _mark_delays(states.system.table, rows_of(states, states.system), gaps)
    return Advice.from_gaps(costs, gaps)


@compiled
def _mark_delays(table: np.ndarray, rows: np.ndarray, gaps: np.ndarray) -> None:
    plan = new_plan(rows)
    for index in range(len(rows)):
        row, gap = rows[index], gaps[index]
        if kernel.is_done(row) or any_free_move_will_do(table):
            continue
        if can_swap(table):
            make_plan(row, plan)
        plain, earliest = plain_action(table, row, plan, True), LAST_RESORT
        for action in range(len(table)):
            if gap[action] == 0:
                earliest = min(earliest, GOLD_ARC if action == plain else lateness(table, row, action))
        for action in range(len(table)):
            if gap[action] == 0 and action != plain and lateness(table, row, action) > earliest:
                gap[action] = LEAST_MARGIN


def label_costs(states: State | StateBatch, gold_labels: np.ndarray | list, labels: np.ndarray | list) -> np.ndarray:
    """What each label adds to each action's cost: 1 for a wrong label on a gold arc, and else 0.

    A word with a wrong head is wrong whatever its label. The shape is (actions, labels), with the states in front for
    a batch.

    Args:
        gold_labels: Each word's label, or None if it is unknown; for a batch, one such list a state.
        labels: The labels that the parser can give, as strings or numbers.
    """
    if isinstance(states, State):
        return label_costs(State.batch([states]), [gold_labels], labels)[0]
    if [len(one) for one in gold_labels] != states.lengths.tolist():
        raise ParseGymError("gold_labels needs a label, or None, for each word of each state")
    arcs, gold, choices = states.arcs, states.gold_heads, np.asarray(labels)
    costs = np.zeros((*arcs.shape[:2], len(choices)), np.float32)
    for state, action in zip(*np.nonzero(arcs[..., 1] > 0), strict=True):
        head, dependent = arcs[state, action]
        if gold[state, dependent - 1] == head and (label := gold_labels[state][dependent - 1]) is not None:
            costs[state, action] = choices != label
    return costs
