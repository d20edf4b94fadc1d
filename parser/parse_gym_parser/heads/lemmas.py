"""Lemmas: a softmax over the edit scripts that fit a form, and another over the rules for capitals."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import count
from typing import TYPE_CHECKING, Self
from unicodedata import normalize

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.heads.chunk import Chunk, known_cells
from parse_gym_parser.heads.head import Cells, Head
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.edit_scripts import CASES, UNCHANGED, Edit, EditScript, ScriptIndex, lower
from parse_gym_parser.model.layers import Layer, Linear
from parse_gym_parser.model.vocabulary import NO_LABEL, column

if TYPE_CHECKING:
    from torch import Tensor

    from parse_gym_parser.heads.step import Step

MOST_SCRIPTS, MOST_LEMMAS = 5_000, 200_000  # from one treebank
NO_SCRIPT, LARGEST_SCRIPT = -1, np.iinfo(np.int16).max
LONGEST_WORD = 200  # characters; finding a script takes quadratic time
FEWEST_FORMS = 3  # that must share an edit to make it a rule
SHORTEST_STEM = 2  # letters that a form must share with a known lemma, for an exception to lead there
USUAL = 0.9  # the share of a word's uses that its lemma needs to be looked up
KNOWN = 0.3  # the share of a treebank's words that the table has, if it is of their language
RIVAL_SCRIPTS = 6
LONGEST_ENDING, ENDING_WEIGHT = 7, 1.8  # a script gains so much for each letter of its lemma's known ending


class Lemmas(Head):
    """A word keeps the lemma that it nearly always had in training. Any other gets the likeliest edit of its form.

    Attributes:
        scripts: The commonest first, after the one that changes nothing.
        exceptions: By a script's number, the forms that had it, in lower case, if one of its edits is no rule.
        lemmas: For each form that has a usual lemma under a UPOS, by "FORM<tab>UPOS".
    """

    name = "lemmas"
    columns = ("lemmas",)

    scripts: list[EditScript]
    exceptions: dict[int, list[str]]
    lemmas: dict[str, str]

    @classmethod
    def collect(cls, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self | None:
        if not known_cells(sentences, "lemmas").any():
            return None
        return cls(scripts=[UNCHANGED], exceptions={}, lemmas={}).grown(sentences, blueprint)

    def grown(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> Self:
        seen: dict[str, Counter[str]] = defaultdict(Counter)
        forms = defaultdict(set, {self.scripts[number]: set(own) for number, own in self.exceptions.items()})
        counts = Counter[EditScript]()
        for (form, upos, lemma), times in Counter(_lemmatized(sentences)).items():
            if lemma is not None:
                script = EditScript.between(form, lemma)
                seen[f"{form}\t{upos}"][lemma] += times
                forms[script].add(lower(form))
                counts[script] += times
        common = [script for script, _ in counts.most_common(MOST_SCRIPTS)]
        scripts = list(dict.fromkeys(self.scripts + common))[:LARGEST_SCRIPT]
        rules = _rules(forms, [script for number, script in enumerate(self.scripts) if number not in self.exceptions])
        exceptions = {number: sorted(forms[one]) for number, one in enumerate(scripts) if not rules >= set(one.edits)}
        usual = [(key, lemma) for key, own in seen.items() for lemma in own if own[lemma] >= USUAL * own.total()]
        return type(self)(scripts=scripts, exceptions=exceptions, lemmas=self.lemmas | dict(usual[:MOST_LEMMAS]))

    def suits(self, sentences: Sequence[Sentence]) -> bool:
        """In another language, or under other conventions, its table has few of the lemmas."""
        words = [word for word in _lemmatized(sentences) if word[2] is not None and word[0].isalpha()]
        return sum(self.lemmas.get(f"{form}\t{upos}") == lemma for form, upos, lemma in words) >= KNOWN * len(words)

    def layers(self, blueprint: Blueprint) -> dict[str, Layer]:
        """Of the thousands of scripts, only those that fit a form are scored."""
        return {"capitals": Linear(CASES, "tagger"), "scripts": Linear(self.scripts, blueprint.network.tagger_units)}

    def targets(self, sentences: Sequence[Sentence], blueprint: Blueprint) -> np.ndarray:
        """A row has the rule for capitals, the right script's place among the candidates, and the candidates."""
        numbers = dict(zip(self.scripts, count()))

        @cache
        def row(form: str, lemma: str | None) -> list[int]:
            if lemma is None:
                return [NO_LABEL, NO_LABEL]
            script, candidates = EditScript.between(form, lemma), self._index.candidates(form)
            case = next((case for case in CASES if script.apply(form, case) == lemma), NO_LABEL)
            place = candidates.index(numbers[script]) if numbers.get(script) in candidates else NO_LABEL
            return [case, place, *candidates]

        return _padded([row(form, lemma) for form, _, lemma in _lemmatized(sentences)])

    def loss(self, step: Step, targets: np.ndarray) -> Tensor:
        loss = step.cross_entropy(step.outputs("capitals"), targets[:, 0])
        words = np.flatnonzero(targets[:, 1] != NO_LABEL)
        if not len(words):
            return loss
        candidates = targets[words, 2:].astype(np.int64)
        used, places = np.unique(np.maximum(candidates, 0), return_inverse=True)
        weights, bias = (step.select(step.weights[f"scripts.{part}"], used) for part in ("weight", "bias"))
        scores = bias.addmm(step.select(step.outputs("tagger"), words), weights.T).gather(1, step.tensor(places))
        scores = scores.masked_fill(step.tensor(candidates == NO_SCRIPT), -np.inf)
        return loss + step.cross_entropy(scores, targets[words, 1], smooth=False)

    def predict(self, chunk: Chunk) -> Cells:
        forms = [normalize("NFC", form) for form in chunk.column("forms")]
        upos = chunk.predicted.get("upos") or ["_"] * len(forms)
        from_table = [self.lemmas.get(f"{form}\t{tag}", "") for form, tag in zip(forms, upos, strict=True)]
        lemmas = chunk.filled("lemmas", np.array(from_table, object))
        words = [word for word, lemma in enumerate(lemmas) if not lemma]
        cases = chunk.outputs("capitals").argmax(axis=1).tolist()
        for word, scripts in zip(words, self._best_scripts(chunk, forms, words), strict=True):
            lemma = self._likeliest_lemma(forms[word], upos[word], cases[word], scripts)
            lemmas[word] = normalize("NFC", lemma).strip() or forms[word]
        return {"lemmas": lemmas}

    def _best_scripts(self, chunk: Chunk, forms: list[str], words: list[int]) -> Iterator[Iterable[tuple[int, float]]]:
        """For each of these words, some scripts' numbers and scores, the best first."""
        candidates = _padded(list(map(cache(self._applicable), (forms[word] for word in words))))
        weights, bias = chunk.weights["scripts.weight"][candidates], chunk.weights["scripts.bias"][candidates]
        scores = np.einsum("wcu,wu->wc", weights, chunk.outputs("tagger")[words]) + bias
        scores[candidates == NO_SCRIPT] = -np.inf
        best = np.argsort(-scores, axis=1, kind="stable")[:, :RIVAL_SCRIPTS]
        return map(zip, *(np.take_along_axis(table, best, axis=1).tolist() for table in (candidates, scores)))

    def _applicable(self, form: str) -> list[int]:
        """An exception serves its own forms. For another it makes up no lemma, but it may lead to a known one."""
        low, exceptions, known, found = lower(form), self._exceptions, self._known_lemmas, []
        for number in self._index.candidates(form):
            if exception := exceptions.get(number):
                forms, front, stem_span, back = exception
                if not (
                    low in forms or (front + (stem := low[stem_span]) + back in known and len(stem) >= SHORTEST_STEM)
                ):
                    continue
            found.append(number)
        return found

    def _likeliest_lemma(self, form: str, upos: str, case: int, scripts: Iterable[tuple[int, float]]) -> str:
        """The network sees no lemma, so it is here that a lemma gains by ending as others of its UPOS do."""
        best, highest, endings = form, -np.inf, self._endings.get(upos, ())
        for number, score in scripts:
            if score + ENDING_WEIGHT * LONGEST_ENDING <= highest:
                break
            lemma = self.scripts[number].apply(form, case)
            ending = lower(lemma)[-LONGEST_ENDING:]
            while ending and ending not in endings:
                ending = ending[1:]
            if (total := score + ENDING_WEIGHT * len(ending)) > highest:
                best, highest = lemma, total
        return best

    @cached_property
    def _index(self) -> ScriptIndex:
        return ScriptIndex(self.scripts)

    @cached_property
    def _exceptions(self) -> dict[int, tuple[list[str], str, slice, str]]:
        """Their forms, and their scripts ready to apply, since dozens of them fit every word."""
        scripts = ((number, forms, *self.scripts[number]) for number, forms in self.exceptions.items())
        return {
            number: (forms, add_front, slice(len(cut_front), -len(cut_back) or None), add_back)
            for number, forms, cut_front, add_front, cut_back, add_back in scripts
        }

    @cached_property
    def _known_lemmas(self) -> set[str]:
        return set(map(lower, set(self.lemmas.values())))

    @cached_property
    def _endings(self) -> dict[str, set[str]]:
        """How the lemmas of each UPOS end, as every Estonian verb's does in "ma"."""
        endings: dict[str, set[str]] = defaultdict(set)
        for key, lemma in self.lemmas.items():
            ending, known = lower(lemma)[-LONGEST_ENDING:], endings[key.rpartition("\t")[2]]
            while ending and ending not in known:
                known.add(ending)
                ending = ending[1:]
        return endings


