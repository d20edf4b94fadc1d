"""Test accuracy, calibration and training time of our parsers and their peers, on gold tokens and tags.

    python benchmarks/parser_accuracy.py UD_FOLDER MODELS_FOLDER > benchmarks/results/parser_accuracy.json

Every model is trained on one core and kept in MODELS_FOLDER, where a later run finds it. Empty it to measure anew.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from peers import PEERS, parse_with_peer, split_text, trained_peer

from parse_gym import Treebank, load_oracle
from parse_gym.treebank import find_splits, read_sentences, score
from parse_gym_parser import Parser, TrainingReport, train_parser
from parse_gym_parser.decoding.confidence import right_arcs

OURS = {  # treebank, recipe and size: seeds
    ("hu", "tuned", "base"): 3,
    ("hu", "tuned", "small"): 3,
    ("cs_cltt", "tuned", "base"): 1,
    ("vi", "tuned", "base"): 1,
}
THEIRS = {"hu": list(PEERS), "cs_cltt": ["udpipe", "udpipe-greedy"], "vi": ["udpipe", "udpipe-greedy"]}
BINS = 10


def trained_parser(treebank: Path, recipe: str, size: str, seed: int, models: Path) -> tuple[Path, TrainingReport]:
    splits, out = find_splits(treebank), models / f"{treebank.name}.{recipe}-{size}-{seed}"
    train, dev = Treebank.load(splits.train), Treebank.load(splits.dev)
    teacher = load_oracle("learned", "swap")
    return out, train_parser(train, dev, oracle=teacher, out=out, recipe=recipe, size=size, seed=seed, resume=True)[1]


def calibration(gold: Treebank, parsed: list) -> dict[str, float]:
    """Expected calibration error over equal-width bins, and the chance that a right arc outranks a wrong one."""
    right, sureness = right_arcs(gold, parsed), np.concatenate([one.confidences for one in parsed])
    bins = np.minimum((sureness * BINS).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, sureness - right)).sum() / len(right)
    outranked = np.searchsorted(np.sort(sureness[~right]), sureness[right])
    return {"calibration_error": 100 * error, "auc": 100 * outranked.mean() / (~right).sum()}


def measure_ours(treebank: Path, model: Path, report: TrainingReport) -> dict[str, float]:
    parser, test = Parser.load(model), Treebank.load(find_splits(treebank).test)
    figures = {"dev_las": report.dev_las, "cpu_minutes": report.cpu_minutes}
    figures["oracle_share_of_steps"] = report.oracle_seconds / report.step_seconds
    for prefix, sentences in [("", test), ("untagged_", [one.forms for one in test])]:
        parsed = parser.parse(sentences)
        # Bare words lack the multiword tokens that the scorer compares, so the trees go back on the test sentences.
        result = score(test, [gold.with_tree(one.heads, one.deprels) for gold, one in zip(test, parsed, strict=True)])
        measured = {"uas": result.uas, "las": result.las} | calibration(test, parsed)
        figures |= {prefix + name: value for name, value in measured.items()}
    return figures


def measure_peer(peer: str, treebank: Path, models: Path) -> dict[str, float]:
    model, minutes = trained_peer(PEERS[peer], treebank, models)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "parsed.conllu")
        output.write_text(parse_with_peer(peer, model, split_text(treebank, "test")), "utf-8")
        result = score(Treebank.load(find_splits(treebank).test), read_sentences(output))
    return {"uas": round(result.uas, 2), "las": round(result.las, 2), "cpu_minutes": round(minutes, 2)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("ud", type=Path)
    options.add_argument("models", type=Path)
    arguments = options.parse_args()
    results: dict[str, dict] = {name: {} for name in THEIRS}
    for (name, recipe, size), seeds in OURS.items():
        treebank = arguments.ud / name
        trained = [trained_parser(treebank, recipe, size, seed, arguments.models) for seed in range(1, seeds + 1)]
        runs = [measure_ours(treebank, *one) for one in trained]
        means = {key: round(mean(run[key] for run in runs), 2) for key in runs[0]}
        results[name][f"{recipe} {size}"] = means | {"las_by_seed": [round(run["las"], 2) for run in runs]}
    for name, peers in THEIRS.items():
        results[name] |= {peer: measure_peer(peer, arguments.ud / name, arguments.models) for peer in peers}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
