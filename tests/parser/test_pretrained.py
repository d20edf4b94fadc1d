"""Pretrained encoders, on tiny ones with random weights that are built here."""

import json
import os
import pickle
import resource
import shutil
import string
import subprocess
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings, strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from parse_gym import ParseGymError, Sentence, Treebank
from parse_gym.treebank import read_sentences, score, toy_treebank
from parse_gym.treebank.running_text import running_text
from parse_gym_parser import Parser, train_parser
from parse_gym_parser.encoders.fixed_linear import FixedLinear
from parse_gym_parser.encoders.pretrained import PretrainedEncoder, describe_encoder, relocated
from parse_gym_parser.encoders.windows import windows_over
from parse_gym_parser.stored import Model
from parse_gym_parser.text.document import Document, expand_tokens, segment_texts
from parse_gym_parser.text.segmenter import Segmenter
from parse_gym_parser.training import vector_cache
from parse_gym_parser.training.segmenting import train_segmenter
from tests.parser.test_segmenter import LANGUAGES, peak_memory, texts
from tests.treebank.helpers import conllu_of

pytestmark = pytest.mark.slow

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *(mark + one for mark in ("", "##") for one in string.ascii_lowercase)]
SIZES = {"vocab_size": len(PIECES), "num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 32}
SMALL = SIZES | {"intermediate_size": 64, "max_position_embeddings": 64}
CONFIGS = {
    "bert": lambda: transformers.BertConfig(**SIZES, intermediate_size=48, max_position_embeddings=64),
    "xlm-r": lambda: transformers.XLMRobertaConfig(**SIZES, intermediate_size=40, max_position_embeddings=64),
    "distilbert": lambda: transformers.DistilBertConfig(**SIZES, hidden_dim=48, max_position_embeddings=64),
    "t5": lambda: transformers.T5Config(**SIZES, d_ff=48, d_kv=16),
    "t5's encoder": lambda: transformers.T5Config(**SIZES, d_ff=48, d_kv=16),
    "xlnet": lambda: transformers.XLNetConfig(vocab_size=len(PIECES), d_model=32, n_layer=3, n_head=2, d_inner=48),
    "longformer": lambda: transformers.LongformerConfig(**SMALL, attention_window=[4] * 3, pad_token_id=0),
    "x-mod": lambda: transformers.XmodConfig(**SMALL, default_language="en_XX"),
    "modernbert": lambda: transformers.ModernBertConfig(**SMALL, pad_token_id=0),
}
UNFIT = {
    "default_language": lambda: transformers.XmodConfig(**SMALL),
    "no vector for each piece": lambda: transformers.CanineConfig(**SMALL, num_hash_buckets=64),
    "pool the text": lambda: transformers.FunnelConfig(
        vocab_size=len(PIECES), block_sizes=[1, 1, 1], d_model=32, n_head=2, d_inner=48
    ),
    "more pieces than": lambda: transformers.BertConfig(**SMALL | {"vocab_size": 9}),
}


def build_encoder(folder, kind="bert", seed=0):
    pieces = Tokenizer(models.WordPiece({piece: number for number, piece in enumerate(PIECES)}, unk_token="[UNK]"))
    pieces.normalizer, pieces.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **names).save_pretrained(folder)
    torch.manual_seed(seed)
    config = (CONFIGS | UNFIT)[kind]()
    special = {"t5's encoder": transformers.T5EncoderModel, "pool the text": transformers.FunnelModel}
    special.get(kind, transformers.AutoModel.from_config)(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PARSE_GYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("kind", CONFIGS)
@torch.no_grad()
def test_a_words_vector_is_the_mean_over_its_pieces_and_the_layers_of_the_plain_model(kind, tmp_path):
    part = describe_encoder(build_encoder(tmp_path, kind), 16)
    if kind.startswith(("t5", "modernbert")):  # their last layer is normalized
        part = replace(part, layers=(1, 3))
    model, forms = transformers.AutoModel.from_pretrained(tmp_path), ["Dogs", "in spite", "\xad", "a"]
    ids = [
        [PIECES.index(one) for one in word.split()]
        for word in ("d ##o ##g ##s", "i ##n s ##p ##i ##t ##e", "[UNK]", "a")
    ]
    plain = model.encoder if kind.startswith("t5") else model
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
    options = {"recipe": "tagger", "encoder": encoder, "epochs": 15, "config": {"training.learning_rate": 0.01}}
    parser, report = train(tmp_path / "a", **options)
    long = [word for one in held_out[:20] for word in one.forms]
    parsed = parser.parse([*held_out, long], tag=True, beam=2)
    assert score(held_out, parsed[:-1]).las > 70
    assert pickle.loads(pickle.dumps(parser)).parse(held_out[:3]) == parser.parse(held_out[:3])
    assert score(parser.parse(held_out), Parser.load(tmp_path / "a", device="cpu:0").parse(held_out)).las > 98
    assert len(list(cache.glob("vectors/*.npy"))) == 2
    assert Model.load(tmp_path / "a").segmentation.kinds
    assert score(held_out, parser.parse_text(running_text(held_out))).metrics["Sentences"].f1 > 95

    with monkeypatch.context() as patch:
        patch.setattr(PretrainedEncoder, "__call__", None)
        assert train(tmp_path / "b", **options)[1].dev_las == report.dev_las

    shutil.move(encoder, tmp_path / "moved")
    assert Parser.load(tmp_path / "a", encoder=tmp_path / "moved").parse(held_out[:3]) == parser.parse(held_out[:3])
    for other in None, build_encoder(tmp_path / "other", seed=1):
        with pytest.raises(ParseGymError, match="say where it is"):
            Parser.load(tmp_path / "a", encoder=other)


@pytest.mark.parametrize("reason", UNFIT)
def test_an_unfit_encoder_is_refused_at_once_with_the_reason(reason, tmp_path):
    with pytest.raises(ParseGymError, match=f"cannot use the encoder .*: .*{reason}"):
        describe_encoder(build_encoder(tmp_path, reason), 16)


@pytest.mark.parametrize("kind", ["bert", "xlm-r", "xlnet", "longformer", "modernbert"])
def test_a_sentences_vectors_do_not_depend_on_its_neighbours(kind, held_out, tmp_path):
    encoder = PretrainedEncoder(describe_encoder(build_encoder(tmp_path, kind), 16), "cpu", {})
    np.testing.assert_array_equal(encoder(held_out[:30]), np.concatenate([encoder([one]) for one in held_out[:30]]))


@torch.no_grad()
def test_a_tokenizer_that_adds_no_space_is_given_one(tmp_path):
    build_encoder(tmp_path, "bert")
    pieces = Tokenizer(models.BPE({piece: number for number, piece in enumerate("?Ġ" + string.ascii_letters)}, []))
    pieces.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(add_prefix_space=False)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(tmp_path)
    part, sentence = describe_encoder(str(tmp_path), 16), Sentence.from_words(["a", "b"])
    model = transformers.AutoModel.from_pretrained(tmp_path)
    for ids, stored in [([1, 2, 1, 3], part), ([2, 3], replace(part, leading_space=False))]:  # as older models have it
        states = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        mean = sum(torch.nn.functional.layer_norm(states[layer][0], [32]) for layer in part.layers) / 2
        found = PretrainedEncoder(stored, "cpu", {})([sentence])
        np.testing.assert_allclose(found, mean.view(2, -1, 32).mean(dim=1), atol=0.01)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json"])
def test_an_encoder_is_known_by_its_tokenizer_and_configuration_too(name, held_out, tmp_path):
    part = describe_encoder(build_encoder(folder := tmp_path / "encoder"), 16)
    of_an_older_model = replace(part, revision=part.revision.partition("+")[0], probe=())
    from_the_hub = replace(part, source="owner/name", revision="a-commit")
    before = vector_cache.CachedVectors(of_an_older_model, [held_out[:2]], "cpu", 1, None)(held_out[:2])
    assert relocated(from_the_hub, str(folder)) == part

    changes = {"config.json": {"hidden_act": "sigmoid"}, "tokenizer.json": {"normalizer": None}}
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes[name]))
    with pytest.raises(ParseGymError, match="have changed"):
        PretrainedEncoder(part, "cpu", {})
    with pytest.raises(ParseGymError, match="is not the encoder"):
        relocated(from_the_hub, str(folder))
    for changed in of_an_older_model, describe_encoder(str(folder), 16):
        assert (vector_cache.CachedVectors(changed, [held_out[:2]], "cpu", 1, None)(held_out[:2]) != before).any()


