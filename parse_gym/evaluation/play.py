"""Where the states of a measurement come from: an oracle or a policy at play, or a parser's actions."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.observations.features import MODULES, Features
from parse_gym.oracles.base import Oracle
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


class Player:
    """An oracle, or a policy with Stable-Baselines3's `predict`, as one thing that chooses actions.

    Args:
        subject: The oracle or the policy.
        system: Needed for a policy only.
        features: What a policy observes. By default, the set that fits its observation space.
    """

    def __init__(self, subject: Any, system: SystemLike | None = None, features: str | None = None) -> None:
        self._subject = subject
        if isinstance(subject, Oracle):
            self.system, self.name, self.unit = subject.system, subject.name, subject.unit
            if system is not None and load_system(system).effects != self.system.effects:
                raise ParseGymError(f"this oracle serves the system {self.system.name}, not {load_system(system).name}")
            return
        if not callable(getattr(subject, "predict", None)):
            raise TypeError(f"expected an Oracle or a policy with `predict`, not {type(subject).__name__}")
        if system is None:
            raise ParseGymError("name the system that this policy plays, such as system='swap'")
        self.system, self.name, self.unit = load_system(system), type(subject).__name__, "choice"
        self._features = _features_for(subject, self.system, features)
        self._takes_masks = "action_masks" in inspect.signature(subject.predict).parameters

    def ask(self, states: StateBatch) -> tuple[np.ndarray, np.ndarray | None]:
        """The action chosen in each state, or NONE if it is not a legal one, and the costs if they are in arcs."""
        masks, costs = states.action_masks.astype(bool), None
        if isinstance(self._subject, Oracle):
            costs = getattr(self._subject, "try_costs", self._subject.costs)(states)
            if costs.shape != masks.shape:
                raise ParseGymError(f"expected costs of shape {masks.shape}, but {self.name} gave {costs.shape}")
            actions = np.where(np.isnan(costs).any(axis=1), NONE, costs.argmin(axis=1))
        else:
            observations = self._features(rows_of(states, self.system))
            extra = {"action_masks": masks} if self._takes_masks else {}
            actions = as_actions(self._subject.predict(observations, deterministic=True, **extra)[0], len(states))
        is_legal = (masks & (actions[:, None] == np.arange(masks.shape[1]))).any(axis=1)
        return np.where(is_legal, actions, NONE), costs if self.unit == "arcs" else None


def _features_for(policy: Any, system: System, name: str | None) -> Features:
    actions = getattr(getattr(policy, "action_space", None), "n", len(system.moves))
    space = getattr(policy, "observation_space", None)
    for candidate in MODULES if name is None else [name]:
        try:
            features = Features(candidate, system)
        except ParseGymError:
            if name is None:
                continue
            raise
        if actions == len(system.moves) and (space is None or space.shape == (len(features.names),)):
            return features
    raise ParseGymError(
        f"this policy was not made for the system {system.name}, which has {len(system.moves)} actions: it has "
        f"{actions}, and observes {space}"
    )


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


def play_out(player: Player, starts: StateBatch, noise: float, rng: np.random.Generator) -> list[list[int]]:
    """The actions from each state on. With probability `noise`, or for an illegal choice, a random legal one."""
    plays: list[list[int]] = [[] for _ in range(len(starts))]
    which = np.flatnonzero(~starts.done)
    states = starts[which]
    while len(which):
        masks = states.action_masks
        actions = ((1 + rng.random(masks.shape)) * masks).argmax(axis=1)
        asked = np.flatnonzero((rng.random(len(which)) >= noise) & (masks.sum(axis=1) > 1))
        if len(asked):
            choices, _ = player.ask(states[asked])
            actions[asked] = np.where(choices == NONE, actions[asked], choices)
        for index, action in zip(which.tolist(), actions.tolist(), strict=True):
            plays[index].append(action)
        states = states.apply(actions)
        unfinished = ~states.done
        which, states = which[unfinished], states[unfinished]
    return plays


def play_trees(player: Player, trees: Trees, noise: float = DEFAULT_NOISE, seed: int = 0) -> list[list[int]]:
    """The actions with which the player parses each tree, if a share `noise` of its moves are random."""
    if not 0 <= noise <= 1:
        raise ParseGymError(f"noise must be from 0 to 1, not {noise}")
    rng = np.random.default_rng(seed)
    plays: dict[int, list[int]] = {}
    for which, starts in starts_in_batches(player.system, trees):
        plays.update(zip(which.tolist(), play_out(player, starts, noise, rng), strict=True))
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
    system, trees, rng = load_system(system), load_trees(trees), np.random.default_rng(seed)
    if max_states is not None and max_states < 1:
        raise ParseGymError(f"max_states must be at least 1, not {max_states}")
    rows, tickets = kernel.new_rows(0, 0), np.empty(0)
    for _, steps in replay_trees(system, trees, plays):
        found = [rows_of(states, system)[states.action_masks.sum(axis=1) > 1] for states in steps]
        rows = np.concatenate([np.pad(rows, ((0, 0), (0, found[0].shape[1] - rows.shape[1]))), *found])
        tickets = np.concatenate([tickets, rng.random(len(rows) - len(tickets))])
        lowest = np.argsort(tickets)[:max_states]
        rows, tickets = rows[lowest], tickets[lowest]
    return StateBatch(system, rows)


def states_from_play(
    player: Player, trees: TreesLike, *, noise: float = DEFAULT_NOISE, max_states: int | None = None, seed: int = 0
) -> StateBatch:
    """Like `states_from_actions`, along the player's own noisy play."""
    trees = load_trees(trees)
    plays = play_trees(player, trees, noise, seed)
    return states_from_actions(player.system, trees, plays, max_states=max_states, seed=seed)
