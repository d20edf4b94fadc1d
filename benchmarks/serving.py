"""The server's speed beside `parser parse`, the editor's delay, and the corrections that parsing again saves.

    python -m benchmarks.serving MODEL TEST.conllu > benchmarks/results/serving.json

The server and the command each have one thread for the model. The clients run in this process, on the same cores.
Speeds are medians over turns. CPU times come from /proc, so this needs Linux.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import httpx
import numpy as np

from benchmarks.models import processor
from parse_gym import Sentence, Treebank
from parse_gym.treebank import write_sentences
from parse_gym_parser import Parser
from parse_gym_parser.chunks import CHUNK_WORDS
from parse_gym_pipeline.serve.editor.corrections import with_cell
from parse_gym_pipeline.serve.editor.drafting import opened

COMMAND = Path(sys.executable).with_name("parse-gym")
CLIENTS, TURNS, FILE_SENTENCES = 32, 5, 20_000
WORD_ROW = re.compile(rb"^[0-9]+\t", re.MULTILINE)


@contextmanager
def server(*words: object) -> Iterator[tuple[int, subprocess.Popen]]:
    with subprocess.Popen([COMMAND, "serve", "--port=0", *map(str, words)], stderr=subprocess.PIPE, text=True) as run:
        try:
            yield int(next(found[1] for line in run.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))), run
        finally:
            run.terminate()


async def client(port: int, texts: Iterator[str]) -> list[float]:
    """The seconds that each request takes. A bare socket leaves more of the cores to the server."""
    (reader, writer), waits = await asyncio.open_connection("127.0.0.1", port), []
    for text in texts:
        body, start = urlencode({"tokenizer": "", "tagger": "", "parser": "", "data": text}), time.monotonic()
        writer.write(f"POST /process HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        assert b" 200 " in head
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        waits.append(time.monotonic() - start)
    writer.close()
    return waits


async def small_requests(port: int, texts: list[str]) -> None:
    remaining = iter(texts)
    await asyncio.gather(*(client(port, remaining) for _ in range(CLIENTS)))


async def beside_a_large_request(port: int, texts: list[str]) -> dict:
    large = asyncio.create_task(client(port, iter(["\n\n".join(texts)])))
    small = await client(port, (text for text in texts if not large.done()))
    return {"large_request_seconds": (await large)[0], "small_beside_it_seconds": median(small)}


def clocks(process: subprocess.Popen) -> np.ndarray:
    """The time, and the CPU time of a process."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return np.array([time.monotonic(), (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")])


def command_speed(model: str, texts: list[str], work: Path) -> np.ndarray:
    """Words a second, by both clocks. They count from the end of its first chunk, which leaves out its start."""
    (work / "text.txt").write_text("\n\n".join(texts))
    command = [COMMAND, "parser", "parse", model, work / "text.txt", "--text", "--threads=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        words = 0
        while words < CHUNK_WORDS:
            words += bool(WORD_ROW.match(next(run.stdout)))
        start, output = clocks(run), run.stdout.read()
        seconds = clocks(run) - start
    return len(WORD_ROW.findall(output)) / seconds


def throughput(model: str, parser: Parser, texts: list[str], work: Path) -> dict:
    """The two take turns, so that they meet the same load. Each turn starts both anew, with no word in any cache."""
    first, rest = texts[: len(texts) // 4], texts[len(texts) // 4 :]
    words, turns = sum(len(one) for sentences in parser.segment_texts(rest) for one in sentences), []
    for turn in range(TURNS):
        command = command_speed(model, texts, work)
        with server(model) as (port, run):
            asyncio.run(small_requests(port, first))
            start = clocks(run)
            asyncio.run(small_requests(port, rest))
            turns.append([command, served := words / (clocks(run) - start), served / command])
            if turn == 0:
                waits = asyncio.run(beside_a_large_request(port, texts))
    (command, _), (served, _), (ratio, cpu_ratio) = np.median(turns, axis=0).tolist()
    figures = {"command_words_a_second": command, "server_words_a_second": served, "ratio": ratio}
    by_turn = {"ratios_by_turn": [ratios.round(2).tolist() for *_, ratios in turns], "load": os.getloadavg()[0]}
    return figures | {"ratio_by_cpu_time": cpu_ratio} | by_turn | waits


def delays(model: str, drafts: list[Sentence], work: Path) -> dict:
    """From an edit to its answer, which includes the new parse and writing the whole file."""
    found = {}
    for size in 500, FILE_SENTENCES:
        write_sentences(islice(cycle(drafts), size), work / "draft.conllu")
        with server(model, "--edit", work / "draft.conllu") as (port, _), httpx.Client(trust_env=False) as session:
            waits, address = [], f"http://127.0.0.1:{port}/editor"
            for index in range(0, size, size // 50):
                versions = session.get(f"{address}/sentence?index={index}").json()["versions"][:1]
                edit = {"index": index, "versions": versions, "action": "set", "text": "0"}
                waits.append(session.post(f"{address}/edit", json=edit).raise_for_status().elapsed.total_seconds())
        found[f"edit_seconds_in_{size}_sentences"] = {
            "median": median(waits),
            "ninth_decile": quantiles(waits, n=10)[8],
        }
    return found


def corrections(parser: Parser, gold: Treebank, drafts: list[Sentence]) -> dict:
    """The annotator reads from left to right, and sets the first wrong cell: a word's UPOS, head and label in turn.

    Without the new parse, each wrong cell of the draft takes one correction.
    """

    def wrong(sentence: Sentence, truth: Sentence) -> list[tuple[int, str]]:
        cells = ((word, column) for word in range(len(truth)) for column in ("upos", "heads", "deprels"))
        return [(word, one) for word, one in cells if getattr(sentence, one)[word] != getattr(truth, one)[word]]

    before, after = [], []
    for truth, (sentence, _) in zip(gold, opened(parser, drafts), strict=True):
        before += wrong(sentence, truth)
        while cells := wrong(sentence, truth):
            word, column = cells[0]
            sentence = with_cell(parser, sentence, word, column, str(getattr(truth, column)[word]))
            after.append(cells[0])
    without, with_ = (sum(column != "upos" for _, column in cells) for cells in (before, after))
    return {
        "trees": len(gold),
        "arc_corrections_without": without,
        "arc_corrections": with_,
        "saved": 1 - with_ / without,
    }


def main(model: str, test: str) -> None:
    parser, gold = Parser.load(model), Treebank.load(test)
    drafts = parser.parse([one.forms for one in gold], tag=True)
    texts = [one.original_text.strip() for one in gold]
    with TemporaryDirectory() as work:
        figures = throughput(model, parser, texts, Path(work)) | delays(model, drafts, Path(work))
    facts = {"model": parser.treebanks, "processor": processor()}
    print(json.dumps(facts | figures | corrections(parser, gold, drafts), indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
