"""Labelled actions: a move that makes an arc becomes one action for each label."""

from collections.abc import Sequence

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.observations.vocabulary import bare_label
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence

ANY = -1  # the label of an action that has none, and the gold label where none is wrong


class Labelling:
    """The actions of a system with these labels, and the gold labels of a list of sentences."""

    def __init__(self, system: System, labels: Sequence[str], sentences: Sequence[Sentence]) -> None:
        if not labels:
            raise ParseGymError("labels=True needs labels, but every DEPREL of the training set is _")
        pairs = [
            (number, label)
            for number, move in enumerate(system.moves)
            for label in (range(len(labels)) if move.head else [ANY])
        ]
        self.system, self.labels = system, tuple(labels)
        self.move_of, self.label_of = np.array(pairs, np.int64).T.copy()
        self.names = tuple(system.action_names[move] + f":{labels[label]}" * (label != ANY) for move, label in pairs)
        numbers = {label: number for number, label in enumerate(labels)} | {"_": ANY}
        given = (bare_label(label) for sentence in sentences for label in sentence.deprels)
        self._gold = np.array([numbers.get(label, len(labels)) for label in given], np.int64)
        self._starts = np.cumsum([0, *map(len, sentences)])

    def mistakes(self, rows: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        """For each state and action, whether it builds a gold arc with a wrong label, as `label_costs` counts."""
        states = StateBatch(self.system, rows)
        heads, dependents = np.moveaxis(states.arcs, 2, 0)
        words = np.maximum(dependents, 1) - 1
        is_gold = (dependents > 0) & (np.take_along_axis(states.gold_heads, words, axis=1) == heads)
        wanted = np.where(is_gold, self._gold[self._starts[sentences, None] + words], ANY)[:, self.move_of]
        return (wanted != ANY) & (self.label_of != ANY) & (wanted != self.label_of)

    def advice(
        self, rows: np.ndarray, sentences: np.ndarray, costs: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The costs and targets of the actions, from those of the moves."""
        mistakes = self.mistakes(rows, sentences)
        firsts = np.flatnonzero(np.diff(self.move_of, prepend=-1))
        # A gold label that the vocabulary lacks is lost whatever is done, and so costs nothing.
        mistakes &= ~np.logical_and.reduceat(mistakes, firsts, axis=1)[:, self.move_of]
        return costs.take(self.move_of, axis=1) + mistakes, targets.take(self.move_of, axis=1) & ~mistakes
