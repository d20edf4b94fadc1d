"""The least loss in any system, by iterative deepening on lost arcs, through the kernel.

A loss is returned only with a real play that meets it and a proof that no play loses less. The relaxed game gives
the proof, mostly at once, and prunes the search. It also names the arcs to give up: each node has a *guide*, its state
without those arcs, which orders the moves. A dive that gets lost is started again in another order, and keeps what it
has refuted.
"""

import operator

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import compiled, hot
from parse_gym.oracles.exact import relaxed
from parse_gym.oracles.exact.cuts import cut_arcs
from parse_gym.oracles.exact.folding import fold_buffer
from parse_gym.oracles.exact.ordering import draw_habits, rank_moves
from parse_gym.oracles.exact.relaxed import NODES_LEFT, Game
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import ARCS_LOST, BUFFER_FRONT, LENGTH, NONE, ORDER, STACK_SIZE, get

FOUND, REFUTED, UNDECIDED = range(3)

# The transposition table: a configuration's hash, the search that wrote it, and a loss that is known to be too low.
KEY, OWNER, TOO_LOW = range(3)
TABLE_SLOTS = 2**17


def checked_budget(budget: int) -> int:
    if not 1 <= operator.index(budget) < 2**62:
        raise ParseGymError(f"the budget must be a positive number of nodes, not {budget}")
    return int(budget)


