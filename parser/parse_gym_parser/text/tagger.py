"""Tags and lemmas from the tagger's hidden layer. `training/tagging.py` is its torch side."""

from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from unicodedata import normalize

import numpy as np

from parse_gym.jit import lean
from parse_gym.treebank import Sentence
from parse_gym_parser.compiled import fixed_point
from parse_gym_parser.compiled.fixed_point import LARGEST_INPUT, to_fixed
from parse_gym_parser.model.lemma_endings import LONGEST_ENDING
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.tagset import EMPTY, NO_SCRIPT, Tagset
from parse_gym_parser.model.vocabulary import column

GIVEN = 1e4  # added to the score of a tag that the user gave, so that the other tags go with it
RIVAL_SCRIPTS, ENDING_WEIGHT = 6, 1.8  # a script gains so much for each letter of its lemma's known ending


class Tagger:
    def __init__(self, model: Model, tagset: Tagset) -> None:
        self._tagset, self._weights = tagset, model.weights
        self._outputs = fixed_point.pack(model.weights["tags.weight"], model.weights["tags.bias"], LARGEST_INPUT)
        self._tags = np.array(tagset.combinations, object).reshape(tagset.combination_outputs.shape)

    def fill(self, sentences: Sequence[Sentence], hidden: np.ndarray) -> list[Sentence]:
        """Copies in which the empty cells of the columns that were learned are filled. `hidden` has a row a word."""
        tagset, hidden = self._tagset, np.maximum(hidden, 0)
        scores = fixed_point.product(to_fixed(hidden), self._outputs)
        filled = self._choose_tags(sentences, scores) if tagset.columns else {}
        if tagset.scripts:
            cases = scores[:, tagset.bounds[-2] : tagset.bounds[-1]].argmax(axis=1)
            upos = filled.get("upos") or [EMPTY] * len(hidden)
            filled["lemmas"] = self._choose_lemmas(sentences, upos, hidden, cases.tolist())
        return [
            sentence.with_columns(**{name: cells[start:end] for name, cells in filled.items()})  # type: ignore[arg-type]
            for sentence, (start, end) in zip(sentences, pairwise(np.cumsum([0, *map(len, sentences)])), strict=True)
        ]

    def _choose_tags(self, sentences: Sequence[Sentence], scores: np.ndarray) -> dict[str, list[str]]:
        """The best attested combination, so that a noun does not get a verb's features."""
        tagset = self._tagset
        given = [np.array(column(sentences, name), object) for name in tagset.columns]
        for cells, classes, start in zip(given, tagset.classes, tagset.bounds, strict=False):
            words = [word for word in np.flatnonzero(cells != EMPTY).tolist() if cells[word] in classes]
            scores[words, [start + classes[cells[word]] for word in words]] += GIVEN
        _best_sums(scores, tagset.combination_outputs, best := np.zeros(len(scores), np.int64))
        return {
            name: np.where(cells == EMPTY, predicted, cells).tolist()
            for name, cells, predicted in zip(tagset.columns, given, self._tags[best].T, strict=True)
        }

    def _choose_lemmas(
        self, sentences: Sequence[Sentence], upos: list[str], hidden: np.ndarray, cases: list[int]
    ) -> list[str]:
        """The user's lemma, or else the one that the word always had in training, or else the likeliest."""
        tagset, forms = self._tagset, [normalize("NFC", form) for form in column(sentences, "forms")]
        lemmas = [
            tagset.lemmas.get(f"{form}\t{tag}", "") if given == EMPTY else given
            for given, form, tag in zip(column(sentences, "lemmas"), forms, upos, strict=True)
        ]
        words = list(compress(range(len(lemmas)), (not lemma for lemma in lemmas)))
        candidates = tagset.candidates([forms[word] for word in words])
        weights, bias = self._weights["scripts.weight"][candidates], self._weights["scripts.bias"][candidates]
        scores = np.where(candidates == NO_SCRIPT, -np.inf, np.einsum("wcu,wu->wc", weights, hidden[words]) + bias)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :RIVAL_SCRIPTS]
        numbers, rated = (np.take_along_axis(table, best, axis=1).tolist() for table in (candidates, scores))
        for word, own, ratings in zip(words, numbers, rated, strict=True):
            lemma = self._likeliest_lemma(forms[word], upos[word], cases[word], zip(own, ratings, strict=True))
            lemmas[word] = normalize("NFC", lemma).strip() or forms[word]
        return lemmas

    def _likeliest_lemma(self, form: str, upos: str, case: int, scripts: Iterable[tuple[int, float]]) -> str:
        """Of scripts and their scores, the best first. The network sees no lemma, so endings are judged here."""
        best, highest = form, -np.inf
        for number, score in scripts:
            if score + ENDING_WEIGHT * LONGEST_ENDING <= highest:
                break
            lemma = self._tagset.scripts[number].apply(form, case)
            if (total := score + ENDING_WEIGHT * self._tagset.endings.longest(lemma, upos)) > highest:
                best, highest = lemma, total
        return best


@lean
def _best_sums(scores: np.ndarray, combinations: np.ndarray, best: np.ndarray) -> None:
    for word in range(len(scores)):
        own, highest = scores[word], np.float32(-np.inf)
        for index in range(len(combinations)):
            total = np.float32(0)
            for part in range(combinations.shape[1]):
                total += own[np.uint64(combinations[index, part])]
            if total > highest:
                best[word], highest = index, total
