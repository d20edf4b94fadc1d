"""Raw text to sentences and words, with segmenters that are trained here on toy sentences."""

import io
import tracemalloc
from collections import deque
from dataclasses import replace
from itertools import pairwise
from random import Random
from unicodedata import is_normalized, normalize

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from parse_gym import ParseGymError, Sentence
from parse_gym.treebank import read_sentences, score, toy_treebank
from parse_gym.treebank.running_text import running_text
from parse_gym_parser.model.pretrained import TextVectors
from parse_gym_parser.text.atoms import is_whole_token
from parse_gym_parser.text.document import Document, expand_tokens, segment_texts
from parse_gym_parser.text.segmenter import Segmenter
from parse_gym_parser.text.settings import SegmenterSettings
from parse_gym_parser.training.segmenting import train_segmenter
from tests.treebank.helpers import conllu_of, flat_tree

PIECES = ["The otters", "yawn", ".", " ", "\n", "\n\n", "\r\n", "\t", "\xa0", "e\u0301", "\u0301", "|", "\\s", "#", "_"]
PIECES += ["\ufeff", "\u2028", "\x0c", "“", "水", "👩‍👩‍👧", "http://a.b/c?d=1", "\u212b", "\u1100\u1161", "\x1b"]
PIECES += ["\xad", "\u2060", "ﬁ", "- ", "1. ", "[4]", "a.py"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)
NAMES = ["Ada", "Bergstrom", "Chiara", "Dmitri", "Eleanor", "Farouk", "Gustav", "Hiroshi"]


def joined(sentence, join):
    """`join(form, next form)` gives the multiword token that a pair is written as, if any."""
    forms, words = list(sentence.forms), {}
    for at in range(len(forms)):
        if at + 1 < len(forms) and (token := join(*forms[at : at + 2])):
            words[at], forms[at : at + 2] = forms[at : at + 2], [token]
    return flat_tree(Sentence.from_tokens(forms, None, words).with_columns(upos=sentence.upos))


def enriched(sentence, random):
    """With names, numbers and possessives, and with no abbreviation."""
    others = {"my": [("Ada", "PROPN"), ("'s", "PART")], "her": [("the", "DET"), ("crow", "NOUN"), ("'s", "PART")]}
    words = []
    for form, upos in zip(sentence.forms, sentence.upos, strict=True):
        if form.lower() == "the" and random.random() < 0.3:
            words.append(random.choice([(random.choice(NAMES), "PROPN"), (str(random.randrange(2, 40)), "NUM")]))
        elif form == "every":
            words += [("the", "DET"), (random.choice(["otter", "toad", "moth"]), "NOUN"), ("'s", "PART")]
        else:
            words += others.get(form, [(form, upos)])
    return joined(Sentence.from_words(*zip(*words, strict=True)), lambda *pair: "".join(pair) * (pair[1] == "'s"))


@pytest.fixture(scope="module")
def learned():
    random = Random(0)
    return train_segmenter([enriched(one, random) for one in toy_treebank(300)], [])


@pytest.fixture(scope="module")
def segmenter(learned):
    return Segmenter(learned)


@pytest.fixture(scope="module")
def split(segmenter):
    return lambda text, lines=False: list(Document(segmenter, "text", lines).sentences([text]))


def words(sentences):
    return [list(one.forms) for one in sentences]


@settings(max_examples=150)
@given(text=texts, lines=st.booleans())
def test_any_text_is_rebuilt_from_the_written_output(split, text, lines):
    sentences = list(read_sentences(io.StringIO(conllu_of(map(flat_tree, split(text, lines)))), gold=True))
    if not sentences:
        assert not any(one.isalnum() for one in text)
        return
    assert "".join(one.original_text for one in sentences) == text
    for one in sentences:
        assert is_normalized("NFC", one.to_conllu())
        for form, span in zip(one.forms, one.offsets, strict=True):
            visible = [character for character in text[slice(*span)] if character not in "\xad\u2060"]
            if "\xad" not in text[slice(*span)]:
                assert normalize("NFKC", "".join(visible)) == normalize("NFKC", form)


