"""What a tagger can say of a word: the tags, their attested combinations, and lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.model.edit_scripts import CASES, MOST_CANDIDATES, UNCHANGED, EditScript, ScriptIndex
from parse_gym_parser.model.lemma_endings import LemmaEndings
from parse_gym_parser.model.vocabulary import NO_LABEL, column

EMPTY = "_"
TAG_COLUMNS = ("upos", "xpos", "feats")
MOST_COMBINATIONS, MOST_SCRIPTS, MOST_LEMMAS = 3_000, 5_000, 200_000
NO_SCRIPT, LARGEST_SCRIPT = -1, np.iinfo(np.int16).max


class TagTargets(NamedTuple):
    """By word. `classes` has a column for each softmax. `scripts` are places in the word's row of `candidates`."""

    classes: np.ndarray
    candidates: np.ndarray
    scripts: np.ndarray


@dataclass(frozen=True)
class Tagset:
    """It is stored in the model's file.

    Attributes:
        columns: Those of `TAG_COLUMNS` that the treebank fills.
        combinations: The tags that some word had together, one for each column.
        scripts: The commonest first. There are none if the treebank has no lemmas.
        lemmas: For each form that only ever had one lemma under a UPOS, by "FORM<tab>UPOS".
    """

    columns: Sequence[str]
    combinations: Sequence[Sequence[str]]
    scripts: Sequence[EditScript]
    lemmas: Mapping[str, str]

    @classmethod
    def collect(cls, sentences: Sequence[Sentence]) -> "Tagset | None":
        """None if the sentences have neither tags nor lemmas."""
        columns = [name for name in TAG_COLUMNS if set(column(sentences, name)) != {EMPTY}]
        together = Counter(zip(*(column(sentences, name) for name in columns), strict=True))
        together.pop((EMPTY,) * len(columns), None)
        seen: dict[str, set[str]] = defaultdict(set)
        scripts, script_of = Counter[EditScript](), cache(EditScript.between)
        for form, upos, lemma in _lemmatized(sentences):
            if lemma is not None:
                seen[f"{form}\t{upos}"].add(lemma)
                scripts[script_of(form, lemma)] += 1
        if not columns and not scripts:
            return None
        common = [script for script, _ in scripts.most_common(MOST_SCRIPTS)]
        sure = [(key, min(lemmas)) for key, lemmas in seen.items() if len(lemmas) == 1]
        combinations = [tags for tags, _ in together.most_common(MOST_COMBINATIONS)]
        return cls(
            columns, combinations, list(dict.fromkeys([UNCHANGED] * bool(common) + common)), dict(sure[:MOST_LEMMAS])
        )

    def joined(self, new: "Tagset | None") -> "Tagset":
        """With the other's tags and lemmas after its own, in its own columns. The other's lemmas win."""
        if new is None:
            return self
        has_columns = bool(self.columns) and set(self.columns) - {"xpos", "feats"} <= set(new.columns)
        named = [dict(zip(new.columns, tags, strict=True)) for tags in new.combinations] * has_columns
        added = [tuple(tags.get(name, EMPTY) for name in self.columns) for tags in named]
        combinations = list(dict.fromkeys([*map(tuple, self.combinations), *added]))
        if not self.scripts:
            return Tagset(self.columns, combinations, [], {})
        scripts = list(dict.fromkeys([*self.scripts, *new.scripts]))[:LARGEST_SCRIPT]
        return Tagset(self.columns, combinations, scripts, {**self.lemmas, **new.lemmas})

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Tagset":
        tagset = cls(**{**stored, "scripts": [EditScript(*script) for script in stored["scripts"]]})
        texts = [*(text for row in (*tagset.combinations, *tagset.scripts) for text in row), *tagset.lemmas.values()]
        if not set(tagset.columns) <= set(TAG_COLUMNS) or not all(isinstance(text, str) for text in texts):
            raise ValueError("its tags are not those of a tagger")
        if bool(tagset.columns) != bool(len(tagset.combination_outputs)) or tagset.scripts[:1] not in ([], [UNCHANGED]):
            raise ValueError("its tagger has nothing to choose from")
        return tagset

    @cached_property
    def classes(self) -> list[dict[str, int]]:
        """For each column, the number of each of its tags."""
        return [dict(zip(dict.fromkeys(tags), count())) for tags in zip(*self.combinations, strict=True)]

    @cached_property
    def bounds(self) -> list[int]:
        """Where each column's scores start among the tagger's outputs. Those of a lemma's capitals come last."""
        return [0, *accumulate([*map(len, self.classes), len(CASES)])]

    @cached_property
    def combination_outputs(self) -> np.ndarray:
        """The outputs that add up to the score of each combination."""
        numbers = [[own[tag] for own, tag in zip(self.classes, tags, strict=True)] for tags in self.combinations]
        return np.array(numbers, np.int64).reshape(len(numbers), len(self.columns)) + np.array(self.bounds[:-2], int)

    @cached_property
    def index(self) -> ScriptIndex:
        return ScriptIndex(self.scripts)

    @cached_property
    def endings(self) -> LemmaEndings:
        return LemmaEndings((lemma, key.rpartition("\t")[2]) for key, lemma in self.lemmas.items())

    def candidates(self, forms: Sequence[str]) -> np.ndarray:
        """The scripts that fit each form, padded with NO_SCRIPT."""
        rows, found = np.full((len(forms), MOST_CANDIDATES), NO_SCRIPT, np.int16), cache(self.index.candidates)
        for row, numbers in zip(rows, map(found, forms), strict=True):
            row[: len(numbers)] = numbers
        return rows

    def targets(self, sentences: Sequence[Sentence]) -> TagTargets:
        """What is to be learned. NO_LABEL stands for a cell that was never filled in, or that we cannot predict."""
        classes = [
            [NO_LABEL if tag is None else own.get(tag, NO_LABEL) for one in sentences for tag in _known(one, name)]
            for name, own in zip(self.columns, self.classes, strict=True)
        ]
        words, numbers = list(_lemmatized(sentences)), dict(zip(self.scripts, count()))

        @cache
        def script_and_case(form: str, lemma: str | None) -> tuple[int, int]:
            if lemma is None:
                return NO_LABEL, NO_LABEL
            script, candidates = EditScript.between(form, lemma), self.index.candidates(form)
            place = candidates.index(numbers[script]) if numbers.get(script) in candidates else NO_LABEL
            return place, next((case for case in CASES if script.apply(form, case) == lemma), NO_LABEL)

        scripts, cases = np.array([script_and_case(form, lemma) for form, _, lemma in words]).T
        return TagTargets(np.column_stack([*classes, cases]), self.candidates([word[0] for word in words]), scripts)


def _known(sentence: Sentence, name: str) -> list[str | None]:
    """Many words rightly have no XPOS or FEATS, so there an empty cell is a tag, unless nobody tagged the word."""
    cells = getattr(sentence, name)
    is_filled = name != "upos" and set(cells) != {EMPTY}
    return [
        cell if cell != EMPTY or is_filled or (name == "feats" and upos != EMPTY) else None
        for cell, upos in zip(cells, sentence.upos, strict=True)
    ]


def _lemmatized(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str, str | None]]:
    for form, upos, lemma in zip(*(column(sentences, name) for name in ("forms", "upos", "lemmas")), strict=True):
        yield normalize("NFC", form), upos, None if lemma == EMPTY else normalize("NFC", lemma)
