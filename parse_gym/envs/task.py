"""An env's checked arguments, and all that follows from them."""

import copy
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from parse_gym.envs.labels import Labelling
from parse_gym.errors import ParseGymError
from parse_gym.files import StrPath
from parse_gym.observations.features import Features
from parse_gym.observations.gold_tree import GoldTreeObserver
from parse_gym.observations.observer import ChosenSentences, Observer, fitted
from parse_gym.observations.vocabulary import (
    Vocabulary,
    VocabularyLike,
    WordNumbers,
    load_vocabulary,
    training_files_beside,
)
from parse_gym.observations.words import LOOKAHEAD, WordObserver, WordsWithheld
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.loading import load_oracle
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System, SystemLike, load_system
from parse_gym.treebank import Sentence, toy_treebank
from parse_gym.treebank.gold_trees import TreesLike, load_sentences
from parse_gym.trees.generate import generate_trees
from parse_gym.trees.packed import Trees

Reward = Callable[[StateBatch, np.ndarray, StateBatch], Any]
"""Called with states, the legal action taken in each, and the states after them. Gives one reward a state."""

default_trees = cache(partial(generate_trees, 20_000, seed=0))
default_treebank = cache(toy_treebank)


def check_choice(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        raise ParseGymError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ParseGymError(f"{name} must be from 0 to 1, not {value}")


class Task:
    """The gold-tree task. docs/environments.md describes the arguments.

    Attributes:
        has_own_view: Whether the observer is the task's own, and not a user's.
        revises_steps: Whether `revise` has anything to do.
        has_state_infos: Whether `state_infos` has any.
        pays_late: Whether rewards are held back, so that a step's own says little about it.
        eligible: The indices of the trees that a reset draws from.
        lossless_rewards: What each move earns if it loses no arc.
    """

    has_words: ClassVar[bool] = False
    rewards: ClassVar[tuple[str, ...]] = ("paper", "arcs", "sparse")
    more_step_infos: ClassVar[tuple[str, ...]] = ()  # fields of the record that `revise` fills

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        reward: str | Reward = "paper",
        features: str | None = None,
        observer: Observer | None = None,
        expert: Oracle | StrPath | None = None,
        infos: str = "full",
        max_length: int | None = None,
        max_illegal: int = 50,
        on_illegal: str = "penalize",
        mid_start: float = 0.0,
    ) -> None:
        if not callable(reward):
            check_choice("reward", reward, *self.rewards)
        check_choice("infos", infos, "full", "numeric")
        if features is not None and (observer is not None or self.has_words):
            raise ParseGymError("features show the gold tree, so only a ParseEnv id without an observer takes them")
        if observer is not None:
            if not isinstance(observer, Observer) or not isinstance(getattr(observer, "space", None), spaces.Space):
                raise ParseGymError("an observer must be a parse_gym.Observer with a Gymnasium space as its `space`")
            self.observer = observer
        self.system, self.reward, self.infos = load_system(system), reward, infos
        self.revises_steps, self.is_sparse = callable(reward), reward == "sparse"
        self.has_state_infos, self.pays_late = expert is not None, self.is_sparse
        self.lossless_rewards = np.array(
            [move.lossless_reward if reward == "paper" else 0 for move in self.system.moves], float
        )
        self.expert = None if expert is None else _checked_expert(expert, self.system)
        self._feature_set, self.has_own_view, self.is_default = features, observer is None, treebank is None
        if treebank is None:
            treebank = default_treebank() if self.has_words else default_trees()
        self._read(*load_sentences(treebank))
        self.change(max_length=max_length, max_illegal=max_illegal, on_illegal=on_illegal, mid_start=mid_start)

    def _read(self, trees: Trees, sentences: Sequence[Sentence] | None) -> None:
        if not len(trees):
            raise ParseGymError("the treebank has no trees")
        if self.has_words and sentences is None:
            raise ParseGymError("this env needs sentences with words, and these are bare trees")
        self.trees, self.eligible = trees, np.arange(len(trees))
        self.sentences = sentences if self.has_words or not self.has_own_view else None
        self.labelling = labelling = self._labelling()
        self.action_names = self.system.action_names if labelling is None else labelling.names
        self.move_of = np.arange(len(self.action_names)) if labelling is None else labelling.move_of
        if self.has_own_view:
            self.observer = self._own_observer()
        self.takes_numbers = self.observer.action_space is None

    def _labelling(self) -> Labelling | None:
        return None

    def _own_observer(self) -> Observer:
        return GoldTreeObserver(Features(self._feature_set or "paper", self.system))

    def on(self, trees: Trees, sentences: Sequence[Sentence] | None, policy: Any = None) -> Self:
        """The same task on other sentences, for this policy to play."""
        task = copy.copy(self)
        task.max_length, task.is_default = None, False
        task._read(trees, sentences)
        return task

    def change(self, *, max_length: int | None, mid_start: float, max_illegal: int, on_illegal: str) -> None:
        """Check and set the arguments that may change while an env runs."""
        if max_length is not None and max_length < (shortest := self.trees.lengths.min()):
            raise ParseGymError(f"max_length is {max_length}, but the shortest sentence has {shortest} words")
        if max_illegal < 1:
            raise ParseGymError(f"max_illegal must be at least 1, not {max_illegal}")
        check_choice("on_illegal", on_illegal, "penalize", "raise")
        check_probability("mid_start", mid_start)
        self.max_length, self.mid_start = max_length, float(mid_start)
        self.max_illegal, self.on_illegal = int(max_illegal), on_illegal
        self.eligible = np.flatnonzero(self.trees.lengths <= (max_length or self.trees.longest))

    def description(self) -> dict[str, Any]:
        """What a trained agent must remember to play again, as JSON. `described_task` reads it."""
        return {"system": self.system.to_dict(), "features": None if self.features is None else self.features.name}

    @property
    def treebank(self) -> Sequence[Sentence] | Trees:
        """What `info["sentence"]` is an index into."""
        return self.trees if self.sentences is None else self.sentences

    @property
    def features(self) -> Features | None:
        """The binary features, if those are what the agent sees."""
        return self.observer.features if isinstance(self.observer, GoldTreeObserver) else None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.observer.feature_names

    def spaces(self) -> tuple[spaces.Space, Any]:
        actions = spaces.Discrete(len(self.action_names)) if self.takes_numbers else self.observer.action_space
        return copy.deepcopy((self.observer.space, actions))

    def sentences_at(self, indices: np.ndarray) -> ChosenSentences:
        return ChosenSentences(self.sentences, indices)

    def masks(self, rows: np.ndarray) -> np.ndarray:
        masks = StateBatch(self.system, rows).action_masks
        return masks if self.labelling is None else masks.take(self.move_of, axis=1)

    def observe(self, states: StateBatch, sentences: ChosenSentences) -> tuple[Any, np.ndarray]:
        """The observations, and the legal actions."""
        observer = self.observer
        if self.has_own_view:
            observations = observer(states, sentences)
        else:  # a user's observer may keep what it is given, and may err
            given = observer(StateBatch(self.system, states.rows.copy()), list(sentences))
            observations = fitted(observer.space, given, len(states))
        masks = observer.masks_in(observations)
        return observations, self.masks(states.rows) if masks is None else masks

    def state_infos(self, states: StateBatch, sentences: ChosenSentences) -> dict[str, np.ndarray]:
        """The infos that describe a state, beside its legal actions: the expert's advice."""
        if self.expert is None:
            return {}
        advice = self.expert.advice(states)
        costs, targets = advice.costs, advice.targets
        if self.labelling is not None:
            costs, targets = self.labelling.advice(states, sentences.indices, costs, targets)
        return {"costs": costs, "targets": targets}

    def revise(self, records: np.ndarray, before: StateBatch, actions: np.ndarray, after: StateBatch) -> None:
        """Change the records of a step. A user's reward function replaces the rewards of the legal actions."""
        if callable(self.reward) and (count := np.count_nonzero(legal := ~records["illegal"])):
            rewards = np.asarray(self.reward(before[legal], actions[legal], after[legal]), float)
            if rewards.shape != (count,) or not np.isfinite(rewards).all():
                raise ParseGymError(f"the reward function must give {count} finite numbers, not {rewards!r}")
            records["reward"][legal] = rewards


