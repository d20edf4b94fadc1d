"""From a tuned network's outputs to costs in arcs and margins for teaching.

The network estimates two things for each action: the arcs that will be lost, and the effort (swaps, arcs that skip a
word) that the best way on will take.
"""

from collections.abc import Callable

import numpy as np

from parse_gym.jit import compiled, hot
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import ATTACH, KIND, SWAP
from parse_gym.transitions.system import System

OUTPUT_GROUPS = {"return": 1, "arcs": 2}

FREE = 0.5  # a gap in arcs below this rounds to none
WASTEFUL_GAP = 0.25  # half of one swap's effort
WASTEFUL, UNTIMELY = 0.3, 0.2  # the preferences, in arcs
TIE_BREAK = 0.02  # how much of the network's own ranking the costs keep, so that their argmin is its safest choice

DOUBT = 0.15
LOOKAHEAD = 2


def move_efforts(system: System) -> np.ndarray:
    """How far each move's lossless reward falls short of a plain move's. Every parse attaches each word once."""
    return np.array([(move.kind == "attach") - move.lossless_reward for move in system.moves], np.float32).clip(0)


def prices_in_arcs(system: System, rows: np.ndarray, outputs_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The costs and the margins, stacked."""
    gaps, _, _ = _estimate(system.table, rows, outputs_of, LOOKAHEAD)
    return _prices(system.table, rows, gaps)


def _estimate(
    table: np.ndarray, rows: np.ndarray, outputs_of: Callable[[np.ndarray], np.ndarray], lookahead: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True gaps are whole numbers. Where the network's are not, ask it about the states one move on as well."""
    gaps, values, doubtful = _read_outputs(table, rows, outputs_of(rows), DOUBT)
    if lookahead and len(doubtful):
        legal, lost, children = kernel.expand(table, rows[doubtful])
        _, child_values, _ = _estimate(table, children, outputs_of, lookahead - 1)
        _back_up(doubtful, legal, lost, child_values, gaps, values)
    return gaps, values, doubtful


@compiled
def _read_outputs(
    table: np.ndarray, rows: np.ndarray, outputs: np.ndarray, doubt: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each action's gap to the best, in arcs and in effort; each state's value; and which states are in doubt."""
    actions = len(table)
    gaps, values = np.full((len(rows), 2, actions), np.inf, np.float32), np.zeros(len(rows), np.float32)
    doubtful, doubts = np.empty(len(rows), np.int64), 0
    for index in range(len(rows)):
        if kernel.is_done(rows[index]):
            continue
        best = -np.inf
        for action in range(actions):
            if kernel.is_legal(table, rows[index], action):
                best = max(best, outputs[index, action])
        in_doubt = False
        for action in range(actions):
            if kernel.is_legal(table, rows[index], action):
                gap = gaps[index, 0, action] = best - outputs[index, action]
                gaps[index, 1, action] = -outputs[index, actions + 1 + action]
                in_doubt |= doubt < gap < 1 - doubt
        values[index] = min(outputs[index, actions], 0)
        doubtful[doubts] = index
        doubts += in_doubt
    return gaps, values, doubtful[:doubts]


@compiled
def _back_up(
    parents: np.ndarray,
    legal: np.ndarray,
    lost: np.ndarray,
    child_values: np.ndarray,
    gaps: np.ndarray,
    values: np.ndarray,
) -> None:
    child = 0
    for index, parent in enumerate(parents):
        best = -np.inf
        for action in range(legal.shape[1]):
            if legal[index, action]:
                own = values[parent] - gaps[parent, 0, action]
                gaps[parent, 0, action] = (own + child_values[child] - lost[index, action]) / 2
                best = max(best, gaps[parent, 0, action])
                child += 1
        for action in range(legal.shape[1]):
            if legal[index, action]:
                gaps[parent, 0, action] = best - gaps[parent, 0, action]
        values[parent] = best


@hot
def _builds_gold_arc(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    if table[action, KIND] != ATTACH or kernel.arcs_lost_by(table, row, action):
        return False
    dependent = kernel.word_at(row, table[action, kernel.DEPENDENT_DEPTH])
    return kernel.get(row, kernel.GOLD, dependent) == kernel.word_at(row, table[action, kernel.HEAD_DEPTH])


@compiled
def _prices(table: np.ndarray, rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    actions = len(table)
    prices, lateness = np.full((2, len(rows), actions), np.inf, np.float32), np.empty(actions, np.int64)
    for index in range(len(rows)):
        arcs, effort, costs, margins = gaps[index, 0], gaps[index, 1], prices[0, index], prices[1, index]
        least_effort, earliest, safest = np.inf, 2, np.inf
        for action in range(actions):
            if arcs[action] < FREE:
                least_effort = min(least_effort, effort[action])
        for action in range(actions):
            if arcs[action] < FREE:
                is_gold = _builds_gold_arc(table, rows[index], action)
                lateness[action] = 0 if is_gold else 2 if table[action, KIND] == SWAP else 1
                if effort[action] - least_effort < WASTEFUL_GAP:
                    earliest = min(earliest, lateness[action])
        for action in range(actions):
            if arcs[action] < FREE:
                margins[action] = WASTEFUL * (effort[action] - least_effort >= WASTEFUL_GAP)
                margins[action] += UNTIMELY * (lateness[action] > earliest)
                costs[action] = arcs[action] + margins[action] / 2
                safest = min(safest, costs[action])
        for action in range(actions):
            if arcs[action] < FREE:
                costs[action] = TIE_BREAK * (costs[action] - safest)
            else:
                costs[action] = margins[action] = np.floor(arcs[action] + FREE)
    return prices
