"""The environment, one sentence at a time."""

import operator
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from parse_gym.envs.episodes import attachment_score, play, start_random_tree
from parse_gym.envs.rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render_state
from parse_gym.envs.settings import Settings
from parse_gym.envs.starts import requested_starts
from parse_gym.envs.task import Task, WordsTask
from parse_gym.errors import ParseGymError
from parse_gym.jit import random_streams
from parse_gym.observations.observer import NO_SENTENCE, take
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import new_plan
from parse_gym.transitions.state import State, illegal_action
from parse_gym.transitions.system import SystemLike
from parse_gym.treebank.gold_trees import TreesLike


class ParseEnv(Settings, gym.Env[Any, Any]):
    """Build a dependency tree with a transition system, while seeing the gold tree (Yu, Vu and Kuhn 2018).

    An action is a move of the system (`action_names`). An observation is a binary vector (`feature_names`) that ends
    with the legal actions. The episode terminates once every word is attached. docs/environments.md has the details.

    Args:
        system: A name, a TOML file or a `System`.
        treebank: CoNLL-U paths, a UD name, a `Treebank` or lists of heads. By default, generated trees.
        reward: "paper", "arcs" for minus the arcs lost, "sparse" for the final score alone, or a function.
        features: "paper", "extended-1", "extended-2", or "tokens" for a `Dict` of categories.
        observer: Your own `Observer`, in place of the features.
        expert: An oracle, its name or its file. It adds the infos "costs" and "targets".
        infos: "full", or "numeric" for the same keys at reset and at every step, and only numbers.
        max_length: Draw only sentences of at most this many words. It may be changed at any time.
        max_illegal: This many illegal actions in a row terminate the episode.
        on_illegal: "penalize" leaves the state as it is and gives -1; "raise" raises `IllegalActionError`.
        mid_start: The probability that an episode starts in mid-sentence, after some mistakes.
        render_mode: "ansi" or "rgb_array".
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012 (Gymnasium's convention)
    task_type: ClassVar[type[Task]] = Task

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        self.task = self.task_type(system, treebank, **arguments)
        self.observation_space, self.action_space = self.task.spaces()
        self.render_mode = check_render_mode(render_mode)
        # A batch of one, as the task takes it.
        self._rows, self._sentences = kernel.new_rows(1, 0), np.array([NO_SENTENCE])
        self._wrong_labels = np.zeros(1, np.int64)
        self._illegal_streak = self._lost_before = 0
        self._running = False

    @property
    def state(self) -> State:
        """The current state, as a value that later steps do not change."""
        if not kernel.length(self._rows[0]):
            raise gym.error.ResetNeeded("call reset() first")
        return State(self.task.system, self._rows[0])

    def action_masks(self) -> np.ndarray:
        """1 for each legal action, as int8. sb3-contrib's MaskablePPO calls this."""
        return self.state.action_mask[self.task.move_of]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start a random tree, or `options["sentence"]`, or `options["heads"]`, or from `options["state"]`."""
        super().reset(seed=seed)
        task = self.task
        if options:
            self._rows, self._sentences = requested_starts(task, options, self._sentences)
        else:
            self._rows = rows = kernel.new_rows(1, task.trees.longest)
            trees, stream = (task.trees.heads, task.trees.offsets, task.eligible), random_streams(self.np_random, 1)[0]
            self._sentences[0] = start_random_tree(
                task.system.table, rows[0], *trees, task.mid_start, new_plan(rows), stream
            )
        self._illegal_streak = self._wrong_labels[0] = 0
        self._running, self._lost_before = True, int(kernel.arcs_lost(self._rows[0]))
        observation, info = self._observe()
        if task.numeric:
            return observation, info | self._numeric_info(lost=0)
        info["arcs_lost_before"] = self._lost_before
        if (sentence := self._sentences.item()) != NO_SENTENCE:
            info["sentence"] = sentence
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        task, row, action = self.task, self._rows[0], operator.index(action)
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running: call reset()")
        if not 0 <= action < len(task.action_names):
            raise ParseGymError(f"action {action} is outside {self.action_space}")
        move, table = action if task.labelling is None else int(task.move_of[action]), task.system.table
        if task.raises and not kernel.is_legal(table, row, move):
            raise illegal_action(self.state, move)
        before = self._rows.copy() if task.needs_rescoring else None
        reward, lost, self._illegal_streak, terminated = play(
            table, task.lossless_rewards, row, move, self._illegal_streak, task.max_illegal
        )
        self._running = not terminated
        if before is not None and not self._illegal_streak:
            step = before, np.array([action]), self._rows.copy()
            rewards, self._wrong_labels = task.rescore(*step, self._sentences, self._wrong_labels)
            reward = float(rewards[0])
        observation, info = self._observe()
        if task.numeric:
            return observation, reward, terminated, False, info | self._numeric_info(lost)
        info["arcs_lost"], info["illegal"] = lost, self._illegal_streak > 0
        if terminated:
            info |= {"heads": self.state.heads, "uas": attachment_score(row)}
            if task.labelling is not None:
                info["las"] = float(task.scores(self._rows, self._wrong_labels)["las"][0])
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        return render_state(self.task, self.state, self._sentences.item(), self.render_mode)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        task, rows = self.task, self._rows
        if (features := task.features) is not None:
            observation = features(rows)[0]
            info = {"action_mask": observation[-len(task.action_names) :].copy()}
        else:
            masks = task.masks(rows)
            observation, info = take(task.observations(rows, self._sentences, masks), 0), {"action_mask": masks[0]}
        return observation, info if task.expert is None else info | take(task.advice(rows, self._sentences), 0)

    def _numeric_info(self, lost: int) -> dict[str, Any]:
        """NumPy's numbers, since TorchRL asks each for its dtype. Its bool is no number to Gymnasium's converters."""
        return {
            "sentence": self._sentences[0],
            "arcs_lost_before": np.int64(self._lost_before),
            "forked": np.int8(0),
            "arcs_lost": np.int64(lost),
            "illegal": np.int8(self._illegal_streak > 0),
            **take(self.task.scores(self._rows, self._wrong_labels), 0),
        }


class ParseWordsEnv(ParseEnv):
    """Parse a sentence from its words and tags. Only the reward and the expert know its gold tree.

    An observation is a `Dict` of "words", "tags", "distances" and "dependents", with one number for each slot of
    `feature_names`, and "action_mask". It takes the arguments of `ParseEnv` but `features`, and these:

    Args:
        treebank: Sentences with words. By default, the toy treebank.
        vocabulary: A `Vocabulary`, or the training set to take it from. By default, that of `treebank`.
        lookahead: How many words of the buffer the agent sees.
        labels: Whether an action that makes an arc also names its label.
        infos: "numeric" by default.
    """

    task_type = WordsTask
