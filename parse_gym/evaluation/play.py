"""Where the states of a measurement come from: an oracle or a policy at play, or a parser's actions."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.evaluation.player import Player as Player
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE
from parse_gym.transitions.state import StateBatch, as_actions, rows_of
from parse_gym.transitions.system import System, SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.packed import Trees

DEFAULT_NOISE = 0.15
SENTENCES_AT_ONCE = 256
LONGEST_SENTENCE = 600  # the sampled states all take the room of the longest, and exact costs take cubic time

Plays = Sequence[Sequence[int]]  # the actions that parse each sentence


def without_long_sentences(trees: Trees, plays: Plays | None) -> tuple[Trees, Plays | None]:
    kept = trees.up_to(LONGEST_SENTENCE)
    if plays is not None and len(plays) != len(trees):
        raise ParseGymError(f"expected a sequence of actions for each of {len(trees)} trees, not {len(plays)}")
    return trees.select(kept), None if plays is None else list(compress(plays, kept))


def starts_in_batches(system: System, trees: Trees) -> Iterator[tuple[np.ndarray, StateBatch]]:
    """The indices and initial states of all trees. Similar lengths go together, so that batches end together."""
    by_length = np.argsort(trees.lengths, kind="stable")
    for first in range(0, len(trees), SENTENCES_AT_ONCE):
        which = by_length[first : first + SENTENCES_AT_ONCE]
        yield which, StateBatch.initial(system, trees.select(which))


def play_actions(
    player: Player, starts: StateBatch, sentences: np.ndarray | None, noise: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, StateBatch, np.ndarray]]:
    """For each step: which episodes go on, their states, and their actions. The starts must be unfinished.

    With probability `noise`, or for an illegal choice, the action is a random legal one.
    """
    game, which, states = player.begin(starts, sentences), np.arange(len(starts)), starts
    while len(which):
        masks = player.task.masks(rows_of(states, player.system))
        actions = ((1 + rng.random(masks.shape)) * masks).argmax(axis=1)
        asked = np.flatnonzero((rng.random(len(which)) >= noise) & (masks.sum(axis=1) > 1))
        if len(asked):
            choices, _ = game.ask(which[asked], states[asked])
            actions[asked] = np.where(choices == NONE, actions[asked], choices)
        yield which, states, actions
        game.advance(which, actions)
        states = states.apply(player.task.move_of[actions])
        unfinished = ~states.done
        which, states = which[unfinished], states[unfinished]


def play_out(
    player: Player, starts: StateBatch, noise: float, rng: np.random.Generator, sentences: np.ndarray | None = None
) -> list[list[int]]:
    """The moves of `play_actions`, from each state on."""
    plays: list[list[int]] = [[] for _ in range(len(starts))]
    live = np.flatnonzero(~starts.done)
    steps = play_actions(player, starts[live], None if sentences is None else sentences[live], noise, rng)
    for which, _, actions in steps:
        for index, move in zip(live[which].tolist(), player.task.move_of[actions].tolist(), strict=True):
            plays[index].append(move)
    return plays


def finish(player: Player, starts: StateBatch, sentences: np.ndarray, rng: np.random.Generator) -> StateBatch:
    """The finished states that the player's own choices lead to."""
    return deque(replay(starts, play_out(player, starts, 0.0, rng, sentences)), maxlen=1)[0]


def play_trees(player: Player, trees: Trees, noise: float = DEFAULT_NOISE, seed: int = 0) -> list[list[int]]:
    """The actions with which the player parses each tree, if a share `noise` of its moves are random."""
    if not 0 <= noise <= 1:
        raise ParseGymError(f"noise must be from 0 to 1, not {noise}")
    rng = np.random.default_rng(seed)
    plays: dict[int, list[int]] = {}
    for which, starts in starts_in_batches(player.system, trees):
        known = which if player.task.trees is trees else None  # it has read these sentences
        plays.update(zip(which.tolist(), play_out(player, starts, noise, rng, known), strict=True))
    return [plays[index] for index in range(len(trees))]


def replay(starts: StateBatch, plays: Plays) -> Iterator[StateBatch]:
    """The batch before the first action and after each step. States that are finished stay as they are."""
    steps = np.array([len(actions) for actions in plays])
    by_step = np.zeros((steps.max(initial=0), len(plays)), np.int64)
    for index, actions in enumerate(plays):
        by_step[: len(actions), index] = as_actions(actions, len(actions))
    states = starts
    for step in range(len(by_step) + 1):
        if (states.done != (steps <= step)).any():
            raise ParseGymError("each sequence of actions must parse its sentence, and end there")
        yield states
        if step < len(by_step):
            states = states.apply(by_step[step])


def replay_trees(system: System, trees: Trees, plays: Plays) -> Iterator[tuple[np.ndarray, Iterator[StateBatch]]]:
    """For each batch of trees, their indices and their `replay`."""
    for which, starts in starts_in_batches(system, trees):
        yield which, replay(starts, [plays[index] for index in which])


def states_from_actions(
    system: SystemLike, trees: TreesLike, plays: Plays, *, max_states: int | None = None, seed: int = 0
) -> StateBatch:
    """The states on the way with more than one legal move, shuffled: all, or a uniform sample of `max_states`."""
    return sample_states(load_system(system), load_trees(trees), plays, max_states, seed)[0]


def sample_states(
    system: System, trees: Trees, plays: Plays, max_states: int | None, seed: int
) -> tuple[StateBatch, np.ndarray]:
    """The states of `states_from_actions`, and the index of each one's tree."""
    if max_states is not None and max_states < 1:
        raise ParseGymError(f"max_states must be at least 1, not {max_states}")
    rng, rows, sentences, tickets = np.random.default_rng(seed), kernel.new_rows(0, 0), np.empty(0, int), np.empty(0)
    for which, steps in replay_trees(system, trees, plays):
        found, owners = [], []
        for states in steps:
            has_choice = states.action_masks.sum(axis=1) > 1
            found.append(rows_of(states, system)[has_choice])
            owners.append(which[has_choice])
        rows = np.concatenate([np.pad(rows, ((0, 0), (0, found[0].shape[1] - rows.shape[1]))), *found])
        tickets = np.concatenate([tickets, rng.random(len(rows) - len(tickets))])
        lowest = np.argsort(tickets)[:max_states]
        rows, sentences, tickets = rows[lowest], np.concatenate([sentences, *owners])[lowest], tickets[lowest]
    return StateBatch(system, rows), sentences


def states_from_play(
    player: Player, trees: TreesLike, *, noise: float = DEFAULT_NOISE, max_states: int | None = None, seed: int = 0
) -> StateBatch:
    """Like `states_from_actions`, along the player's own noisy play."""
    trees = load_trees(trees)
    plays = play_trees(player, trees, noise, seed)
    return states_from_actions(player.system, trees, plays, max_states=max_states, seed=seed)
