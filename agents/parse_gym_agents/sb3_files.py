"""Opening a Stable-Baselines3 zip without being told which algorithm wrote it. Loading one unpickles."""

import json
import zipfile
from importlib import import_module
from typing import Any

from parse_gym.errors import FileError

# The module of the policy's class and a setting that only this algorithm stores; then the algorithm. First match wins.
ALGORITHMS = [
    ("parse_gym_agents", "groups", "parse_gym_agents", "FullBackupDQN"),
    ("parse_gym_agents", "n_envs", "parse_gym_agents", "AveragedDuelingDQN"),
    ("sb3_contrib.common.maskable", "n_envs", "sb3_contrib", "MaskablePPO"),
    ("sb3_contrib.qrdqn", "n_envs", "sb3_contrib", "QRDQN"),
    ("stable_baselines3.dqn", "n_envs", "stable_baselines3", "DQN"),
    ("stable_baselines3.common", "cg_max_steps", "sb3_contrib", "TRPO"),
    ("stable_baselines3.common", "clip_range", "stable_baselines3", "PPO"),
    ("stable_baselines3.common", "gae_lambda", "stable_baselines3", "A2C"),
]


def load_agent(path: str) -> Any:
    """The algorithm in the zip, on the CPU."""
    try:
        with zipfile.ZipFile(path) as archive:
            settings = json.loads(archive.read("data"))
        policy_module = str(settings["policy_class"]["__module__"])
        settings = {*settings, *(settings.get("policy_kwargs") or ())}
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise FileError(path, "is not a model saved by Stable-Baselines3") from error
    for prefix, setting, package, name in ALGORITHMS:
        if policy_module.startswith(prefix) and setting in settings:
            try:
                return getattr(import_module(package), name).load(path, device="cpu")
            except ModuleNotFoundError as error:
                raise FileError(path, f"holds a {name}, which needs the package {error.name}") from error
            except Exception as error:  # unpickling can raise anything
                raise FileError(path, f"cannot be loaded as a {name}: {error}") from error
    raise FileError(path, f"holds a policy from {policy_module}: load it in Python and call parse_gym.evaluate_oracle")
