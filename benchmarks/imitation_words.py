"""Cloning, DAgger and AggreVaTe on Hungarian words, with one word of look-ahead.

    PARSE_GYM_UD=path/to/ud-2.0 python benchmarks/imitation_words.py

All have the same network and number of steps. Runs already in benchmarks/results/imitation_words.json are skipped.
"""

import os
import time
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium as gym
import torch
from models import store

from parse_gym import Treebank, parse_with_policy
from parse_gym.treebank import find_splits, score
from parse_gym_agents import AggreVaTe, BehaviourCloning, DAgger

STORE = store("imitation_words")
LEARNERS = (BehaviourCloning, DAgger, AggreVaTe)
SYSTEMS = ("arc-eager", "swap")
SEEDS, STEPS, ENVS, DROPOUT = (0, 1, 2), 250_000, 128, 0.2


def measure(system: str, learner: type, seed: int) -> dict:
    splits = find_splits(Path(os.environ["PARSE_GYM_UD"], "hu"))
    envs = gym.make_vec("ParseWords-v0", ENVS, system=system, treebank=splits.train, lookahead=1, expert="learned")
    start = time.process_time()
    agent = learner(envs, dropout=DROPOUT, seed=seed).learn(STEPS)
    figures = {"cpu_seconds": round(time.process_time() - start)}
    for name, gold in {"dev": Treebank.load(splits.dev), "test": Treebank.load(splits.test)}.items():
        figures[f"{name}_uas"] = round(score(gold, parse_with_policy(agent, gold)).uas, 2)
    return figures


def main() -> None:
    torch.set_num_threads(1)
    for system, learner, seed in product(SYSTEMS, LEARNERS, SEEDS):
        keys = {"system": system, "learner": learner.__name__, "seed": seed, "steps": STEPS}
        print(STORE.run(partial(measure, system, learner, seed), **keys))


if __name__ == "__main__":
    main()
