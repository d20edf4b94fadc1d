"""Speed, cold starts, a stored parser's output and seeded episodes, beside those of a release, in one run.

    mkdir /tmp/release && git archive 37dc688 | tar -x -C /tmp/release
    python benchmarks/against_release.py /tmp/release TREEBANK [PARSER] > benchmarks/results/against_release.json

Each probe runs in a process of its own, with names that both sides have. Both use the release's oracle and a parser
that the release has trained: PARSER, or else a quick one. Times are CPU seconds: the least of many short rounds, taken
in turns. A ratio below 1 means that today's code is faster.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve()
TURNS, ROUNDS = 3, 7
SYSTEMS = "Standard", "Attardi", "Swap", "Hybrid", "HybridSwap", "ArcEager", "Covington"
COLUMNS = {"LEMMA": 2, "UPOS": 3, "FEATS": 5, "HEAD": 6, "DEPREL": 7}


def train(treebank: str, model: str, _oracle: str) -> dict:
    from parse_gym import load_oracle
    from parse_gym.treebank import find_splits
    from parse_gym_parser import train_parser

    train_parser(find_splits(treebank).train, oracle=load_oracle(), out=model, size="small", minutes=0.5)
    return {}


def first_evaluation(_treebank: str, _model: str, _oracle: str) -> dict:
    import parse_gym

    parse_gym.evaluate_oracle(parse_gym.load_oracle())
    return {"seconds": time.process_time()}


def load_test(treebank: str, model: str) -> tuple:
    from parse_gym.treebank import Treebank, find_splits
    from parse_gym.treebank.running_text import running_text
    from parse_gym_parser import Parser

    test = Treebank.load(find_splits(treebank).test)
    return Parser.load(model, threads=1), test, running_text(test)


def random_play(envs, steps: int) -> tuple[list, list]:
    """Seeded legal actions, and what the envs answered."""
    import numpy as np

    rng, actions = np.random.default_rng(0), []
    observations, infos = envs.reset(seed=0)
    answers = [observations]
    for _ in range(steps):
        masks = infos["action_mask"]
        actions.append(((1 + rng.random(masks.shape)) * masks).argmax(axis=-1))
        *answer, infos = envs.step(actions[-1])
        answers += answer
        if masks.ndim == 1 and answer[2]:  # a single env does not reset itself
            infos = envs.reset()[1]
    return actions, answers


def speed(treebank: str, model: str, oracle_file: str) -> dict:
    import gymnasium as gym

    from parse_gym import load_oracle

    def replay(envs, actions: list, is_single: bool) -> None:
        envs.reset(seed=0)
        for action in actions:
            has_ended = envs.step(action)[2]
            if is_single and has_ended:
                envs.reset()

    (parser, test, text), oracle = load_test(treebank, model), load_oracle(oracle_file)
    jobs = {"parser, tagged": partial(parser.parse, test), "parser, raw text": lambda: list(parser.parse_text(text))}
    for kind in "ParseWords", "ParseEnv":
        envs, env = gym.make_vec(f"{kind}-Swap-v0", 1024), gym.make(f"{kind}-Swap-v0")
        jobs[f"{kind}, batched"] = partial(replay, envs, random_play(envs, 100)[0], False)
        jobs[f"{kind}, single"] = partial(replay, env, list(map(int, random_play(env, 4000)[0])), True)
    states = envs.state
    jobs["learned oracle"] = lambda: [oracle.costs(states) for _ in range(5)]
    jobs["exact oracle"] = partial(load_oracle("exact").try_costs, states[:128])
    seconds = dict.fromkeys(jobs, float("inf"))
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            seconds[name] = min(seconds[name], time.process_time() - start)
    return seconds


def episodes(_treebank: str, _model: str, _oracle: str) -> dict:
    """A digest of each env's observations, rewards and endings."""
    import gymnasium as gym
    import numpy as np

    import parse_gym  # noqa: F401 (it registers the envs)

    found = {}
    for name in (f"{kind}-{system}-v0" for kind in ("ParseEnv", "ParseWords") for system in SYSTEMS):
        for label, envs in {name: gym.make(name), f"{name}, batched": gym.make_vec(name, 8)}.items():
            digest = hashlib.sha256()
            for answer in random_play(envs, 500)[1]:
                for part in [answer[key] for key in sorted(answer)] if isinstance(answer, dict) else [answer]:
                    digest.update(np.asarray(part, np.float32).tobytes())
            found[label] = digest.hexdigest()
    return found


def parses(treebank: str, model: str, _oracle: str) -> dict:
    from parse_gym.treebank import score

    parser, test, text = load_test(treebank, model)
    outputs = {"tagged": list(parser.parse(test)), "raw text": list(parser.parse_text(text))}
    return {
        given: {"las": score(test, parsed).las, "conllu": "".join(one.to_conllu() for one in parsed)}
        for given, parsed in outputs.items()
    }


def compare_parses(then: dict, now: dict) -> dict:
    found = {"release_las": round(then["las"], 2), "las": round(now["las"], 2)}
    old, new = ([row.split("\t") for row in one["conllu"].split("\n") if row[:1].isdigit()] for one in (then, now))
    found["same_words"] = [row[:2] for row in old] == [row[:2] for row in new]
    if found["same_words"]:
        for name, column in COLUMNS.items():
            agreement = fmean(one[column] == other[column] for one, other in zip(old, new, strict=True))
            found[f"same_{name}_percent"] = round(100 * agreement, 3)
    return found


def compare_times(then: float, now: float) -> dict:
    return {"release_seconds": round(then, 4), "seconds": round(now, 4), "ratio": round(now / then, 3)}


def main(release: str, treebank: str, model: str | None = None) -> None:
    sides = Path(release).resolve(), HERE.parents[1]
    oracle = sides[0] / "parse_gym" / "oracles" / "shipped" / "swap.safetensors"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    with TemporaryDirectory() as work:

        def probe(side: Path, name: str, cache: str = "main") -> dict:
            print(f"{name} in {side}", file=sys.stderr)
            roots = os.pathsep.join(str(side / root) for root in ("", "agents", "parser", "pipeline"))
            command = [sys.executable, HERE, "--probe", name, treebank, model or f"{work}/parser", oracle]
            own = {"PYTHONPATH": roots, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            own["NUMBA_CACHE_DIR"] = f"{work}/{sides.index(side)}-{cache}"
            return json.loads(subprocess.check_output(command, env=inherited | own))

        if model is None:
            probe(sides[0], "train", "training")
        report = {}
        for state in "compiling", "compiled":
            seconds = (probe(side, "first_evaluation")["seconds"] for side in sides)
            report[f"first_evaluation, {state}"] = compare_times(*seconds)
        turns = [[probe(side, "speed") for side in sides] for _ in range(TURNS)]
        for name in turns[0][0]:
            report[name] = compare_times(*(min(turn[side][name] for turn in turns) for side in (0, 1)))
        then, now = (probe(side, "parses") for side in sides)
        report |= {f"stored parser, {given}": compare_parses(then[given], now[given]) for given in then}
        then, now = (probe(side, "episodes") for side in sides)
        report["seeded episodes"] = {"compared": len(then), "changed": [one for one in then if then[one] != now[one]]}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    if sys.argv[1] == "--probe":
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:])))
    else:
        main(*sys.argv[1:])