@given(text=texts, cuts=st.lists(st.integers(0, 60), max_size=5), lines=st.booleans())
def test_the_sentences_do_not_depend_on_how_the_text_arrives(segmenter, split, text, cuts, lines):
    pieces = filter(None, (text[start:end] for start, end in pairwise([0, *sorted(cuts), None])))
    assert list(Document(segmenter, "text", lines).sentences(pieces)) == split(text, lines)


@settings(max_examples=40)
@given(st.lists(texts, max_size=5), st.booleans())
def test_texts_in_a_batch_are_split_as_each_alone(segmenter, split, batch, lines):
    found = segment_texts(segmenter, [("text", text) for text in batch], lines)
    assert list(found) == [split(text, lines) for text in batch]


def test_a_long_text_keeps_its_place_in_a_batch(segmenter):
    batch = ["Crows wait", "The otters lifted the kettle. " * 800, "", "Toads rest"]
    assert list(map(len, segment_texts(segmenter, zip("abcd", batch, strict=True)))) == [1, 800, 0, 1]
    with pytest.raises(ParseGymError, match="text 2 is a float"):
        list(segment_texts(segmenter, [("a", "Crows wait"), ("b", float("nan"))]))


FULL_LINE = "The otters lifted the heavy kettle in the garden with the"


@pytest.mark.parametrize(
    "marked",
    [
        "- Lift the kettle\n|- Open the jar",
        "The plan:\n|* lift the kettle,\n|* open the jar\n|Crows wait.",
        "• kettles\n|• jars",
        "1. Lift the kettle\n|2. Open the jar. |The crow waits.\n|   - and rests",
        "a) lift the kettle\n|b) open the jar",
        "(ii) lift the kettle\n|(iii) open the jar",
        "А. Lift the kettle.\n|Б. Open the jar.",
        "1. The otter waits. |2. The crow rests.",
        f"- {FULL_LINE}\n  rope\n|- Open the jar",
        f"{FULL_LINE}\n- rusty - rope and the crow lifted the heavy kettle again.",
        "The mill is old.[4] |It burned twice.[5][6] |The town bought it.[7]",
        "The mill is “old.”[a] |It burned.[citation needed] |It fell.¹² |It rose. [7, 8] |The end.",
        "The crow et al.[3] lifted the kettle.",
        "The otters lifted notes.txt near the barn at 5 p.m. near the river. |The otters laughed.",
        "The otters waited . . . and rested.",
    ],
)
def test_lists_citations_and_inner_dots(split, marked):
    found = [one.original_text.strip() for one in split(marked.replace("|", ""))]
    assert found == [one.strip() for one in marked.split("|")]


@pytest.mark.parametrize(
    "name",
    [
        "beanrow.co.uk",
        "setup.py",
        "my_notes-2.tar.gz",
        "IMG_01.JPG",
        "src/main.c",
        "résumé.docx",
        "a.org/b?c=1",
        "t.co",
    ],
)
def test_a_domain_or_file_name_is_one_token(split, name):
    assert words(split(f"Crows open {name} again.")) == [["Crows", "open", name, "again", "."]]
    if min(map(len, name.split("."))) > 1:  # or else it may be an abbreviation, such as "bl.a."
        assert words(split(f"Crows open {name}.")) == [["Crows", "open", name, "."]]


@pytest.mark.parametrize("token", ["otter’s", "OTTER'S", "McOtter’S", "otterʼs"])
def test_words_that_spell_their_token_take_its_characters(segmenter, split, token):
    expected = ["Crows", "lift", "the", token[:-2], token[-2:], "kettle", "."]
    assert words(split(f"Crows lift the {token} kettle.")) == [expected]
    tokens = Sentence.from_tokens(["Crows", "lift", "the", token, "kettle", "."], comments=["# sent_id = 7"])
    expanded = expand_tokens(segmenter, tokens)
    assert (expanded.forms, expanded.multiword_tokens, expanded.sent_id) == (expected, [(4, 5, token)], "7")
    assert expand_tokens(segmenter, Sentence.from_words(expected)).forms == expected


