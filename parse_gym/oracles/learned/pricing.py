"""From a tuned network's outputs to costs in arcs and margins for teaching.

The network estimates two things for each action: the arcs that will be lost, and the effort (swaps, arcs that skip a
word) that the best way on will take.
"""

import numpy as np

from parse_gym.jit import compiled, hot
from parse_gym.oracles.advice import LAST_RESORT, any_free_move_will_do, lateness
from parse_gym.oracles.static import StaticOracle
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import make_plan, new_plan, plain_action
from parse_gym.transitions.system import System

OUTPUT_GROUPS = {"return": 1, "arcs": 2}
COSTS, MARGINS, GAPS = range(3)

FREE = 0.5  # a gap in arcs below this rounds to none
WASTEFUL_GAP = 0.25  # half of one swap's effort
WASTEFUL, UNTIMELY = 0.3, 0.2  # the preferences, in arcs
TIE_BREAK = 0.02  # how much of the network's own ranking the costs keep, so that their argmin is its safest choice


@compiled
def prices_in_arcs(table: np.ndarray, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The costs, the margins and the gaps to the targets of `Advice`, stacked.

    True costs are whole numbers, so the network's are rounded.
    """
    actions = len(table)
    prices = np.empty((3, len(rows), actions), np.float32)
    arcs, late = np.empty(actions, np.float32), np.empty(actions, np.int64)
    for index in range(len(rows)):
        row, costs, margins, gaps = rows[index], prices[COSTS, index], prices[MARGINS, index], prices[GAPS, index]
        if kernel.is_done(row):
            for action in range(actions):
                costs[action] = margins[action] = gaps[action] = np.inf
            continue
        least = np.float32(np.inf)
        for action in range(actions):
            arcs[action] = -outputs[index, action] if kernel.is_legal(table, row, action) else np.inf
            least = min(least, arcs[action])
        ease, most_ease, earliest, safest = outputs[index, actions + 1 :], -np.inf, LAST_RESORT, np.inf
        for action in range(actions):
            arcs[action] -= least
            if arcs[action] < FREE:
                most_ease = max(most_ease, ease[action])
        for action in range(actions):
            if arcs[action] < FREE:
                late[action] = lateness(table, row, action)
                if most_ease - ease[action] < WASTEFUL_GAP:
                    earliest = min(earliest, late[action])
        for action in range(actions):
            if arcs[action] < FREE:
                margins[action] = WASTEFUL * (most_ease - ease[action] >= WASTEFUL_GAP)
                # In a bottom-up system, a shift that wastes nothing only puts off an arc that is ready.
                is_harmless = not margins[action] and kernel.is_bottom_up(table) and kernel.is_shift(table, action)
                margins[action] += UNTIMELY * (late[action] > earliest)
                gaps[action] = 0 if is_harmless or any_free_move_will_do(table) else margins[action]
                costs[action] = arcs[action] + margins[action] / 2
                safest = min(safest, costs[action])
        for action in range(actions):
            if arcs[action] < FREE:
                costs[action] = TIE_BREAK * (costs[action] - safest)
            else:
                costs[action] = margins[action] = gaps[action] = np.floor(arcs[action] + FREE)
    return prices


def sorts_by_swapping(system: System) -> bool:
    return system.has_kind("swap", "swap-buffer") and StaticOracle.supports(system)


@compiled
def prefer_static_swaps(table: np.ndarray, rows: np.ndarray, prices: np.ndarray) -> None:
    """Where the static oracle's move is free, let it settle whether to swap. The costs stay as they are.

    When to swap can depend on words far outside the network's window, and one needless swap begets many more.
    """
    plan = new_plan(rows)
    for index in range(len(rows)):
        row, margins, gaps = rows[index], prices[MARGINS, index], prices[GAPS, index]
        if kernel.is_done(row):
            continue
        make_plan(row, plan)
        static = plain_action(table, row, plan, True)
        if margins[static] >= 1:
            continue
        for action in range(len(table)):
            if action == static:
                margins[action] = gaps[action] = 0
            elif margins[action] < WASTEFUL and _needs_swaps(table, row, action, static):
                margins[action] = gaps[action] = WASTEFUL


@hot
def _needs_swaps(table: np.ndarray, row: np.ndarray, action: int, static: int) -> bool:
    """Whether a legal move swaps, or shifts where that would call for swaps that the static move spares."""
    if not kernel.is_shift(table, action):
        return kernel.is_detour(table, row, action)
    s0, word = kernel.word_at(row, 0), kernel.word_at(row, -1)
    if kernel.arc_of(table, row, static)[0] != s0:
        return True
    while word > 0 and word != s0:  # s0 comes back to the top only if b0 descends from it
        word = kernel.gold_head(row, word)
    return word != s0
