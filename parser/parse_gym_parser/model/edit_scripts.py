"""How a form becomes its lemma: an edit at each end of their longest common part, and a rule for capitals."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

LOWER, AS_FORM, CAPITAL = CASES = range(3)
MOST_CANDIDATES = 48  # for one form


class EditScript(NamedTuple):
    """All four are in lower case. The script *fits* a form that starts and ends with what it cuts."""

    cut_front: str
    add_front: str
    cut_back: str
    add_back: str

    @classmethod
    def between(cls, form: str, lemma: str) -> "EditScript":
        old, new = lower(form), lower(lemma)
        at, to, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
        return cls(old[:at], new[:to], old[at + size :], new[to + size :])

    def apply(self, form: str, case: int) -> str:
        stem = (form if case == AS_FORM else lower(form))[len(self.cut_front) : len(form) - len(self.cut_back)]
        lemma = self.add_front + stem + self.add_back
        return lemma[:1].upper() + lemma[1:] if case == CAPITAL else lemma


UNCHANGED = EditScript("", "", "", "")


def lower(text: str) -> str:
    """Keeps the length, which `str.lower` does not for the Turkish İ."""
    return text.replace("İ", "i").lower()


class ScriptIndex:
    """Finds the scripts that fit a form. They are numbered by their place in `scripts`, the commonest first."""

    def __init__(self, scripts: Sequence[EditScript]) -> None:
        self._by_ending: dict[str, dict[str, list[int]]] = {}
        for number, script in enumerate(scripts):
            self._by_ending.setdefault(script.cut_back, {}).setdefault(script.cut_front, []).append(number)
        self._scripts, self._longest_ending = scripts, max(map(len, self._by_ending), default=0)

    def candidates(self, form: str) -> list[int]:
        low, found = lower(form), []
        for size in range(min(len(low), self._longest_ending) + 1):
            rest = low[: len(low) - size]
            for front, numbers in self._by_ending.get(low[len(rest) :], {}).items():
                if rest == front:  # no stem is left, so the script must add something
                    found += [one for one in numbers if self._scripts[one].add_front or self._scripts[one].add_back]
                elif rest.startswith(front):
                    found += numbers
        return sorted(found)[:MOST_CANDIDATES]
