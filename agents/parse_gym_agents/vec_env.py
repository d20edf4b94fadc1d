"""Our batched environment as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from parse_gym.envs.vector import ParseVectorEnv
from parse_gym.errors import ParseGymError


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, env_kwargs: dict[str, Any] | None = None, **arguments: Any
) -> "Sb3VecEnv":
    """`n_envs` environments behind one compiled loop. Other arguments, such as `treebank` or `fork`, go to the env."""
    arguments = (env_kwargs or {}) | arguments
    if not env_id.removeprefix("parse_gym:").startswith("ParseEnv-"):
        raise ParseGymError(f"{env_id} is no parse-gym environment: use Stable-Baselines3's own make_vec_env for it")
    envs = gym.make_vec(env_id, num_envs=n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **arguments)
    assert isinstance(envs, ParseVectorEnv)
    vec_env = Sb3VecEnv(envs)
    if seed is not None:
        vec_env.seed(seed)
    return vec_env


class Sb3VecEnv(VecEnv):
    """Reports each episode's return and length as SB3's `Monitor` does. Read masks from `action_masks`."""

    def __init__(self, envs: ParseVectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._actions = np.zeros(self.num_envs, np.int64)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)

    def reset(self) -> np.ndarray:
        if any(options != self._options[0] for options in self._options):
            raise ParseGymError('all envs share their reset options; for one start each, give a batch as "state"')
        observations, _ = self.envs.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        self._options = options if isinstance(options, list) else [options or {}] * self.num_envs  # states are values

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batch = self.envs.step(self._actions)
        dones, final = terminated | truncated, batch.get("final_info", batch)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [
            {"arcs_lost": lost, "illegal": illegal}
            for lost, illegal in zip(final["arcs_lost"].tolist(), final["illegal"].tolist(), strict=True)
        ]
        for env in np.flatnonzero(dones).tolist():
            infos[env] |= {
                "terminal_observation": batch["final_obs"][env],
                "TimeLimit.truncated": bool(truncated[env]),
                "episode": {"r": float(self._returns[env]), "l": int(self._lengths[env])},
            }
            if terminated[env]:
                infos[env] |= {"heads": final["heads"][env], "uas": float(final["uas"][env])}
            self.reset_infos[env] = {key: batch[key][env] for key in ("forked", "arcs_lost_before") if key in batch}
        self._returns[dones] = self._lengths[dones] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        return self.envs.action_masks()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self.envs, attr_name)
        return [value[env] if attr_name == "state" else value for env in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ParseGymError("all envs share their attributes, so none can be set for only some")
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"the batched env has no method {method_name!r} that answers for each env")
        results = getattr(self.envs, method_name)(*args, **kwargs)
        return [results[env] for env in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]  # we do its work
