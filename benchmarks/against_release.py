"""Speed, cold starts and a stored parser's output, beside those of a release, in one run.

    mkdir /tmp/release && git archive e156a09 | tar -x -C /tmp/release
    python benchmarks/against_release.py /tmp/release TREEBANK > benchmarks/results/against_release.json

Each probe runs in a process of its own, with public names only. Both sides use the release's oracle and a parser that
the release trains. Times are CPU seconds: the least of many short rounds, taken in turns.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve()
TURNS, ROUNDS = 3, 15


def train(treebank: str, work: str, _oracle: str) -> dict:
    from parse_gym import load_oracle
    from parse_gym_parser import train_parser

    train_parser(treebank, oracle=load_oracle(), out=work, minutes=0.3)
    return {}


def first_parse(_treebank: str, work: str, _oracle: str) -> dict:
    from parse_gym_parser import Parser

    Parser.load(work).parse([["Dogs", "bark"]])
    return {"first parse": time.process_time()}


def first_evaluation(_treebank: str, _work: str, _oracle: str) -> dict:
    import parse_gym

    parse_gym.evaluate_oracle(parse_gym.load_oracle())
    return {"first evaluate_oracle": time.process_time()}


def warm(treebank: str, work: str, oracle_file: str) -> dict:
    import gymnasium as gym
    import numpy as np

    from parse_gym import load_oracle
    from parse_gym.treebank import Treebank, find_splits
    from parse_gym_parser import Parser

    rng, envs, actions = np.random.default_rng(0), gym.make_vec("ParseEnv-Swap-v0", 1024), []
    infos = envs.reset(seed=0)[1]
    for _ in range(100):
        actions.append(((1 + rng.random((1024, 4))) * infos["action_mask"]).argmax(axis=1))
        infos = envs.step(actions[-1])[-1]
    env, states, oracle = gym.make("ParseEnv-Swap-v0"), envs.state, load_oracle(oracle_file)
    parser, test = Parser.load(work), Treebank.load(find_splits(treebank).test)

    def batched() -> None:
        envs.reset(seed=0)
        for step in actions:
            envs.step(step)

    def single() -> None:
        env.reset(seed=0)
        for action in np.concatenate(actions[:4]).tolist():
            if env.step(action)[2]:
                env.reset()

    jobs = {"batched env": batched, "single env": single, "parser": lambda: parser.parse(test)}
    jobs["oracle"] = lambda: [oracle.costs(states) for _ in range(5)]
    seconds = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            seconds[name] = min(seconds[name], time.process_time() - start)
    output = "".join(sentence.to_conllu(confidences=True) for sentence in parser.parse(test))
    return seconds | {"output": hashlib.sha256(output.encode()).hexdigest()}


def main(release: str, treebank: str) -> None:
    sides = {"release": Path(release).resolve(), "now": HERE.parents[1]}
    oracle = sides["release"] / "parse_gym" / "oracles" / "shipped" / "swap.safetensors"
    with TemporaryDirectory() as work:

        def probe(side: str, name: str, **environment: str) -> dict:
            roots = os.pathsep.join(str(sides[side] / root) for root in ("", "agents", "parser", "pipeline"))
            command = [sys.executable, HERE, "--probe", name, treebank, f"{work}/parser", oracle]
            environment |= {"PYTHONPATH": roots, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            return json.loads(subprocess.check_output(command, env=os.environ | environment))

        probe("release", "train")
        found: dict[str, list[dict]] = {side: [] for side in sides}
        for name in ["first_parse", "first_evaluation", *["warm"] * TURNS]:
            for side in sides:
                cache = "first_evaluation" if name == "warm" else name
                found[side].append(probe(side, name, NUMBA_CACHE_DIR=f"{work}/{side}-{cache}"))
    outputs = {one.pop("output") for side in sides for one in found[side] if "output" in one}
    report: dict = {"parser_outputs_identical": len(outputs) == 1}
    for key in dict.fromkeys(key for one in found["now"] for key in one):
        then, now = (min(one[key] for one in found[side] if key in one) for side in sides)
        report[key] = {"release_seconds": round(then, 4), "seconds": round(now, 4), "ratio": round(now / then, 3)}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    if sys.argv[1] == "--probe":
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:])))
    else:
        main(*sys.argv[1:])
