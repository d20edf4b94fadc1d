"""What a billion words of JSON Lines cost: in one process, and on a local Ray cluster of two workers.

    PARSE_GYM_UD=... python benchmarks/corpus_speed.py MODEL [WORDS] > benchmarks/results/corpus_speed.json

The text is that of parser_speed.py, so MODEL should be Hungarian. Times are of the whole command, by the clock, and the
machine needs two idle cores. Start-up is the time for two tiny files, and is left out of the rates. A run that is
mostly start-up gets no rates: give more WORDS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from models import processor
from parser_speed import ONE_CORE, fresh_sentences

from parse_gym.treebank.running_text import running_text
from tests.loopback_ray import two_workers

WORDS, FILES, SENTENCES_IN_A_RECORD = 2_000_000, 40, 20
RUNS = count()


def write_corpus(folder: Path, words: int, files: int) -> Path:
    sentences, step = fresh_sentences(words), SENTENCES_IN_A_RECORD
    texts = [running_text(sentences[at : at + step]) for at in range(0, len(sentences), step)]
    folder.mkdir()
    for number in range(files):
        records = (json.dumps({"id": at, "text": texts[at]}) + "\n" for at in range(number, len(texts), files))
        (folder / f"{number}.jsonl").write_text("".join(records))
    return folder


def parse(model: str, corpus: Path, options: list[str]) -> tuple[float, list[bytes]]:
    """The seconds and the outputs."""
    out, start = corpus.with_name(f"out-{next(RUNS)}"), time.monotonic()
    command = [Path(sys.executable).with_name("parse-gym"), "parser", "parse", model, corpus, "--text"]
    subprocess.run([*command, "--out-dir", out, *options], env=os.environ | ONE_CORE, stdout=sys.stderr, check=True)
    return time.monotonic() - start, [path.read_bytes() for path in sorted(out.glob("*.jsonl"))]


def measure(model: str, tiny: Path, corpus: Path, words: int, workers: int, *options: str) -> tuple[dict, list[bytes]]:
    (start_up, _), (seconds, outputs) = (parse(model, one, list(options)) for one in (tiny, corpus))
    figures = {"workers": workers, "seconds": seconds, "start_up_seconds": start_up}
    if seconds > 2 * start_up:
        rate = words / (seconds - start_up)
        figures |= {"words_per_second": rate, "core_hours_per_billion_words": workers * 1e9 / rate / 3_600}
    return figures, outputs


def main(model: str, words: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        tiny, corpus = write_corpus(Path(folder, "tiny"), 1_000, 2), write_corpus(Path(folder, "corpus"), words, FILES)
        parse(model, tiny, [])  # which compiles
        alone, expected = measure(model, tiny, corpus, words, 1, "--threads", "1")
        with two_workers() as address:
            on_ray, outputs = measure(model, tiny, corpus, words, 2, "--ray", address)
    about = {"processor": processor(), "model": Path(model).name, "words": words, "same_output": outputs == expected}
    return about | {"gigabytes_per_billion_words": sum(map(len, outputs)) / words, "one_process": alone, "ray": on_ray}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else WORDS), indent=1))
