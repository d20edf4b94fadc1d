from hypothesis import given, strategies as st

from parse_gym import Sentence
from parse_gym_parser.model.lexicon import LEXICON_KEYS, Lexicon
from parse_gym_parser.model.network import Network
from parse_gym_parser.model.vocabulary import Vocabulary

WORDS = [
    ("Houses", "house", "NOUN"),
    ("house", "house", "NOUN"),
    ("housed", "house", "VERB"),
    ("boats", "boat", "NOUN"),
    ("carried", "carry", "VERB"),
    ("swim", "_", "VERB"),
]


def test_worked_stems_and_tails():
    lexicon = Lexicon.collect(WORDS)
    assert lexicon.stems == {"house": "NOUN", "boat": "NOUN", "carry": "VERB", "carr": "VERB", "swim": "VERB"}
    assert lexicon.keys_of("houseboats") == ["LNOUN 5 5", "RNOUN boats", "Eboats", "Shouse", "TNOUN 5"]
    assert lexicon.keys_of("carries") == ["LVERB 4 3", "RVERB ies", "Eies", "Scarr"]
    assert lexicon.keys_of("carried") == lexicon.keys_of("otter") == []


texts = st.text("ab", min_size=1, max_size=7)


@given(st.lists(st.tuples(texts, texts, st.sampled_from(["NOUN", "VERB", "_"])), max_size=12))
def test_a_training_word_has_the_keys_that_it_would_have_as_a_new_word(words):
    lexicon = Lexicon.collect(words)
    for form, *_ in words:
        assert lexicon.keys_of(form) == Lexicon.collect(word for word in words if word[0] != form).keys_of(form)
        assert len(lexicon.keys_of(form)) <= LEXICON_KEYS


def test_a_grown_vocabulary_gives_a_word_the_rows_that_it_had():
    forms, lemmas, upos = zip(*WORDS * 2, strict=True)
    old = Vocabulary.collect(Network(), [Sentence.from_words(forms, upos).with_columns(lemmas=lemmas)])
    more = Vocabulary.collect(Network(), [Sentence.from_words(["houseboat"] * 2, ["ADJ"] * 2)], old.lexicon)
    new, word = old.grown(more.keys), [Sentence.from_words(["houseboats"])]
    before, after = (vocabulary.encode(word).rows["form"][0] for vocabulary in (old, new))
    assert old.keys["form"].index("Shouse") + 1 in before
    assert (before == after)[before > 0].all()
