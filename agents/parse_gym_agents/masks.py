"""Where an agent gets its legal actions, once wrappers have changed the observations that held them."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from stable_baselines3.common.vec_env import VecEnv

from parse_gym.envs.task import Task
from parse_gym.observations.tokens import MASK_KEY


def task_of(env: VecEnv) -> Task | None:
    """The task, if these are parse-gym's environments."""
    task = env.get_attr("task", 0)[0] if env.has_attr("task") else None
    return task if isinstance(task, Task) else None


def is_wrapped(env: VecEnv, task: Task) -> bool:
    return env.observation_space != task.spaces()[0] or any(env.env_is_wrapped(gym.ObservationWrapper))


def current_masks(env: VecEnv) -> np.ndarray:
    return np.stack(env.env_method("action_masks")) > 0


def masks_in(observations: Any, actions: int) -> Any:
    """The legal actions in an env's own observations, be they arrays or tensors."""
    return (observations[MASK_KEY] if isinstance(observations, dict) else observations[..., -actions:]) > 0


def mask_offsets(observations: Any, masks: np.ndarray, candidates: list[int] | None) -> list[int]:
    """The places in a flattened observation at which these masks stand, among the candidates or else all.

    Most wrappers only move the masks. Knowing where to lets `predict` be called without them, as SB3's tools do.
    """
    if (flat := _flattened(observations)).shape[1] < masks.shape[1] or candidates == []:
        return []
    windows = sliding_window_view(flat, masks.shape[1], axis=1)
    offsets = np.arange(windows.shape[1]) if candidates is None else np.array(candidates)
    return offsets[(windows[:, offsets] == masks[:, None]).all(axis=(0, 2))].tolist()


def masks_at(observations: Any, offset: int, actions: int) -> np.ndarray:
    return _flattened(observations)[:, offset : offset + actions] > 0


def _flattened(observations: Any) -> np.ndarray:
    parts = [observations[key] for key in sorted(observations)] if isinstance(observations, dict) else [observations]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
