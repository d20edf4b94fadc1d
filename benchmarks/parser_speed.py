"""Speed, start-up time and peak memory of our parsers and of UDPipe: from file to file, on one core.

    PARSE_GYM_UD=... python benchmarks/parser_speed.py MODELS_FOLDER > benchmarks/results/parser_speed.json

Each figure is of a whole process, by its CPU time. The text is all of Hungarian, 42,000 words, over and over. Each pass
puts its own two letters into every longer word, so no cache gains from the passes before.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from models import folder_of, load_split, model_folder, processor, trained
from peers import trained_peer

from parse_gym import Sentence
from parse_gym.treebank import write_sentences
from parse_gym.treebank.running_text import running_text

WORDS, ROUNDS, SHORTEST_CHANGED = 200_000, 2, 5
RAW, TAGGED, TENFOLD = "Raw text", "Tagged CoNLL-U", "Ten times the raw text"
RUNS = [(kind, name, False) for kind in (RAW, TAGGED) for name in ("base", "small", "udpipe-greedy", "udpipe")]
RUNS += [(TAGGED, "base", True), (TENFOLD, "small", False)]
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# A child's peak memory starts at its parent's size, so a small process starts it.
MEASURE = "import os, subprocess as s, sys; *_, status, use = os.wait4(s.Popen(sys.argv[1:]).pid, 0);"
MEASURE += "print(use.ru_utime + use.ru_stime, use.ru_maxrss); sys.exit(bool(status))"


def fresh_sentences(words: int) -> list[Sentence]:
    treebank, found = [one for split in ("test", "dev", "train") for one in load_split("hu", split)], []
    for number in count():
        mark = chr(ord("a") + number % 26) + chr(ord("a") + number // 26) if number else ""
        for one in treebank:
            forms = [form[:2] + mark * (len(form) >= SHORTEST_CHANGED) + form[2:] for form in one.forms]
            bare = one.with_columns(forms=forms, heads=[None] * len(one), deprels=["_"] * len(one))
            found.append(bare.with_comments(()))
            if (words := words - len(one)) <= 0:
                return found


def write_input(kind: str, words: int, path: Path) -> Path:
    if kind == TAGGED:
        write_sentences(fresh_sentences(words), path)
    else:
        sentences = fresh_sentences(words)
        paragraphs = (running_text(sentences[at : at + 10]) for at in range(0, len(sentences), 10))
        path.write_text("\n".join(paragraphs), "utf-8")
    return path


def run(models: Path, kind: str, name: str, beam: bool, source: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    output, flags = source.with_name("output"), ["--text"] * (kind != TAGGED) + ["--beam=8"] * beam
    if name.startswith("udpipe"):
        model = trained_peer("udpipe-pipeline", folder_of("hu"), models)[0]
        command = [sys.executable, Path(__file__).with_name("peers.py"), name, model, source, output]
    else:
        program = Path(sys.executable).with_name("parse-gym")
        command = [program, "parser", "parse", model_folder(models, "hu", name), source, "-o", output]
        command += ["--threads=1", "--overwrite"]
    seconds, peak = subprocess.check_output([sys.executable, "-c", MEASURE, *command, *flags], env=ONE_CORE).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def main(models: Path, folder: Path) -> None:
    for size in "base", "small":
        trained(models, "hu", size)
    words = {RAW: WORDS, TAGGED: WORDS, TENFOLD: 10 * WORDS}
    long = {kind: write_input(kind, size, folder / kind) for kind, size in words.items()}
    short = {kind: write_input(kind, 1, folder / f"{kind}, short") for kind in words}
    start_up = {key: min(run(models, *key, short[key[0]])[0] for _ in range(2)) for key in RUNS}  # the first compiles
    best: dict[tuple, tuple[float, float]] = {}
    for turn in range(ROUNDS):  # in turns, so that a busy moment slows all alike
        for key in RUNS:
            if not turn or best[key][0] < 30:  # a long run is steady enough
                measured = run(models, *key, long[key[0]])
                best[key] = min(measured, best.get(key, measured))
    rates, runs = {key: words[key[0]] / seconds for key, (seconds, _) in best.items()}, []
    for key in sorted(RUNS, key=lambda key: list(words).index(key[0])):
        kind, name, beam = key
        ratio = rates[key] / rates[TAGGED if kind == TAGGED else RAW, "udpipe-greedy", False]
        figures = {"words_a_second": round(rates[key]), "to_greedy_udpipe": round(ratio, 2)}
        figures |= {"start_up_seconds": round(start_up[key], 2), "peak_megabytes": round(best[key][1])}
        runs.append({"input": kind, "parser": name, "beam": beam} | figures)
    print(json.dumps({"processor": processor(), "words": WORDS, "runs": runs}, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
