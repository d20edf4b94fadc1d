"""What a stopped training needs to go on: networks, optimizer and progress. The replay buffer just fills again."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from parse_gym.errors import FileError
from parse_gym.model_files import ModelFormat
from parse_gym_agents.dqn import AveragedDuelingDQN

FORMAT = ModelFormat("oracle checkpoint", version=1)


@dataclass
class Progress:
    updates: int = 0
    transitions: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    best_dev_loss: float | None = None
    checks_since_best: int = 0


def checkpoint_path(oracle_path: Path) -> Path:
    return oracle_path.with_name(f"{oracle_path.name}.checkpoint")


def save_checkpoint(path: Path, agent: AveragedDuelingDQN, progress: Progress, settings: dict[str, Any]) -> None:
    tensors = {f"policy/{name}": tensor for name, tensor in agent.policy.state_dict().items()}
    for index, moments in agent.policy.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    FORMAT.write(path, arrays, {"progress": asdict(progress), "settings": settings})


def restore_checkpoint(path: Path, agent: AveragedDuelingDQN, settings: dict[str, Any]) -> Progress:
    with FORMAT.read(path) as (arrays, about):
        if changed := [key for key, value in settings.items() if about["settings"][key] != value]:
            raise FileError(path, f"was started with another {changed[0]}: resume with the same options and files")
        policy: dict[str, torch.Tensor] = {}
        optimizer = agent.policy.optimizer.state_dict()
        for key, array in arrays.items():
            part, *names = key.split("/")
            target = policy if part == "policy" else optimizer["state"].setdefault(int(names[0]), {})
            target[names[-1]] = torch.tensor(array)
        agent.policy.load_state_dict(policy)
        agent.policy.optimizer.load_state_dict(optimizer)
        return Progress(**about["progress"])
