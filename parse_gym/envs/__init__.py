"""The environments: single, batched, and the forking wrapper."""

import gymnasium as gym

from parse_gym.transitions.system import SYSTEMS


def env_id(system_name: str) -> str:
    return f"ParseEnv-{system_name.title().replace('-', '')}-v0"


def register_ids() -> None:
    ids: dict[str, dict[str, str]] = {"ParseEnv-v0": {}}
    ids |= {env_id(name): {"system": name} for name in SYSTEMS}
    for name, arguments in ids.items():
        gym.register(
            name,
            entry_point="parse_gym.envs.single:ParseEnv",
            vector_entry_point="parse_gym.envs.vector:ParseVectorEnv",
            kwargs=arguments,
        )
