"""Pretrained encoders, on tiny ones with random weights that are built here."""

import os
import pickle
import shutil
import string
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from parse_gym import ParseGymError, Sentence
from parse_gym.treebank import score
from parse_gym_parser import Parser
from parse_gym_parser.encoders.fixed_linear import FixedLinear
from parse_gym_parser.encoders.pretrained import PretrainedEncoder, describe_encoder
from parse_gym_parser.encoders.windows import windows_over
from parse_gym_parser.model.stored import Model

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *(mark + one for mark in ("", "##") for one in string.ascii_lowercase)]
SIZES = {"vocab_size": len(PIECES), "num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 32}
CONFIGS = {
    "bert": lambda: transformers.BertConfig(**SIZES, intermediate_size=48, max_position_embeddings=64),
    "xlm-r": lambda: transformers.XLMRobertaConfig(**SIZES, intermediate_size=40, max_position_embeddings=64),
    "distilbert": lambda: transformers.DistilBertConfig(**SIZES, hidden_dim=48, max_position_embeddings=64),
    "t5": lambda: transformers.T5Config(**SIZES, d_ff=48, d_kv=16),
}


def build_encoder(folder, kind="bert", seed=0):
    pieces = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(PIECES)}, unk_token="[UNK]"))
    pieces.normalizer, pieces.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **names).save_pretrained(folder)
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(CONFIGS[kind]()).save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PARSE_GYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("kind", CONFIGS)
@torch.no_grad()
def test_a_words_vector_is_the_mean_over_its_pieces_and_the_layers_of_the_plain_model(kind, tmp_path):
    part = describe_encoder(build_encoder(tmp_path, kind), 16, False)
    part = type(part)(**vars(part) | {"layers": (1, 3)}) if kind == "t5" else part  # its last layer is normalized
    model, forms = transformers.AutoModel.from_pretrained(tmp_path), ["Dogs", "in spite", "\xad", "a"]
    ids = [
        [PIECES.index(one) for one in word.split()]
        for word in ("d ##o ##g ##s", "i ##n s ##p ##i ##t ##e", "[UNK]", "a")
    ]
    plain = model.encoder if kind == "t5" else model
    states = plain(torch.tensor([[2, *np.concatenate(ids), 3]]), output_hidden_states=True).hidden_states
    mean = sum(torch.nn.functional.layer_norm(states[layer][0, 1:-1], [32]) for layer in part.layers) / 2
    expected = [one.mean(dim=0) for one in mean.split(list(map(len, ids)))]
    found = PretrainedEncoder(part, "cpu", {})([Sentence.from_words(words) for words in (["longer"] * 4, forms)])
    np.testing.assert_allclose(found[4:], expected, atol=0.01)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=5), st.integers(1, 40))
def test_windows_keep_each_piece_once_and_give_it_context_within_its_sentence(lengths, longest):
    starts = np.cumsum([0, *lengths]).tolist()
    windows = [one for batch in windows_over(starts, longest, 50) for one in batch]
    assert sorted(piece for one in windows for piece in range(starts[-1])[one.kept]) == list(range(starts[-1]))
    for read, kept in windows:
        first, end = max(one for one in starts if one <= kept.start), min(one for one in starts if one > kept.start)
        assert first <= read.start <= max(first, kept.start - longest // 4)
        assert min(end, kept.stop + longest // 4) <= read.stop <= min(end, read.start + longest)


def test_a_fixed_point_layer_survives_outliers_and_empty_rows():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32), torch.randn(2, 3, 64)
    inputs[0, 0], inputs[0, 1, 5], inputs[1] = 0, -3000, inputs[1] * 1e-3
    errors = (FixedLinear(linear)(inputs) - linear(inputs)).abs().amax(dim=-1)
    assert (errors <= 2e-4 * inputs.abs().amax(dim=-1) + 1e-7).all()


def test_a_frozen_encoder_is_run_once_named_in_the_file_and_found_again(train, held_out, cache, tmp_path, monkeypatch):
    encoder = build_encoder(tmp_path / "encoder")
    parser, report = train(tmp_path / "a", recipe="tagger", encoder=encoder, epochs=15)
    long = [word for one in held_out[:20] for word in one.forms]
    parsed = parser.parse([*held_out, long], tag=True, beam=2)
    assert score(held_out, parsed[:-1]).las > 80
    assert pickle.loads(pickle.dumps(parser)).parse(held_out[:3]) == parser.parse(held_out[:3])
    assert score(parser.parse(held_out), Parser.load(tmp_path / "a", device="cpu:0").parse(held_out)).las > 98
    assert len(list(cache.glob("vectors/*.npy"))) == 2

    with monkeypatch.context() as patch:
        patch.setattr(PretrainedEncoder, "__call__", None)
        assert train(tmp_path / "b", recipe="tagger", encoder=encoder, epochs=15)[1].dev_las == report.dev_las

    shutil.move(encoder, tmp_path / "moved")
    assert Parser.load(tmp_path / "a", encoder=tmp_path / "moved").parse(held_out[:3]) == parser.parse(held_out[:3])
    for other in None, build_encoder(tmp_path / "other", seed=1):
        with pytest.raises(ParseGymError, match="say where it is"):
            Parser.load(tmp_path / "a", encoder=other)


def test_fine_tuning_changes_the_encoder_and_stores_it(train, held_out, tmp_path):
    encoder = build_encoder(tmp_path / "encoder")
    parser, report = train(tmp_path / "out", encoder=encoder, fine_tune=True, dev=held_out, epochs=3)
    model = Model.load(tmp_path / "out")
    part, tuned = model.blueprint.architecture.pretrained, model.weights_in("tuned")
    before = PretrainedEncoder(part, "cpu", None).tunable_weights()
    name = "encoder-layer-0-output-dense-weight"
    assert 1e-4 < np.abs(tuned[name] - before[name].detach().numpy()).max() < 0.05
    assert not [name for name in tuned if "word_embeddings" in name]
    assert score(held_out, parser.parse(held_out)).las == report.dev_las


def test_an_encoder_that_is_out_of_reach_or_needs_its_own_code_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(ParseGymError, match="no code of its own"):
        describe_encoder(str(tmp_path), 16, False)
    program = "from parse_gym_parser.encoders.pretrained import describe_encoder as f; f('nobody/nothing', 16, False)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", program], env=offline, capture_output=True, text=True, check=False)
    assert "cannot load the encoder nobody/nothing" in result.stderr
