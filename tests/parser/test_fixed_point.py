import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from parse_gym_parser.compiled.fixed_point import LARGEST, LARGEST_INPUT, ONE, multiply, pack, to_fixed
from parse_gym_parser.compiled.lstm import pack_lstm, run_layer
from parse_gym_parser.compiled.tiles import LANES


@pytest.mark.parametrize("rows", [1, 3, 4, 8, 37])
def test_a_product_matches_floats_and_writes_only_its_own_rows(rows):
    rng = np.random.default_rng(rows)
    weights, bias, inputs = rng.normal(size=(48, 22)), rng.normal(size=48), to_fixed(rng.uniform(-1, 1, (rows, 22)))
    outputs = np.full((rows + 8, 48), 7, np.float32)
    multiply(inputs, pack(weights, bias, 1.0), outputs)
    np.testing.assert_allclose(outputs[:rows], inputs / ONE @ weights.T + bias, atol=1e-3)
    assert (outputs[rows:] == 7).all()


def test_the_worst_inputs_do_not_overflow():
    weights = np.random.default_rng(0).normal(size=(16, 512))
    inputs, outputs = to_fixed(1e6 * np.sign(weights)), np.empty((16, 16), np.float32)
    assert abs(inputs).min() == LARGEST
    multiply(inputs, pack(weights, None, LARGEST_INPUT), outputs)
    np.testing.assert_allclose(outputs.diagonal(), abs(weights).sum(axis=1) * LARGEST_INPUT, rtol=1e-3)


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        multiply(np.zeros((4, 6), np.int16), pack(np.ones((16, 8)), None, 1.0), np.empty((4, 16), np.float32))


@torch.no_grad()
def test_the_lstm_matches_torch_in_both_directions():
    torch.manual_seed(0)
    reference, rng = torch.nn.LSTM(10, 8, bidirectional=True), np.random.default_rng(0)
    lengths = rng.integers(1, 30, 45)  # more than one block
    ends = lengths.cumsum()
    inputs = rng.normal(0, 3, (ends[-1], 10)).astype(np.float32)
    matrices = []
    for weights in reference.all_weights:
        from_inputs, recurrent, bias, other_bias = (weight.numpy() for weight in weights)
        matrices.append(pack_lstm(from_inputs, recurrent, bias + other_bias, np.full(10, LARGEST_INPUT)))
    outputs = run_layer(matrices, to_fixed(inputs), np.append(0, ends))
    expected = torch.cat([reference(part)[0] for part in torch.from_numpy(inputs).split(lengths.tolist())])
    np.testing.assert_allclose(outputs / ONE, expected, atol=3e-3)


@pytest.mark.skipif(LANES == 8, reason="this processor has only the narrow vectors")
def test_wide_and_narrow_vectors_give_the_same_bits(tmp_path):
    program = (
        "from parse_gym_parser.compiled.tiles import LANES;"
        "import numpy as np; from parse_gym_parser.compiled.fixed_point import *; rng = np.random.default_rng(0);"
        "matrix = pack(rng.normal(size=(48, 22)), rng.normal(size=48), 1.0);"
        "print(LANES, product(to_fixed(rng.uniform(-1, 1, (13, 22))), matrix).tobytes().hex())"
    )
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2", "NUMBA_CACHE_DIR": str(tmp_path)}
    lanes, sums = zip(
        *(
            subprocess.check_output([sys.executable, "-c", program], env=os.environ | own).split()
            for own in ({}, narrow)
        ),
        strict=True,
    )
    assert lanes == (b"16", b"8")
    assert sums[0] == sums[1]
