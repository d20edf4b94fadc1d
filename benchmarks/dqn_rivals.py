"""The default `AveragedDuelingDQN` on ladder 1, beside tuned rivals, and with one part changed at a time.

    python benchmarks/dqn_rivals.py [trials | rivals | ours | ablations]...

Each rival is tuned on one level of each of four kinds, with other trees and another seed than the ladder's: first its
rate and its returns, and then one further setting after another. With its best, it plays each level of that kind once,
and the better rival goes on to the ladder itself.
Runs that are already in benchmarks/results/dqn_rivals.json are skipped.
"""

import sys
import time
from copy import deepcopy
from dataclasses import asdict
from functools import cache, partial
from itertools import product
from typing import Any

import torch
from models import processor, store
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.utils import LinearSchedule

from parse_gym.ladder.ladder_1 import LEVELS, FirstLevel
from parse_gym_agents import AveragedDuelingDQN
from parse_gym_agents.baselines import DQN_SETTINGS, PPO_SETTINGS, reinforce

SEEDS, ABLATION_SEEDS, DEV_SEED = range(10), range(3), 100
AGENTS = {
    "trace-dqn": (AveragedDuelingDQN, {}),
    "sb3-dqn": (DQN, DQN_SETTINGS),
    "maskable-ppo": (MaskablePPO, PPO_SETTINGS),
}
RIVALS = "sb3-dqn", "maskable-ppo"
RATES = {"learning_rate": 1e-3}, {"falling_rate": 4e-3}, {"falling_rate": 1e-2}
DENSE = {"gamma": 0.9}, {"gamma": 0.7}
SPARSE = {
    "sb3-dqn": ({"gamma": 0.99, "n_steps": 5}, {"gamma": 1.0, "n_steps": 20}),
    "maskable-ppo": ({"gamma": 0.99}, {"gamma": 1.0, "gae_lambda": 1.0}),
}
NETWORKS = {"net_arch": [256]}, {"net_arch": [128, 128]}
FURTHER = {
    "sb3-dqn": {
        "gradient_steps": (2, 4),
        "target_update_interval": (320, 5_120),
        "batch_size": (128, 512),
        "exploration_fraction": (0.03, 0.3),
        "exploration_final_eps": (0.01, 0.15),
        "gamma": (0.5, 0.8, 0.95),
        "policy_kwargs": NETWORKS,
    },
    "maskable-ppo": {
        "n_steps": (8, 16, 64),
        "n_epochs": (2, 8),
        "gae_lambda": (0.3, 0.7),
        "ent_coef": (0.003, 0.02),
        "clip_range": (0.1, 0.4),
        "batch_size": (128, 512),
        "policy_kwargs": NETWORKS,
    },
}
PAPER_PARTS = {"n_averaged": 1}, {"dueling": False}, {"prioritized": False}, {"fork": True}
ABLATIONS = {
    "tree-crossing": (*PAPER_PARTS, {"n_steps": 1}, {"sparsity": 0}),
    "words-crossing": (*PAPER_PARTS, {"n_steps": 1}, {"sparsity": 0}),
    "words-sparse": (*PAPER_PARTS[:3], {"decompose": False}, {"sparsity": 0}),
}


class DevLevel(FirstLevel):
    def _generate(self, count: int, seed: int, lengths: tuple[int, int]) -> Any:
        return super()._generate(count, DEV_SEED + seed, lengths)


@cache
def level_of(name: str, is_dev: bool, fork: bool) -> FirstLevel:
    fields = asdict(next(one for one in LEVELS if one.name == name))
    fields["settings"] |= {"fork": True} if fork else {}
    return (DevLevel if is_dev else FirstLevel)(**fields)


def measure(name: str, agent: str, settings: dict, seed: int) -> dict:
    algorithm, usual = AGENTS[agent]
    settings = deepcopy(usual | settings)  # SB3 writes into policy_kwargs
    level = level_of(name, seed == DEV_SEED, fork=False)  # only batches of envs can fork, and scoring takes one env
    trained_on = level_of(name, seed == DEV_SEED, fork=settings.pop("fork", False))
    if rate := settings.pop("falling_rate", None):
        settings["learning_rate"] = LinearSchedule(rate, 0, 1)
    trained_on.make_vec(1)  # its sentences are made before the clock starts
    start = time.process_time()
    policy = reinforce(algorithm, settings, trained_on, seed)
    seconds = round(time.process_time() - start, 1)
    return {"excess_loss_percent": round(level.score(policy), 3), "cpu_seconds": seconds, "processor": processor()}


def run(level: str, agent: str, settings: dict, seed: int) -> float:
    work = partial(measure, level, agent, settings, seed)
    return store("dqn_rivals").run(work, level=level, agent=agent, settings=settings, seed=seed)["excess_loss_percent"]


def best_rival(level: FirstLevel) -> tuple[str, dict]:
    kind = level.name if level.is_sparse else level.name.partition("-")[0] + "-crossing"
    tuned = []
    for agent in RIVALS:
        trials = [rate | returns for rate, returns in product(RATES, SPARSE[agent] if level.is_sparse else DENSE)]
        if level.words:  # SB3 has no multi-step returns for their observations
            trials = [{name: value for name, value in one.items() if name != "n_steps"} for one in trials]
        dev_loss = partial(run, kind, agent, seed=DEV_SEED)
        best = min(trials, key=dev_loss)
        for name, values in FURTHER[agent].items():
            best = min(best, *(best | {name: value} for value in values), key=dev_loss)
        tuned.append((agent, best))
    return min(tuned, key=lambda rival: run(level.name, *rival, DEV_SEED))


STAGES = {
    "trials": lambda: list(map(best_rival, LEVELS)),
    "rivals": lambda: [run(level.name, *best_rival(level), seed) for seed in SEEDS for level in LEVELS],
    "ours": lambda: [run(level.name, "trace-dqn", {}, seed) for seed in SEEDS for level in LEVELS],
    "ablations": lambda: [
        run(level, "trace-dqn", change, seed)
        for seed in ABLATION_SEEDS
        for level in ABLATIONS
        for change in ABLATIONS[level]
    ],
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for stage in sys.argv[1:] or STAGES:
        STAGES[stage]()
