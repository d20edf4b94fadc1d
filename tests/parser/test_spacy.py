import shutil

import pytest
import spacy
from spacy.tokens import Doc

from parse_gym_parser import Parser

TEXT = "The otters lifted the kettle. The crow waits near the attic."


@pytest.fixture(scope="module")
def nlp(folders):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("parse_gym", config={"model": str(folders["tagger"])})
    return pipeline


def cells(doc):
    return [
        [
            (one.text, one.lemma_, one.pos_, 0 if one.dep_ == "ROOT" else one.head.i - part.start + 1, one.dep_.lower())
            for one in part
        ]
        for part in doc.sents
    ]


def test_a_doc_gets_what_parse_text_gives(nlp, folders):
    expected = Parser.load(folders["tagger"]).parse_text(TEXT)
    assert len(expected) == 2
    assert cells(nlp(TEXT)) == [[(w.form, w.lemma, w.upos, w.head, w.deprel) for w in one] for one in expected]


def test_white_space_and_empty_docs_in_a_batch(nlp):
    docs = list(nlp.pipe(["", " ", "\n Crows  wait.\n\nToads rest. ", "Crows", TEXT]))
    assert [len(list(doc.sents)) for doc in docs] == [0, 1, 2, 1, 2]
    assert cells(docs[-1]) == cells(nlp(TEXT))


def test_given_sentences_and_tags_are_kept(nlp):
    doc = nlp(Doc(nlp.vocab, words=["Crows", "wait", "rest"], sent_starts=[True, True, False], pos=["X", "X", "X"]))
    assert ([len(part) for part in doc.sents], [token.pos_ for token in doc]) == ([1, 2], ["X"] * 3)


def test_a_saved_pipeline_holds_its_parser(folders, nlp, tmp_path):
    saved = spacy.blank("en")
    saved.add_pipe("parse_gym", config={"model": str(shutil.copytree(folders["tagger"], tmp_path / "model"))})
    saved.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    assert cells(spacy.load(tmp_path / "pipeline")(TEXT)) == cells(nlp(TEXT))
