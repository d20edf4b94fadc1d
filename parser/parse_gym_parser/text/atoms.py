"""Text as *atoms*, which no token splits, and the *blanks* between them.

An atom is a run of letters or of digits, one character of a script without spaces, an address, an emoji or any other
single character, each with its accents.
"""

from collections.abc import Mapping, Sequence
from itertools import compress, count, pairwise
from typing import NamedTuple

import regex

BLANK = r"[\s\p{Cc}\p{Cs}\u200b\ufeff]"
_UNSPACED = r"[\p{lb=ID}\p{lb=CJ}\p{lb=SA}]"
_ACCENT = r"[\p{M}\u200c\u200d\u00ad\p{GCB=V}\p{GCB=T}]"
_LETTER = rf"[\p{{L}}--{_UNSPACED}]"
# No character may fit two alternatives: a failing match would try them in every combination.
_URL = r"(?:https?://|ftp://|www\.)(?:[[!-~\w]--[\"<>()]]|\([!-'*-~]{0,99}\)){1,2000}(?<![.,;:!?'\]}*])"
_EMAIL = r"[a-zA-Z0-9][a-zA-Z0-9._+\-]{0,63}+@[a-zA-Z0-9\-]{1,63}(?:\.[a-zA-Z0-9\-]{1,63}){1,8}"
_EMOJI = r"(?=\p{Emoji_Presentation}|.\ufe0f|\p{Extended_Pictographic}[\u200d\p{Emoji_Modifier}])\X"
_WHOLE = rf"{_URL}|{_EMAIL}|{_EMOJI}"
_PLAIN_WORD = r"[a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f]{1,200}+(?= )"  # the commonest kind of run, found sooner
ATOM = regex.compile(
    rf"({_PLAIN_WORD}|(?!{BLANK})(?:{_WHOLE}|{_LETTER}[{_LETTER}{_ACCENT}]{{0,199}}|\d{{1,200}}|.){_ACCENT}*)",
    regex.V1 | regex.DOTALL,
)
is_whole_token = regex.compile(rf"(?:{_WHOLE}){_ACCENT}*", regex.V1).fullmatch
is_unspaced = regex.compile(_UNSPACED, regex.V1).match


class Atoms(NamedTuple):
    """`blanks[i]` follows `texts[i]`, and `opening` comes before the first. Any of these may be empty."""

    opening: str
    texts: list[str]
    blanks: list[str]


def atomize(text: str, cuts: Mapping[str, Sequence[int]]) -> Atoms:
    pieces = ATOM.split(text)
    texts, blanks = pieces[1::2], pieces[2::2]
    for index in reversed(list(compress(count(), map(cuts.__contains__, map(str.lower, texts))))) if cuts else ():
        run, places = texts[index], cuts[texts[index].lower()]
        if len(run) == len(run.lower()):
            texts[index : index + 1] = [run[start:end] for start, end in pairwise([0, *places, len(run)])]
            blanks[index:index] = [""] * len(places)
    return Atoms(pieces[0], texts, blanks)
