import numpy as np
import pytest
from hypothesis import given, strategies as st

from parse_gym import ParseGymError, Sentence, Treebank
from parse_gym.treebank import score
from parse_gym_parser import Parser
from parse_gym_parser.model.edit_scripts import AS_FORM, CAPITAL, LOWER, UNCHANGED, EditScript, ScriptIndex, lower
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.tagset import Tagset
from parse_gym_parser.model.vocabulary import NO_LABEL
from parse_gym_parser.text.tagger import Tagger
from parse_gym_parser.training.dev_check import without_tags
from tests.parser.lemmatized import lemmatized


@pytest.mark.parametrize(
    ("form", "lemma", "script", "case"),
    [
        ("Carried", "carry", ("", "", "ied", "y"), LOWER),
        ("gemacht", "machen", ("ge", "", "t", "en"), LOWER),
        ("NATO-ban", "NATO", ("", "", "-ban", ""), AS_FORM),
        ("İZMİRDE", "Izmir", ("", "", "de", ""), CAPITAL),
        ("is", "be", ("", "", "is", "be"), LOWER),
    ],
)
def test_worked_edit_scripts(form, lemma, script, case):
    assert EditScript.between(form, lemma) == script
    assert EditScript(*script).apply(form, case) == lemma


words = st.text("abİΣß", min_size=1, max_size=5)


@given(st.lists(st.tuples(words, words), max_size=8), words)
def test_the_index_gives_just_the_scripts_that_fit_and_leave_a_lemma(pairs, form):
    scripts = [UNCHANGED, *(EditScript.between(*pair) for pair in pairs)]
    assert all(script.apply(old, LOWER) == lower(new) for script, (old, new) in zip(scripts[1:], pairs, strict=True))
    assert ScriptIndex(scripts).candidates(form) == [
        number
        for number, one in enumerate(scripts)
        if lower(form).startswith(one.cut_front)
        and lower(form)[len(one.cut_front) :].endswith(one.cut_back)
        and one.apply(form, LOWER)
    ]


def test_cells_that_nobody_filled_in_are_not_learned():
    tagged = Sentence.from_words(["Dogs", "!"], ["NOUN", "PUNCT"], ["Number=Plur", "_"])
    sentences = [tagged.with_columns(lemmas=["dog", "_"]), Sentence.from_words(["Hi"])]
    tagset = Tagset.collect(sentences)
    assert (tagset.columns, tagset.lemmas) == (["upos", "feats"], {"Dogs\tNOUN": "dog"})
    assert tagset.targets(sentences).classes.tolist() == [[0, 0, LOWER], [1, 1, NO_LABEL], [NO_LABEL] * 3]
    assert Tagset.collect(sentences[1:]) is None


def test_bare_words_get_all_columns_also_where_they_are_new(folders, held_out):
    parser, gold = Parser.load(folders["tagger"]), lemmatized(held_out)
    assert parser.tag_columns == ("lemmas", "upos", "xpos", "feats")
    metrics = score(gold, parser.parse([one.forms for one in gold], tag=True)).metrics
    assert min(metrics[name].f1 for name in ("AllTags", "Lemmas")) > 90
    assert metrics["LAS"].f1 > 80
    (new,) = parser.parse([["The", "toad", "blorked", "the", "glimmers", "."]], tag=True)
    assert (new.lemmas[2], new.lemmas[4]) == ("blork", "glimmer")


def test_tags_are_written_only_on_request_and_the_users_own_stay_and_guide_the_rest(folders, held_out):
    parser, bare = Parser.load(folders["tagger"]), without_tags(held_out[0])
    assert set(parser.parse([bare])[0].upos) == {"_"}
    given = Sentence.from_words(["toads", "jump", "."], ["VERB", "OWN", "_"]).with_columns(lemmas=["_", "leap", "_"])
    (tagged,) = parser.parse([given], tag=True)
    assert (tagged.upos, tagged.lemmas[1], tagged.xpos[0]) == (["VERB", "OWN", "PUNCT"], "leap", "verb")
    assert "VerbForm" in tagged.feats[0]


def test_the_torch_backend_tags_alike(folders, held_out):
    words = [one.forms for one in held_out]
    ours, theirs = (Parser.load(folders["tagger"], device=one).parse(words, tag=True) for one in ("cpu", "cpu:0"))
    assert score(ours, theirs).metrics["BLEX"].f1 > 98


@pytest.mark.parametrize(("kept", "expected"), [("upos", ("upos",)), ("lemmas", ("lemmas",)), (None, ())])
def test_only_the_columns_that_the_treebank_has_are_learned(train, held_out, tmp_path, kept, expected):
    gold = lemmatized(held_out[:20])
    trees = Treebank(without_tags(one).with_columns(**{kept: getattr(one, kept)} if kept else {}) for one in gold)
    parser, _ = train(tmp_path, recipe="tagger", train=trees, dev=trees, epochs=1)
    assert parser.tag_columns == expected
    if kept is None:
        with pytest.raises(ParseGymError, match="no tagger"):
            parser.parse(gold, tag=True)
    else:
        (tagged,) = parser.parse([gold[0].forms], tag=True)
        assert (
            tuple(name for name in ("lemmas", "upos", "xpos", "feats") if "_" not in getattr(tagged, name)) == expected
        )


def test_a_lemma_that_ends_as_those_of_its_upos_do_beats_a_slightly_likelier_script():
    words = Sentence.from_words(["laulab", "kuub"], ["VERB", "NOUN"]).with_columns(lemmas=["laulama", "kuu"])
    tagset = Tagset.collect([words])
    assert [script.apply("elab", LOWER) for script in tagset.scripts] == ["elab", "elama", "ela"]
    assert [tagset.endings.longest("Elama", upos) for upos in ("VERB", "NOUN", "X")] == [4, 0, 0]

    def lemma(upos, lead):
        weights = {"tags.weight": np.zeros((16, 2)), "tags.bias": np.zeros(16), "scripts.weight": np.zeros((3, 2))}
        tagger = Tagger(Model(None, weights | {"scripts.bias": np.array([-1, 0, lead])}, None), tagset)
        return tagger.fill([Sentence.from_words(["elab"], [upos])], np.zeros((1, 2)))[0].lemmas

    assert (lemma("VERB", 2), lemma("VERB", 20), lemma("NOUN", 2)) == (["elama"], ["ela"], ["ela"])
