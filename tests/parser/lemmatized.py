import re

from parse_gym import Treebank


def lemmatized(sentences):
    """Toy sentences with lemmas, and with an XPOS that is the UPOS in lower case."""

    def lemma(form, tag):
        return re.sub("(ed|s)$", "", form.lower()) if tag in ("NOUN", "VERB") else form.lower()

    return Treebank(
        one.with_columns(lemmas=map(lemma, one.forms, one.upos), xpos=map(str.lower, one.upos)) for one in sentences
    )
