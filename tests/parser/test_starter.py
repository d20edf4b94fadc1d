"""A treebank's own conventions win over those of a parser that is only a start."""

import pytest

from parse_gym import Sentence, Treebank
from parse_gym.treebank import score, toy_treebank
from parse_gym_parser import train_parser
from parse_gym_parser.stored import Model
from parse_gym_parser.training.dev_check import without_tags
from parse_gym_parser.training.segmenting import adopted_segmenter, train_segmenter
from tests.parser.lemmatized import lemmatized

pytestmark = pytest.mark.slow


def renamed(sentences):
    """With other tags, labels and lemmas than the starter's."""
    return Treebank(
        one.with_columns(
            upos=[f"{tag}!" for tag in one.upos],
            deprels=[label.upper() for label in one.deprels],
            lemmas=[f"{form.lower()}o" for form in one.forms],
        )
        for one in sentences
    )


@pytest.fixture(scope="module")
def starter(folders, tmp_path_factory):
    model, folder = Model.load(folders["tagger"]), tmp_path_factory.mktemp("starter")
    model.training["config"]["starter"] = True
    model.save(folder)
    return folder


def test_a_treebank_with_its_own_scheme_gets_nothing_of_the_starters(starter, held_out, tmp_path):
    few, test = renamed(lemmatized(toy_treebank(50, 5))), renamed(lemmatized(held_out))
    parser, _ = train_parser(few, Treebank(test[:10]), start_from=starter, out=tmp_path)
    parsed = parser.parse(map(without_tags, test), tag=True)
    assert set(parser.labels) == {label for one in few for label in one.deprels}
    assert all(tag.endswith("!") for one in parsed for tag in one.upos)
    assert all(score(test, parsed).metrics[name].f1 > 75 for name in ("UPOS", "Lemmas", "LAS"))
    assert not Model.load(tmp_path).training["config"]["starter"]


def test_a_few_sentences_in_the_starters_scheme_keep_its_labels(starter, tmp_path):
    few, old = lemmatized(toy_treebank(2, 5)), Model.load(starter).blueprint
    train_parser(few, lemmatized(toy_treebank(2, 6)), start_from=starter, config={"training.epochs": 1}, out=tmp_path)
    new = Model.load(tmp_path).blueprint
    assert len({label for one in few for label in one.deprels}) < len(old.output_labels["labels"])
    assert all(set(labels) <= set(new.output_labels[name]) for name, labels in old.output_labels.items())


def test_a_treebank_without_multiword_tokens_gets_none_of_the_starters():
    fused = Sentence.from_tokens(["au", "lit"], ["_", "_"], {0: ["à", "le"]})
    starter = train_segmenter([fused], [])
    assert adopted_segmenter(starter, [fused]).splits == starter.splits != []
    assert adopted_segmenter(starter, [Sentence.from_words(["au", "pair"])]).splits == []
