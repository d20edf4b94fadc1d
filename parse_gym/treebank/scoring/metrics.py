"""Scores, equal to those of the official Universal Dependencies scorer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple, cast

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank.conllu.read import read_sentences
from parse_gym.treebank.conllu.sentence import Sentence
from parse_gym.treebank.conllu.source import Source, is_source, source_name
from parse_gym.treebank.scoring.alignment import Tokenization, align
from parse_gym.treebank.scoring.criteria import CRITERIA, Annotation, universal_relation

SENTENCES_AT_ONCE = 100


class Metric(NamedTuple):
    """How many items, such as words or sentences, each side has, and how many of the system's are right."""

    gold: int
    system: int
    correct: int

    @property
    def f1(self) -> float:
        """In percent. It is plain accuracy when both sides have the same words."""
        return 100 * (2 * self.correct / (self.gold + self.system or 1))


@dataclass(frozen=True)
class Score:
    """Counts of words. `correct_labelled` have both the right head and the right label.

    Attributes:
        metrics: Every metric of the official scorer, under its name there, as in `metrics["UPOS"].f1`.
    """

    gold_words: int
    system_words: int
    correct_heads: int
    correct_labelled: int
    metrics: Mapping[str, Metric] = field(default_factory=dict, compare=False, repr=False)

    @property
    def uas(self) -> float:
        """Unlabelled attachment score in percent: an F1, which is plain accuracy when the words are the same."""
        return Metric(self.gold_words, self.system_words, self.correct_heads).f1

    @property
    def las(self) -> float:
        """Labelled attachment score in percent."""
        return Metric(self.gold_words, self.system_words, self.correct_labelled).f1


def score(gold: Iterable[Sentence] | Source, system: Iterable[Sentence] | Source) -> Score:
    """Score `system` against `gold`. Punctuation counts; label subtypes and empty nodes do not.

    Both must be trees over the same text, but may split it into other sentences and words.
    Each may be sentences, or a CoNLL-U file.
    """
    metrics = measure(gold, system, CRITERIA)
    return Score(*metrics["UAS"], metrics["LAS"].correct, metrics)


def measure(
    gold: Iterable[Sentence] | Source, system: Iterable[Sentence] | Source, names: Iterable[str]
) -> dict[str, Metric]:
    """Only these metrics, which is quicker."""
    totals, has_words = {name: Metric(0, 0, 0) for name in names}, False
    for gold_text, system_text in _passages(_trees(gold), _trees(system)):
        expected, has_words = Annotation(gold_text), has_words or bool(gold_text.words)
        if not has_words:
            cause = "no data: there are no gold sentences to score against"
            raise FileError(source_name(gold), cause) if is_source(gold) else ParseGymError(cause)
        found = Annotation(system_text, expected, {own: golds for golds, own in align(gold_text, system_text)})
        for name, total in totals.items():
            wanted, given = Counter(CRITERIA[name](expected)), Counter(CRITERIA[name](found))
            matches = sum(times * wanted[item] for item, times in given.items())
            totals[name] = Metric(total.gold + wanted.total(), total.system + given.total(), total.correct + matches)
    return totals


def same_label(gold: str, system: str) -> bool:
    return gold == system or universal_relation(gold) == universal_relation(system)


def _passages(golds: Iterator[Sentence], systems: Iterator[Sentence]) -> Iterator[tuple[Tokenization, Tokenization]]:
    """Both sides a piece at a time while their words are the same, and then all the rest."""
    held: tuple[list[Sentence], list[Sentence]] = [], []
    for expected, found in zip_longest(golds, systems):
        is_alike = expected is not None and found is not None and _same_words(expected, found)
        if len(held[0]) == SENTENCES_AT_ONCE:
            yield Tokenization(held[0]), Tokenization(held[1])
            held = [], []
        for sentences, first, rest in [(held[0], expected, golds), (held[1], found, systems)]:
            sentences += [one for one in chain([first], () if is_alike else rest) if one is not None]
        if not is_alike:
            break
    yield Tokenization(held[0]), Tokenization(held[1])


def _trees(sentences: Iterable[Sentence] | Source) -> Iterator[Sentence]:
    for sentence in read_sentences(sentences) if is_source(sentences) else cast("Iterable[Sentence]", sentences):
        sentence.require_tree()
        yield sentence


def _same_words(gold: Sentence, system: Sentence) -> bool:
    return gold.forms == system.forms and gold.multiword_tokens == system.multiword_tokens
