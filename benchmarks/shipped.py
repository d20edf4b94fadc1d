"""The shipped parsers: accuracy, speed beside spaCy's small English model, and what `--from` gains and forgets.

    PARSE_GYM_UD=... python benchmarks/shipped.py [TASK...]

The speed tasks need en_core_web_sm. Runs that are already in benchmarks/results/shipped.json are skipped.
"""

import sys
import time
from collections.abc import Sequence
from functools import cache, partial
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
from models import KINDS, load_split, processor, store

from parse_gym import Sentence, Treebank
from parse_gym.treebank import score
from parse_gym.treebank.running_text import running_text
from parse_gym_parser import Parser, train_parser
from parse_gym_parser.training.dev_check import without_tags

UNSEEN = "hu", "et", "el"
METRICS = "Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS"
WORDS_OF_A_SEEN_LANGUAGE = 600


def sample(sentences: Sequence[Sentence], count: int) -> Treebank:
    return Treebank(sentences[at] for at in np.random.default_rng(1).permutation(len(sentences))[:count])


def las_from_words(parser: Parser, gold: Sequence[Sentence]) -> float:
    return round(score(gold, parser.parse(map(without_tags, gold))).las, 2)


def english(beam: int) -> dict:
    test = load_split("English-EWT", "test")
    metrics = score(test, Parser.load("english").parse_text(running_text(test), beam=beam)).metrics
    return {name: round(metrics[name].f1, 2) for name in METRICS}


def speed(split: str, rounds: int) -> dict:
    """In CPU time, on the paragraphs of a part of EWT. Each round loads our parser anew, so it remembers no word."""
    import spacy

    timed, peer = load_split("English-EWT", split), spacy.load("en_core_web_sm", exclude=["ner"])
    texts, warm_up = ("".join(running_text(one)).split("\n\n") for one in (timed, load_split("English-EWT", "dev")))
    seconds: dict[str, list[float]] = {"ours": [], "spacy": []}
    for _ in range(rounds):
        for name, parse in ("ours", Parser.load("english").parse_texts), ("spacy", peer.pipe):
            list(parse(warm_up[:30]))
            start = time.process_time()
            list(parse(texts))
            seconds[name].append(time.process_time() - start)
    rates = {name: round(sum(map(len, timed)) / median(times)) for name, times in seconds.items()}
    return rates | {"ratio": round(median(np.divide(seconds["spacy"], seconds["ours"])), 2), "processor": processor()}


def from_english() -> dict:
    """With 200 sentences of ParTUT."""
    tests = {"new": load_split("English-ParTUT", "test"), "old": load_split("English-EWT", "test")}
    with TemporaryDirectory() as out:
        after, _ = train_parser(sample(load_split("English-ParTUT", "train"), 200), start_from="english", out=out)
    parsers = {"before": Parser.load("english"), "after": after}
    return {f"{name}_{when}": las_from_words(parsers[when], tests[name]) for name in tests for when in parsers}


@cache
def seen_languages() -> dict[str, list[Sentence]]:
    """A sample of the test set of each treebank that `multilingual` learned from, but for English."""
    found = {}
    for name in sorted({one["name"] for one in Parser.load("multilingual").treebanks} - {"English-EWT"}):
        test = load_split(name, "test")
        found[name] = list(sample(test, WORDS_OF_A_SEEN_LANGUAGE * len(test) // sum(map(len, test))))
    return found


def seen() -> dict:
    parser = Parser.load("multilingual")
    return {name: las_from_words(parser, test) for name, test in seen_languages().items()}


def unseen(treebank: str) -> dict:
    """LAS as it is, after 50 sentences, and of the encoder with those alone; and what is left of the seen languages."""
    few, test = sample(load_split(treebank, "train"), 50), load_split(treebank, "test")
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        after, _ = train_parser(few, start_from="multilingual", out=first)
        alone, _ = train_parser(few, out=second, **KINDS["xlm-r"])
    parsers = {"before": Parser.load("multilingual"), "after": after, "alone": alone}
    left = mean(las_from_words(after, one) for one in seen_languages().values())
    return {name: las_from_words(parser, test) for name, parser in parsers.items()} | {"seen_after": round(left, 2)}


TASKS = {
    "english": partial(english, 1),
    "english-beam": partial(english, 8),
    "speed": partial(speed, "test", 7),
    "speed-long": partial(speed, "train", 1),
    "from-english": from_english,
    "seen": seen,
    **{f"unseen-{treebank}": partial(unseen, treebank) for treebank in UNSEEN},
}

if __name__ == "__main__":
    for task in sys.argv[1:] or TASKS:
        print(store("shipped").run(TASKS[task], task=task))
