"""The trained segmenter: from passages of text to tokens, sentences and the words of multiword tokens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from parse_gym_parser.model.segmentation import Segmentation
from parse_gym_parser.text.atoms import Atoms, atomize
from parse_gym_parser.text.gap_features import SENTENCE_TEMPLATES, TOKEN_TEMPLATES, GapFeatures, feature_hashes, scores
from parse_gym_parser.text.layout import line_ends
from parse_gym_parser.text.multiword import Splitter

MOST_ATOMS_A_TOKEN = 40
LONGEST_SENTENCE, LONGEST_LINE = 400, 600  # tokens; a longer stretch is split at its likeliest gaps


class Pieces(NamedTuple):
    """The atoms or the tokens of some passages, end to end.

    Attributes:
        forms: As the model sees them. `texts` are as written, and `blanks` follow them.
        spaces: Whether the blank counts as a space.
        ends: True at the end of each passage, and of each heading.
    """

    forms: list[str]
    texts: list[str]
    blanks: list[str]
    spaces: np.ndarray
    ends: np.ndarray


class Segmented(NamedTuple):
    """The index after the last token of each sentence and of each passage, and the words of multiword tokens."""

    tokens: Pieces
    sentence_ends: list[int]
    passage_ends: list[int]
    words: dict[int, list[str]]
    openings: list[str]


class Segmenter:
    def __init__(self, learned: Segmentation) -> None:
        self._learned, self._features = learned, GapFeatures(learned.lexicon, learned.cuts)
        self._splitter = Splitter(learned.splits, learned.lexicon)

    def segment(self, passages: Sequence[str], by_line: bool = False) -> Segmented:
        """Each passage must have some text. With `by_line`, each is one sentence."""
        learned, atomized = self._learned, [atomize(text, self._learned.cuts) for text in passages]
        atoms = line_of_atoms(atomized)
        gaps, hashes = token_features(self._features, atoms, learned.spaces_in_words)
        is_last = np.ones(len(atoms.forms), bool)
        is_last[gaps] = scores(learned.weights["tokens"], hashes) > 0
        _split_long_stretches(is_last, np.zeros(len(is_last)), MOST_ATOMS_A_TOKEN)
        tokens = join_atoms(atoms, is_last)
        line, places = self._features.line_up(tokens.forms, tokens.spaces, tokens.ends)
        likelihoods = scores(learned.weights["sentences"], feature_hashes(line, places, SENTENCE_TEMPLATES))
        likelihoods[tokens.ends] = -np.inf  # so that no passage's choices depend on its neighbours
        for gap in np.flatnonzero(likelihoods > learned.sentence_threshold).tolist():
            if _is_inner_dot(tokens, gap):
                likelihoods[gap] = -np.inf
        is_end = tokens.ends | (not by_line and choose_ends(likelihoods, learned.sentence_threshold))
        _split_long_stretches(is_end, likelihoods, LONGEST_LINE if by_line else LONGEST_SENTENCE)
        words: dict[int, list[str]] = {}
        if learned.splits:
            candidates, hashes = self._splitter.features(tokens.forms, line, places)
            rated = scores(learned.weights["splits"], hashes)
            words = {candidates[at][0]: candidates[at][1].words for at in np.argsort(rated)[(rated <= 0).sum() :]}
        passage_ends = np.cumsum(is_last)[np.cumsum([len(one.texts) for one in atomized]) - 1].tolist()
        openings = [one.opening for one in atomized]
        return Segmented(tokens, (np.flatnonzero(is_end) + 1).tolist(), passage_ends, words, openings)


def line_of_atoms(passages: Sequence[Atoms]) -> Pieces:
    texts: list[str] = []
    blanks, ends, seamless = [], [], []
    for atoms in passages:
        meant, wrapped = line_ends(atoms)
        ends += [len(texts) + index for index in [*meant, len(atoms.texts) - 1]]
        seamless += [len(texts) + index for index in wrapped]
        texts += atoms.texts
        blanks += atoms.blanks
    spaces, is_end = np.fromiter(map(bool, blanks), bool, len(blanks)), np.zeros(len(texts), bool)
    spaces[seamless], is_end[ends] = False, True
    forms = texts if is_normalized("NFC", " ".join(texts)) else [normalize("NFC", text) for text in texts]
    return Pieces(forms, texts, blanks, spaces, is_end)


def token_features(features: GapFeatures, atoms: Pieces, spaces_in_words: bool) -> tuple[np.ndarray, np.ndarray]:
    """The atoms after which a token may go on, and those gaps' features."""
    line, places = features.line_up(atoms.forms, atoms.spaces, atoms.ends)
    is_settled = atoms.ends | (line["w"][places] | line["w"][places + 1]).astype(bool)
    gaps = np.flatnonzero(~is_settled & (spaces_in_words | ~atoms.spaces))
    return gaps, feature_hashes(line | features.known_words(line["f"]), places[gaps], TOKEN_TEMPLATES)


def join_atoms(atoms: Pieces, is_last: np.ndarray) -> Pieces:
    forms, texts, blanks = list(atoms.forms), list(atoms.texts), atoms.blanks
    for index in np.flatnonzero(~is_last).tolist():
        forms[index + 1] = forms[index] + " " * int(atoms.spaces[index]) + forms[index + 1]
        texts[index + 1] = texts[index] + blanks[index] + texts[index + 1]
    kept = np.flatnonzero(is_last).tolist()
    columns = (list(map(column.__getitem__, kept)) for column in (forms, texts, blanks))
    return Pieces(*columns, atoms.spaces[is_last], atoms.ends[is_last])  # type: ignore[arg-type, call-arg]


def _is_inner_dot(tokens: Pieces, at: int) -> bool:
    """As in "notes.txt", and twice in "5 p.m. on Monday". A small treebank may have no dot that ends no sentence."""

    def is_tight_dot(place: int) -> bool:
        return place >= 0 and tokens.forms[place] == "." and not (tokens.spaces[place] or tokens.ends[place])

    closes_run = tokens.forms[at] == "." and is_tight_dot(at - 2) and tokens.forms[at - 1].isalpha()
    return tokens.forms[at + 1][0].islower() and (is_tight_dot(at) or closes_run)


def choose_ends(likelihoods: np.ndarray, threshold: float) -> np.ndarray:
    """The gaps above the threshold, but not beside a likelier one unless they are likely themselves."""
    rivals = np.maximum(np.append(likelihoods[1:], -np.inf), np.append(-np.inf, likelihoods[:-1]))
    return (likelihoods > threshold) & ((likelihoods >= rivals) | (likelihoods > 1))


def _split_long_stretches(is_end: np.ndarray, likelihoods: np.ndarray, longest: int) -> None:
    bounds = np.append(0, np.flatnonzero(is_end) + 1)
    for start, end in pairwise(bounds.tolist()) if np.diff(bounds).max() > longest else ():
        while end - start > longest:
            start += longest // 2 + 1 + int(likelihoods[start + longest // 2 : start + longest].argmax())
            is_end[start - 1] = True
