"""Raw text in, CoNLL-U out."""

import gzip
import io
import select
import subprocess
import sys
import tracemalloc
from collections import deque
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from unicodedata import is_normalized, normalize

import pytest
from hypothesis import given, settings, strategies as st

from parse_gym import ParseGymError, Sentence
from parse_gym.treebank import read_sentences, score, toy_treebank
from parse_gym.treebank.running_text import running_text
from parse_gym_parser import Parser
from parse_gym_parser.text.atoms import is_whole_token
from parse_gym_parser.text.document import Document
from parse_gym_parser.text.segmenter import Segmenter
from parse_gym_parser.training.segmenting import train_segmenter
from tests.commands import invoke, parse
from tests.treebank.helpers import GOOD, INPUTS, conllu_of, flat_tree, official_scores

FAULTS = INPUTS / "annotation"
PIECES = ["The otters", "yawn", ".", " ", "\n", "\n\n", "\r\n", "\t", "\xa0", "e\u0301", "\u0301", "|", "\\s", "#", "_"]
PIECES += ["\ufeff", "\u2028", "\x0c", "“", "水", "👩‍👩‍👧", "http://a.b/c?d=1", "\u212b", "\u1100\u1161", "\x1b"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)
DOCUMENT = (
    "\ufeff  The Otters’ Day\r\n\r\nThe otter\tlifted a cafe\u0301 | 🦦.  See https://a.b/c_(d).\xa0“Crows wait”."
)


@pytest.fixture(scope="module")
def parser(folders):
    return Parser.load(folders["tagger"])


