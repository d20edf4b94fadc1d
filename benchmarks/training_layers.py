"""Whether training layers with hand-derived gradients earn their place: whole runs on Hungarian, against torch's own.

    git worktree add ../release e156a09
    PYTHONPATH=../release:../release/parser OMP_NUM_THREADS=1 \
        python benchmarks/training_layers.py UD_FOLDER > benchmarks/results/training_layers.json

It runs on the release e156a09, which has all such layers. One at a time is swapped for torch's. A layer stays in the
parser if a run without it takes at least 1.3 times the CPU time, dev checks included.
"""

import json
import platform
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from parse_gym_parser.layers.bilstm import padded_bilstm
from parse_gym_parser.layers.products import has_fast_bfloat16
from parse_gym_parser.vocabulary import NOTHING, character_line
from torch.nn import functional

from parse_gym import Treebank, load_oracle
from parse_gym.treebank import find_splits
from parse_gym_parser import network, recipes, train_parser

LEAST_RATIO = 1.3
PAPER_STEPS = 728  # eight epochs


def torch_convolve(embeddings, banks, rows):
    """One convolution over all words in a line, so that none is padded."""
    line, owners = character_line(rows)
    characters = functional.embedding(torch.from_numpy(line), embeddings, NOTHING).T[None]
    responses = torch.cat([bank(characters)[0].T for bank in banks], dim=1)
    inside = np.flatnonzero(owners >= 0)
    starts = np.searchsorted(owners[inside], np.arange(len(rows)))
    return functional.embedding_bag(torch.from_numpy(inside), responses, torch.from_numpy(starts), mode="max").relu()


TORCH_LAYERS = {"bilstm": padded_bilstm, "convolve": torch_convolve}
RUNS = {("tuned", "small"): ["bilstm"], ("paper", "base"): ["bilstm", "convolve"]}


def timed_run(train, dev, recipe, size, swapped=None):
    swap = patch.object(network, swapped, TORCH_LAYERS[swapped]) if swapped else nullcontext()
    options = {"oracle": load_oracle("learned"), "recipe": recipe, "size": size, "overwrite": True}
    with swap, tempfile.TemporaryDirectory() as out:
        train_parser(train, dev, out=out, minutes=0, **options)  # compiles and loads all that the run needs
        start = time.process_time()
        _, report = train_parser(train, dev, out=out, **options)
        seconds = time.process_time() - start
    print(recipe, size, swapped, seconds, file=sys.stderr)
    return {"cpu_seconds": round(seconds, 1), "steps": report.steps, "dev_las": round(report.dev_las, 2)}


def main(ud):
    splits = find_splits(Path(ud, "hu"))
    train, dev = Treebank.load(splits.train), Treebank.load(splits.dev)
    recipes.RECIPES["paper", "base"] = replace(recipes.PAPER, most_steps=PAPER_STEPS, patience=PAPER_STEPS)
    results = {"machine": platform.machine(), "torch": torch.__version__, "bfloat16": has_fast_bfloat16()}
    for (recipe, size), layers in RUNS.items():
        ours = timed_run(train, dev, recipe, size)
        results[f"{recipe} {size}"] = runs = {"hand-derived": ours}
        for layer in layers:
            theirs = timed_run(train, dev, recipe, size, layer)
            ratio = theirs["cpu_seconds"] / ours["cpu_seconds"]
            runs[f"torch's {layer}"] = theirs | {"ratio": round(ratio, 2), "ours_stays": ratio >= LEAST_RATIO}
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main(sys.argv[1])
