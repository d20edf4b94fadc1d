"""The torch layers against plain statements of them, and the compiled backend against torch."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from parse_gym import Sentence
from parse_gym.treebank import score
from parse_gym_parser import Parser
from parse_gym_parser.compiled.fixed_point import ONE
from parse_gym_parser.compiled.scorer import action_scorer, score_all
from parse_gym_parser.decoding.greedy import greedy_search
from parse_gym_parser.decoding.labels import label_scores
from parse_gym_parser.decoding.replay import replay
from parse_gym_parser.encoders.bilstm import lstm_layer
from parse_gym_parser.encoders.character_cnn import convolve
from parse_gym_parser.encoders.interface import open_encoder, slot_table
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import NOTHING
from parse_gym_parser.training.network import Network


def assert_same_function(ours, theirs, inputs, tolerance):
    direction = torch.randn_like(theirs)
    found, wanted = ([value, *torch.autograd.grad(value, inputs, direction)] for value in (ours, theirs))
    for one, other in zip(found, wanted, strict=True):
        assert (one - other).norm() <= tolerance * other.norm()


@pytest.mark.parametrize("lengths", [[1], [9], [3, 1, 12, 3, 7]])
def test_bilstm_reads_each_sentence_by_itself(lengths):
    torch.manual_seed(0)
    ahead, back = nn.LSTM(10, 24), nn.LSTM(10, 24)
    vectors = (2 * torch.randn(sum(lengths), 10)).requires_grad_()
    one_by_one = [torch.cat([ahead(one)[0], back(one.flip(0))[0].flip(0)], 1) for one in vectors.split(lengths)]
    together = lstm_layer([ahead, back], vectors, np.cumsum([0, *lengths]))
    assert_same_function(together, torch.cat(one_by_one), [vectors, *ahead.parameters(), *back.parameters()], 1e-4)


def test_the_character_cnn_is_a_convolution_of_each_word():
    torch.manual_seed(0)
    embeddings = torch.cat([torch.zeros(1, 6), torch.randn(19, 6)]).requires_grad_()
    banks = nn.ModuleList(nn.Conv1d(6, 8, width, padding=width // 2) for width in (3, 5, 9))
    words = [[1, 2], [1, 5, NOTHING, 7, 2], [1, *range(6, 16), 2], [1, 2]]
    rows = np.array([word + [NOTHING] * (12 - len(word)) for word in words])
    spelled = [functional.embedding(torch.tensor(word), embeddings, NOTHING).T for word in words]
    one_by_one = torch.stack([torch.cat([bank(word).amax(dim=1) for bank in banks]).relu() for word in spelled])
    assert_same_function(convolve(embeddings, banks, rows), one_by_one, [embeddings, *banks.parameters()], 1e-5)


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_the_compiled_encoder_agrees_with_torch(folders, held_out, recipe):
    model, sentences = Model.load(folders[recipe]), [*held_out, Sentence.from_words(["ж", "long" * 30])]
    compiled, reference = open_encoder(model, "cpu"), open_encoder(model, "cpu:0")
    for ours, theirs in zip(compiled.encode(sentences), reference.encode(sentences), strict=True):
        np.testing.assert_allclose(ours / ONE, theirs, atol=0.02)
    tables = (slot_table(model, one, one.encode(sentences)) for one in (compiled, reference))
    np.testing.assert_allclose(*tables, atol=0.03)
    assert score(Parser(model).parse(held_out), Parser(model, device="cpu:0").parse(held_out)).las > 99


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
@torch.no_grad()
def test_the_compiled_scorers_agree_with_torch(folders, held_out, recipe):
    model, offsets = Model.load(folders[recipe]), np.cumsum([0, *map(len, held_out)])
    encoder = open_encoder(model, "cpu")
    blueprint, table = model.blueprint, slot_table(model, encoder, encoder.encode(held_out))
    scorer, network = action_scorer(blueprint, model.weights.get, table), Network(blueprint)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in model.weights.items()})
    found = greedy_search(blueprint, scorer, offsets)
    arcs = replay(blueprint, found, offsets)

    hidden = network.state_layer(torch.from_numpy(table), arcs.features)
    np.testing.assert_allclose(score_all(scorer, arcs.features), network.actions(hidden), atol=1e-4)
    if recipe == "paper":
        inputs = network.with_actions(hidden, arcs.actions)
    else:
        inputs = network.arc_layer(torch.from_numpy(table), describe_arcs(arcs.heads, offsets, blueprint.rows_per_word))
    np.testing.assert_allclose(label_scores(model, scorer, arcs, offsets), network.labels(inputs), atol=1e-4)