def require_valid(conllu):
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "2"]
    result = subprocess.run(command, input=conllu, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr


@settings(max_examples=300)
@given(text=texts, lines=st.booleans())
def test_any_text_is_rebuilt_from_the_written_output(parser, text, lines):
    sentences = list(read_sentences(io.StringIO(conllu_of(parser.parse_text(text, lines=lines))), gold=True))
    if not sentences:
        assert not any(one.isalnum() for one in text)
        return
    assert "".join(one.original_text for one in sentences) == text
    for one in sentences:
        assert [normalize("NFC", text[slice(*span)]) for span in one.offsets] == one.forms
        assert is_normalized("NFC", one.to_conllu())


@given(text=texts, cuts=st.lists(st.integers(0, 60), max_size=5))
def test_the_sentences_do_not_depend_on_how_the_text_arrives(parser, text, cuts):
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert list(parser.segment(pieces)) == list(parser.segment(text))


def test_a_folder_gives_valid_conllu_with_unique_ids(folders, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("texts", "more").mkdir(parents=True)
    Path("texts", "a b.txt").write_bytes(DOCUMENT.encode())
    Path("texts", "more", "a b.txt.gz").write_bytes(gzip.compress(b"Crows wait. Toads rest."))
    for name in "empty.txt", ".hidden.txt", "picture.png":
        Path("texts", name).write_bytes(b"" if name == "empty.txt" else b"\0")
    output = invoke("parser", "parse", folders["tagger"], "texts", "-", "--text", input="Moths jump.").stdout
    require_valid(output)
    documents = [line for line in output.splitlines() if line.startswith("# newdoc")]
    assert documents == [f"# newdoc id = {name}" for name in ("texts_a_b.txt", "texts_more_a_b.txt.gz", "stdin")]
    assert "picture.png" in caplog.text


def test_addresses_emoji_and_decomposed_letters_stay_whole(parser):
    sentences = parser.parse_text(DOCUMENT)
    assert {"café", "🦦", "https://a.b/c_(d)"} <= {form for one in sentences for form in one.forms}
    assert sentences[0].forms[-1] == "Day"
    assert "# newpar" in sentences[1].comments


@pytest.mark.parametrize("ending", ["!", ">", "...", "(", "'s"])
def test_a_token_that_only_begins_like_an_address_is_told_from_one(ending):
    address = "http://example.org/" + "some-long_name/" * 40
    assert is_whole_token(address)
    assert bool(is_whole_token(address + ending)) == (ending == "'s")


def test_dots_inside_names_and_abbreviations_end_no_sentence(parser):
    found = parser.parse_text("The otters lifted notes.txt near the barn at 5 p.m. near the river. The otters laughed.")
    assert [one.original_text.strip()[-8:] for one in found] == ["e river.", "laughed."]


def test_wrapped_lines_are_joined_and_sentences_found(parser, held_out):
    words = running_text(held_out).replace(" .", ".").split()
    wrapped = "\n".join(" ".join(words[at : at + 13]) for at in range(0, len(words), 13))
    parsed = parser.parse_text(wrapped)
    result = official_scores(conllu_of(held_out), conllu_of(parsed))
    assert (result["Words"].f1, result["Sentences"].f1) == (1, 1)
    assert result["LAS"].f1 > 0.7


def test_lines_can_be_kept_and_their_ids_give_the_line(folders):
    parsed = parse(folders["tagger"], FAULTS / "heading.txt", FAULTS / "blank_line.txt", "--lines")
    assert [(one.sent_id[-6:], len(one)) for one in parsed] == [
        (".txt-1", 4),
        (".txt-2", 8),
        (".txt-1", 3),
        (".txt-3", 3),
    ]


def test_tokenised_lines_give_valid_conllu_and_odd_ones_a_notice(folders, caplog):
    output = invoke("parser", "parse", folders["tagger"], FAULTS / "blank_line.txt", "--tokens", "--tag").stdout
    require_valid(output)
    assert "blank_line.txt-3\n# text = Mice hide .\n" in output
    assert not caplog.text
    assert list(map(len, parse(folders["tagger"], FAULTS / "wide_spaces.txt", "--tokens"))) == [3, 1]
    assert "line 2: no-break spaces" in caplog.text
    for kind in "--tokens", "--text":
        caplog.clear()
        parse(folders["tagger"], kind, input=GOOD)
        assert "looks like CoNLL-U" in caplog.text


def test_an_encoding_is_named_and_never_guessed(folders, tmp_path):
    (path := tmp_path / "in.txt").write_bytes("Crows\nwait in a café.".encode("cp1252"))
    with pytest.raises(ParseGymError, match=r"line 2: invalid UTF-8.*encoding"):
        parse(folders["tagger"], path, "--text")
    assert "café" in parse(folders["tagger"], path, "--text", "--encoding", "cp1252")[-1].forms
    with pytest.raises(ParseGymError, match="parser train` makes one that can"):
        parse(folders["tuned"], path, "--text")


@pytest.mark.parametrize(
    ("options", "unit"), [(["--lines"], "Crows wait.\n"), (["--text", "--threads=2"], "Crows\nwait.\n\n")]
)
def test_an_open_pipe_is_answered_at_once(folders, options, unit):
    command = [Path(sys.executable).with_name("parse-gym"), "parser", "parse", folders["tagger"], *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for _ in range(2):
            process.stdin.write(unit.encode())
            assert select.select([process.stdout], [], [], 200)[0]
            assert b"\twait\t" in process.stdout.read(10_000)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("unit", ["The otters lifted the rusty kettle near the barn. ", "no stop at all ", "x"])
def test_one_huge_line_takes_constant_memory(parser, unit):
    def peak(pieces):
        tracemalloc.start()
        deque(parser.segment(unit * (5_000 // len(unit)) for _ in range(pieces)), 0)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(30) < 1.2 * peak(10)


def with_tokens(sentence, join):
    """`join(form, next form)` gives the multiword token that a pair is written as, if any."""
    pairs = enumerate(pairwise(sentence.forms))
    rows = [(at, f"{at + 1}-{at + 2}\t{token}" + "\t_" * 8) for at, pair in pairs if (token := join(*pair))]
    return replace(sentence, comments=(), _other_rows=tuple(rows))


def unspaced(sentence):
    forms = ["".join(chr(0x4E00 + ord(one) * 7 + len(form)) for one in form.lower()[:3]) for form in sentence.forms]
    return replace(sentence.with_columns(forms=forms, misc=["SpaceAfter=No"] * len(forms)), comments=())


def spaced(sentence):
    forms = [f"{form[:3]} {form[3:]}" if len(form) > 5 else form for form in sentence.forms]
    return replace(sentence.with_columns(forms=forms), comments=())


def unpunctuated(sentence):
    return flat_tree(Sentence.from_words(sentence.forms[:-1], sentence.upos[:-1]))


LANGUAGES = {
    "contractions": lambda one: with_tokens(one, lambda *pair: "inna" * (pair == ("in", "the"))),
    "clitics": lambda one: with_tokens(one, lambda first, second: (first + second) * (first == "with")),
    "no spaces": unspaced,
    "spaces in words": spaced,
    "no punctuation": unpunctuated,
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_segmenter_learns_other_ways_of_writing(language, held_out):
    train, test = (list(map(LANGUAGES[language], part)) for part in (toy_treebank(300), held_out))
    found = Document(Segmenter(train_segmenter(train, [])), "text").sentences([running_text(test)])
    metrics = score(test, map(flat_tree, found)).metrics
    assert metrics["Words"].f1 > 99
    assert metrics["Sentences"].f1 > 90
