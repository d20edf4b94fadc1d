import multiprocessing
from itertools import count, islice

import conllu
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from parse_gym import ParseGymError, Sentence, State
from parse_gym.treebank import score
from parse_gym.trees.heads import MAX_WORDS
from parse_gym_parser import Parser
from parse_gym_parser.decoding import confidence
from parse_gym_parser.model.network import Network
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.stored import Model

pytestmark = pytest.mark.slow

RECIPES = ["tuned", "paper"]


@pytest.fixture(scope="module")
def parser(folders):
    return Parser.load(folders["tuned"])


@pytest.mark.parametrize("recipe", RECIPES)
def test_it_has_learnt_the_toy_grammar(folders, held_out, recipe):
    assert score(held_out, Parser.load(folders[recipe]).parse(held_out)).las > 80


def test_the_same_model_parses_untagged_words(parser, held_out):
    assert score(held_out, parser.parse([one.forms for one in held_out])).las > 60


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_parse_depends_on_neither_its_batch_nor_the_threads(folders, held_out, recipe):
    alone = [Parser.load(folders[recipe]).parse([one])[0] for one in held_out[:5]]
    many = Parser.load(folders[recipe], threads=3).parse(list(held_out) * 25)
    assert many == many[:100] * 25
    assert many[:5] == alone


def test_transitions_rebuild_the_parse(parser, held_out):
    for parsed, actions in zip(parser.parse(held_out), parser.transitions(held_out), strict=True):
        state = State.initial(parser.system, parsed.heads)
        for action in actions:
            state = state.apply(action)
        assert state.heads == parsed.heads


@settings(max_examples=30)
@given(st.lists(st.lists(st.text(st.characters(categories=["L", "N", "P", "S", "M"]), min_size=1), min_size=1)))
def test_any_words_get_a_tree_with_one_root(folders, sentences):
    for folder in folders.values():
        for parsed, words in zip(Parser.load(folder).parse(sentences), sentences, strict=True):
            parsed.require_tree()
            assert parsed.forms == words
            assert [label == "root" for label in parsed.deprels] == [head == 0 for head in parsed.heads]
            assert all(0 <= sureness <= 1 for sureness in parsed.confidences)


def test_a_parser_that_loves_to_swap_still_ends_in_linear_time(folders):
    model = Model.load(folders["tuned"])
    model.weights["actions.bias"][:] = [1e3, 0, 0, 2e3]
    (actions,) = Parser(model).transitions([["word"] * MAX_WORDS])
    assert len(actions) == (2 + 2 * 8) * MAX_WORDS


@pytest.mark.parametrize("inputs", ["affixes", "affixes-and-stems", "characters"])
def test_decomposed_accents_read_as_composed_ones(inputs):
    composed, decomposed = (Sentence.from_words([form] * 2) for form in ("caf\u00e9", "cafe\u0301"))
    vocabulary = Vocabulary.collect(Network(inputs=inputs), [decomposed])
    for name, rows in vocabulary.encode([composed, decomposed]).rows.items():
        assert rows[0].tolist() == rows[-1].tolist()
        assert rows[0].any() == (name in ("form", "characters"))


def test_a_stream_reads_only_a_little_ahead(parser):
    numbers = count()
    endless = (["word", str(number)] for number in numbers)
    assert [one.forms[1] for one in islice(parser.stream(endless), 3)] == ["0", "1", "2"]
    assert next(numbers) < 5_000


def test_token_lists_parse_as_our_sentences_do(parser, held_out):
    tokens = conllu.parse("".join(one.to_conllu() for one in held_out))
    assert parser.parse(tokens) == parser.parse(held_out)


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ("Dogs bark", "not a single str"),
        (["Dogs", "bark"], "sentence 1 is a str"),
        ([["Dogs"], []], "sentence 2: a sentence needs at least one word"),
        ([["Dogs", 3]], "must be strings"),
        ([["a"] * (MAX_WORDS + 1)], "5,000"),
    ],
)
def test_wrong_input_is_explained(parser, sentences, message):
    with pytest.raises(ParseGymError, match=message):
        parser.parse(sentences)


def test_confidences_tell_right_arcs_from_wrong_ones(train, held_out, tmp_path):
    parsed = train(tmp_path, epochs=5)[0].parse(held_out)
    right, sureness = confidence.right_arcs(held_out, parsed), np.concatenate([one.confidences for one in parsed])
    assert sureness.mean() == pytest.approx(right.mean(), abs=0.06)
    assert sureness[right].mean() > sureness[~right].mean() + 0.15


def test_calibration_recovers_known_probabilities():
    rng = np.random.default_rng(0)
    signals, truth = rng.normal(size=(20_000, 17)), rng.normal(0, 0.5, 17)
    right = rng.random(len(signals)) < 1 / (1 + np.exp(-signals @ truth))
    np.testing.assert_allclose(confidence.calibrate(signals, right), truth, atol=0.08)


def test_a_saved_copy_parses_alike(parser, held_out, tmp_path):
    parser.save(tmp_path / "copy")
    assert Parser.load(tmp_path / "copy").parse(held_out) == parser.parse(held_out)


def test_a_pickled_parser_works_in_a_spawned_pool(parser, held_out):
    words = [one.forms for one in held_out[:5]]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(parser.parse, [words]) == parser.parse(words)


def test_many_texts_give_what_each_gives_alone(folders):
    parser, texts = Parser.load(folders["tagger"]), ["Crows wait", "", "The otter rests. Toads jump.", " "] * 3
    alone = [parser.parse_text(text, name=f"text-{number}") for number, text in enumerate(texts, 1)]
    assert list(parser.parse_texts(pd.Series(texts, index=range(5, 17)))) == alone
    assert list(map(len, alone[:4])) == [1, 0, 2, 0]
    assert next(parser.parse_texts(("Crows wait" for _ in count()), name=count(7)))[0].sent_id == "7-1"
    with pytest.raises(ParseGymError, match="text 2 has no name"):
        list(parser.parse_texts(texts, name=["only"]))


@pytest.mark.parametrize("texts", [["Crows wait", "Toads jump"], ("a",), pd.Series(["a", "b"]), np.array(["a"])])
def test_many_texts_are_never_glued_into_one(folders, texts):
    parser = Parser.load(folders["tagger"])
    for call in parser.parse_text, parser.segment, lambda texts: parser.parse_text(iter(texts)):
        with pytest.raises(ParseGymError, match="parse_texts"):
            call(texts)


@pytest.mark.parametrize("texts", ["Crows wait", pd.DataFrame({"text": ["a"]}), {"id": "a"}, ["a", float("nan")]])
def test_what_is_no_series_of_texts_is_refused(folders, texts):
    with pytest.raises(ParseGymError, match="text"):
        list(Parser.load(folders["tagger"]).parse_texts(texts))
