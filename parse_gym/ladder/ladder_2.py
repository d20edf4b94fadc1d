"""Ladder 2: four sweeps, each of levels that differ in one difficulty."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import gymnasium as gym
import numpy as np

from parse_gym.envs.task import Reward
from parse_gym.errors import ParseGymError
from parse_gym.ladder.base import Level
from parse_gym.ladder.env import ENV_ID
from parse_gym.ladder.grammar import generate_sentences
from parse_gym.ladder.hints import HintObserver, early_hints, noisy_runs, prompt_loss
from parse_gym.ladder.meter import Meter
from parse_gym.ladder.playing import wrong_heads
from parse_gym.observations.observer import Observer
from parse_gym.treebank import Treebank

STEPS = 2**15  # whole rollouts, for the usual numbers of envs and steps
DRAWS = {"test": (300, 21), "dev": (200, 22), "train": (2_000, 23)}  # how many sentences, and from which seed
AT_THE_END = 1_000  # a delay that outlasts every episode
QUESTIONS = {
    "compounding": ("Does it recover from its mistakes?", "Least words in a sentence"),
    "delay": ("Does it learn from late rewards?", "Steps between rewards"),
    "memory": ("Does it remember?", "Words from a hint to its use"),
    "length": ("Does it carry over to 30-50 words?", "Most words in training"),
}
"""What each sweep asks of an agent, and what the ends of its levels' names count."""

Sentences = tuple[Treebank, list[list[int]]]  # with the heads that the best player gives them
Source = Callable[[int, int], Sentences]  # from a count and a seed


@dataclass(frozen=True)
class SweepLevel(Level):
    """A level of ladder 2, whose score is of whole parses.

    Attributes:
        source: Of the training sentences.
        held_out: Of the dev and test sentences, if it is another.
        observer: What the agent sees, if not the words as in `ParseWords`.
        delay: The steps from one reward to the next.
        meter: What counts the steps, in `bench`.
    """

    ladder = 2

    source: Source = field(repr=False)
    held_out: Source | None = field(default=None, repr=False)
    observer: Observer | None = None
    reward: str | Reward = "arcs"
    delay: int = 1
    steps: int = field(default=STEPS, kw_only=True)
    meter: Meter | None = None

    @property
    def env_id(self) -> str:
        return ENV_ID

    @property
    def sweep(self) -> str:
        return self.name.partition("-")[0]

    @property
    def is_sparse(self) -> bool:
        return self.delay > 1

    @property
    def dense_twin(self) -> Self:
        """The level with the same sentences and returns, in which each arc is charged as it is lost."""
        name = "delay-1" if self.sweep == "delay" else f"{self.name}-dense"
        return replace(self, name=name, delay=1) if self.is_sparse else self

    @cached_property
    def arguments(self) -> dict[str, Any]:
        task = {"system": "standard", "treebank": self.sentences("train"), "observer": self.observer}
        return task | {"reward": self.reward, "delay": self.delay, "infos": "numeric", "meter": self.meter}

    def sentences(self, split: str) -> Treebank:
        """Those of "train", "dev" or "test". No tree is in two of them."""
        return self._split(split)[0]

    def score(self, policy: Any, env: gym.Env | None = None, split: str = "test") -> float:
        """The wrong heads per hundred words, less those of a player that knows the odds. Tune on `split="dev"`."""
        treebank, guesses = self._split(split)
        gold, guessed = np.concatenate([sentence.heads for sentence in treebank]), np.concatenate(guesses)
        wrong = wrong_heads(policy, self._env if env is None else env, treebank)
        return 100 * (wrong - int((gold != guessed).sum())) / len(gold)

    def track(self, policy: Any, env: gym.Env | None = None) -> None:
        if self.meter is not None:
            self.meter.tracked = policy, env

    def metered(self) -> Self:
        """A copy for one training, whose envs share the budget."""
        return replace(self, meter=Meter(self.steps, partial(self.score, split="dev")))

    @cached_property
    def _env(self) -> gym.Env:
        return self.make()

    def _split(self, split: str) -> Sentences:
        if split not in DRAWS:
            raise ParseGymError(f"unknown split {split!r}: give {', '.join(DRAWS)}")
        return _splits(self.source, self.held_out or self.source)[split]


@cache
def _splits(source: Source, held_out: Source) -> dict[str, Sentences]:
    """Each drops the trees of those before it. The test set comes first, so that it keeps its source's odds."""
    splits, taken = {}, set[tuple]()
    for split, draw in DRAWS.items():
        drawn = zip(*(source if split == "train" else held_out)(*draw), strict=True)
        sentences, guesses = zip(*(pair for pair in drawn if tuple(pair[0].heads) not in taken), strict=True)
        splits[split] = Treebank(sentences, "ladder"), list(guesses)
        taken |= {tuple(sentence.heads) for sentence in sentences}
    return splits


def _compounding(words: int) -> SweepLevel:
    """Its reward comes at the end. One at each step would give every right choice away, as well as the expert does."""
    source, observer = partial(noisy_runs, shortest=words, longest=2 * words - 1), HintObserver(shows_last_choice=True)
    return SweepLevel(f"compounding-{words}", source, observer=observer, reward=prompt_loss, delay=AT_THE_END)


def _memory(gap: int) -> SweepLevel:
    source = partial(early_hints, gap=gap, shortest=16, longest=31)
    return SweepLevel(f"memory-{gap}", source, observer=HintObserver(shows_last_choice=False), reward=prompt_loss)


def _length(longest: int) -> SweepLevel:
    """Its reward is the easiest to learn from, so that what is lost at test is owed to the length."""
    source = partial(generate_sentences, shortest=4, longest=longest)
    return SweepLevel(f"length-{longest}", source, LONG, reward="paper")


MIDDLING, LONG = (partial(generate_sentences, shortest=low, longest=high) for low, high in [(12, 25), (30, 50)])
LEVELS = [
    *map(_compounding, (16, 32, 64)),
    *(SweepLevel(f"delay-{delay}", MIDDLING, delay=delay) for delay in (1, 8)),
    SweepLevel("delay-end", MIDDLING, delay=AT_THE_END),
    *map(_memory, (1, 2, 4)),
    *map(_length, (24, 12, 8)),
]
