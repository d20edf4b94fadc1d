"""From a tuned network's outputs to costs in arcs and margins for teaching.

The network estimates two things for each action: the arcs that will be lost, and the effort (swaps, arcs that skip a
word) that the best way on will take.
"""

import numpy as np

from parse_gym.jit import compiled, hot
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE
from parse_gym.transitions.system import System

OUTPUT_GROUPS = {"return": 1, "arcs": 2}

FREE = 0.5  # a gap in arcs below this rounds to none
WASTEFUL_GAP = 0.25  # half of one swap's effort
WASTEFUL, UNTIMELY = 0.3, 0.2  # the preferences, in arcs
TIE_BREAK = 0.02  # how much of the network's own ranking the costs keep, so that their argmin is its safest choice


def move_efforts(system: System) -> np.ndarray:
    """How far each move's lossless reward falls short of a plain move's. Every parse attaches each word once."""
    return np.array([(move.kind == "attach") - move.lossless_reward for move in system.moves], np.float32).clip(0)


@hot
def _builds_gold_arc(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    head, dependent = kernel.arc_of(table, row, action)
    return (
        dependent != NONE and kernel.gold_head(row, dependent) == head and not kernel.arcs_lost_by(table, row, action)
    )


@compiled
def prices_in_arcs(table: np.ndarray, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The costs and the margins, stacked. True costs are whole numbers, so the network's are rounded."""
    actions = len(table)
    prices = np.full((2, len(rows), actions), np.inf, np.float32)
    arcs, lateness = np.empty(actions, np.float32), np.empty(actions, np.int64)
    for index in range(len(rows)):
        row, costs, margins = rows[index], prices[0, index], prices[1, index]
        if kernel.is_done(row):
            continue
        least = np.float32(np.inf)
        for action in range(actions):
            arcs[action] = -outputs[index, action] if kernel.is_legal(table, row, action) else np.inf
            least = min(least, arcs[action])
        ease, most_ease, earliest, safest = outputs[index, actions + 1 :], -np.inf, 2, np.inf
        for action in range(actions):
            arcs[action] -= least
            if arcs[action] < FREE:
                most_ease = max(most_ease, ease[action])
        for action in range(actions):
            if arcs[action] < FREE:
                is_gold = _builds_gold_arc(table, row, action)
                lateness[action] = 0 if is_gold else 2 if kernel.is_detour(table, row, action) else 1
                if most_ease - ease[action] < WASTEFUL_GAP:
                    earliest = min(earliest, lateness[action])
        for action in range(actions):
            if arcs[action] < FREE:
                margins[action] = WASTEFUL * (most_ease - ease[action] >= WASTEFUL_GAP)
                margins[action] += UNTIMELY * (lateness[action] > earliest)
                costs[action] = arcs[action] + margins[action] / 2
                safest = min(safest, costs[action])
        for action in range(actions):
            if arcs[action] < FREE:
                costs[action] = TIE_BREAK * (costs[action] - safest)
            else:
                costs[action] = margins[action] = np.floor(arcs[action] + FREE)
    return prices
