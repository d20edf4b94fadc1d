"""Excess loss on ParseEnv-Swap-v0 of the paper's DQN, its ablations and SB3's, at equal steps and equal CPU time.

    python benchmarks/rl_curves.py

All see the paper's features and reward, on generated trees, and all but one forked episodes. Each of the two algorithms
takes the best of the same four settings, by one run on dev trees, and the ablations take the first's. Runs already in
benchmarks/results/rl_curves.json are skipped.
"""

import time
from functools import partial
from statistics import fmean

import torch
from models import store
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from parse_gym import ExactOracle, generate_trees
from parse_gym.evaluation.evaluate import default_trees
from parse_gym.evaluation.fair import FairStates, fair_states, score_fairly
from parse_gym.evaluation.player import Player
from parse_gym_agents import AveragedDuelingDQN, make_vec_env

STORE = store("rl_curves")
SEEDS, TUNING_SEED, ENVS, STEPS, POINTS = (0, 1, 2), 99, 64, 100_000, 4
SETTINGS = [{"learning_rate": rate, "gamma": gamma} for rate in (1e-3, 3e-3) for gamma in (0.8, 0.9)]
OURS, STOCK = "AveragedDuelingDQN", "SB3's DQN"

# SB3's DQN gets the same sizes and schedules, so that only the algorithm differs.
SIZES = {"buffer_size": 100_000, "learning_starts": 1000, "batch_size": 256, "train_freq": 1}
SIZES |= {"target_update_interval": 20 * ENVS, "policy_kwargs": {"net_arch": [128]}}
AGENTS = {
    OURS: (AveragedDuelingDQN, {}, True),
    STOCK: (DQN, SIZES, True),
    "without averaging": (AveragedDuelingDQN, {"n_averaged": 1}, True),
    "without dueling": (AveragedDuelingDQN, {"dueling": False}, True),
    "without prioritized replay": (AveragedDuelingDQN, {"prioritized": False}, True),
    "without forking": (AveragedDuelingDQN, {}, {"probability": 0}),
}


class Curve(BaseCallback):
    """Scores the agent at even intervals. The time that this takes is not counted."""

    def __init__(self, fair: FairStates, steps: int, points: int) -> None:
        super().__init__()
        self.fair, self.interval, self.points, self.start = fair, steps // points, [], time.process_time()

    def _on_step(self) -> bool:
        if self.num_timesteps >= self.interval * (len(self.points) + 1):
            seconds = time.process_time() - self.start
            excess = round(score_fairly(Player(self.model, "swap"), self.fair).excess_loss_percent, 3)
            self.points.append(
                {"steps": self.num_timesteps, "cpu_seconds": round(seconds, 1), "excess_loss_percent": excess}
            )
            self.start = time.process_time() - seconds
        return True


def measure(name: str, settings: dict, seed: int, steps: int, fair: FairStates, points: int) -> dict:
    algorithm, arguments, fork = AGENTS[name]
    envs = make_vec_env("ParseEnv-Swap-v0", ENVS, fork=fork)
    agent = algorithm("MlpPolicy", envs, seed=seed, n_steps=1, **arguments | settings)
    agent.set_logger(Logger(None, []))
    agent.learn(steps, curve := Curve(fair, steps, points), log_interval=2**62)
    return {"curve": curve.points}


def run(name: str, settings: dict, seed: int, fair: FairStates, stage: str, steps: int = STEPS) -> dict:
    work = partial(measure, name, settings, seed, steps, fair, POINTS if stage == "equal steps" else 1)
    return STORE.run(work, stage=stage, agent=name, settings=settings, seed=seed)["curve"][-1]


def main() -> None:
    torch.set_num_threads(1)
    dev, test = (fair_states(ExactOracle("swap"), trees) for trees in (generate_trees(300, seed=77), default_trees()))
    measure(OURS, SETTINGS[0], 0, 2000, dev, 1)  # compiles the kernels, which no run should pay for
    best = {
        name: min(SETTINGS, key=lambda one: run(name, one, TUNING_SEED, dev, "tuning")["excess_loss_percent"])
        for name in (OURS, STOCK)
    }
    seconds = {
        name: fmean(run(name, best.get(name, best[OURS]), seed, test, "equal steps")["cpu_seconds"] for seed in SEEDS)
        for name in AGENTS
    }
    for seed in SEEDS:
        run(STOCK, best[STOCK], seed, test, "equal time", round(STEPS * seconds[OURS] / seconds[STOCK]))


if __name__ == "__main__":
    main()
