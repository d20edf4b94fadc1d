"""The annotator's loop: parsing around given arcs, learning from partial trees, going on, and finding errors.

    PARSE_GYM_UD=... python benchmarks/annotation.py MODELS_FOLDER [TASK [TREEBANK]]

Runs that are already in benchmarks/results/annotation.json are skipped. All use `base`, with seed 1.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from models import load_split, model_folder, store, trained

from parse_gym import Sentence, Treebank, load_oracle
from parse_gym.treebank import score
from parse_gym.treebank.scoring.metrics import same_label
from parse_gym_parser import train_parser
from parse_gym_parser.model.vocabulary import column

TREEBANKS, SEED = ("hu", "cs_cltt", "en_partut"), 1
GIVEN_SHARE, CORRUPTED_SHARE, NEW_SENTENCES = 0.4, 0.01, 200


def with_share_of_arcs(sentences: Sequence[Sentence], share: float) -> list[Sentence]:
    rng, partial_trees = np.random.default_rng(SEED), []
    for one in sentences:
        arcs = [(word.head, word.deprel) if rng.random() < share else (None, "_") for word in one]
        partial_trees.append(one.with_columns(heads=[arc[0] for arc in arcs], deprels=[arc[1] for arc in arcs]))
    return partial_trees


def keep(models: Path, treebank: str) -> dict:
    """The UAS of the words without a given arc. Beam 8 is the fair baseline, since keeping searches with it."""
    parser, test = trained(models, treebank, "base")[0], load_split(treebank, "test")
    given = with_share_of_arcs(test, GIVEN_SHARE)
    is_given, kept = np.array(column(given, "deprels")) != "_", parser.parse(given, keep=True)

    def matches(parsed: list[Sentence], name: str) -> np.ndarray:
        return np.array(column(parsed, name)) == np.array(column(test, name))

    parses = {"greedy": parser.parse(given), "beam 8": parser.parse(given, beam=8), "keep": kept}
    found = {name: 100 * matches(parsed, "heads")[~is_given].mean() for name, parsed in parses.items()}
    return found | {"kept_percent": 100 * (matches(kept, "heads") & matches(kept, "deprels"))[is_given].mean()}


def partial_training(models: Path, treebank: str) -> dict:
    """Test LAS with gold tags. A word whose head is hidden loses its label too."""
    train, dev, test = (load_split(treebank, split) for split in ("train", "dev", "test"))
    chosen = np.random.default_rng(SEED).permutation(len(train))[: len(train) // 2]
    halves = {"half the heads": with_share_of_arcs(train, 0.5), "half the sentences": [train[at] for at in chosen]}
    parsers, oracle = {"all": trained(models, treebank, "base")[0]}, load_oracle("learned", "swap")
    for name, sentences in halves.items():
        out, half = model_folder(models, treebank, name.replace(" ", "-")), Treebank(sentences, partial=True)
        parsers[name] = train_parser(half, dev, oracle=oracle, out=out, seed=SEED, resume=True)[0]
    return {name: score(test, parser.parse(test)).las for name, parser in parsers.items()}


def go_on(models: Path, treebank: str) -> dict:
    """From a model of `treebank`, with sentences of EWT's dev set. Both are scored on test, with gold tags."""
    (before, first), pool = trained(models, treebank, "base"), load_split("English-EWT", "dev")
    new = Treebank([pool[at] for at in np.random.default_rng(SEED).permutation(len(pool))[:NEW_SENTENCES]])
    start, out = (model_folder(models, treebank, kind) for kind in ("base", "continued"))
    after, report = train_parser(new, oracle=load_oracle("learned", "swap"), out=out, start_from=start, resume=True)
    found = {"cpu_minutes": report.cpu_minutes, "base_cpu_minutes": first.cpu_minutes}
    for name, test in {"new": load_split("English-EWT", "test"), "old": load_split(treebank, "test")}.items():
        found[f"{name}_before"], found[f"{name}_after"] = (score(test, one.parse(test)).las for one in (before, after))
    return found


def corrupted(sentences: Sequence[Sentence], name: str, seed: int) -> tuple[list[Sentence], np.ndarray]:
    """A label becomes that of a random word, and a head any that leaves a tree. Also returns the changed words."""
    rng, changed = np.random.default_rng(seed), list(sentences)
    places = [(number, word) for number, one in enumerate(sentences) for word in range(len(one))]
    labels, is_changed = [one for one in column(sentences, "deprels") if one != "root"], np.zeros(len(places), bool)
    for place in rng.permutation(len(places)):
        number, word = places[place]
        one = changed[number]
        if name == "heads":
            choices = [head for head in _outside_subtree(one.heads, word + 1) if head != one.heads[word]]
        else:
            choices = [label for label in labels if not same_label(label, one.deprels[word])] if one.heads[word] else []
        if choices:
            cells = [*getattr(one, name)]
            cells[word], is_changed[place] = choices[rng.integers(len(choices))], True
            changed[number] = one.with_columns(**{name: cells})
        if is_changed.sum() == round(CORRUPTED_SHARE * len(places)):
            break
    return changed, is_changed


def _outside_subtree(heads: list[int], top: int) -> list[int]:
    def is_inside(word: int) -> bool:
        return word == top or (word > 0 and is_inside(heads[word - 1]))

    return [word for word in range(1, len(heads) + 1) if not is_inside(word)]


def check(models: Path, treebank: str) -> dict:
    """The percentage of corrupted words among the top 1%, over three draws."""
    parser, test, found = trained(models, treebank, "base")[0], load_split(treebank, "test"), {}
    for name in "heads", "deprels":
        shares = []
        for sentences, is_changed in (corrupted(test, name, seed) for seed in range(3)):
            suspicions = np.concatenate([one.suspicions for one in parser.check(sentences)])
            shares.append(100 * is_changed[np.argsort(-suspicions)[: is_changed.sum()]].mean())
        found[name] = np.mean(shares)
    return found


TASKS = {"keep": keep, "partial": partial_training, "check": check, "from": go_on}


def measure(task: str, models: Path, treebank: str) -> dict:
    return {name: round(float(value), 2) for name, value in TASKS[task](models, treebank).items()}


if __name__ == "__main__":
    for one_task in sys.argv[2:3] or TASKS:
        for source in sys.argv[3:] or (["en_partut"] if one_task == "from" else TREEBANKS):
            work = partial(measure, one_task, Path(sys.argv[1]), source)
            print(store("annotation").run(work, task=one_task, treebank=source))
