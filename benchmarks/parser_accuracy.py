"""Test accuracy, calibration and training time of our parsers: with gold tags, from words, and from raw text.

    PARSE_GYM_UD=... python benchmarks/parser_accuracy.py MODELS_FOLDER [TREEBANK KIND SEED]

Runs that are already in benchmarks/results/parser_accuracy.json are skipped.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from models import load_split, processor, store, trained
from scipy import stats

from parse_gym import Treebank
from parse_gym.treebank import score
from parse_gym.treebank.running_text import running_text
from parse_gym_parser.decoding.confidence import right_arcs
from parse_gym_parser.training.dev_check import without_tags
from parse_gym_pipeline.teaching import main_metrics

RUNS = [("hu", kind, seed) for kind in ("base", "xlm-r") for seed in (1, 2, 3)]
RUNS += [("hu", kind, 1) for kind in ("small", "parser-only", "minilm")]
RUNS += [(name, "base", 1) for name in ("cs_cltt", "et", "el", "en_partut", "fr_sequoia", "vi", "cu")]
RUNS += [(name, "xlm-r", 1) for name in ("et", "el", "en_partut", "Hungarian-Szeged")]
RUNS += [("Vietnamese-VTB", "xlm-r", 1), ("Hungarian-Szeged", "from-multilingual", 1)]
BEAMS, BINS = {"greedy": 1, "beam 8": 8}, 10


def calibration(gold: Treebank, parsed: list) -> dict[str, float]:
    """Expected calibration error over equal-width bins, and the chance that a right arc outranks a wrong one."""
    right, sureness = right_arcs(gold, parsed), np.concatenate([one.confidences for one in parsed])
    bins = np.minimum((sureness * BINS).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, sureness - right)).sum() / len(right)
    outranked = stats.mannwhitneyu(sureness[right], sureness[~right]).statistic / right.sum() / (~right).sum()
    return {"calibration_error": 100 * error, "auc": 100 * outranked}


def whole_feats(gold: Treebank, parsed: list) -> float:
    """F1 of whole FEATS cells, which UDPipe publishes. The scorer compares XPOS whole, so they go there."""
    sides = ([one.with_columns(xpos=one.feats) for one in side] for side in (gold, parsed))
    return score(*sides).metrics["XPOS"].f1


def measure(models: Path, treebank: str, kind: str, seed: int) -> dict:
    (parser, report), test = trained(models, treebank, kind, seed), load_split(treebank, "test")
    inputs = {"gold tags": test, "words": list(map(without_tags, test))}
    if parser.reads_text:
        inputs["raw text"] = list(parser.segment(running_text(test)))
    found = {"cpu_minutes": round(report.cpu_minutes, 2), "processor": processor(), "dev_las": round(report.dev_las, 2)}
    for given, sentences in inputs.items():
        for search, beam in BEAMS.items():
            parsed = parser.parse(sentences, tag=bool(parser.tag_columns), beam=beam)
            figures = main_metrics(score(test, parsed)) | {"whole FEATS": whole_feats(test, parsed)}
            figures |= {} if given == "raw text" else calibration(test, parsed)
            found[f"{given}, {search}"] = {name: round(value, 2) for name, value in figures.items()}
    return found


if __name__ == "__main__":
    for name, model, number in [(*sys.argv[2:4], int(sys.argv[4]))] if sys.argv[2:] else RUNS:
        work = partial(measure, Path(sys.argv[1]), name, model, number)
        print(store("parser_accuracy").run(work, treebank=name, kind=model, seed=number))
