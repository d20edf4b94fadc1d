"""Many environments stepped by one compiled loop, with forking built in."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parse_gym.envs.rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render_state
from parse_gym.envs.task import NO_FORKING, Forking, Task, attachment_score, play, start_random_tree
from parse_gym.errors import ParseGymError
from parse_gym.jit import compiled, lean, random_streams, uniform
from parse_gym.transitions import kernel
from parse_gym.transitions.plain import new_plan
from parse_gym.transitions.state import State, StateBatch, as_actions, as_heads, illegal_action, rows_of
from parse_gym.transitions.system import SystemLike
from parse_gym.treebank.gold_trees import TreesLike

# Each env's counters. A sentence's forks wait in `queue[env, FORKS_PLAYED:FORKS_MADE]`.
STEPS, ILLEGAL_STREAK, FORKS_MADE, FORKS_PLAYED, COUNTERS = range(5)


class ParseVectorEnv(VectorEnv):
    """`num_envs` copies of `ParseEnv`, which describes the other arguments.

    Args:
        fork: True for the sampling of `ForkEpisodes`, or a dict of its arguments.
        autoreset_mode: Any of Gymnasium's three; next-step by default.
        max_episode_steps: Truncate episodes after this many steps.
    """

    metadata = {  # noqa: RUF012 (Gymnasium's convention)
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        fork: bool | Mapping[str, Any] | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if num_envs < 1:
            raise ParseGymError(f"num_envs must be at least 1, not {num_envs}")
        if not isinstance(fork, bool | Mapping | None):
            raise ParseGymError(f"fork must be True or a dict of probability, max_forks and max_steps, not {fork!r}")
        self.task = task = Task(system, treebank, **arguments)
        self.system, self.action_names, self.feature_names = task.system, task.system.action_names, task.features.names
        self.forking = Forking(**fork) if isinstance(fork, Mapping) else Forking() if fork else NO_FORKING
        self.num_envs, self.render_mode = num_envs, check_render_mode(render_mode)
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = task.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._max_steps = min(filter(None, [self.forking.max_steps, max_episode_steps, 2**62]))
        self._rows = kernel.new_rows(num_envs, task.trees.longest)
        self._queue = np.zeros((num_envs, self.forking.max_forks, self._rows.shape[1]), np.int16)
        self._counters = np.zeros((num_envs, COUNTERS), np.int64)
        self._ended = np.zeros(num_envs, bool)
        self._streams = np.empty((0, 1), np.uint64)

    @property
    def state(self) -> StateBatch:
        """The current states, as a value that later steps do not change."""
        self._require_reset()
        return StateBatch(self.system, self._rows.copy())

    def action_masks(self) -> np.ndarray:
        return StateBatch(self.system, self._rows).action_masks

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Options: "heads" or "state" for all envs, a batch as "state" for one state each, and "reset_mask"."""
        super().reset(seed=seed)
        options = dict(options or {})
        if "reset_mask" in options:
            self._require_reset()
        which = np.array(options.pop("reset_mask", np.ones(self.num_envs)), dtype=bool)
        if which.shape != (self.num_envs,):
            raise ParseGymError(f"reset_mask must have the shape ({self.num_envs},), not {which.shape}")
        if seed is not None or not len(self._streams):
            self._streams = random_streams(self.np_random, self.num_envs)
            self._counters[which] = 0
        if options:
            self._start_from(self._requested_starts(options), which)
            infos = self._start_infos(which, np.zeros(self.num_envs, bool))
        else:
            infos = self._restart(which)
        self._ended &= ~which
        return self._observe(infos), infos

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        task, mode, idle = self.task, self.metadata["autoreset_mode"], self._ended
        rewards, lost = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        illegal, terminated, truncated = (np.zeros(self.num_envs, bool) for _ in range(3))
        _step(
            self.system.table,
            task.lossless_rewards,
            self._rows,
            self._checked(actions),
            idle,
            self._counters,
            self._queue,
            self._streams,
            task.max_illegal,
            float(self.forking.probability),
            self._max_steps,
            (rewards, lost, illegal, terminated, truncated),
        )
        infos = {"arcs_lost": lost, "_arcs_lost": ~idle, "illegal": illegal, "_illegal": ~idle}
        self._ended = ended = terminated | truncated
        if np.count_nonzero(terminated):
            infos |= self._final_infos(terminated)
        if mode is AutoresetMode.NEXT_STEP and np.count_nonzero(idle):
            infos |= self._restart(idle)
        elif mode is AutoresetMode.SAME_STEP and ended.any():
            infos = self._restart_at_once(ended, infos)
        return self._observe(infos), rewards, terminated, truncated, infos

    def render(self) -> tuple[Any, ...]:
        return tuple(render_state(state, self.render_mode) for state in self.state)

    def _require_reset(self) -> None:
        if not len(self._streams):
            raise gym.error.ResetNeeded("call reset() first")

    def _checked(self, actions: Any) -> np.ndarray:
        self._require_reset()
        if self.metadata["autoreset_mode"] is AutoresetMode.DISABLED and self._ended.any():
            raise gym.error.ResetNeeded('an episode has ended: call reset(options={"reset_mask": ...})')
        numbers = as_actions(actions, self.num_envs)
        env = _first_refused(self.system.table, self._rows, numbers, self._ended, self.task.raises)
        if env != kernel.NONE:
            raise illegal_action(State(self.system, self._rows[env]), numbers[env])
        return numbers

    def _observe(self, infos: dict[str, Any]) -> np.ndarray:
        observations = self.task.features(self._rows)
        infos["action_mask"] = masks = np.empty((self.num_envs, len(self.action_names)), np.int8)
        infos["_action_mask"] = ~np.zeros(self.num_envs, bool)
        _copy_masks(observations, masks)
        return observations

    def _requested_starts(self, options: dict[str, Any]) -> np.ndarray:
        batch = options.get("state")
        if not isinstance(batch, StateBatch):
            start = self.task.requested_start(options)
            assert start is not None
            return rows_of(start, self.system).repeat(self.num_envs, axis=0)
        if len(batch) != self.num_envs or batch.done.any():
            raise ParseGymError(f"expected {self.num_envs} unfinished states, one for each env")
        return rows_of(batch, self.system)

    def _start_from(self, starts: np.ndarray, which: np.ndarray) -> None:
        if (missing := starts.shape[1] - self._rows.shape[1]) > 0:
            self._rows = np.pad(self._rows, [(0, 0), (0, missing)])
            self._queue = np.pad(self._queue, [(0, 0), (0, 0), (0, missing)])
        self._rows[which, : starts.shape[1]] = starts[which]
        counters = self._counters
        counters[which, STEPS] = counters[which, ILLEGAL_STREAK] = 0
        counters[which & (counters[:, FORKS_PLAYED] == counters[:, FORKS_MADE])] = 0  # waiting forks are kept

    def _restart(self, which: np.ndarray) -> dict[str, Any]:
        trees, forked = self.task.trees, np.zeros(self.num_envs, bool)
        episodes = (self._rows, which, self._counters, self._queue, self._streams)
        _restart(self.system.table, *episodes, trees.heads, trees.offsets, self.task.mid_start, forked)
        return self._start_infos(which, forked)

    def _start_infos(self, which: np.ndarray, forked: np.ndarray) -> dict[str, Any]:
        infos = {"arcs_lost_before": np.zeros(self.num_envs, np.int64)}
        infos["arcs_lost_before"][which] = StateBatch(self.system, self._rows).arcs_lost[which]
        if self.forking is not NO_FORKING:
            infos["forked"] = forked
        return infos | {f"_{key}": which.copy() for key in infos}

    def _final_infos(self, terminated: np.ndarray) -> dict[str, Any]:
        uas, lengths, given = _results(self._rows, terminated)
        heads, all_heads, end = np.empty(self.num_envs, object), as_heads(given), 0
        for env, length in lengths.tolist():
            heads[env] = all_heads[end : (end := end + length)]
        return {"heads": heads, "_heads": terminated.copy(), "uas": uas, "_uas": terminated.copy()}

    def _restart_at_once(self, ended: np.ndarray, infos: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium's same-step layout: what an ended episode reports moves under "final_info"."""
        final_observations = np.empty(self.num_envs, object)
        for env, observation in zip(np.flatnonzero(ended), self.task.features(self._rows[ended]), strict=True):
            final_observations[env] = observation
        final = infos | {"action_mask": self.action_masks()}
        final |= {key: ended.copy() for key in ("_action_mask", "_arcs_lost", "_illegal")}
        self._ended = np.zeros(self.num_envs, bool)
        return {
            **{key: infos[key] * ~ended for key in ("arcs_lost", "_arcs_lost", "illegal", "_illegal")},
            **{"final_obs": final_observations, "_final_obs": ended, "final_info": final, "_final_info": ended.copy()},
            **self._restart(ended),
        }


@lean
def _first_refused(table: np.ndarray, rows: np.ndarray, actions: np.ndarray, idle: np.ndarray, strict: bool) -> int:
    for env in range(len(rows)):
        in_range = 0 <= actions[env] < len(table)
        if not idle[env] and (not in_range or (strict and not kernel.is_legal(table, rows[env], actions[env]))):
            return env
    return kernel.NONE


@lean
def _step(
    table: np.ndarray,
    lossless_rewards: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    idle: np.ndarray,
    counters: np.ndarray,
    queue: np.ndarray,
    streams: np.ndarray,
    max_illegal: int,
    fork_probability: float,
    max_steps: int,
    zeroed_results: tuple[np.ndarray, ...],
) -> None:
    rewards, lost, illegal, terminated, truncated = zeroed_results
    for env in range(len(rows)):
        kernel.prefetch_state(rows, env)
        if idle[env]:
            continue
        row, counter = rows[env], counters[env]
        if counter[FORKS_MADE] < queue.shape[1] and uniform(streams[env]) < fork_probability:
            fork = queue[env, counter[FORKS_MADE]]
            kernel.copy_state(row, fork)
            kernel.apply(table, fork, kernel.random_legal_action(table, fork, streams[env]))
            counter[FORKS_MADE] += not kernel.is_done(fork)
        rewards[env], lost[env], counter[ILLEGAL_STREAK], terminated[env] = play(
            table, lossless_rewards, row, actions[env], counter[ILLEGAL_STREAK], max_illegal
        )
        counter[STEPS] += 1
        illegal[env] = counter[ILLEGAL_STREAK] > 0
        truncated[env] = counter[STEPS] >= max_steps and not terminated[env]


@lean
def _copy_masks(observations: np.ndarray, masks: np.ndarray) -> None:
    """NumPy takes three times as long over so narrow a slice."""
    first = observations.shape[1] - masks.shape[1]
    for env in range(len(masks)):
        for action in range(masks.shape[1]):
            masks[env, action] = observations[env, np.uint64(first + action)]


@compiled
def _results(rows: np.ndarray, terminated: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The UAS by env; the number and length of each terminated env; and their heads, one after the other."""
    envs = np.flatnonzero(terminated)
    uas, lengths = np.zeros(len(rows)), np.empty((len(envs), 2), np.int64)
    heads, end = np.empty(len(envs) * kernel.capacity(rows), np.int16), 0
    for index, env in enumerate(envs):
        uas[env], lengths[index, 0], lengths[index, 1] = (
            attachment_score(rows[env]),
            env,
            kernel.length(rows[env]),
        )
        for word in range(1, kernel.length(rows[env]) + 1):
            heads[end] = kernel.head_of(rows[env], word)
            end += 1
    return uas, lengths, heads[:end]


@compiled
def _restart(
    table: np.ndarray,
    rows: np.ndarray,
    which: np.ndarray,
    counters: np.ndarray,
    queue: np.ndarray,
    streams: np.ndarray,
    heads: np.ndarray,
    offsets: np.ndarray,
    mid_start: float,
    forked: np.ndarray,
) -> None:
    """Give the chosen envs their next queued fork, marking them in `forked`, or else a new sentence."""
    plan = new_plan(rows)
    for env in range(len(rows)):
        if not which[env]:
            continue
        counter = counters[env]
        counter[STEPS] = counter[ILLEGAL_STREAK] = 0
        forked[env] = counter[FORKS_PLAYED] < counter[FORKS_MADE]
        if forked[env]:
            kernel.copy_state(queue[env, counter[FORKS_PLAYED]], rows[env])
            counter[FORKS_PLAYED] += 1
        else:
            counter[FORKS_MADE] = counter[FORKS_PLAYED] = 0
            start_random_tree(table, rows[env], heads, offsets, mid_start, plan, streams[env])
