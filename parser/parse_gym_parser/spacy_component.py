"""A parser as a spaCy component: `nlp.add_pipe("parse_gym", config={"model": FOLDER})`."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Token

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Sentence
from parse_gym_parser.parser import Parser


@Language.factory(
    "parse_gym",
    default_config={"model": None, "beam": 1},
    assigns=["token.head", "token.dep", "token.is_sent_start", "doc.sents"],
)
def make_component(nlp: Language, name: str, model: str | None, beam: int) -> "ParserComponent":
    return ParserComponent(model, beam)


class ParserComponent:
    """It parses spaCy's own tokens. Sentence starts and tags that a Doc has are used, and missing ones predicted."""

    def __init__(self, model: str | None, beam: int) -> None:
        self._folder, self._beam = model, beam
        self._loaded: Parser | None = None

    @property
    def parser(self) -> Parser:
        """Opened at its first use, since a saved pipeline has its own copy and may have moved."""
        if self._loaded is None:
            if self._folder is None:
                raise ParseGymError('name a parser: nlp.add_pipe("parse_gym", config={"model": FOLDER})')
            self._loaded = Parser.load(self._folder)
        return self._loaded

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        stream = iter(docs)
        while batch := [(doc, self._sentences(doc)) for doc in islice(stream, batch_size)]:
            given = (_sentence(words) for _, own in batch for words in own)
            parsed = self.parser.stream(given, tag=bool(self.parser.tag_columns), beam=self._beam)
            for doc, own in batch:
                _annotate(doc, zip(own, parsed, strict=False))
                yield doc

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.parser.save(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "ParserComponent":
        self._loaded = Parser.load(path)
        return self

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        """Without the tokens of white space."""
        if len(doc) > 1 and doc.has_annotation("SENT_START"):
            starts = [sentence.start_char for sentence in doc.sents]
        elif self.parser.reads_text:
            starts = [span[0] for sentence in self.parser.segment(doc.text) if (span := sentence.offsets[0])]
        else:
            raise ParseGymError('this model cannot find sentences: put nlp.add_pipe("sentencizer") before it')
        words = (token for token in doc if not token.is_space)
        return [list(group) for _, group in groupby(words, lambda token: bisect_right(starts, token.idx))]


def _sentence(words: list[Token]) -> Sentence:
    forms = [" ".join(word.text.split()) for word in words]
    return Sentence.from_words(forms, [word.pos_ for word in words], [str(word.morph) for word in words])


def _annotate(doc: Doc, sentences: Iterable[tuple[list[Token], Sentence]]) -> None:
    """White space hangs on the word before it, or else on the first."""
    arcs: dict[int, tuple[int, str]] = {}
    for tokens, sentence in sentences:
        for token, word in zip(tokens, sentence, strict=True):
            arcs[token.i] = (tokens[word.head - 1].i, word.deprel) if word.head else (token.i, "ROOT")
            if not token.pos and word.upos in UNIVERSAL_TAGS:
                token.pos_ = word.upos
            if not token.tag and word.xpos != "_":
                token.tag_ = word.xpos
            if not token.lemma and word.lemma != "_":
                token.lemma_ = word.lemma
            if not token.has_morph() and "=" in word.feats:
                token.set_morph(word.feats)
    rows, last_word = [], min(arcs, default=0)
    for index in range(len(doc)):
        last_word = index if index in arcs else last_word
        head, label = arcs.get(index, (last_word, "ROOT" if index == last_word else "dep"))
        rows.append(((head - index) % 2**64, doc.vocab.strings.add(label)))
    if rows:
        doc.from_array(["HEAD", "DEP"], np.array(rows, np.uint64))
