"""How the lemmas of each part of speech end, as every Estonian verb's does in "ma"."""

from collections import defaultdict
from collections.abc import Iterable

from parse_gym_parser.model.edit_scripts import lower

LONGEST_ENDING = 7


class LemmaEndings:
    def __init__(self, lemmas_and_upos: Iterable[tuple[str, str]]) -> None:
        self._endings: dict[str, set[str]] = defaultdict(set)
        for lemma, upos in set(lemmas_and_upos):
            low = lower(lemma)
            self._endings[upos].update(low[-size:] for size in range(1, LONGEST_ENDING + 1))

    def longest(self, lemma: str, upos: str) -> int:
        """How many of its last letters some known lemma with this UPOS ends in too."""
        low, known = lower(lemma), self._endings.get(upos, ())
        size = min(len(low), LONGEST_ENDING)
        while size and low[-size:] not in known:
            size -= 1
        return size
