"""What each metric of the CoNLL 2018 shared task compares, and the two for enhanced graphs of IWPT 2020."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, compress

from parse_gym.treebank.scoring.alignment import ROOT, Tokenization

CONTENT_RELATIONS = frozenset(
    """acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed flat goeswith iobj list
    nmod nsubj nummod obj obl orphan parataxis reparandum root vocative xcomp""".split()  # noqa: SIM905
)
FUNCTION_RELATIONS = frozenset(["aux", "case", "cc", "clf", "cop", "det", "mark"])
UNIVERSAL_FEATURES = frozenset(
    """Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person Polarity Polite Poss
    PronType Reflex Tense VerbForm Voice""".split()  # noqa: SIM905
)


def universal_relation(label: str) -> str:
    return label.partition(":")[0]


@lru_cache(4096)
def _universal_features(feats: str) -> tuple[str, ...]:
    return tuple(sorted(one for one in feats.split("|") if one.partition("=")[0] in UNIVERSAL_FEATURES))


class Annotation:
    """One side of a comparison, with a list for each column.

    A system's side is given the `gold` one, and `in_gold`: the index there of each of its words that is aligned.
    """

    def __init__(
        self, text: Tokenization, gold: "Annotation | None" = None, in_gold: Mapping[int, int] | None = None
    ) -> None:
        self.text, self._gold, words = text, gold or self, range(len(text.words))
        # Both sides call a word by its gold index. One that has none gets a name that no gold word has.
        self.names = [*(words if in_gold is None else (in_gold.get(word, -2 - word) for word in words)), ROOT]

    def column(self, name: str) -> list[str]:
        sentences = (word.sentence for word in self.text.words if not word.position)
        return list(chain.from_iterable(getattr(sentence, name) for sentence in sentences))

    @cached_property
    def heads(self) -> list[int]:
        return [self.names[word.head] for word in self.text.words]

    @cached_property
    def relations(self) -> list[str]:
        return [universal_relation(word.deprel) for word in self.text.words]

    @cached_property
    def upos(self) -> list[str]:
        return self.column("upos")

    @cached_property
    def features(self) -> list[tuple[str, ...]]:
        return list(map(_universal_features, self.column("feats")))

    @cached_property
    def lemmas(self) -> list[str]:
        """Any lemma is right where the gold one is missing."""
        gold = self._gold.column("lemmas")
        return [
            "_" if name >= 0 and gold[name] == "_" else own
            for name, own in zip(self.names, self.column("lemmas"), strict=False)
        ]

    def function_words(self) -> list[tuple[Hashable, ...]]:
        found: list[tuple[Hashable, ...]] = [()] * len(self.names)
        for index, word in enumerate(self.text.words):
            if self.relations[index] in FUNCTION_RELATIONS:
                found[word.head] += (
                    (self.names[index], self.relations[index], self.upos[index], self.features[index]),
                )
        return found

    def words(self, *columns: Sequence[Hashable]) -> Iterable[Hashable]:
        return zip(self.names[:-1], *columns, strict=False)

    def content_words(self, *columns: Sequence[Hashable]) -> Iterable[Hashable]:
        is_content = map(CONTENT_RELATIONS.__contains__, self.relations)
        return compress(self.words(self.heads, self.relations, *columns), is_content)

    def enhanced_arcs(self, label: Callable[[str], str]) -> Iterable[Hashable]:
        """Arcs from empty nodes do not count. A label may be a path through such nodes, with > between its steps."""
        for index, (word, deps) in enumerate(zip(self.text.words, self.column("deps"), strict=True)):
            for head, _, path in (arc.partition(":") for arc in deps.split("|")):
                if head.isdecimal() and len(head) < 9 and int(head) <= len(word.sentence):
                    head_name = self.names[index - word.position + int(head) - 1] if int(head) else ROOT
                    yield self.names[index], head_name, *map(label, path.split(">"))


# A metric turns a side into items, and an item of the system is right if the gold side has it too.
CRITERIA: dict[str, Callable[[Annotation], Iterable[Hashable]]] = {
    "UAS": lambda side: side.words(side.heads),
    "LAS": lambda side: side.words(side.heads, side.relations),
    "Tokens": lambda side: {(word.start, word.end) for word in side.text.words},
    "Sentences": lambda side: side.text.sentence_spans,
    "Words": lambda side: side.words(),
    "UPOS": lambda side: side.words(side.upos),
    "XPOS": lambda side: side.words(side.column("xpos")),
    "UFeats": lambda side: side.words(side.features),
    "AllTags": lambda side: side.words(side.upos, side.column("xpos"), side.features),
    "Lemmas": lambda side: side.words(side.lemmas),
    "CLAS": lambda side: side.content_words(),
    "MLAS": lambda side: side.content_words(side.upos, side.features, side.function_words()),
    "BLEX": lambda side: side.content_words(side.lemmas),
    "ELAS": lambda side: side.enhanced_arcs(str),
    "EULAS": lambda side: side.enhanced_arcs(universal_relation),
}
