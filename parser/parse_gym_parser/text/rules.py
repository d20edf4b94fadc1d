"""Breaks that no treebank need teach, in any language: around file names, citation marks and named abbreviations."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import regex

from parse_gym.errors import ParseGymError, option
from parse_gym_parser.model.spelling import folded
from parse_gym_parser.text.atoms import Pieces, clean_form
from parse_gym_parser.text.layout import is_list_marker

NEVER, OPEN, ALWAYS = -1, 0, 1
MOST_TOKENS_A_MARKER = 3
SENTENCE_OPENERS = ("ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "PRON", "SCONJ")

_SEPARATORS = np.array(["", " ", "\n"], object)
_ALPHANUMERIC = r"[\w--[\p{lb=ID}\p{lb=CJ}\p{lb=SA}]]"
_DOTTED = regex.compile(r"\.[a-zA-Z](?<=(\S*))\S*")  # it starts with the dot, which is quick to find
_FILE_OR_DOMAIN = regex.compile(
    rf"(?<!{_ALPHANUMERIC}){_ALPHANUMERIC}++(?:[\-./\\]{_ALPHANUMERIC}++){{1,20}}"
    r"(?<=\.(?P<ending>[a-z][a-z0-9]{0,6}|[A-Z][A-Z0-9]{1,3}))(?:/[\w\-./?=&%#~+]*[\w/])?",
    regex.V1,
)
# As in "i.e" and "5 p.m. on Monday", or a spaced ellipsis. A small treebank may have no dot that ends no sentence.
_INNER_DOTS = regex.compile(r"\.(?:\p{L}{1,2}\.(?= \p{Ll})| \. \.(?= \p{Ll})|(?<!\.\.)(?=\p{Ll}))")
_MARK = r"\[(?:\^?\d{1,4}(?:[,;–\-] ?\d{1,4}){0,20}|\p{Ll}[\p{L}\d ?]{0,29}|[*†‡])\](?::\d{1,4})?"
_NUMBERED_MARK = r" \[\d{1,4}(?:[,;–\-] ?\d{1,4}){0,20}\]"
_CITED = regex.compile(
    rf"[.!?…。！？؟।۔][\"'\p{{Pf}}\p{{Pi}})]{{0,3}}(?P<marks>{_MARK}|{_NUMBERED_MARK}|[⁰¹²³⁴-⁹†‡][⁰¹²³⁴-⁹†‡,]*+){{1,50}}+"
    r"(?P<next> ?[\p{L}\p{N}\p{Pi}\p{Ps}\"'¿¡\n])?"
)


class Breaks:
    """For the gap after each atom, whether a token and a sentence end there: `NEVER`, `ALWAYS`, or `OPEN` to the model.

    Attributes:
        text: The atoms in one string, in which the rules find their spans.
    """

    def __init__(self, atoms: Pieces) -> None:
        count, is_parted = len(atoms.forms), atoms.ends | atoms.spaces
        pieces = [""] * (2 * count)
        pieces[::2], pieces[1::2] = atoms.forms, _SEPARATORS[is_parted.astype(int) + atoms.ends].tolist()
        self.text = "".join(pieces)
        self._ends = np.cumsum(np.fromiter(map(len, atoms.forms), int, count) + is_parted) - is_parted
        self.tokens, self.sentences = np.full((2, count), OPEN, np.int8)

    def inside(self, start: int, end: int) -> slice:
        return slice(self._ends.searchsorted(start, "right"), self._ends.searchsorted(end))

    def at(self, offset: int) -> slice:
        """The gap after the atom that ends there, if one does."""
        return self.inside(offset - 1, offset + 1)


def find_breaks(atoms: Pieces, lexicon: Mapping[str, str], abbreviations: regex.Pattern | None) -> Breaks:
    breaks = Breaks(atoms)
    _join_names(breaks, lexicon)
    for found in abbreviations.finditer(breaks.text) if abbreviations else ():
        breaks.tokens[breaks.inside(*found.span("name"))] = NEVER
        breaks.tokens[breaks.at(found.end())], breaks.sentences[breaks.at(found.end())] = ALWAYS, NEVER
    for found in _INNER_DOTS.finditer(breaks.text):
        breaks.sentences[breaks.inside(found.start(), found.end() + 1)] = NEVER
    _attach_citations(breaks)
    return breaks


def abbreviation_pattern(anywhere: Sequence[str], final: Sequence[str] = ()) -> regex.Pattern | None:
    """The `final` ones count only before a number or a small letter."""
    contexts = {"": _spellings(anywhere), r"(?= ?\(?\d|[,;:]| \p{Ll})": _spellings(final)}
    choices = [
        rf"(?<=(?<![\w.])(?P<name>{'|'.join(map(regex.escape, sorted(own)))})){after}"
        for after, own in contexts.items()
        if own
    ]
    return regex.compile(rf"\.(?:{'|'.join(choices)})") if choices else None  # the dot is quick to find


def _spellings(abbreviations: Sequence[str]) -> set[str]:
    """Each as it is written, and with a capital. Its last dot may be left out."""
    if not all(isinstance(one, str) and any(map(str.isalnum, one)) for one in abbreviations):
        raise ParseGymError(f'{option("abbreviations")} must be words, such as "Prof." and "Fig."')
    dotted = set()
    for one in abbreviations:  # of "et al." and "z. B.", each part that has a dot
        dotted |= {part for part in (clean_form(one).removesuffix(".") + ".").split() if part.endswith(".")}
    return dotted | {one[0].upper() + one[1:] for one in dotted}


def _join_names(breaks: Breaks, lexicon: Mapping[str, str]) -> None:
    for run in _DOTTED.finditer(breaks.text):
        for found in _FILE_OR_DOMAIN.finditer(breaks.text, run.start(1), run.end()):
            name, has_dot = found[0], breaks.text[found.end()] == "."
            is_abbreviation = has_dot and (min(map(len, name.split("."))) <= 1 or folded(name) + "." in lexicon)
            if not is_abbreviation and not _lacks_a_space(name, found["ending"], lexicon):
                breaks.tokens[breaks.inside(*found.span())] = NEVER
                if has_dot:
                    breaks.tokens[breaks.at(found.end())] = ALWAYS


def _lacks_a_space(name: str, ending: str, lexicon: Mapping[str, str]) -> bool:
    """As in "5.place" or "it was good.the end". Endings of two letters are countries' far more often than words."""
    stem = name.removesuffix(f".{ending}")
    if stem.replace(".", "").isdigit():
        return len(ending) != 3
    return len(ending) != 2 and lexicon.get(folded(ending), "").startswith(SENTENCE_OPENERS)


