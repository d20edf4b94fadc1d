"""The speed of the pretrained encoder beside plain transformers, and what a student gains from it.

    PARSE_GYM_UD=... python benchmarks/encoders.py MODELS_FOLDER [speed|distillation]

Runs that are already in benchmarks/results/encoders.json are skipped.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from models import KINDS, load_split, model_folder, processor, store, trained

from parse_gym import load_oracle
from parse_gym.treebank import score
from parse_gym_parser import distill_parser
from parse_gym_parser.training.dev_check import without_tags

SENTENCES, BATCH, TURNS = 192, 32, 5
TEXTS = [("en_lines", "train"), ("en_lines", "dev"), ("English-EWT", "dev"), ("English-EWT", "test")]


def words_a_second(work: Callable[[list[list[str]]], object], sentences: list[list[str]]) -> int:
    work(sentences[:2])
    start = time.process_time()
    work(sentences)
    return round(sum(map(len, sentences)) / (time.process_time() - start))


def speed(models: Path) -> dict:
    """Our whole parser against the encoder alone: in 32 bits, with all its layers, in batches as they come."""
    from transformers import AutoModel, AutoTokenizer

    name, sentences = KINDS["xlm-r"]["encoder"], [one.forms for one in load_split("hu", "test")[:SENTENCES]]
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.float32)

    @torch.inference_mode()
    def plain(words: list[list[str]]) -> None:
        for at in range(0, len(words), BATCH):
            model(**tokenizer(words[at : at + BATCH], is_split_into_words=True, padding=True, return_tensors="pt"))

    ours = partial(trained(models, "hu", "xlm-r")[0].parse, tag=True, beam=8)
    rates = {"ours": words_a_second(ours, sentences), "plain": words_a_second(plain, sentences)}
    return rates | {"processor": processor()}


def distillation(models: Path) -> dict:
    """Test LAS on en_partut, from words alone."""
    train, dev, test = (load_split("en_partut", split) for split in ("train", "dev", "test"))
    parsers = {name: trained(models, "en_partut", kind)[0] for name, kind in [("base", "base"), ("teacher", "xlm-r")]}
    text, out = (
        [one.forms for source in TEXTS for one in load_split(*source)],
        model_folder(models, "en_partut", "student"),
    )
    options = {"oracle": load_oracle("learned", "swap"), "out": out, "seed": 1, "resume": True}
    parsers["student"] = distill_parser(parsers["teacher"], train, dev, text=text, **options)[0]
    found = {name: round(score(test, one.parse(map(without_tags, test))).las, 2) for name, one in parsers.items()}
    turns = [{name: words_a_second(parsers[name].parse, text) for name in ("base", "student")} for _ in range(TURNS)]
    rates = {f"{name}_speed": max(turn[name] for turn in turns) for name in turns[0]}
    return found | rates | {"words": sum(map(len, text))}


if __name__ == "__main__":
    torch.set_num_threads(1)
    tasks = {"speed": speed, "distillation": distillation}
    for task in sys.argv[2:] or tasks:
        print(store("encoders").run(partial(tasks[task], Path(sys.argv[1])), task=task))