def test_the_vector_cache_holds_few_descriptors(held_out, tmp_path, monkeypatch):
    part, limits = describe_encoder(build_encoder(tmp_path), 16), resource.getrlimit(resource.RLIMIT_NOFILE)
    monkeypatch.setattr(vector_cache, "SENTENCES_A_FILE", 1)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len([*Path("/dev/fd").iterdir()]) + 20, limits[1]))
    try:
        cached = vector_cache.CachedVectors(part, [held_out[:50]], "cpu", 1, None)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    np.testing.assert_array_equal(cached(held_out[:50]), PretrainedEncoder(part, "cpu", {})(held_out[:50]))


def test_a_stored_fine_tuned_encoder_is_used_and_carried_over(train, held_out, tmp_path):
    part = describe_encoder(build_encoder(tmp_path / "base"), 16)
    other = transformers.AutoModel.from_pretrained(part.source)
    torch.nn.init.normal_(other.encoder.layer[0].output.dense.weight)
    other.save_pretrained(build_encoder(tmp_path / "other"))
    tuned = {
        name.replace(".", "-"): weight.detach().numpy()
        for name, weight in other.named_parameters()
        if not any(map(name.__contains__, ["word_embeddings", "pooler", "layer.2"]))
    }
    expected = PretrainedEncoder(describe_encoder(str(tmp_path / "other"), 16), "cpu", {})(held_out[:2])
    cached = vector_cache.CachedVectors(replace(part, fine_tuned=True), [held_out[:2]], "cpu", 1, None, tuned)
    np.testing.assert_array_equal(cached(held_out[:2]), expected)

    train(tmp_path / "frozen", encoder=part.source)
    model = Model.load(tmp_path / "frozen")
    blueprint = replace(model.blueprint, pretrained=replace(model.blueprint.pretrained, fine_tuned=True))
    weights = model.weights | {f"tuned.{name}": weight for name, weight in tuned.items()}
    replace(model, blueprint=blueprint, weights=weights).save(tmp_path / "tuned")
    options = {"oracle": "static", "config": {"training.epochs": 1}, "start_from": tmp_path / "tuned"}
    parser, report = train_parser(toy_treebank(30), held_out, out=tmp_path / "more", **options)
    np.testing.assert_equal(*(Model.load(tmp_path / one).weights_in("tuned") for one in ("tuned", "more")))
    assert score(held_out, parser.parse(held_out)).las == pytest.approx(report.dev_las)


