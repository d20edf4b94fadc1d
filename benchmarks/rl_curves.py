"""Learning curves and final regret on ParseEnv-Swap-v0: our agent, its ablations, MaskablePPO and SB3's own DQN.

    python benchmarks/rl_curves.py

Each run gets the same CPU time on one core, measuring excluded. Runs already in benchmarks/results/rl_curves.json are
skipped. All see the paper's features and reward, on generated trees, and all but one forked episodes.
"""

import json
import time
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from parse_gym import evaluate_oracle, generate_trees
from parse_gym.files import atomic_write
from parse_gym_agents import AveragedDuelingDQN, make_vec_env

RESULTS = Path(__file__).parent / "results" / "rl_curves.json"
MEASURED_AT = (10, 20, 30, 45, 60, 90, 120, 150, 180)  # CPU seconds
SEEDS, ENVS = (0, 1, 2), 64
CURVE_TREES = generate_trees(100, seed=77, max_length=40)

# SB3's DQN gets our sizes and rates, so that only the algorithm differs.
STOCK = {"learning_rate": 1e-3, "buffer_size": 100_000, "learning_starts": 1000, "batch_size": 256, "gamma": 0.9}
STOCK |= {"train_freq": 1, "target_update_interval": 20 * ENVS, "policy_kwargs": {"net_arch": [128]}}
AGENTS = {
    "AveragedDuelingDQN": (AveragedDuelingDQN, {}, True),
    "without averaging": (AveragedDuelingDQN, {"n_averaged": 1}, True),
    "without dueling": (AveragedDuelingDQN, {"dueling": False}, True),
    "without prioritized replay": (AveragedDuelingDQN, {"prioritized": False}, True),
    "without forking": (AveragedDuelingDQN, {}, {"probability": 0}),
    "MaskablePPO": (MaskablePPO, {"gamma": 0.9, "n_steps": 32, "batch_size": 256}, True),
    "SB3's DQN": (DQN, STOCK, True),
}


def measure(agent, trees=None) -> dict:
    result = evaluate_oracle(agent, "swap", trees, max_states=1000 if trees else 5000, budget=5000)
    return {
        key: round(result[key], 4)
        for key in ("suboptimal_percent", "mean_regret", "wrong_heads_percent", "coverage_percent")
    }


class Curve(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.points, self.start = [], time.process_time()

    @property
    def seconds(self) -> float:
        return time.process_time() - self.start

    def _on_step(self) -> bool:
        if (seconds := self.seconds) >= MEASURED_AT[len(self.points)]:
            self.points.append(
                {"cpu_seconds": round(seconds), "steps": self.num_timesteps} | measure(self.model, CURVE_TREES)
            )
            self.start = time.process_time() - seconds
        return len(self.points) < len(MEASURED_AT)


def run(name: str, seed: int) -> dict:
    algorithm, arguments, fork = AGENTS[name]
    agent = algorithm("MlpPolicy", make_vec_env("ParseEnv-Swap-v0", ENVS, fork=fork), seed=seed, **arguments)
    agent.set_logger(Logger(None, []))
    curve = Curve()
    if isinstance(agent, DQN):  # the usual schedule, but by the clock
        agent.exploration_schedule = lambda _: float(np.interp(curve.seconds, [0, MEASURED_AT[-1] / 10], [1, 0.05]))
    agent.learn(2**62, curve, log_interval=2**62)
    return {"agent": name, "seed": seed, "curve": curve.points, "final": measure(agent)}


def main() -> None:
    torch.set_num_threads(1)
    warm_up = AveragedDuelingDQN("MlpPolicy", make_vec_env("ParseEnv-Swap-v0", ENVS)).learn(2000)
    measure(warm_up, CURVE_TREES)  # compiles the kernels, which no run should pay for
    runs = json.loads(RESULTS.read_text()) if RESULTS.exists() else []
    for seed in SEEDS:
        for name in AGENTS:
            if not any((done["agent"], done["seed"]) == (name, seed) for done in runs):
                runs.append(run(name, seed))
                with atomic_write(RESULTS) as stream:
                    stream.write(("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n").encode())


if __name__ == "__main__":
    main()
