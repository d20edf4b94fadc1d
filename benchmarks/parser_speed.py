"""Parsing speed, start-up time and peak memory of our parsers and their peers: file to file, on one core.

    python benchmarks/parser_speed.py UD_FOLDER MODELS_FOLDER > benchmarks/results/parser_speed.json

Each figure is of a whole process, by its CPU time. The text is all of Hungarian, 42,000 words, over and over. In the
`fresh` text each pass has its own prefix on every form, so no cache gains from the passes before.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from statistics import median

from peers import PEERS, split_text, trained_peer

WORDS, MANY_WORDS, ROUNDS = 200_000, 2_000_000, 3
SLOW_PEERS = ("udpipe", "spacy")  # one round is steady enough
SIZES = ("base", "small")
HERE = Path(__file__).parent
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def write_text(treebank: Path, path: Path, words: int, *, fresh: bool) -> int:
    """Whole sentences without trees, until there are `words` words. Returns how many there are."""
    blocks = "".join(split_text(treebank, split) for split in ("test", "dev", "train")).strip().split("\n\n")
    written = 0
    with path.open("w", encoding="utf-8") as file:
        for number in count():
            prefix = chr(ord("a") + number % 26) + chr(ord("a") + number // 26) if fresh and number else ""
            for block in blocks:
                for row in (line.split("\t") for line in block.split("\n")):
                    if row[0].isdigit():
                        row[1], row[6], row[7] = prefix + row[1], "_", "_"
                        written += 1
                    file.write("\t".join(row) + "\n")
                file.write("\n")
                if written >= words:
                    return written


def run(command: list) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A child's peak starts at its parent's size, so this process stays small."""
    _, status, usage = os.wait4(subprocess.Popen(command, env=ONE_CORE).pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def commands(treebank: Path, models: Path, output: Path) -> dict:
    """For each parser, a function from an input file to the command that parses it. Missing models are trained."""
    program, found = Path(sys.executable).with_name("parse-gym"), {}
    for size in SIZES:
        model = models / f"{treebank.name}.tuned-{size}-1"
        train = [program, "parser", "train", treebank, "--size", size, "--seed", "1", "--out", model, "--resume"]
        subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
        found[size] = lambda source, model=model: [program, "parser", "parse", model, source, "-o", output]
    for peer, kind in PEERS.items():
        subprocess.run([sys.executable, HERE / "peers.py", "train", kind, treebank, models], check=True, stdout=2)
        start = [sys.executable, HERE / "peers.py", "parse", peer, trained_peer(kind, treebank, models)[0]]
        found[peer] = lambda source, start=start: [*start, source, output]
    return found


def main(treebank: Path, models: Path, folder: Path) -> None:
    parsers = commands(treebank, models, folder / "output")
    texts = {"one": (1, False), "repeated": (WORDS, False), "fresh": (WORDS, True), "many": (MANY_WORDS, True)}
    words = {text: write_text(treebank, folder / text, size, fresh=fresh) for text, (size, fresh) in texts.items()}
    run(parsers["base"](folder / "one"))  # the first run after an install compiles
    runs: dict[tuple[str, str], list] = {}
    for turn in range(ROUNDS):  # in turns, so that a busy moment slows all alike
        for text in texts:
            for name, command in parsers.items():
                is_slow = text == "many" or (name in SLOW_PEERS and text != "one")
                if not (is_slow and turn) and (text != "many" or name in SIZES):
                    runs.setdefault((name, text), []).append(run(command(folder / text)))
    seconds = {key: median(one[0] for one in values) for key, values in runs.items()}
    megabytes = {key: round(median(one[1] for one in values)) for key, values in runs.items()}
    report: dict = {"machine": platform.machine(), "words": words}
    for name in parsers:
        report[name] = {"start_up_seconds": round(seconds[name, "one"], 2)}
        for text in [text for text in ("repeated", "fresh", "many") if (name, text) in runs]:
            report[name][text] = {
                "words_per_second": round(words[text] / seconds[name, text]),
                "without_start_up": round(words[text] / (seconds[name, text] - seconds[name, "one"])),
                "peak_megabytes": megabytes[name, text],
            }
            if ("udpipe-greedy", text) in runs:
                report[name][text]["to_greedy_udpipe"] = round(seconds["udpipe-greedy", text] / seconds[name, text], 2)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1], "hu"), Path(sys.argv[2]), Path(scratch))
