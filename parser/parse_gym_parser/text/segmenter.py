"""From passages of text to tokens, sentences and the words of multiword tokens: a model's scores, under the rules."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parse_gym_parser.model.segmentation import Segmentation
from parse_gym_parser.text import rules
from parse_gym_parser.text.atoms import Pieces, atomize, join_atoms
from parse_gym_parser.text.encoded_text import EncodedText, ReadText
from parse_gym_parser.text.gap_scorer import GapScorer
from parse_gym_parser.text.layout import lay_out

MOST_ATOMS_A_TOKEN = 40
LONGEST_SENTENCE, LONGEST_LINE = 400, 600  # tokens; a longer stretch is split at its likeliest gaps


class Segmented(NamedTuple):
    """One passage's tokens, with the fields of `Atoms`.

    Attributes:
        sentence_ends: The index after the last token of each sentence.
        words: Those of each multiword token, by its index.
    """

    opening: str
    forms: list[str]
    texts: list[str]
    blanks: list[str]
    sentence_ends: list[int]
    words: dict[int, list[str]]


class Segmenter:
    """`abbreviations` are tokens that end no sentence, beside those that the model has.

    `read_text` is the model's encoder, which is asked only if the segmenter was trained with it.
    """

    def __init__(
        self, learned: Segmentation, abbreviations: Iterable[str] = (), read_text: ReadText | None = None
    ) -> None:
        self._learned, self._scorer = learned, GapScorer(learned)
        self._read_text = read_text if learned.kinds else None
        self._abbreviations = rules.abbreviation_pattern(
            [*learned.abbreviations, *abbreviations], learned.final_abbreviations
        )

    def segment(self, passages: Sequence[str], by_line: bool = False) -> list[Segmented]:
        """Each passage must have some text, and none affects another. With `by_line`, each is one sentence."""
        atomized = [atomize(text, self._learned.cuts) for text in passages]
        atoms = lay_out(atomized)
        breaks = rules.find_breaks(atoms, self._learned.lexicon, self._abbreviations)
        encoded = self._encoded(atoms)
        is_likely = self._scorer.score_atoms(atoms, encoded) > 0
        is_last = np.where(breaks.tokens == rules.OPEN, is_likely, breaks.tokens == rules.ALWAYS) | atoms.ends
        _split_long_stretches(is_last, np.zeros(len(is_last)), MOST_ATOMS_A_TOKEN)
        tokens = join_atoms(atoms, is_last)
        log_odds, words = self._scorer.score_tokens(tokens, encoded)
        bounds = np.cumsum(is_last)[np.cumsum([len(one.texts) for one in atomized]) - 1]
        if by_line:
            is_end = np.isin(np.arange(1, len(log_odds) + 1), bounds)
        else:
            is_end = self._sentence_ends(tokens, log_odds, breaks.sentences[is_last])
        _split_long_stretches(is_end, log_odds, LONGEST_LINE if by_line else LONGEST_SENTENCE)

        found = [
            Segmented(one.opening, tokens.forms[start:end], tokens.texts[start:end], tokens.blanks[start:end], [], {})
            for one, (start, end) in zip(atomized, pairwise([0, *bounds.tolist()]), strict=True)
        ]
        sizes = np.diff(bounds, prepend=0)
        owners = np.repeat(np.arange(len(found)), sizes)
        places = np.arange(len(owners)) - (bounds - sizes)[owners]
        for owner, place in zip(owners[is_end].tolist(), places[is_end].tolist(), strict=True):
            found[owner].sentence_ends.append(place + 1)
        for index, own in words.items():
            found[owners[index]].words[int(places[index])] = own
        return found

    def multiword_tokens(self, forms: list[str]) -> dict[int, list[str]]:
        """The words of those tokens of a sentence that stand for several, by index."""
        if not self._learned.splits:
            return {}
        ends = np.arange(len(forms)) == len(forms) - 1
        tokens = Pieces(forms, forms, [" "] * len(forms), np.ones_like(ends), ends)
        return self._scorer.score_tokens(tokens, self._encoded(tokens))[1]

    def _encoded(self, pieces: Pieces) -> EncodedText | None:
        return EncodedText(pieces, self._read_text) if self._read_text else None

    def _sentence_ends(self, tokens: Pieces, log_odds: np.ndarray, ruled: np.ndarray) -> np.ndarray:
        log_odds[ruled == rules.NEVER] = -np.inf
        is_end = choose_ends(log_odds, self._learned.sentence_threshold) | (ruled == rules.ALWAYS) | tokens.ends
        rules.keep_markers_with_their_items(tokens, is_end)
        return is_end


def choose_ends(log_odds: np.ndarray, threshold: float) -> np.ndarray:
    """The gaps above the threshold, but not beside a likelier one unless they are likely themselves."""
    rivals = np.maximum(np.append(log_odds[1:], -np.inf), np.append(-np.inf, log_odds[:-1]))
    return (log_odds > threshold) & ((log_odds >= rivals) | (log_odds > 1))


def _split_long_stretches(is_end: np.ndarray, log_odds: np.ndarray, longest: int) -> None:
    bounds = np.append(0, np.flatnonzero(is_end) + 1)
    for start, end in pairwise(bounds.tolist()) if np.diff(bounds).max() > longest else ():
        while end - start > longest:
            start += longest // 2 + 1 + int(log_odds[start + longest // 2 : start + longest].argmax())
            is_end[start - 1] = True
