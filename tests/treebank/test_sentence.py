import gzip
import io
import itertools
import pickle
import sys

import conllu
import numpy as np
import pytest

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank import Sentence, read_sentences, write_sentences
from parse_gym.trees.heads import MAX_WORDS, tree_fault
from tests.treebank.helpers import GOOD, INPUTS, conllu_of, flat_tree, row

RICH = (
    "# free comment\n# a = b = c\n"
    "0.1\tThey\t_\tPRON\t_\t_\t_\t_\t1:nsubj\t_\n"
    "1-2\tcan't\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n"
    "1\tca\tcan\tAUX\tMD\tB=2|A=1\t{}\t{}\t0:root\tGloss=a=b\n"
    "2\tn't\tnot\tPART\tRB\t_\t{}\t{}\t1:advmod\t_\n"
    "2.1\tgo\t_\tVERB\t_\t_\t_\t_\t1:xcomp\t_\n\n"
)


def test_a_new_tree_changes_only_head_and_deprel(save):
    (before,) = read_sentences(save(RICH.format(0, "root", "x", "advmod")))
    after = before.with_tree(np.array([2, 0], np.int16), ["aux", "root"], np.array([0.25, 1.0]))
    assert after.to_conllu() == RICH.format(2, "aux", 0, "root")
    assert [type(head) for head in after.heads] == [int, int]
    assert (before.heads, before.confidences, after.confidences) == ([0, None], None, [0.25, 1.0])
    assert pickle.loads(pickle.dumps(after)) == after != before


def test_confidences_replace_earlier_ones_in_misc(save):
    (sentence,) = read_sentences(save(row(1, "a", misc="ArcConfidence=0.1|X=y") + row(2, "b")))
    written = sentence.with_tree([0, 1], ["root", "dep"], [0.5, 1]).to_conllu(confidences=True)
    assert (
        written
        == row(1, "a", 0, "root", "X=y|ArcConfidence=0.500") + row(2, "b", 1, "dep", "ArcConfidence=1.000") + "\n"
    )


@pytest.mark.parametrize(
    "forms", ["Dogs bark", [], ["a\tb"], ["a\n"], [""], [" "], [1], ["\ud800"], ["a"] * (MAX_WORDS + 1)]
)
def test_words_that_cannot_be_written_are_refused(forms):
    with pytest.raises(ParseGymError):
        Sentence.from_words(forms)


@pytest.mark.parametrize(
    ("heads", "deprels"), [([0], ["a", "b"]), ([0, 3], ["a", "b"]), ([0, 1], ["a"]), ([0, 1], "ab")]
)
def test_a_tree_must_fit_its_sentence(heads, deprels):
    with pytest.raises(ParseGymError):
        Sentence.from_words(["a", "b"]).with_tree(heads, deprels)


@pytest.mark.parametrize("words", range(1, 6))
def test_as_many_trees_are_accepted_as_cayley_counted(words):
    candidates = itertools.product(range(-1, words + 2), repeat=words)
    assert sum(tree_fault(heads) is None for heads in candidates) == words ** (words - 1)


@pytest.mark.parametrize("name", ["mwt", "empty_nodes", "unannotated"])
def test_tokenlists_equal_those_of_conllu(name):
    path = INPUTS / f"{name}.conllu"
    (ours,), (theirs,) = read_sentences(path), conllu.parse(path.read_text("utf-8"))
    assert (ours.to_tokenlist(), ours.to_tokenlist().metadata) == (theirs, theirs.metadata)
    assert Sentence.from_tokenlist(theirs) == ours


def test_tokens_need_only_a_form():
    tokens = conllu.TokenList([{"form": "ice  tea", "feats": {"Number": "Sing"}}, {"form": "_"}])
    assert Sentence.from_tokenlist(tokens) == Sentence.from_words(["ice  tea", "_"], feats=["Number=Sing", ""])


def test_a_file_can_be_rewritten_in_place_and_gzipped(save):
    path = save(GOOD * 3, "in.conllu.gz")
    expected = conllu_of(map(flat_tree, read_sentences(path)))
    write_sentences(map(flat_tree, read_sentences(path)), path)
    assert gzip.decompress(path.read_bytes()).decode() == expected != GOOD * 3


@pytest.mark.parametrize("name", ["out.conllu", "out.conllu.gz"])
def test_a_failed_write_leaves_the_old_file(name, save, tmp_path):
    source, target = save(GOOD * 3 + "rubbish\n"), save("old", name)
    with pytest.raises(FileError):
        write_sentences(read_sentences(source), target)
    assert target.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, target}


def test_standard_output_is_utf8_with_lf_whatever_the_console(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", console)
    write_sentences([Sentence.from_words(["犬"])], "-")
    assert console.buffer.getvalue() == (row(1, "犬") + "\n").encode()


def test_with_columns_changes_a_copy_in_the_named_columns_alone():
    before = Sentence.from_words(["Dogs", "bark"]).with_tree([2, 0], ["nsubj", "root"], [0.5, 0.5])
    after = before.with_columns(lemmas=["dog", ""], xpos=["NNS", "VBP"], heads=[2, None], misc=["_", "A=b"])
    assert after.to_conllu() == "1\tDogs\tdog\t_\tNNS\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\tVBP\t_\t_\troot\t_\tA=b\n\n"
    assert (after.lemmas, after.xpos, after.deps, after.misc) == (
        ["dog", "_"],
        ["NNS", "VBP"],
        ["_", "_"],
        ["_", "A=b"],
    )
    assert (before.lemmas, before.heads, after.confidences) == (["_", "_"], [2, 0], None)
    for columns in [
        {"lemmas": ["dog"]},
        {"upos": ["A\tB", "C"]},
        {"heads": [3, 0]},
        {"forms": ["a", " "]},
        {"xpos": "ab"},
    ]:
        with pytest.raises(ParseGymError):
            before.with_columns(**columns)
