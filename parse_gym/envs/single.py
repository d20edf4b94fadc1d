"""The environment, one sentence at a time."""

import operator
from typing import Any

import gymnasium as gym
import numpy as np

from parse_gym.envs.rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render_state
from parse_gym.envs.task import Task, attachment_score, play, start_random_tree
from parse_gym.errors import ParseGymError
from parse_gym.jit import random_streams
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import new_plan
from parse_gym.transitions.state import State, illegal_action, rows_of
from parse_gym.transitions.system import SystemLike
from parse_gym.treebank.gold_trees import TreesLike


class ParseEnv(gym.Env[np.ndarray, Any]):
    """Build a dependency tree with a transition system, while seeing the gold tree (Yu, Vu and Kuhn 2018).

    An action is a move of the system (`action_names`). An observation is a binary vector (`feature_names`) that ends
    with the legal actions. The episode terminates once every word is attached. docs/environments.md has the details.

    Args:
        system: A name, a TOML file or a `System`.
        treebank: CoNLL-U paths, a UD name, a `Treebank` or lists of heads. By default, generated trees.
        reward: "paper", or "arcs" for minus the arcs lost and nothing else.
        features: "paper" or "extended-1".
        max_illegal: This many illegal actions in a row terminate the episode.
        on_illegal: "penalize" leaves the state as it is and gives -1; "raise" raises `IllegalActionError`.
        mid_start: The probability that an episode starts in mid-sentence, after some mistakes.
        render_mode: "ansi" or "rgb_array".
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(
        self,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        reward: str = "paper",
        features: str = "paper",
        max_illegal: int = 50,
        on_illegal: str = "penalize",
        mid_start: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        self.task = task = Task(system, treebank, reward, features, max_illegal, on_illegal, mid_start)
        self.system, self.action_names, self.feature_names = task.system, task.system.action_names, task.features.names
        self.observation_space, self.action_space = task.spaces()
        self.render_mode = check_render_mode(render_mode)
        self._rows = kernel.new_rows(1, 0)
        self._illegal_streak = 0
        self._running = False

    @property
    def state(self) -> State:
        """The current state, as a value that later steps do not change."""
        if not kernel.length(self._rows[0]):
            raise gym.error.ResetNeeded("call reset() first")
        return State(self.system, self._rows[0])

    def action_masks(self) -> np.ndarray:
        """1 for each legal action, as int8. sb3-contrib's MaskablePPO calls this."""
        return self.state.action_mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a random tree, or `options["heads"]`, or from `options["state"]`."""
        super().reset(seed=seed)
        task = self.task
        if (start := task.requested_start(options)) is not None:
            self._rows = rows_of(start, self.system).copy()
        else:
            self._rows = rows = kernel.new_rows(1, task.trees.longest)
            heads, offsets, stream = task.trees.heads, task.trees.offsets, random_streams(self.np_random, 1)[0]
            start_random_tree(self.system.table, rows[0], heads, offsets, task.mid_start, new_plan(rows), stream)
        self._illegal_streak, self._running = 0, True
        observation, mask = self._observe()
        return observation, {"action_mask": mask, "arcs_lost_before": self.state.arcs_lost}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        task, row, action = self.task, self._rows[0], operator.index(action)
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running: call reset()")
        if not 0 <= action < len(self.action_names):
            raise ParseGymError(f"action {action} is outside {self.action_space}")
        if task.raises and not kernel.is_legal(self.system.table, row, action):
            raise illegal_action(self.state, action)
        reward, lost, self._illegal_streak, terminated = play(
            self.system.table, task.lossless_rewards, row, action, self._illegal_streak, task.max_illegal
        )
        observation, mask = self._observe()
        info: dict[str, Any] = {"action_mask": mask, "arcs_lost": lost, "illegal": self._illegal_streak > 0}
        if terminated:
            self._running = False
            info |= {"heads": self.state.heads, "uas": attachment_score(row)}
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        return render_state(self.state, self.render_mode)

    def _observe(self) -> tuple[np.ndarray, np.ndarray]:
        observation = self.task.features(self._rows)[0]
        return observation, observation[-len(self.action_names) :].copy()