class WordsTask(Task):
    """The task of a real parser."""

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
        if operator.index(lookahead) < 0:
            raise ParseGymError(f"lookahead must be at least 0, not {lookahead}")
        check_choice("labels", labels, False, True)
        self.lookahead, self.labels, self._observer_type = int(lookahead), bool(labels), WordObserver
        if vocabulary is None:
            vocabulary = training_files_beside(treebank) or None
        self._named_vocabulary = None if vocabulary is None else load_vocabulary(vocabulary)
        super().__init__(system, treebank, infos=infos, **arguments)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self._named_vocabulary or Vocabulary.from_treebank(self.sentences or ())

    def _labelling(self) -> Labelling | None:
        return Labelling(self.system, self.vocabulary.labels, self.sentences or ()) if self.labels else None

    def _own_observer(self) -> Observer:
        return self._observer_type(self.system, self.sentences or (), self.vocabulary, self.lookahead, self.move_of)

    def on(self, trees: Trees, sentences: Sequence[Sentence] | None, policy: Any = None) -> Self:
        """An env that numbers words by the very sentences to be parsed may not be the one that the policy knows."""
        task = copy.copy(self)
        task._named_vocabulary = self.vocabulary
        if self._named_vocabulary is None and not self.is_default and policy is not None and not _knows_words(policy):
            own = {tuple(sentence.forms) for sentence in self.sentences or ()}
            if all(tuple(sentence.forms) in own for sentence in sentences or ()):
                task._observer_type = WordsWithheld
        return Task.on(task, trees, sentences)

    def description(self) -> dict[str, Any]:
        words = {"vocabulary": self.vocabulary.to_dict(), "lookahead": self.lookahead, "labels": self.labels}
        return {"system": self.system.to_dict(), "features": "words" if self.has_own_view else None, "words": words}


def task_of(env: Any) -> Task:
    task = getattr(getattr(env, "unwrapped", None), "task", None)
    if not isinstance(task, Task):
        raise ParseGymError("env must be a parse-gym environment from gym.make or gym.make_vec")
    return task


def described_task(description: dict[str, Any]) -> Task:
    """The task of a `description`, to be put `on` sentences."""
    system = System.from_dict(description["system"])
    if description["features"] is None:
        raise ParseGymError("this agent learned with an observer of your own: give an env that has it as env=")
    if "words" in description:
        return WordsTask(system, **description["words"])
    return Task(system, [[0]], features=description["features"])


def _knows_words(policy: Any) -> bool:
    """Whether the policy remembers its vocabulary, which can then be compared with an env's."""
    space = getattr(policy, "observation_space", None)
    is_numbered = isinstance(space, spaces.Dict) and isinstance(space.spaces.get("words"), WordNumbers)
    return is_numbered or isinstance(getattr(policy, "task", None), Mapping)


def _checked_expert(expert: Oracle | StrPath, system: System) -> Oracle:
    oracle = expert if isinstance(expert, Oracle) else load_oracle(expert, system)
    if oracle.system.effects != system.effects:
        raise ParseGymError(f"the expert serves the system {oracle.system.name}, not {system.name}")
    return oracle
