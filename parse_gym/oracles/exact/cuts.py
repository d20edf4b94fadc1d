"""The fewest arcs to give up so that the relaxed game builds the rest: a lower bound on the real loss.

An *obstacle* is a set of arcs that cannot all be built. Some arc of each must go, so the search branches on the arcs
of a small obstacle, and stops where more obstacles are disjoint than there are arcs left to cut.
"""

import numpy as np

from parse_gym.jit import allocating, copy, fill, inner, merged
from parse_gym.oracles.exact import relaxed
from parse_gym.oracles.exact.relaxed import SIZE, Game
from parse_gym.transitions.rows import GOLD, NONE, OPEN, get, put

FREE = -1  # in `settled`: the arc may still be cut


@merged
def _isolate_obstacle(game: Game, heads: np.ndarray, trial: np.ndarray, settled: np.ndarray) -> None:
    """Take free arcs out of `heads`, which cannot be built, for as long as that stays so."""
    size, first, width = game.counts[SIZE], 1, 4
    while first < size:
        copy(heads, trial)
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


@inner
def _count_obstacles(game: Game, kept: np.ndarray, settled: np.ndarray, most: int, work: np.ndarray) -> int:
    """How many obstacles share no free arc, or more than `most`. The smallest is left in `work[0]`."""
    size, smallest, rest, obstacle = game.counts[SIZE], work[0], work[1], work[2]
    count, fewest = 0, size
    copy(kept[:size], rest)
    while not relaxed.builds(game, rest):
        count += 1
        if count > most or relaxed.is_spent(game):
            return most + 1
        copy(rest, obstacle)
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
            copy(obstacle, smallest)
    return count


@merged
def _cut_within(game: Game, most: int, kept: np.ndarray, settled: np.ndarray, work: np.ndarray) -> bool:
    """Whether cutting at most `most` arcs of the loaded line is enough. If so, `kept` holds the other arcs.

    `settled` has the depth at which an arc was cut; once that has failed, the arc is kept.
    """
    size = game.counts[SIZE]
    copy(game.heads[:size], kept)
    fill(settled, FREE)
    obstacles = np.empty((most + 1, size), np.int64)  # by depth; cell 0, the root's, has the position that was cut
    depth = 0
    while not relaxed.is_spent(game):
        count = _count_obstacles(game, kept, settled, most - depth, work)
        if count == 0:
            return True
        copy(work[0], obstacles[depth])
        if count > most - depth:
            fill(obstacles[depth], NONE)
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
            position = obstacles[depth, 0]
            kept[position] = game.heads[position]
        obstacles[depth, 0], settled[position], kept[position] = position, depth, NONE
        depth += 1
    return False


@allocating
def cut_arcs(game: Game, row: np.ndarray, least: int, most: int) -> int:
    """Erase gold arcs from `row` until the relaxed game builds the rest.

    Returns the lowest number from `least` to `most` that is enough, or NONE if none is or the budget runs out.
    """
    relaxed.load(game, row)
    relaxed.shrink(game)
    scratch = np.empty((6, game.counts[SIZE]), np.int64)
    kept, settled, work = scratch[0], scratch[1], scratch[2:]
    if least < most:
        fill(settled, FREE)
        least = max(least, _count_obstacles(game, game.heads, settled, most, work))
    for allowed in range(least, most + 1):
        if _cut_within(game, allowed, kept, settled, work):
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
