"""Attachment scores, equal to those of the official Universal Dependencies scorer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import cast

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank.conllu.read import read_sentences
from parse_gym.treebank.conllu.sentence import Sentence
from parse_gym.treebank.conllu.text import Source, is_source, source_name
from parse_gym.treebank.scoring.alignment import ROOT, Tokenization, align


@dataclass(frozen=True)
class Score:
    """Counts of words. `correct_labelled` have both the right head and the right label."""

    gold_words: int
    system_words: int
    correct_heads: int
    correct_labelled: int

    @property
    def uas(self) -> float:
        """Unlabelled attachment score in percent: an F1, which is plain accuracy when the words are the same."""
        return self._f1(self.correct_heads)

    @property
    def las(self) -> float:
        """Labelled attachment score in percent."""
        return self._f1(self.correct_labelled)

    def _f1(self, correct: int) -> float:
        return 100 * (2 * correct / (self.gold_words + self.system_words))


def score(gold: Iterable[Sentence] | Source, system: Iterable[Sentence] | Source) -> Score:
    """Score `system` against `gold`. Punctuation counts; label subtypes and empty nodes do not.

    Both must be trees over the same text, but may split it into other sentences and words.
    Each may be sentences, or a CoNLL-U file.
    """
    golds, systems = _trees(gold), _trees(system)
    words = heads = labelled = 0
    gold_rest: list[Sentence] = []
    system_rest: list[Sentence] = []
    for expected, found in zip_longest(golds, systems):
        if expected is None or found is None or not _same_words(expected, found):
            gold_rest, system_rest = (
                [sentence for sentence in chain([first], rest) if sentence is not None]
                for first, rest in [(expected, golds), (found, systems)]
            )
            break
        words += len(expected)
        for head, deprel, found_head, found_deprel in zip(
            expected.heads, expected.deprels, found.heads, found.deprels, strict=True
        ):
            if head == found_head:
                heads += 1
                labelled += same_label(deprel, found_deprel)
    if not words and not gold_rest:
        cause = "no data: there are no gold sentences to score against"
        raise FileError(source_name(gold), cause) if is_source(gold) else ParseGymError(cause)
    rest = _score_aligned(Tokenization(gold_rest), Tokenization(system_rest))
    return Score(
        words + rest.gold_words, words + rest.system_words, heads + rest.correct_heads, labelled + rest.correct_labelled
    )


def _trees(sentences: Iterable[Sentence] | Source) -> Iterator[Sentence]:
    for sentence in read_sentences(sentences) if is_source(sentences) else cast("Iterable[Sentence]", sentences):
        sentence.require_tree()
        yield sentence


def _same_words(gold: Sentence, system: Sentence) -> bool:
    return gold.forms == system.forms and gold.multiword_tokens == system.multiword_tokens


def same_label(gold: str, system: str) -> bool:
    return gold == system or gold.partition(":")[0] == system.partition(":")[0]


def _score_aligned(gold: Tokenization, system: Tokenization) -> Score:
    pairs = list(align(gold, system))
    in_gold = {ROOT: ROOT} | {system_index: gold_index for gold_index, system_index in pairs}
    matched = ((gold.words[gold_index], system.words[system_index]) for gold_index, system_index in pairs)
    labels = [
        same_label(expected.deprel, found.deprel)
        for expected, found in matched
        if in_gold.get(found.head) == expected.head
    ]
    return Score(len(gold.words), len(system.words), len(labels), sum(labels))