def test_abbreviations_that_the_treebank_lacks_are_known_by_what_follows(split):
    found = split("Weas. Eleanor lifted the kettle. The crow opened Lant. 3 again. Gustav rested.")
    assert [one.forms[0] for one in found] == ["Weas.", "The", "Gustav"]
    assert "Lant." in found[1].forms


def test_abbreviations_can_be_named_when_parsing_and_in_the_settings(learned, split):
    text = "The crow lifted the kettle. Kettle. The toad et al. The otter rested."
    stored = train_segmenter(toy_treebank(50), [], settings=SegmenterSettings(abbreviations=["kettle"]))
    assert len(split(text)) > 1
    for segmenter in Segmenter(learned, ["kettle.", "et al."]), Segmenter(stored, ["al"]):
        [sentence] = Document(segmenter, "text").sentences([text])
        assert {"kettle.", "Kettle.", "al."} <= set(sentence.forms)
    with pytest.raises(ParseGymError, match="must be words"):
        Segmenter(learned, ["."])


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize(
    "printed",
    [
        "The \fotter lifted\fthe fine kettle.",
        "The ot\xadter lif\xad\nted the ﬁne ket\xad\r\n\f  tle\xad.",
        "\fThe otter lifted the fine ket\xad\ftle.\f",
    ],
)
def test_text_from_a_pdf_is_split_as_the_clean_text(split, printed, lines):
    found = split(text := f"{printed}\nThe crow waits.", lines)
    assert words(found) == words(split("The otter lifted the fine kettle.\nThe crow waits.", lines))
    assert "".join(one.original_text for one in found) == text
    assert [text[slice(*span)][:2] for span in found[0].offsets[1:3]] == ["ot", "li"]
    assert found[1].sent_id == f"text-{2 + printed.count(chr(10)) if lines else 2}"


def test_blank_lines_at_the_end_of_a_page_end_no_sentence_that_goes_on(split):
    assert list(map(len, split("The otter lifted\n\n\fthe kettle\n\n\fThe crow waits."))) == [5, 4]


def test_long_white_space_is_read_back_or_refused(split):
    text = "Hi." + " " * 500_000 + "Bye."
    written = conllu_of(map(flat_tree, split(text)))
    assert "".join(one.original_text for one in read_sentences(io.StringIO(written))) == text
    with pytest.raises(ParseGymError, match=r"white space at character .* is longer"):
        split("Hi." + "\n" * 1_600_000 + "Bye.")


def peak_memory(work):
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