@hot
def _hash(row: np.ndarray) -> int:
    key = np.uint64(row[STACK_SIZE])
    for first, end in ((0, np.int64(row[STACK_SIZE])), (np.int64(row[BUFFER_FRONT]), row[LENGTH] + 1)):
        for place in range(first, end):
            key = (key ^ np.uint64(get(row, ORDER, place))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
            key ^= key >> np.uint64(29)
    return np.int64(key)  # type: ignore[return-value]


@hot
def _is_refuted(seen: np.ndarray, owner: int, row: np.ndarray, allowed: int) -> bool:
    key = _hash(row)
    entry = seen[key % TABLE_SLOTS]
    return entry[KEY] == key and entry[OWNER] == owner and entry[TOO_LOW] >= allowed


@hot
def _refute(seen: np.ndarray, owner: int, row: np.ndarray, allowed: int) -> None:
    key = _hash(row)
    entry = seen[key % TABLE_SLOTS]
    entry[KEY], entry[OWNER], entry[TOO_LOW] = key, owner, allowed


@hot
def _take_best(ranks: np.ndarray) -> int:
    best = NONE
    for action in range(len(ranks)):
        if ranks[action] != NONE and (best == NONE or ranks[action] < ranks[best]):
            best = action
    if best != NONE:
        ranks[best] = NONE
    return best


@compiled
def _dive(
    table: np.ndarray,
    game: Game,
    seen: np.ndarray,
    owner: int,
    start: np.ndarray,
    start_guide: np.ndarray,
    most: int,
    attempt: int,
) -> int:
    """Look depth first for a play that loses at most `most` arcs. Later attempts last longer, in other orders."""
    cells, words = kernel.used_cells(start[LENGTH]), kernel.pending_words(start)
    path = np.empty((2 * words + 2, 2 * cells + len(table)), np.int16)  # a node: its state, guide and untried moves
    habits = np.empty(start[LENGTH] + 1, np.int8)
    draw_habits(attempt, np.full(1, attempt, np.uint64), habits)
    steps_left = (words + 2) * (20 + attempt)
    path[0, :cells], path[0, cells : 2 * cells] = start[:cells], start_guide[:cells]
    rank_moves(table, start_guide, habits, path[0, 2 * cells :])
    depth, limit = 0, start[ARCS_LOST] + most
    while depth >= 0:
        if steps_left == 0 or relaxed.is_spent(game):
            return UNDECIDED
        if depth + 1 == len(path):
            path = np.concatenate((path, path))
        node, child = path[depth], path[depth + 1]
        action = _take_best(node[2 * cells :])
        if action == NONE:
            _refute(seen, owner, node, limit - node[ARCS_LOST])
            depth -= 1
            continue
        allowed = limit - node[ARCS_LOST] - kernel.arcs_lost_by(table, node, action)
        if allowed < 0:
            continue
        steps_left -= 1
        relaxed.spend_node(game, kernel.pending_words(node))
        kernel.copy_state(node, child)
        kernel.apply(table, child, action)
        if kernel.is_done(child):
            return FOUND
        if _is_refuted(seen, owner, child, allowed):
            continue
        guide = child[cells : 2 * cells]
        kernel.copy_state(node[cells:], guide)
        follows_guide = kernel.apply(table, guide, action) == 0
        if follows_guide:
            relaxed.load(game, guide)
            follows_guide = relaxed.builds(game, game.heads)
        if not follows_guide:
            kernel.copy_state(child, guide)
            if cut_arcs(game, guide, allowed, allowed) == NONE:
                _refute(seen, owner, child, allowed)
                continue
        rank_moves(table, guide, habits, child[2 * cells :])
        depth += 1
    return REFUTED


@compiled
def _least_loss(table: np.ndarray, game: Game, seen: np.ndarray, owner: int, row: np.ndarray, most: int) -> int:
    """The fewest arcs that any continuation loses, or NONE if that is over `most` or the budget runs out."""
    if kernel.is_done(row):
        return 0
    guide, folded = row.copy(), row.copy()
    loss, attempt = cut_arcs(game, guide, 0, most), 0
    fold_buffer(table, folded)
    folded_guide, may_fold = folded.copy(), False
    while NONE < loss <= most and not relaxed.is_spent(game):
        if attempt == 0:
            kernel.copy_state(folded, folded_guide)
            may_fold = folded[BUFFER_FRONT] > row[BUFFER_FRONT] and cut_arcs(game, folded_guide, loss, loss) != NONE
        if may_fold and attempt % 2 == 0:
            outcome = _dive(table, game, seen, owner, folded, folded_guide, loss, attempt)
            if outcome == REFUTED:  # which proves nothing about the real state
                outcome, may_fold = UNDECIDED, False
        else:
            outcome = _dive(table, game, seen, owner, row, guide, loss, attempt)
        if outcome == FOUND:
            return loss
        loss, attempt = (loss + 1, 0) if outcome == REFUTED else (loss, attempt + 1)
    return NONE


@compiled
def action_losses(table: np.ndarray, rows: np.ndarray, budget: int, stop_at_failure: bool) -> np.ndarray:
    """For each state and action, the fewest arcs lost from here on if it comes first; inf if illegal.

    A state on which the budget runs out has a row of NaN.
    """
    losses = np.full((len(rows), len(table)), np.inf, np.float32)
    game, seen = relaxed.new_game(table, rows.shape[1]), np.zeros((TABLE_SLOTS, 3), np.int64)
    for index in range(len(rows)):
        game.counts[NODES_LEFT] = budget
        for action in range(len(table)):
            if not kernel.is_legal(table, rows[index], action):
                continue
            after = rows[index].copy()
            lost = kernel.apply(table, after, action)
            later = _least_loss(table, game, seen, index + 1, after, kernel.pending_words(after))
            if later == NONE:
                losses[index] = np.nan
                if stop_at_failure:
                    return losses
                break
            losses[index, action] = lost + later
    return losses


@compiled
def find_lossless_plays(table: np.ndarray, rows: np.ndarray, budget: int) -> np.ndarray:
    """For each state, whether some play loses nothing: FOUND, REFUTED or UNDECIDED."""
    outcomes = np.empty(len(rows), np.int64)
    game, seen = relaxed.new_game(table, rows.shape[1]), np.zeros((TABLE_SLOTS, 3), np.int64)
    for index in range(len(rows)):
        game.counts[NODES_LEFT] = budget
        if _least_loss(table, game, seen, index + 1, rows[index], 0) == 0:
            outcomes[index] = FOUND
        else:
            outcomes[index] = UNDECIDED if relaxed.is_spent(game) else REFUTED
    return outcomes
