"""Our training layers against torch's own, in values and in gradients."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from parse_gym_parser.encoders.layers import products
from parse_gym_parser.encoders.layers.bilstm import ReadingOrder, bilstm, padded_bilstm
from parse_gym_parser.encoders.layers.characters import convolve
from parse_gym_parser.model.vocabulary import NOTHING


@pytest.fixture(params=[False, True], ids=["float32", "bfloat16"])
def tolerance(request, monkeypatch):
    monkeypatch.setattr(products, "has_fast_bfloat16", lambda: request.param)
    torch.manual_seed(0)
    return 2e-2 if request.param else 1e-3


def assert_same_function(ours, theirs, inputs, tolerance):
    direction = torch.randn_like(theirs)
    found, wanted = ([value, *torch.autograd.grad(value, inputs, direction)] for value in (ours, theirs))
    for one, other in zip(found, wanted, strict=True):
        assert (one - other).norm() <= tolerance * other.norm()


@pytest.mark.parametrize("rows", [1, 16, 37, 600])
def test_linear(rows, tolerance):
    inputs, weight = torch.randn(rows, 24, requires_grad=True), torch.randn(40, 24, requires_grad=True)
    assert_same_function(products.linear(inputs, weight), inputs @ weight.T, [inputs, weight], tolerance)


@pytest.mark.parametrize("layer", [bilstm, padded_bilstm])
@pytest.mark.parametrize("lengths", [[1], [9], [3, 1, 12, 3, 7]])
def test_bilstm_reads_each_sentence_by_itself(layer, lengths, tolerance):
    ahead, back = nn.LSTM(10, 24), nn.LSTM(10, 24)
    vectors = (2 * torch.randn(sum(lengths), 10)).requires_grad_()
    one_by_one = [torch.cat([ahead(one)[0], back(one.flip(0))[0].flip(0)], 1) for one in vectors.split(lengths)]
    together = layer(ahead, back, vectors, ReadingOrder(np.cumsum([0, *lengths])))
    assert_same_function(together, torch.cat(one_by_one), [vectors, *ahead.parameters(), *back.parameters()], tolerance)


def test_the_character_cnn_is_a_convolution_of_each_word():
    torch.manual_seed(0)
    embeddings = torch.cat([torch.zeros(1, 6), torch.randn(19, 6)]).requires_grad_()
    banks = nn.ModuleList(nn.Conv1d(6, 8, width, padding=width // 2) for width in (3, 5, 9))
    words = [[1, 2], [1, 5, NOTHING, 7, 2], [1, *range(6, 16), 2], [1, 2]]
    rows = np.array([word + [NOTHING] * (12 - len(word)) for word in words])
    spelled = [functional.embedding(torch.tensor(word), embeddings, NOTHING).T for word in words]
    one_by_one = torch.stack([torch.cat([bank(word).amax(dim=1) for bank in banks]).relu() for word in spelled])
    assert_same_function(convolve(embeddings, banks, rows), one_by_one, [embeddings, *banks.parameters()], 1e-5)