def test_an_encoder_that_is_out_of_reach_or_needs_its_own_code_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(ParseGymError, match="no code of its own"):
        describe_encoder(str(tmp_path), 16)
    program = "from parse_gym_parser.encoders.pretrained import describe_encoder as f; f('nobody/nothing', 16)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run([sys.executable, "-c", program], env=offline, capture_output=True, text=True, check=False)
    assert "cannot load the encoder nobody/nothing" in result.stderr


@pytest.fixture(scope="module")
def read_text(tmp_path_factory):
    return PretrainedEncoder(describe_encoder(build_encoder(tmp_path_factory.mktemp("bert")), 16), "cpu", {}).read_text


@pytest.fixture(scope="module")
def encoded_segmenter(read_text):
    train, dev = (list(map(LANGUAGES["clitics"], toy_treebank(60, seed))) for seed in (0, 1))
    return Segmenter(train_segmenter(train, dev, read_text=read_text), read_text=read_text)


def test_each_character_of_running_text_has_its_piece(read_text):
    found = read_text(["ab  c水", "\x00", "d"])
    assert found.pieces.tolist() == [0, 1, 1, 1, 2, 3, 4, 5]
    assert (found.vectors[5] == read_text(["d"]).vectors[0]).all()


@settings(max_examples=25)
@given(st.lists(texts, max_size=3), st.booleans())
def test_with_an_encoder_no_character_is_lost_and_no_text_bears_on_another(encoded_segmenter, batch, lines):
    found = segment_texts(encoded_segmenter, [("text", text) for text in batch], lines)
    for text, sentences in zip(batch, found, strict=True):
        assert sentences == list(Document(encoded_segmenter, "text", lines).sentences([text]))
        assert "".join(one.original_text for one in sentences) == text or not any(map(str.isalnum, text))


def test_with_an_encoder_given_tokens_are_expanded_and_a_huge_line_takes_constant_memory(encoded_segmenter):
    tokens = Sentence.from_words(["Crows", "wait", "withthe", "kettle", "."])
    assert list(expand_tokens(encoded_segmenter, tokens).forms) == ["Crows", "wait", "with", "the", "kettle", "."]

    def peak(pieces):
        text = (("水" + "7" * 49) * 100 for _ in range(pieces))
        return peak_memory(lambda: deque(Document(encoded_segmenter, "text").sentences(text), 0))

    assert peak(18) < 1.2 * peak(9)


def test_a_stored_model_with_an_encoder_reads_text_as_recorded():
    stored = Path(__file__).parent / "stored" / "encoder-v3"
    recorded = list(read_sentences(stored / "parses.conllu"))
    parser = Parser.load(stored, encoder=stored / "encoder")
    assert conllu_of(parser.parse_text("".join(one.original_text for one in recorded))) == conllu_of(recorded)


def test_word_vectors_teach_words_that_the_treebank_lacks_and_need_no_encoder_later(train, tmp_path):
    """Each word is a letter, whose vector alone tells its label."""
    encoder, tags = build_encoder(tmp_path / "encoder"), {letter: "AB"[ord(letter) % 2] for letter in PIECES[4:30]}
    model = transformers.AutoModel.from_pretrained(encoder)
    with torch.no_grad():
        for letter, tag in tags.items():
            model.get_input_embeddings().weight[PIECES.index(letter), :16] += 0.1 if tag == "A" else -0.1
    model.save_pretrained(encoder)
    seen, unseen = list(tags)[:16], list(tags)[16:]

    def sentences(letters):
        """The second word shows the treebank all letters."""
        return Treebank(
            Sentence.from_words([one, "".join(tags)]).with_tree([2, 0], [tags[one], "root"]) for one in letters
        )

    config = {"network.word_vectors": encoder, "training.batch_words": 32}
    train(tmp_path / "out", train=sentences(seen * 2), dev=sentences(unseen), epochs=40, config=config)
    shutil.rmtree(encoder)
    assert score(sentences(unseen), Parser.load(tmp_path / "out").parse(sentences(unseen))).las == 100
