"""What the single and the batched environment share: their checked arguments, and all that follows from those."""

import copy
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from parse_gym.envs.episodes import attachment_scores
from parse_gym.envs.labels import Labelling
from parse_gym.errors import ParseGymError
from parse_gym.files import StrPath
from parse_gym.observations.features import MODULES, Features
from parse_gym.observations.observer import Observer, RowObserver, UsersObserver
from parse_gym.observations.tokens import GoldTreeTokens
from parse_gym.observations.vocabulary import Vocabulary, VocabularyLike, load_vocabulary
from parse_gym.observations.words import LOOKAHEAD, WordTokens
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.loading import load_oracle
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System, SystemLike, load_system
from parse_gym.treebank import Sentence, Treebank, toy_treebank
from parse_gym.treebank.gold_trees import TreesLike, load_sentences
from parse_gym.trees.generate import generate_trees
from parse_gym.trees.packed import Trees

DEFAULT_TREES = 20_000
TOKENS = "tokens"

Reward = Callable[[StateBatch, np.ndarray, StateBatch], Any]
"""Called with states, the legal action taken in each, and the states after them. Gives one reward a state."""


@cache
def _default_trees() -> Trees:
    return generate_trees(DEFAULT_TREES, seed=0)


@cache
def _default_treebank() -> Treebank:
    return toy_treebank()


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
    """The gold-tree task. `ParseEnv` describes the arguments.

    Attributes:
        features: The binary features, if those are what the agent sees; or else `observer` is set.
        eligible: The indices of the trees that a reset draws from.
    """

    has_words: ClassVar[bool] = False

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        reward: str | Reward = "paper",
        features: str = "paper",
        observer: Observer | None = None,
        expert: Oracle | StrPath | None = None,
        infos: str = "full",
        max_length: int | None = None,
        max_illegal: int = 50,
        on_illegal: str = "penalize",
        mid_start: float = 0.0,
    ) -> None:
        if not callable(reward):
            _check_choice("reward", reward, "paper", "arcs", "sparse")
        _check_choice("features", features, *MODULES, TOKENS)
        _check_choice("infos", infos, "full", "numeric")
        if observer is not None and features != "paper":
            raise ParseGymError("give features or an observer, not both")
        self.system, self.reward, self.infos, self.numeric = load_system(system), reward, infos, infos == "numeric"
        self.expert = None if expert is None else _checked_expert(expert, self.system)
        self.lossless_rewards = np.array(
            [move.lossless_reward if reward == "paper" else 0 for move in self.system.moves], dtype=float
        )
        self._feature_set, self._users_observer, self.is_default = features, observer, treebank is None
        self._read(*load_sentences(self._default_source() if treebank is None else treebank))
        self.change(max_length=max_length, max_illegal=max_illegal, on_illegal=on_illegal, mid_start=mid_start)

    def _default_source(self) -> TreesLike:
        return _default_trees()

    def _read(self, trees: Trees, sentences: Sequence[Sentence] | None) -> None:
        if not len(trees):
            raise ParseGymError("the treebank has no trees")
        self.trees, self.eligible = trees, np.arange(len(trees))
        self.sentences = sentences if self.has_words or self._users_observer is not None else None
        self.labelling = labelling = self._labelling()
        self.action_names = self.system.action_names if labelling is None else labelling.names
        self.move_of = np.arange(len(self.action_names)) if labelling is None else labelling.move_of
        users = self._users_observer
        self.observer = self._own_observer() if users is None else UsersObserver(users, self.system, sentences)
        self.features = Features(self._feature_set, self.system) if self.observer is None else None
        self.needs_rescoring = labelling is not None or self.reward not in ("paper", "arcs")

    def _labelling(self) -> Labelling | None:
        return None

    def _own_observer(self) -> RowObserver | None:
        return GoldTreeTokens(len(self.action_names)) if self._feature_set == TOKENS else None

    def on(self, trees: Trees, sentences: Sequence[Sentence] | None) -> Self:
        """The same task on other sentences."""
        task = copy.copy(self)
        task.max_length, task.is_default = None, False
        task._read(trees, sentences)
        return task

    def change(self, **settings: Any) -> None:
        """Check and set the arguments that may change while an env runs."""
        for name, value in settings.items():
            if name == "max_length":
                fits = self.trees.lengths <= (self.trees.longest if value is None else value)
                if not fits.any():
                    shortest = self.trees.lengths.min()
                    raise ParseGymError(f"max_length is {value}, but the shortest sentence has {shortest} words")
                self.max_length, self.eligible = value, np.flatnonzero(fits)
            elif name == "max_illegal":
                if value < 1:
                    raise ParseGymError(f"max_illegal must be at least 1, not {value}")
                self.max_illegal = int(value)
            elif name == "on_illegal":
                _check_choice("on_illegal", value, "penalize", "raise")
                self.on_illegal, self.raises = value, value == "raise"
            else:
                assert name == "mid_start"
                _check_probability("mid_start", value)
                self.mid_start = float(value)

    def description(self) -> dict[str, Any]:
        """What a trained agent must remember to play again, as JSON. `described_task` reads it."""
        return {"system": self.system.to_dict(), "features": self._feature_set if self.has_own_view else None}

    @property
    def treebank(self) -> Sequence[Sentence] | Trees:
        """What `info["sentence"]` is an index into."""
        return self.trees if self.sentences is None else self.sentences

    @property
    def has_own_view(self) -> bool:
        return self._users_observer is None

    def spaces(self) -> tuple[spaces.Space, spaces.Discrete]:
        actions: spaces.Discrete = spaces.Discrete(len(self.action_names))
        if self.features is not None:
            return spaces.MultiBinary(len(self.features.names)), actions
        assert self.observer is not None
        return copy.deepcopy(self.observer.space), actions

    def masks(self, rows: np.ndarray) -> np.ndarray:
        masks = StateBatch(self.system, rows).action_masks
        return masks if self.labelling is None else masks.take(self.move_of, axis=1)

    def observations(self, rows: np.ndarray, sentences: np.ndarray, masks: np.ndarray) -> Any:
        if self.features is not None:
            return self.features(rows)
        assert self.observer is not None
        return self.observer(rows, sentences, masks)

    def advice(self, rows: np.ndarray, sentences: np.ndarray) -> dict[str, np.ndarray]:
        """The expert's infos, if there is one."""
        if self.expert is None:
            return {}
        costs, targets, _ = self.expert.advice(StateBatch(self.system, rows))
        if self.labelling is not None:
            costs, targets = self.labelling.advice(rows, sentences, costs, targets)
        return {"costs": costs, "targets": targets}

    def scores(self, rows: np.ndarray, wrong_labels: np.ndarray) -> dict[str, np.ndarray]:
        """The infos "uas" and, with labels, "las". `wrong_labels` counts each episode's so far."""
        uas = attachment_scores(rows)
        if self.labelling is None:
            return {"uas": uas}
        lengths = StateBatch(self.system, rows).lengths
        return {"uas": uas, "las": (np.rint(uas * lengths) - wrong_labels) / lengths}

    def rescore(
        self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, sentences: np.ndarray, wrong: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rewards of legal actions where `needs_rescoring`, and the new counts of wrong labels."""
        old, new = StateBatch(self.system, before), StateBatch(self.system, after)
        mislabelled = np.zeros(len(actions), bool)
        if self.labelling is not None:
            mislabelled = self.labelling.mistakes(before, sentences)[np.arange(len(actions)), actions]
        wrong = wrong + mislabelled
        if callable(self.reward):
            rewards = np.asarray(self.reward(old, actions, new), float)
            if rewards.shape != actions.shape or not np.isfinite(rewards).all():
                raise ParseGymError(f"the reward function must give {len(actions)} finite numbers, not {rewards!r}")
        elif self.reward == "sparse":
            scores = self.scores(after, wrong)
            rewards = new.done * scores.get("las", scores["uas"])
        else:
            lost = new.arcs_lost - old.arcs_lost + mislabelled
            rewards = np.where(lost > 0, -lost, self.lossless_rewards[self.move_of[actions]])
        return rewards, wrong


class WordsTask(Task):
    """The task of a real parser. `ParseWordsEnv` describes the arguments."""

    has_words = True

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        vocabulary: VocabularyLike | None = None,
        lookahead: int = LOOKAHEAD,
        labels: bool = False,
        infos: str = "numeric",
        **arguments: Any,
    ) -> None:
        if "features" in arguments:
            raise ParseGymError("features show the gold tree, so only the ParseEnv ids take them")
        if operator.index(lookahead) < 0:
            raise ParseGymError(f"lookahead must be at least 0, not {lookahead}")
        _check_choice("labels", labels, False, True)
        self.lookahead, self.labels = int(lookahead), bool(labels)
        self._vocabulary = None if vocabulary is None else load_vocabulary(vocabulary)
        super().__init__(system, treebank, infos=infos, **arguments)

    def _default_source(self) -> TreesLike:
        return _default_treebank()

    def _read(self, trees: Trees, sentences: Sequence[Sentence] | None) -> None:
        if sentences is None:
            raise ParseGymError("a ParseWords env needs sentences with words, and these are bare trees")
        self.vocabulary = self._vocabulary = self._vocabulary or Vocabulary.from_treebank(sentences)
        super()._read(trees, sentences)

    def _labelling(self) -> Labelling | None:
        return Labelling(self.system, self.vocabulary.labels, self.sentences or ()) if self.labels else None

    def _own_observer(self) -> RowObserver:
        return WordTokens(self.system, self.sentences or (), self.vocabulary, self.lookahead, len(self.action_names))

    def description(self) -> dict[str, Any]:
        words = {"vocabulary": self.vocabulary.to_dict(), "lookahead": self.lookahead, "labels": self.labels}
        return {"system": self.system.to_dict(), "features": "words" if self.has_own_view else None, "words": words}


def described_task(description: dict[str, Any]) -> Task:
    """The task of a `description`, to be put `on` sentences."""
    system = System.from_dict(description["system"])
    if description["features"] is None:
        raise ParseGymError("this agent learned with an observer of your own: give an env that has it as env=")
    if "words" in description:
        return WordsTask(system, **description["words"])
    return Task(system, [[0]], features=description["features"])


def _checked_expert(expert: Oracle | StrPath, system: System) -> Oracle:
    oracle = expert if isinstance(expert, Oracle) else load_oracle(expert, system)
    if oracle.system.effects != system.effects:
        raise ParseGymError(f"the expert serves the system {oracle.system.name}, not {system.name}")
    return oracle
