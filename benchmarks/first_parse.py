"""The time from the start of a process to the parse of a text, beside that of a release, in one run.

    mkdir /tmp/release && git archive 37dc688 | tar -x -C /tmp/release
    python -m benchmarks.first_parse /tmp/release RELEASE_MODEL MODEL > benchmarks/results/first_parse.json

pip installs each side into a folder of its own. A first parse has an empty cache of compiled code, and a later one
has what the first left. Times are CPU seconds. Later parses are taken in turns, and the median pair counts.
The short text is parsed without the compiler, and the long one needs it.
"""

import json
import os
import resource
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.against_release import compare_times
from benchmarks.models import processor

TEXT = "The otters who laughed stacked pebbles near the river. Cats don't bark, but they purr."
TEXTS = {"short": TEXT, "long": " ".join([TEXT] * 20)}
PROGRAM = "import sys; from parse_gym_parser import Parser; list(Parser.load(sys.argv[1]).parse_text(input()))"
INSTALL = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target"]
TURNS = 9


def cpu_seconds(way: str, length: str, installed: Path, model: str) -> float:
    ways = {"command": [installed / "bin" / "parse-gym", "parser", "parse", model, "--text"]}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": f"{installed}-{way}-{length}"}
    environment["OMP_NUM_THREADS"] = "1"
    command = [sys.executable, "-P", *ways.get(way, ["-c", PROGRAM, model])]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=TEXTS[length], text=True, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(release: str, release_model: str, model: str) -> None:
    report: dict = {"processor": processor()}
    with TemporaryDirectory() as work:
        sides = (Path(work, "release"), release_model), (Path(work, "today"), model)
        for (installed, _), source in zip(sides, [release, Path(__file__).parents[1]], strict=True):
            subprocess.run([sys.executable, *INSTALL, installed, source], check=True)
        for way, length in product(["command", "Python"], TEXTS):
            first, *later = ([cpu_seconds(way, length, *side) for side in sides] for _ in range(1 + TURNS))
            later.sort(key=lambda pair: pair[1] / pair[0])
            report[f"{way}, {length}, first"] = compare_times(*first)
            report[f"{way}, {length}, later"] = compare_times(*later[TURNS // 2])
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
