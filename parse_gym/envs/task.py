"""What the single and the batched environment share: their settings, rewards, endings and starts."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from gymnasium import spaces

from parse_gym.errors import ParseGymError
from parse_gym.jit import below, lean, uniform
from parse_gym.observations.features import Features
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import can_swap, make_plan, plain_action
from parse_gym.transitions.state import State, rows_of
from parse_gym.transitions.system import SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.generate import generate_trees
from parse_gym.trees.packed import Trees

DEFAULT_TREES = 20_000
MID_START_NOISE = 0.1  # the share of random moves on the way to a start in mid-sentence


@cache
def _default_trees() -> Trees:
    return generate_trees(DEFAULT_TREES, seed=0)


def _check_choice(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        raise ParseGymError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ParseGymError(f"{name} must be from 0 to 1, not {value}")


@dataclass(frozen=True)
class Forking:
    """The sampling of the paper's section 2.3; see `ForkEpisodes`."""

    probability: float = 0.05
    max_forks: int = 5
    max_steps: int | None = 20

    def __post_init__(self) -> None:
        _check_probability("the probability of a fork", self.probability)
        if self.max_forks < 0 or (self.max_steps is not None and self.max_steps < 1):
            raise ParseGymError("max_forks must be at least 0, and max_steps at least 1 or None")


NO_FORKING = Forking(probability=0, max_forks=0, max_steps=None)


class Task:
    """The checked arguments of an environment; `ParseEnv` describes them."""

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        reward: str = "paper",
        features: str = "paper",
        max_illegal: int = 50,
        on_illegal: str = "penalize",
        mid_start: float = 0.0,
    ) -> None:
        _check_choice("reward", reward, "paper", "arcs")
        _check_choice("on_illegal", on_illegal, "penalize", "raise")
        _check_probability("mid_start", mid_start)
        if max_illegal < 1:
            raise ParseGymError(f"max_illegal must be at least 1, not {max_illegal}")
        self.system = load_system(system)
        self.features = Features(features, self.system)
        self.trees = _default_trees() if treebank is None else load_trees(treebank)
        if not len(self.trees):
            raise ParseGymError("the treebank has no trees")
        self.reward = reward
        self.lossless_rewards = np.array(
            [move.lossless_reward if reward == "paper" else 0 for move in self.system.moves], dtype=float
        )
        self.max_illegal, self.raises, self.mid_start = int(max_illegal), on_illegal == "raise", float(mid_start)

    def spaces(self) -> tuple[spaces.MultiBinary, spaces.Discrete]:
        return spaces.MultiBinary(len(self.features.names)), spaces.Discrete(len(self.system.moves))

    def requested_start(self, options: dict[str, Any] | None) -> State | None:
        """The state that `reset`'s options ask for, if any."""
        if not options:
            return None
        if set(options) not in ({"heads"}, {"state"}):
            raise ParseGymError(f'reset takes one option, "heads" or "state", not {list(options)}')
        state = options["state"] if "state" in options else State.initial(self.system, options["heads"])
        if not isinstance(state, State):
            raise TypeError(f'the option "state" must be a State, not {type(state).__name__}')
        if kernel.is_done(rows_of(state, self.system)[0]):
            raise ParseGymError("an episode cannot start from a finished state")
        return state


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
        right += kernel.gold_head(row, word) in (kernel.head_of(row, word), kernel.NONE)
    return right / kernel.length(row)


@lean
def start_random_tree(
    table: np.ndarray,
    row: np.ndarray,
    heads: np.ndarray,
    offsets: np.ndarray,
    mid_start: float,
    plan: np.ndarray,
    stream: np.ndarray,
) -> None:
    """Start a sentence; with probability `mid_start`, let a fallible player take it to a random step."""
    tree = below(stream, len(offsets) - 1)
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
