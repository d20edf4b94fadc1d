"""Our 16-bit matrix product beside the alternatives, on one core: in speed, and in error.

OMP_NUM_THREADS=1 python benchmarks/products.py > benchmarks/results/products.json
"""

import json
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np
import torch
from models import processor

from parse_gym_parser.compiled import fixed_point
from parse_gym_parser.compiled.tiles import LANES

SHAPES = {"An LSTM step": (32, 384, 512), "A layer of XLM-R": (1024, 768, 3072)}  # rows, inputs, outputs
OURS, ONLY_AVX2 = "Ours, 16 bits", {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
WORK, TURNS = 4e9, 7  # multiplications in a turn

Product = tuple[Callable[[], object], float | np.ndarray]
"""The call, and the scale of its result."""


def products(inputs: np.ndarray, weights: np.ndarray) -> dict[str, Product]:
    """The operands are rounded beforehand, for all alike."""
    fixed, matrix = fixed_point.to_fixed(inputs), fixed_point.pack(weights, None, 1.0)
    steps, by_input = abs(weights).max(axis=1) / 127, weights.T.copy()
    small = [torch.from_numpy(np.rint(one).astype(np.int8)) for one in (inputs * 127, by_input / steps)]
    halves = [torch.from_numpy(one).bfloat16() for one in (inputs, by_input)]
    return {
        OURS: (lambda: fixed_point.product(fixed, matrix), 1.0),
        "NumPy, 32-bit floats": (lambda: inputs @ by_input, 1.0),
        "Torch, bfloat16": (lambda: torch.mm(*halves), 1.0),
        "Torch, 8 bits": (lambda: torch._int_mm(*small), steps / 127),
    }


def measure(rows: int, width: int, outputs: int) -> dict[str, dict[str, float]]:
    rng, found = np.random.default_rng(0), {}
    inputs, weights = rng.uniform(-1, 1, (rows, width)).astype("f"), rng.normal(size=(outputs, width)).astype("f")
    truth, calls = inputs.astype(float) @ weights.T, round(WORK / (rows * width * outputs))
    for name, (call, scale) in products(inputs, weights).items():
        error = torch.as_tensor(call()).double().numpy() * scale - truth
        seconds = min(timeit.repeat(call, timer=time.process_time, repeat=TURNS, number=calls)) / calls
        rate = rows * width * outputs / seconds / 1e9
        found[name] = {"billions_a_second": round(rate), "error_percent": round(100 * error.std() / truth.std(), 2)}
    return found


if __name__ == "__main__":
    runs = {name: measure(*shape) for name, shape in SHAPES.items()}
    if LANES > 8:
        narrow = json.loads(subprocess.check_output([sys.executable, __file__], env=os.environ | ONLY_AVX2))["runs"]
        runs = {name: {OURS: own[OURS], f"{OURS}, AVX2 only": narrow[name][OURS]} | own for name, own in runs.items()}
    print(json.dumps({"processor": processor(), "has_avx512": LANES > 8, "runs": runs}, indent=1))