def _rules(forms: Mapping[EditScript, set[str]], old_rules: Iterable[EditScript]) -> set[Edit]:
    """The edits that enough forms have. One that adds letters fits more words than it suits, so it needs more."""
    witnesses: dict[Edit, set[str]] = defaultdict(set)
    for script, own in forms.items():
        for edit in script.edits:
            witnesses[edit] |= own
    new = {edit for edit, own in witnesses.items() if len(own) >= FEWEST_FORMS + max(len(edit.add) - len(edit.cut), 0)}
    rules = new | {edit for script in old_rules for edit in script.edits}

    def is_two_rules(edit: Edit) -> bool:
        """As where a case ending is cut, and then a plural's."""
        splits = ((edit.cut[:at], edit.cut[at:]) for at in range(1, len(edit.cut)))
        return any({edit._replace(cut=inner), Edit(False, outer, "")} <= rules for inner, outer in splits)

    return rules | {edit for edit in witnesses if not edit.is_front and is_two_rules(edit)}


def _lemmatized(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str, str | None]]:
    """Each word's form and UPOS, and its lemma if that is to be learned."""
    columns = (column(sentences, name) for name in ("forms", "upos", "lemmas"))
    for form, upos, lemma, is_known in zip(*columns, known_cells(sentences, "lemmas").tolist(), strict=True):
        teaches = is_known and max(len(form), len(lemma)) <= LONGEST_WORD
        yield normalize("NFC", form), upos, normalize("NFC", lemma) if teaches else None


def _padded(rows: list[list[int]]) -> np.ndarray:
    table = np.full((len(rows), max(map(len, rows), default=0)), NO_SCRIPT, np.int16)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table