@pytest.mark.slow
def test_training_on_one_huge_token_takes_linear_memory():
    def peak(pairs):
        return peak_memory(lambda: train_segmenter([Sentence.from_words(["a1" * pairs, "."])], []))

    assert peak(8_000) < 4 * peak(2_000)


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["The otters lifted the rusty kettle near the barn. ", "no stop at all ", "x"])
def test_one_huge_line_takes_constant_memory(segmenter, unit):
    def peak(pieces):
        text = (unit * (5_000 // len(unit)) for _ in range(pieces))
        return peak_memory(lambda: deque(Document(segmenter, "text").sentences(text), 0))

    assert peak(30) < 1.2 * peak(10)


@pytest.mark.parametrize("ending", ["!", ">", "...", "(", "'s"])
def test_a_token_that_only_begins_like_an_address_is_told_from_one(ending):
    address = "http://example.org/" + "some-long_name/" * 40
    assert is_whole_token(address)
    assert bool(is_whole_token(address + ending)) == (ending == "'s")


def unspaced(sentence):
    forms = ["".join(chr(0x4E00 + ord(one) * 7 + len(form)) for one in form.lower()[:3]) for form in sentence.forms]
    return sentence.with_columns(forms=forms, misc=["SpaceAfter=No"] * len(forms)).with_comments([])


def spaced(sentence):
    forms = [f"{form[:3]} {form[3:]}" if len(form) > 5 else form for form in sentence.forms]
    return sentence.with_columns(forms=forms).with_comments([])


def unpunctuated(sentence):
    return flat_tree(Sentence.from_words(sentence.forms[:-1], sentence.upos[:-1]))


LANGUAGES = {
    "contractions": lambda one: joined(one, lambda *pair: "inna" * (pair == ("in", "the"))),
    "clitics": lambda one: joined(one, lambda first, second: (first + second) * (first == "with")),
    "no spaces": unspaced,
    "spaces in words": spaced,
    "no punctuation": unpunctuated,
}


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_segmenter_learns_other_ways_of_writing(language, held_out):
    train, test = (list(map(LANGUAGES[language], part)) for part in (toy_treebank(300), held_out))
    found = Document(Segmenter(train_segmenter(train, [])), "text").sentences([running_text(test)])
    metrics = score(test, map(flat_tree, found)).metrics
    assert metrics["Words"].f1 > 99
    assert metrics["Sentences"].f1 > 90


def test_an_unseen_multiword_token_is_rewritten_as_others_were():
    def sentence(stem, is_fused=True):
        forms = ["Vou", stem + ("ê-lo" if is_fused else "er"), "hoje", "."]
        return flat_tree(Sentence.from_tokens(forms, None, {1: [stem + "er", "lo"]} if is_fused else {}))

    train = [sentence(stem, flag) for stem in ("faz", "diz", "com", "beb", "vend") * 4 for flag in (True, False)]
    [found] = Document(Segmenter(train_segmenter(train, [])), "text").sentences(["Vou escrevê-lo hoje."])
    assert list(found.forms) == ["Vou", "escrever", "lo", "hoje", "."]


def read_parities(texts):
    """An encoder whose pieces have two characters, and which knows whether their codes are odd, as no feature does."""
    pairs = [text[at : at + 2] for text in texts for at in range(0, len(text), 2)]
    vectors = np.array([[ord(one[0]) % 2, ord(one[-1]) % 2] for one in pairs], np.float32)
    return TextVectors(vectors, np.repeat(np.arange(len(pairs)), list(map(len, pairs))))


@pytest.mark.slow
def test_the_encoder_places_breaks_in_unseen_words_and_inside_its_pieces():
    def sentence():
        """A word ends at its one odd character. Each sentence is a paragraph."""
        sizes = [random.randrange(3) for _ in range(8)]
        forms = [
            "".join(chr(0x4E00 + 2 * random.randrange(9_000) + (at == size)) for at in range(size + 1))
            for size in sizes
        ]
        found = Sentence.from_words([*forms, "！"]).with_columns(misc=["SpaceAfter=No"] * 9)
        return flat_tree(found.with_comments(["# newpar"]))

    random = Random(0)
    train, dev, test = ([sentence() for _ in range(size)] for size in (150, 50, 30))
    text, found = "".join(form for one in test for form in one.forms), {}
    for read_text in None, read_parities:
        segmenter = Segmenter(train_segmenter(train, dev, read_text=read_text), read_text=read_text)
        found[read_text] = score(test, map(flat_tree, Document(segmenter, "text").sentences([text]))).metrics
    assert found[None]["Words"].f1 < 60
    assert found[read_parities]["Words"].f1 > 99
    assert found[read_parities]["Sentences"].f1 > 99


def test_a_final_abbreviation_may_end_a_sentence_only_before_a_capital(learned):
    plain, listed = Segmenter(learned), Segmenter(replace(learned, final_abbreviations=["kettle."]))
    texts = [f"The otter lifted a kettle. {word} crows waited." for word in ("The", "5", "the")]
    assert [one.forms[4] for one in plain.segment(texts)] == ["kettle"] * 3
    before_capital, *others = listed.segment(texts)
    assert before_capital == plain.segment(texts)[0]
    assert [(one.forms[4], len(one.sentence_ends)) for one in others] == [("kettle.", 1)] * 2
