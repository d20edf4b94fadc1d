"""Cloning, DAgger and AggreVaTe on Hungarian words, with one word of look-ahead.

    PARSE_GYM_UD=path/to/ud-2.0 python benchmarks/imitation_words.py

All have the same network and number of steps. Runs already in benchmarks/results/imitation_words.json are skipped.
"""

import os
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import gymnasium as gym
import torch

from parse_gym import Treebank, parse_with_policy
from parse_gym.treebank import find_splits, score
from parse_gym_agents import AggreVaTe, BehaviourCloning, DAgger
from parse_gym_pipeline.bench.store import RunStore
from parse_gym_pipeline.experiment.comparison import mean_interval

STORE = RunStore(Path(__file__).parent / "results" / "imitation_words.json")
LEARNERS = (BehaviourCloning, DAgger, AggreVaTe)
SEEDS, STEPS, ENVS, DROPOUT = (0, 1, 2), 400_000, 128, 0.2


def measure(learner: type, seed: int) -> dict:
    splits = find_splits(Path(os.environ["PARSE_GYM_UD"], "hu"))
    envs = gym.make_vec("ParseWords-Swap-v0", ENVS, treebank=splits.train, lookahead=1, expert="learned")
    start = time.process_time()
    agent = learner(envs, dropout=DROPOUT, seed=seed).learn(STEPS)
    figures = {"cpu_seconds": round(time.process_time() - start)}
    for name, gold in {"dev": Treebank.load(splits.dev), "test": Treebank.load(splits.test)}.items():
        figures[f"{name}_uas"] = round(score(gold, parse_with_policy(agent, gold)).uas, 2)
    return figures


def main() -> None:
    torch.set_num_threads(1)
    scores = {learner.__name__: [] for learner in LEARNERS}
    for seed in SEEDS:
        for learner in LEARNERS:
            run = STORE.run(partial(measure, learner, seed), learner=learner.__name__, seed=seed, steps=STEPS)
            scores[learner.__name__].append(run["test_uas"])
    for name, own in scores.items():
        gains = [one - cloned for one, cloned in zip(own, scores["BehaviourCloning"], strict=True)]
        low, high = mean_interval(gains) if any(gains) else (0, 0)
        print(f"{name}: test UAS {fmean(own):.2f}, over cloning {fmean(gains):+.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
