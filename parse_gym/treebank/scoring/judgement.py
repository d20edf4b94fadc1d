"""A system's trees beside the gold ones, word by word, as the official scorer aligns them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from parse_gym.treebank.conllu.sentence import Sentence
from parse_gym.treebank.scoring.alignment import Tokenization, align
from parse_gym.treebank.scoring.criteria import Annotation


class Judgement:
    """The arrays and lists have an item for each gold word, unless they say otherwise.

    Attributes:
        arcs: The system's head, as an index of a gold word, and relation; or None if it lacks the word.
        system_relations: For each of the system's own words.
        sentence_of: The index of the word's gold sentence.
    """

    def __init__(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
        self.gold, self.system = gold, system
        self._texts = gold_text, system_text = Tokenization(gold), Tokenization(system)
        partners, expected = dict(align(gold_text, system_text)), Annotation(gold_text)
        found = Annotation(system_text, expected, {own: golds for golds, own in partners.items()})
        self.gold_relations, self.system_relations = expected.relations, found.relations
        self.arcs = [
            None if (own := partners.get(word)) is None else (found.heads[own], found.relations[own])
            for word in range(len(gold_text.words))
        ]
        wanted = list(zip(expected.heads, expected.relations, strict=True))
        self.has_head = np.array(
            [arc is not None and arc[0] == right[0] for arc, right in zip(self.arcs, wanted, strict=True)]
        )
        self.has_arc = np.array([arc == right for arc, right in zip(self.arcs, wanted, strict=True)])
        self.sentence_of = np.repeat(np.arange(len(gold)), list(map(len, gold)))

    def by_sentence(self, flags: np.ndarray) -> np.ndarray:
        """How many words of each gold sentence have the flag."""
        return np.bincount(self.sentence_of[flags], minlength=len(self.gold))

    def system_words_by_sentence(self) -> np.ndarray:
        """How many of the system's words start in each gold sentence."""
        ends = [end for _, end in self._texts[0].sentence_spans[:-1]]
        places = np.searchsorted(ends, [word.start for word in self._texts[1].words], side="right")
        return np.bincount(places, minlength=len(self.gold))

    def system_sentences(self, index: int) -> Sequence[Sentence]:
        """Those that overlap a gold sentence."""
        (start, end), spans = self._texts[0].sentence_spans[index], self._texts[1].sentence_spans
        first = bisect_right(spans, start, key=lambda span: span[1])
        return self.system[first : bisect_left(spans, end, key=lambda span: span[0])]
