"""The compiled loops of the batched environment."""

import numpy as np

from parse_gym.envs.episodes import attachment_score, play, start_random_tree
from parse_gym.jit import compiled, lean, uniform
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import new_plan

# Each env's counters. A sentence's forks wait in `queue[env, FORKS_PLAYED:FORKS_MADE]`.
STEPS, ILLEGAL_STREAK, FORKS_MADE, FORKS_PLAYED, COUNTERS = range(5)
# Rows of what is known of each env's episode. From QUEUED on come the sentences of its waiting forks.
SENTENCE, LOST_BEFORE, FORKED, WRONG_LABELS, QUEUED = range(5)


@lean
def first_refused(table: np.ndarray, rows: np.ndarray, actions: np.ndarray, idle: np.ndarray, strict: bool) -> int:
    for env in range(len(rows)):
        in_range = 0 <= actions[env] < len(table)
        if not idle[env] and (not in_range or (strict and not kernel.is_legal(table, rows[env], actions[env]))):
            return env
    return kernel.NONE


@lean
def step(
    table: np.ndarray,
    lossless_rewards: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    idle: np.ndarray,
    counters: np.ndarray,
    episodes: np.ndarray,
    queue: np.ndarray,
    streams: np.ndarray,
    max_illegal: int,
    fork_probability: float,
    max_steps: int,
    zeroed_results: tuple[np.ndarray, ...],
) -> None:
    rewards, lost, illegal, terminated, truncated = zeroed_results
    for env in range(len(rows)):
        kernel.prefetch_state(rows, env)
        if idle[env]:
            continue
        row, counter = rows[env], counters[env]
        if counter[FORKS_MADE] < queue.shape[1] and uniform(streams[env]) < fork_probability:
            fork = queue[env, counter[FORKS_MADE]]
            episodes[QUEUED + counter[FORKS_MADE], env] = episodes[SENTENCE, env]
            kernel.copy_state(row, fork)
            kernel.apply(table, fork, kernel.random_legal_action(table, fork, streams[env]))
            counter[FORKS_MADE] += not kernel.is_done(fork)
        rewards[env], lost[env], counter[ILLEGAL_STREAK], terminated[env] = play(
            table, lossless_rewards, row, actions[env], counter[ILLEGAL_STREAK], max_illegal
        )
        counter[STEPS] += 1
        illegal[env] = counter[ILLEGAL_STREAK] > 0
        truncated[env] = counter[STEPS] >= max_steps and not terminated[env]


@lean
def copy_masks(observations: np.ndarray, masks: np.ndarray) -> None:
    """NumPy takes three times as long over so narrow a slice."""
    first = observations.shape[1] - masks.shape[1]
    for env in range(len(masks)):
        for action in range(masks.shape[1]):
            masks[env, action] = observations[env, np.uint64(first + action)]


@compiled
def results(rows: np.ndarray, terminated: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The UAS by env; the number and length of each terminated env; and their heads, one after the other."""
    envs = np.flatnonzero(terminated)
    uas, lengths = np.zeros(len(rows)), np.empty((len(envs), 2), np.int64)
    heads, end = np.empty(len(envs) * kernel.capacity(rows), np.int16), 0
    for index, env in enumerate(envs):
        uas[env], lengths[index, 0], lengths[index, 1] = (
            attachment_score(rows[env]),
            env,
            kernel.length(rows[env]),
        )
        for word in range(1, kernel.length(rows[env]) + 1):
            heads[end] = kernel.head_of(rows[env], word)
            end += 1
    return uas, lengths, heads[:end]


@compiled
def restart(
    table: np.ndarray,
    rows: np.ndarray,
    which: np.ndarray,
    counters: np.ndarray,
    episodes: np.ndarray,
    queue: np.ndarray,
    streams: np.ndarray,
    heads: np.ndarray,
    offsets: np.ndarray,
    eligible: np.ndarray,
    mid_start: float,
) -> None:
    """Give the chosen envs their next queued fork, or else a new sentence."""
    plan = new_plan(rows)
    for env in range(len(rows)):
        if not which[env]:
            continue
        counter = counters[env]
        counter[STEPS] = counter[ILLEGAL_STREAK] = 0
        episodes[FORKED, env] = counter[FORKS_PLAYED] < counter[FORKS_MADE]
        if episodes[FORKED, env]:
            episodes[SENTENCE, env] = episodes[QUEUED + counter[FORKS_PLAYED], env]
            kernel.copy_state(queue[env, counter[FORKS_PLAYED]], rows[env])
            counter[FORKS_PLAYED] += 1
        else:
            counter[FORKS_MADE] = counter[FORKS_PLAYED] = 0
            episodes[SENTENCE, env] = start_random_tree(
                table, rows[env], heads, offsets, eligible, mid_start, plan, streams[env]
            )
        episodes[LOST_BEFORE, env], episodes[WRONG_LABELS, env] = kernel.arcs_lost(rows[env]), 0
