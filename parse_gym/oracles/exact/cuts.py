"""The fewest arcs to give up so that the relaxed game builds the rest: a lower bound on the real loss.

An *obstacle* is a set of arcs that cannot all be built. Some arc of each must go, so the search branches on the arcs
of a small obstacle, and stops where more obstacles are disjoint than there are arcs left to cut.
"""

import numpy as np

from parse_gym.jit import compiled, lean
from parse_gym.oracles.exact import relaxed
from parse_gym.oracles.exact.relaxed import SIZE, Game
from parse_gym.transitions.kernel import GOLD, NONE, OPEN, get, put

FREE = -1  # in `settled`: the arc may still be cut


@lean
def _isolate_obstacle(game: Game, heads: np.ndarray, trial: np.ndarray, settled: np.ndarray) -> None:
    """Take free arcs out of `heads`, which cannot be built, for as long as that stays so."""
    size, first, width = game.counts[SIZE], 1, 4
    while first < size:
        for position in range(size):
            trial[position] = heads[position]
        end, dropped = first, 0
        while end < size and dropped < width:
            if heads[end] != NONE and settled[end] == FREE:
                trial[end] = NONE
                dropped += 1
            end += 1
        if dropped == 0:
            return
        if not relaxed.builds(game, trial):
            for position in range(first, end):
                heads[position] = trial[position]
            first, width = end, 2 * width
        elif dropped == 1:
            first = end
        else:
            width = dropped // 2


@lean
def _count_obstacles(game: Game, kept: np.ndarray, settled: np.ndarray, most: int, work: np.ndarray) -> int:
    """How many obstacles share no free arc, or more than `most`. The smallest is left in `work[0]`."""
    size, smallest, rest, obstacle = game.counts[SIZE], work[0], work[1], work[2]
    count, fewest = 0, size
    for position in range(size):
        rest[position] = kept[position]
    while not relaxed.builds(game, rest):
        count += 1
        if count > most or relaxed.is_spent(game):
            return most + 1
        for position in range(size):
            obstacle[position] = rest[position]
        _isolate_obstacle(game, obstacle, work[3], settled)
        arcs = 0
        for position in range(size):
            if obstacle[position] != NONE and settled[position] == FREE:
                rest[position] = NONE
                arcs += 1
        if arcs == 0:
            return most + 1
        if arcs < fewest:
            fewest = arcs
            for position in range(size):
                smallest[position] = obstacle[position]
    return count


@compiled
def _cut_within(game: Game, most: int, kept: np.ndarray) -> bool:
    """Whether cutting at most `most` arcs of the loaded line is enough. If so, `kept` holds the other arcs."""
    size = game.counts[SIZE]
    kept[:] = game.heads[:size]
    settled = np.full(size, FREE)  # the depth at which an arc was cut; once that has failed, it is kept
    work, obstacles, cut = (
        np.empty((4, size), np.int64),
        np.empty((most + 1, size), np.int64),
        np.zeros(most + 1, np.int64),
    )
    depth = 0
    while not relaxed.is_spent(game):
        count = _count_obstacles(game, kept, settled, most - depth, work)
        if count == 0:
            return True
        obstacles[depth] = work[0]
        if count > most - depth:
            obstacles[depth] = NONE
        position = 0
        while True:  # on to the next arc to cut, backing out of the obstacles that have none
            position += 1
            if position < size:
                if obstacles[depth, position] != NONE and settled[position] == FREE:
                    break
                continue
            for other in range(size):
                if settled[other] == depth:
                    settled[other] = FREE
            depth -= 1
            if depth < 0:
                return False
            position = cut[depth]
            kept[position] = game.heads[position]
        cut[depth], settled[position], kept[position] = position, depth, NONE
        depth += 1
    return False


@compiled
def cut_arcs(game: Game, row: np.ndarray, least: int, most: int) -> int:
    """Erase gold arcs from `row` until the relaxed game builds the rest.

    Returns the lowest number from `least` to `most` that is enough, or NONE if none is or the budget runs out.
    """
    relaxed.load(game, row)
    relaxed.shrink(game)
    kept = np.empty(game.counts[SIZE], np.int64)
    if least < most:
        size = len(kept)
        least = max(least, _count_obstacles(game, game.heads, np.full(size, FREE), most, np.empty((4, size), np.int64)))
    for allowed in range(least, most + 1):
        if _cut_within(game, allowed, kept):
            for position in range(len(kept)):
                if kept[position] != game.heads[position]:
                    word = game.words[position]
                    head = get(row, GOLD, word)
                    put(row, OPEN, head, get(row, OPEN, head) - 1)
                    put(row, GOLD, word, NONE)
            return allowed
        if relaxed.is_spent(game):
            break
    return NONE
