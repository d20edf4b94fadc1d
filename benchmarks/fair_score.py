"""How the fair score, and the regret on its own states, rank the static oracle against useless policies.

python benchmarks/fair_score.py > benchmarks/results/fair_score.json
"""

import json

import numpy as np

from parse_gym import evaluate_oracle, load_oracle

SHIFT, LEFT, RIGHT, SWAP = range(4)
KEYS = ("excess_loss_percent", "wrong_heads_percent", "mean_regret", "coverage_percent", "fair_coverage_percent")


def preferring(*actions: int):
    return lambda observations, masks: np.array(actions)[masks[:, actions].argmax(axis=1)]


def main() -> None:
    rng = np.random.default_rng(0)
    policies = {
        "static oracle": load_oracle("static"),
        "random": lambda observations, masks: rng.random(masks.shape),
        "shift, else left": preferring(SHIFT, LEFT, RIGHT, SWAP),
        "swap, else shift, else left": preferring(SWAP, SHIFT, LEFT, RIGHT),
    }
    results = {name: evaluate_oracle(one, "swap", max_states=3000, budget=50_000) for name, one in policies.items()}
    print(json.dumps({name: {key: round(one[key], 3) for key in KEYS} for name, one in results.items()}, indent=2))


if __name__ == "__main__":
    main()
