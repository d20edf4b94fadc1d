"""Many environments stepped by one compiled loop, with forking built in."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from parse_gym.envs import batch_loops as loops
from parse_gym.envs.batch_loops import FORKED, FORKS_MADE, FORKS_PLAYED, LOST_BEFORE, SENTENCE, WRONG_LABELS
from parse_gym.envs.rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render_state
from parse_gym.envs.settings import Fixed, Settings
from parse_gym.envs.starts import requested_starts
from parse_gym.envs.task import NO_FORKING, Forking, Task, WordsTask
from parse_gym.errors import ParseGymError
from parse_gym.jit import random_streams
from parse_gym.observations.observer import NO_SENTENCE, map_arrays, take
from parse_gym.transitions import kernel
from parse_gym.transitions.state import State, StateBatch, as_actions, as_heads, illegal_action
from parse_gym.transitions.system import SystemLike
from parse_gym.treebank.gold_trees import TreesLike

Infos = dict[str, Any]
NO_LIMIT = -1  # as `gym.make` reads max_episode_steps


class ParseVectorEnv(Settings, VectorEnv):
    """`num_envs` copies of `ParseEnv`, which describes the other arguments.

    Args:
        fork: True for the sampling of `ForkEpisodes`, or a dict of its arguments.
        autoreset_mode: Any of Gymnasium's three; next-step by default.
        max_episode_steps: Truncate episodes after this many steps.
        copy: If false, each step may write over the observations of the step before.
    """

    metadata = {  # noqa: RUF012 (Gymnasium's convention)
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    task_type: ClassVar[type[Task]] = Task
    fork, max_episode_steps = Fixed(), Fixed()

    def __init__(
        self,
        num_envs: int = 1,
        system: SystemLike = "swap",
        treebank: TreesLike | None = None,
        *,
        fork: bool | Mapping[str, Any] | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        copy: bool = True,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if num_envs < 1:
            raise ParseGymError(f"num_envs must be at least 1, not {num_envs}")
        if not isinstance(fork, bool | Mapping | None):
            raise ParseGymError(f"fork must be True or a dict of probability, max_forks and max_steps, not {fork!r}")
        if max_episode_steps is not None and max_episode_steps < NO_LIMIT:
            raise ParseGymError(f"max_episode_steps must be above 0, or -1 for no limit, not {max_episode_steps}")
        self.task = task = self.task_type(system, treebank, **arguments)
        self._forking = Forking(**fork) if isinstance(fork, Mapping) else Forking() if fork else NO_FORKING
        self.num_envs, self.copy, self.render_mode = num_envs, copy, check_render_mode(render_mode)
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = task.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        limits = [self.forking.max_steps, max_episode_steps, 2**62]
        self._max_steps = min(limit for limit in limits if limit is not None and limit > 0)
        self._rows = kernel.new_rows(num_envs, task.trees.longest)
        self._queue = np.zeros((num_envs, self.forking.max_forks, self._rows.shape[1]), np.int16)
        self._counters = np.zeros((num_envs, loops.COUNTERS), np.int64)
        self._episodes = np.full((loops.QUEUED + self.forking.max_forks, num_envs), NO_SENTENCE, np.int64)
        self._ended, self._all = np.zeros(num_envs, bool), np.ones(num_envs, bool)
        self._streams = np.empty((0, 1), np.uint64)
        self._reused: np.ndarray | None = None

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self.metadata["autoreset_mode"]

    @property
    def forking(self) -> Forking:
        return self._forking

    @property
    def state(self) -> StateBatch:
        """The current states, as a value that later steps do not change."""
        self._require_reset()
        return StateBatch(self.system, self._rows.copy())

    def action_masks(self) -> np.ndarray:
        return self.task.masks(self._rows)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute's value for each env, as Gymnasium's own vector envs give it."""
        value = getattr(self, name)
        return tuple(value) if name == "state" else (value,) * self.num_envs

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting, such as `max_length`. All envs share it, so a list must repeat one value."""
        first, *others = values if isinstance(values, list | tuple) else [values]
        if any(value != first for value in others):
            raise ParseGymError("all envs share their attributes, so none can be set for only some")
        setattr(self, name, first)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Infos]:
        """Options: those of one env for all envs, a batch of "state" or "sentence" for one each, and "reset_mask"."""
        options = dict(options or {})
        if "reset_mask" in options:
            self._require_reset()
        which = np.array(options.pop("reset_mask", np.ones(self.num_envs)), dtype=bool)
        if which.shape != (self.num_envs,):
            raise ParseGymError(f"reset_mask must have the shape ({self.num_envs},), not {which.shape}")
        starts = requested_starts(self.task, options, self._episodes[SENTENCE]) if options else None
        self._seed(seed, which)
        self._restart(which) if starts is None else self._start_from(*starts, which)
        self._ended &= ~which
        observations, infos = self._observe()
        if not self.task.numeric:
            return observations, _present(infos, self._all) | self._start_infos(which)
        infos = self._numeric_infos(infos, np.zeros(self.num_envs, np.int64), np.zeros(self.num_envs, bool))
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            infos |= self._final_infos(observations, infos, np.zeros(self.num_envs, bool))
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Infos]:
        task, mode, idle = self.task, self.metadata["autoreset_mode"], self._ended
        rewards, lost = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        illegal, terminated, truncated = (np.zeros(self.num_envs, bool) for _ in range(3))
        actions, moves = self._checked(actions)
        before = self._rows.copy() if task.needs_rescoring else None
        loops.step(
            task.system.table,
            task.lossless_rewards,
            self._rows,
            moves,
            idle,
            self._counters,
            self._episodes,
            self._queue,
            self._streams,
            task.max_illegal,
            float(self._forking.probability),
            self._max_steps,
            (rewards, lost, illegal, terminated, truncated),
        )
        self._ended = ended = terminated | truncated
        if before is not None and (moved := ~idle & ~illegal).any():
            sentences, wrong = self._episodes[SENTENCE], self._episodes[WRONG_LABELS]
            step = before[moved], actions[moved], self._rows[moved]
            rewards[moved], wrong[moved] = task.rescore(*step, sentences[moved], wrong[moved])
        finish = self._finish_numeric_step if task.numeric else self._finish_full_step
        restarted = ended if mode is AutoresetMode.SAME_STEP else idle
        observations, infos = finish(restarted, lost, illegal, terminated)
        return observations, rewards, terminated, truncated, infos

    def render(self) -> tuple[Any, ...]:
        episodes = zip(self.state, self._episodes[SENTENCE].tolist(), strict=True)
        return tuple(render_state(self.task, state, sentence, self.render_mode) for state, sentence in episodes)

    def _require_reset(self) -> None:
        if not len(self._streams):
            raise gym.error.ResetNeeded("call reset() first")

    def _checked(self, given: Any) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and their moves."""
        self._require_reset()
        if self.metadata["autoreset_mode"] is AutoresetMode.DISABLED and self._ended.any():
            raise gym.error.ResetNeeded('an episode has ended: call reset(options={"reset_mask": ...})')
        task = self.task
        actions = moves = as_actions(given, self.num_envs)
        if task.labelling is not None:
            if len(outside := actions[((actions < 0) | (actions >= len(task.move_of))) & ~self._ended]):
                raise ParseGymError(f"action {outside[0]} is outside {self.single_action_space}")
            moves = task.move_of.take(actions, mode="clip")
        env = loops.first_refused(task.system.table, self._rows, moves, self._ended, task.raises)
        if env != kernel.NONE:
            raise illegal_action(State(task.system, self._rows[env]), moves[env])
        return actions, moves

    def _seed(self, seed: int | Sequence[int | None] | None, which: np.ndarray) -> None:
        """Only the envs that are reset take the seed. It also empties their queues."""
        is_shared = seed is None or isinstance(seed, Integral)
        seeds: Any = [] if is_shared else list(seed)  # type: ignore[arg-type]
        if not is_shared and len(seeds) != self.num_envs:
            raise ParseGymError(f"expected one seed, or one for each of {self.num_envs} envs, not {len(seeds)}")
        super().reset(seed=int(seed) if isinstance(seed, Integral) else None)
        if not len(self._streams):
            self._streams = random_streams(self.np_random, self.num_envs)
        elif isinstance(seed, Integral):
            self._streams[which], self._counters[which] = random_streams(self.np_random, self.num_envs)[which], 0
        for env, own in enumerate(seeds):
            if own is not None and which[env]:
                self._streams[env], self._counters[env] = random_streams(seeding.np_random(int(own))[0], 1), 0

    def _start_from(self, starts: np.ndarray, sentences: np.ndarray, which: np.ndarray) -> None:
        if (missing := starts.shape[1] - self._rows.shape[1]) > 0:
            self._rows = np.pad(self._rows, [(0, 0), (0, missing)])
            self._queue = np.pad(self._queue, [(0, 0), (0, 0), (0, missing)])
        self._rows[which, : starts.shape[1]] = starts[which]
        counters, episodes = self._counters, self._episodes
        counters[which, loops.STEPS] = counters[which, loops.ILLEGAL_STREAK] = 0
        counters[which & (counters[:, FORKS_PLAYED] == counters[:, FORKS_MADE])] = 0  # waiting forks are kept
        episodes[SENTENCE, which], episodes[FORKED, which], episodes[WRONG_LABELS, which] = sentences[which], 0, 0
        episodes[LOST_BEFORE, which] = StateBatch(self.system, starts).arcs_lost[which]

    def _restart(self, which: np.ndarray) -> None:
        task = self.task
        envs = self._rows, which, self._counters, self._episodes, self._queue, self._streams
        loops.restart(task.system.table, *envs, task.trees.heads, task.trees.offsets, task.eligible, task.mid_start)

    def _observe(self, which: np.ndarray | None = None) -> tuple[Any, Infos]:
        """The observations of all envs or of some, with their masks and the expert's advice."""
        task, rows, sentences = self.task, self._rows, self._episodes[SENTENCE]
        if which is not None:
            rows, sentences = rows[which], sentences[which]
        if task.features is None:
            masks = task.masks(rows)
            observations = task.observations(rows, sentences, masks)
        else:
            reuses = which is None and not self.copy
            observations = task.features(rows, self._reused if reuses else None)
            self._reused = observations if reuses else self._reused
            loops.copy_masks(observations, masks := np.empty((len(rows), len(task.action_names)), np.int8))
        return observations, {"action_mask": masks, **task.advice(rows, sentences)}

    def _observe_ended(self, ended: np.ndarray) -> tuple[Any, Infos]:
        """Like `_observe`, with zeros for the envs that go on."""

        def spread(values: np.ndarray) -> np.ndarray:
            batch = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            batch[ended] = values
            return batch

        return map_arrays(spread, self._observe(ended))

    def _finish_full_step(
        self, restarted: np.ndarray, lost: np.ndarray, illegal: np.ndarray, terminated: np.ndarray
    ) -> tuple[Any, Infos]:
        """Gymnasium's own layout: a key is there only if some env reports it."""
        infos = {"arcs_lost": lost, "_arcs_lost": ~restarted, "illegal": illegal, "_illegal": ~restarted}
        results = self._results(terminated) if np.count_nonzero(terminated) else {}
        if np.count_nonzero(restarted):
            if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
                ended, seen = self._observe_ended(restarted)
                final = _present({"arcs_lost": lost, "illegal": illegal, **seen}, restarted) | results
                one_each = np.empty(self.num_envs, object)
                for env in np.flatnonzero(restarted).tolist():
                    one_each[env] = take(ended, env)
                infos |= {"arcs_lost": lost * ~restarted, "illegal": illegal & ~restarted}
                results = _present({"final_obs": one_each, "final_info": final}, restarted)
                self._ended = np.zeros(self.num_envs, bool)
            self._restart(restarted)
            infos |= self._start_infos(restarted)
        observations, seen = self._observe()
        return observations, infos | results | _present(seen, self._all)

    def _start_infos(self, which: np.ndarray) -> Infos:
        episodes = self._episodes
        infos = {"arcs_lost_before": episodes[LOST_BEFORE] * which, "_arcs_lost_before": which.copy()}
        infos["sentence"], infos["_sentence"] = episodes[SENTENCE].copy(), which.copy()
        if self._forking is not NO_FORKING:
            infos |= {"forked": (episodes[FORKED] > 0) & which, "_forked": which.copy()}
        return infos

    def _results(self, terminated: np.ndarray) -> Infos:
        uas, lengths, given = loops.results(self._rows, terminated)
        heads, all_heads, end = np.empty(self.num_envs, object), as_heads(given), 0
        for env, length in lengths.tolist():
            heads[env] = all_heads[end : (end := end + length)]
        results = {"heads": heads, "_heads": terminated.copy(), "uas": uas, "_uas": terminated.copy()}
        if self.task.labelling is not None:
            las = self.task.scores(self._rows, self._episodes[WRONG_LABELS])["las"]
            results |= _present({"las": las * terminated}, terminated)
        return results

    def _finish_numeric_step(
        self, restarted: np.ndarray, lost: np.ndarray, illegal: np.ndarray, terminated: np.ndarray
    ) -> tuple[Any, Infos]:
        """Every key has a number for every env."""
        is_same_step, final = self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP, None
        if np.count_nonzero(restarted):
            if is_same_step:
                ended, seen = self._observe_ended(restarted)
                final = ended, self._numeric_infos(seen, lost, illegal)
                lost, illegal, self._ended = lost * ~restarted, illegal & ~restarted, np.zeros(self.num_envs, bool)
            self._restart(restarted)
        observations, seen = self._observe()
        infos = self._numeric_infos(seen, lost, illegal)
        if is_same_step:
            infos |= self._final_infos(*(final or (observations, infos)), restarted)
        return observations, infos

    def _numeric_infos(self, seen: Infos, lost: np.ndarray, illegal: np.ndarray) -> Infos:
        sentences, lost_before, forked, wrong_labels = self._episodes[: loops.QUEUED].copy()
        start = {"sentence": sentences, "arcs_lost_before": lost_before, "forked": forked > 0}
        step = {"arcs_lost": lost, "illegal": illegal}
        return _present(seen | start | step | self.task.scores(self._rows, wrong_labels), self._all)

    def _final_infos(self, observations: Any, infos: Infos, ended: np.ndarray) -> Infos:
        """The last observations and infos of the episodes that have ended, as whole batches with zeros elsewhere."""

        def of_ended(batch: np.ndarray) -> np.ndarray:
            return batch * ended.reshape(-1, *[1] * (batch.ndim - 1)) if ended.any() else np.zeros_like(batch)

        return _present(map_arrays(of_ended, {"final_obs": observations, "final_info": infos}), ended)


class ParseWordsVectorEnv(ParseVectorEnv):
    """`num_envs` copies of `ParseWordsEnv`."""

    task_type = WordsTask


def _present(infos: Infos, which: np.ndarray) -> Infos:
    """Add Gymnasium's marks of the envs that report each key."""
    for key in list(infos):
        infos["_" + key] = which.copy()
    return infos
