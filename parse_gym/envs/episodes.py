"""The compiled rules of an episode, for one state: its start, a step, and its score."""

import numpy as np

from parse_gym.jit import below, lean, uniform
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import can_swap, make_plan, plain_action

MID_START_NOISE = 0.1  # the share of random moves on the way to a start in mid-sentence


@lean
def play(
    table: np.ndarray, lossless_rewards: np.ndarray, row: np.ndarray, action: int, streak: int, max_illegal: int
) -> tuple[float, int, int, bool]:
    """One step. Returns the reward, the arcs lost, the new count of illegal actions in a row, and termination."""
    if kernel.is_legal(table, row, action):
        lost = kernel.apply(table, row, action)
        return -float(lost) if lost else lossless_rewards[action], lost, 0, kernel.is_done(row)
    gives_up = streak + 1 >= max_illegal
    return -1.0 - gives_up * kernel.headless_words(row), 0, streak + 1, gives_up


@lean
def attachment_score(row: np.ndarray) -> float:
    """The share of words that have their gold head, or whose gold head is unknown."""
    right = 0
    for word in range(1, kernel.length(row) + 1):
        gold = kernel.gold_head(row, word)
        right += (gold == kernel.head_of(row, word)) | (gold == kernel.NONE)
    return right / kernel.length(row)


@lean
def _write_scores(rows: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(rows)):
        scores[index] = attachment_score(rows[index])


def attachment_scores(rows: np.ndarray) -> np.ndarray:
    _write_scores(rows, scores := np.empty(len(rows)))
    return scores


@lean
def start_random_tree(
    table: np.ndarray,
    row: np.ndarray,
    heads: np.ndarray,
    offsets: np.ndarray,
    eligible: np.ndarray,
    mid_start: float,
    plan: np.ndarray,
    stream: np.ndarray,
) -> int:
    """Start an eligible tree and return its index. With probability `mid_start`, a fallible player takes it on."""
    tree = below(stream, len(eligible))
    if len(eligible) < len(offsets) - 1:  # or else it is its own index, and the cache is spared
        tree = eligible[tree]
    kernel.start(row, heads[offsets[tree] : offsets[tree + 1]])
    if uniform(stream) < mid_start:
        if can_swap(table):
            make_plan(row, plan)
        steps = (2 if kernel.is_bottom_up(table) else 3) * kernel.length(row)  # no bottom-up parse is shorter
        for _ in range(below(stream, steps)):
            if kernel.headless_words(row) == 1 and not kernel.is_bottom_up(table):  # the next move may be the last
                break
            if uniform(stream) < MID_START_NOISE:
                kernel.apply(table, row, kernel.random_legal_action(table, row, stream))
            else:
                kernel.apply(table, row, plain_action(table, row, plan, True))
    return tree
