"""The parsers in the package. Their sentences here, and the expected analyses, are model-written."""

import subprocess
import sys

import pytest

from parse_gym.treebank import Treebank, score
from parse_gym.treebank.running_text import running_text
from parse_gym_parser import Parser
from parse_gym_parser.card import save_with_card
from parse_gym_parser.locations import SHIPPED, find_parser
from parse_gym_parser.stored import Model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def english():
    return Parser.load("english")


def test_english_fills_every_column(english):
    (sentence,) = english.parse_text("The children opened the door and left.")
    assert list(sentence.lemmas) == ["the", "child", "open", "the", "door", "and", "leave", "."]
    assert list(sentence.upos) == ["DET", "NOUN", "VERB", "DET", "NOUN", "CCONJ", "VERB", "PUNCT"]
    assert list(sentence.xpos) == ["DT", "NNS", "VBD", "DT", "NN", "CC", "VBD", "."]
    assert sentence.feats[1] == "Number=Plur"
    assert list(sentence.heads) == [2, 3, 0, 5, 3, 7, 3, 3]
    assert list(sentence.deprels) == ["det", "nsubj", "root", "det", "obj", "cc", "conj", "punct"]
    assert (sentence.deps[1], sentence.deps[6]) == ("3:nsubj|7:nsubj", "3:conj:and")
    assert min(sentence.confidences) > 0.5


@pytest.mark.parametrize(
    "text",
    [
        "Prof. Adeyemi met Gen. Ruiz on Tuesday.|They talked for an hour.",
        "See Fig. 4 and No. 12 in the report.|Both are wrong.",
        "J. R. Hartley wrote the book.|Nobody could find it.",
        'She said, "We are done."|Then she left.',
        "I waited... and waited.|Nothing happened.",
        "im not sure about that.|lets ask him tomorrow",
    ],
)
def test_english_splits_ordinary_prose(english, text):
    assert [one.original_text.strip() for one in english.parse_text(text.replace("|", " "))] == text.split("|")


def test_english_has_its_accuracy_on_real_text(english, ud):
    gold = Treebank.load(sorted(ud.parent.glob("ud-recent/English-EWT/*dev*")))[:400]
    assert score(gold, english.parse_text(running_text(gold))).las > 82


def test_a_first_parse_loads_no_heavy_library():
    code = (
        "import sys; from parse_gym_parser import Parser;"
        "print(Parser.load('english').parse_text('Dogs bark.')[0].heads[0]);"
        "print(*{'torch', 'numba', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "2\n\n"


def test_a_folder_of_texts_does_not_hide_a_shipped_parser_but_a_parser_does(folders, tmp_path, monkeypatch):
    shipped = find_parser("english")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "english").mkdir()
    assert find_parser("english") == shipped
    Model.load(folders["tagger"]).save("english")
    assert find_parser("english").resolve().parent == tmp_path.resolve() / "english"


@pytest.mark.parametrize("name", SHIPPED)
def test_the_card_is_the_models_and_credits_only_open_treebanks(name, tmp_path):
    model = Model.load(name)
    save_with_card(model, tmp_path)
    assert (tmp_path / "README.md").read_bytes() == find_parser(name).with_name("README.md").read_bytes()
    assert model.training["treebanks"]
    for treebank in model.training["treebanks"]:
        assert treebank["credit"]
        assert treebank["licence"].startswith(("CC BY-SA ", "CC BY 4"))