def _attach_citations(breaks: Breaks) -> None:
    """Marks after a full stop belong to its sentence, which ends after them unless a small letter follows."""
    for found in _CITED.finditer(breaks.text):
        stop, end, following = found.start(), found.end("marks"), found["next"] or ""
        goes_on = not following or following[-1].islower()
        if goes_on and found.captures("marks")[0][0] == " ":  # "[4] shows that" may start a sentence
            continue
        for start, _ in found.spans("marks"):
            breaks.tokens[breaks.at(start)] = ALWAYS
        breaks.tokens[breaks.at(end)] = ALWAYS
        breaks.sentences[breaks.inside(stop, end + 1)] = NEVER
        if not goes_on:
            breaks.sentences[breaks.at(end)] = ALWAYS
            if breaks.text[stop - 2 : stop].isalnum():  # but "U.S." keeps its dot
                breaks.tokens[breaks.at(stop)] = ALWAYS


def keep_markers_with_their_items(tokens: Pieces, is_end: np.ndarray) -> None:
    """The "2." of a list, or an initial, is no sentence by itself."""
    for start, end in pairwise([0, *(np.flatnonzero(is_end) + 1).tolist()]):
        if end - start <= MOST_TOKENS_A_MARKER and is_list_marker("".join(tokens.forms[start:end])):
            is_end[end - 1] = tokens.ends[end - 1]
