"""Training and scoring agents on levels."""

import hashlib
import runpy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import torch

from parse_gym.errors import FileError, ParseGymError, import_extra
from parse_gym.ladder.levels import VERSION, Level
from parse_gym.progress import ReportProgress
from parse_gym.runs.clock import Clock
from parse_gym.runs.compute import torch_threads
from parse_gym_agents.baselines import BASELINES, Train
from parse_gym_pipeline.bench.store import Run, RunStore


@dataclass(frozen=True)
class Agent:
    """`code` tells the versions of a user's file apart, so that an edit is not answered with old runs."""

    name: str
    train: Train
    code: str | None = None


def load_agent(name: str) -> Agent:
    """One of ours, or FILE.py:FUNCTION. That file is run."""
    if name in BASELINES:
        if name == "maskable-ppo":
            import_extra("sb3_contrib", "benchmarks")  # now, and not after an hour of other runs
        return Agent(name, BASELINES[name])
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        raise ParseGymError(f"unknown agent {name!r}: give {', '.join(BASELINES)} or FILE.py:FUNCTION")
    code = hashlib.sha256(Path(file).read_bytes()).hexdigest()[:10]
    sys.path.append(str(Path(file).resolve().parent))  # so that it can import the files beside it
    if not callable(train := runpy.run_path(file).get(function)):
        raise FileError(file, f"has no function {function}(level, seed)")
    return Agent(name, train, code)


def run_ladder(
    agents: Sequence[Agent], levels: Sequence[Level], seeds: int, store: RunStore, report: ReportProgress
) -> list[Run]:
    """A run for every level, agent and seed. Those in the store are not made again."""
    jobs, runs = list(product(levels, agents, range(seeds))), []
    with torch_threads(torch, 1):
        for done, (level, agent, seed) in enumerate(jobs):
            report(done / len(jobs), f"{agent.name} on {level.name}, seed {seed}")
            keys = {"ladder": VERSION, "level": level.name, "steps": level.steps, "agent": agent.name}
            runs.append(store.run(partial(_measure, agent, level, seed), **keys, code=agent.code, seed=seed))
    report(1.0, "")
    return runs


def _measure(agent: Agent, level: Level, seed: int) -> Run:
    optimum, clock = level.optimum, Clock()
    trained = agent.train(level, seed)
    seconds = 60 * clock.cpu_minutes
    policy, env = trained if isinstance(trained, tuple) else (trained, None)
    if policy is None:
        raise ParseGymError(f"{agent.name} must return its policy")
    excess = level.score(policy, env)
    return {"excess_loss_percent": round(excess, 3), "optimum": round(optimum, 3), "cpu_seconds": round(seconds, 1)}
