"""The `small` parser in every built-in system, taught by that system's shipped oracle.

    python benchmarks/parser_systems.py UD_FOLDER WORK_FOLDER TREEBANK... > benchmarks/results/parser_systems.json

Parsers are kept in the work folder, so a stopped run goes on where it was. Speeds are taken at the end, in turns.
"""

import json
import sys
import time
from pathlib import Path

from parse_gym import Treebank, load_oracle
from parse_gym.transitions.system import SYSTEMS
from parse_gym.treebank import find_splits, score
from parse_gym_parser import Parser, train_parser

SEED, TURNS = 1, 5


def trained(folder: Path, system: str, work: Path) -> tuple[Parser, dict]:
    splits, oracle = find_splits(folder), load_oracle("learned", system)
    train, dev, test = map(Treebank.load, (splits.train, splits.dev, splits.test))
    out = work / f"{folder.name}-{system}-{oracle.identity.split()[-1]}"
    parser, report = train_parser(
        train, dev, oracle=oracle, out=out, size="small", parser_only=True, seed=SEED, resume=True
    )
    steps = sum(map(len, parser.transitions(test))) / sum(map(len, test))
    figures = {"dev_las": report.dev_las, "test_las": score(test, parser.parse(test)).las, "steps_a_word": steps}
    figures["training_cpu_minutes"] = report.cpu_minutes
    about = {"treebank": folder.name, "system": system, "oracle_identity": oracle.identity, "seed": SEED}
    found = about | {name: round(value, 4) for name, value in figures.items()}
    print(found, file=sys.stderr)
    return parser, found


def words_a_second(parser: Parser, sentences: Treebank) -> int:
    start = time.process_time()
    parser.parse(sentences)
    return round(sum(map(len, sentences)) / (time.process_time() - start))


def measure(folder: Path, work: Path) -> list[dict]:
    runs, test = [trained(folder, system, work) for system in SYSTEMS], Treebank.load(find_splits(folder).test)
    turns = [[words_a_second(parser, test) for parser, _ in runs] for _ in range(TURNS)]
    return [run | {"words_a_second": max(own)} for (_, run), own in zip(runs, zip(*turns, strict=True), strict=True)]


if __name__ == "__main__":
    ud, work = map(Path, sys.argv[1:3])
    print(json.dumps([run for treebank in sys.argv[3:] for run in measure(ud / treebank, work)], indent=1))
