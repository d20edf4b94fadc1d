"""What a parser looks like, and how it is trained."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from parse_gym.errors import ParseGymError


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. Parser files store it.

    Attributes:
        paper: Appendix B's network: a character CNN, whole forms and FEATS, a second hidden layer, and labels from the
            state. Otherwise affixes, single features, distances and valencies, and labels from the finished arcs.
        lstm: Units in each direction.
        hidden: Units in a hidden layer of the scorers.
    """

    paper: bool
    form: int
    upos: int
    feats: int
    lstm: int
    layers: int
    hidden: int


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run.

    Attributes:
        batch_sentences: Sentences in a batch, or None to fill batches by `batch_words`.
        epochs: Passes over a small treebank, or None to stop early. Only then do the next four apply.
        most_steps: Where a run ends that has not stopped early.
        check_steps: The fewest and the most steps between two dev checks.
        decay: The factor by which the learning rate falls from one dev check to the next.
        patience: The run ends after this many checks without a better dev LAS.
        averaging: The saved weights average about this share of the steps so far.
        rare_forms: A form seen n times is hidden with probability `rare_forms / (rare_forms + n)`.
        untagged: The share of sentences that are shown without UPOS and FEATS.
        exploration: How often a mistake is followed, once `exploration_start` epochs are over.
        tolerance: A move with a margin up to this is no mistake to follow. The tuned oracles' preferences are such.
        free_shift: A shift with a margin up to this is right too. By a tuned oracle, it only puts off a ready arc.
        channel_dropout: Twice this share of words lose their form and affixes, and half of it each of their tags.
    """

    architecture: Architecture
    batch_sentences: int | None = None
    batch_words: int = 300
    epochs: int | None = 50
    most_steps: int = 50_000
    check_steps: Sequence[int] = (50, 2_000)
    decay: float = 0.97
    patience: int = 5
    learning_rate: float = 7e-3
    weight_decay: float = 0.25
    averaging: float = 0.1
    dropout: float = 0.3
    hidden_dropout: float = 0.2
    channel_dropout: float = 0.1
    rare_forms: float = 1.0
    untagged: float = 0.15
    exploration: float = 0.3
    exploration_start: float = 2.0
    tolerance: float = 0.75
    free_shift: float = 0.25

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Recipe":
        return replace(cls(**values), architecture=Architecture(**values["architecture"]))

    def planned_steps(self, words: int, steps_per_epoch: int) -> int:
        """Larger treebanks get more steps, but fewer epochs."""
        if self.epochs is None:
            return self.most_steps
        return math.ceil(steps_per_epoch * self.epochs * min(1.0, SMALL_TREEBANK_WORDS / words) ** 0.4)

    def steps_between_checks(self, words: int, steps_per_epoch: int) -> int:
        """How often the parser is scored on dev: about once an epoch, if that is what ends the run."""
        if self.epochs is None:
            fewest, most = self.check_steps
            return min(max(steps_per_epoch, fewest), most)
        return min(math.ceil(self.planned_steps(words, steps_per_epoch) / FEWEST_CHECKS), MOST_STEPS_BETWEEN_CHECKS)

    def rate(self, share_done: float, checks_done: float) -> float:
        """The learning rate. Without a planned end, it falls by the same factor from each dev check to the next."""
        if self.epochs is None:
            return self.learning_rate * self.decay**checks_done
        return self.learning_rate * min(0.1 + share_done / WARM_UP, 1.0, 2.0 * (1.05 - share_done))

    def words_per_batch(self, words: int) -> int:
        return round(self.batch_words * max(1.0, words / SMALL_TREEBANK_WORDS) ** 0.3)


SMALL_TREEBANK_WORDS = 20_000
WARM_UP = 0.03  # of the run
FEWEST_CHECKS, MOST_STEPS_BETWEEN_CHECKS = 16, 500

PAPER = Recipe(
    Architecture(paper=True, form=128, upos=32, feats=32, lstm=128, layers=1, hidden=256),
    batch_sentences=10,
    epochs=None,
    learning_rate=4e-3,
    weight_decay=0.0,
    averaging=0.2,
    hidden_dropout=0.0,
    channel_dropout=0.0,
    rare_forms=0.25,
    untagged=0.0,
    exploration=0.9,
    tolerance=0.0,
    free_shift=0.0,
)
BASE = Recipe(Architecture(paper=False, form=64, upos=32, feats=64, lstm=128, layers=2, hidden=128))
SMALL = replace(
    BASE,
    architecture=replace(BASE.architecture, lstm=64, hidden=64),
    dropout=0.2,
    hidden_dropout=0.1,
    learning_rate=1e-2,
)
RECIPES = {("paper", "base"): PAPER, ("tuned", "base"): BASE, ("tuned", "small"): SMALL}


def find_recipe(recipe: str, size: str) -> Recipe:
    if (recipe, size) not in RECIPES:
        raise ParseGymError(
            f"no parser has the recipe '{recipe}' and the size '{size}': tuned is base or small, and paper is base"
        )
    return RECIPES[recipe, size]
