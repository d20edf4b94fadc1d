"""What the layout of a document says: where its paragraphs end, and which line ends were meant."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from parse_gym.errors import ParseGymError
from parse_gym.treebank.conllu.source import Pause
from parse_gym_parser.text.atoms import BLANK, Atoms, is_unspaced

_LINE_END = r"(?>\r\r?\n|[\n\r\x0b\x85\u2028])"
_PARAGRAPH_END = rf"{_LINE_END}[{BLANK}--[\n\r\x0b\x85\u2028]]*+{_LINE_END}|[\x0c\u2029]"
LINE_END, BLANKS = regex.compile(rf"{_LINE_END}|[\x0c\u2029]"), regex.compile(f"{BLANK}*")
UNIT_ENDS = {False: regex.compile(_PARAGRAPH_END, regex.V1), True: LINE_END}
PARAGRAPH_END = UNIT_ENDS[False]
LONGEST_PASSAGE = 20_000  # characters
NARROWEST_WRAP, SHORT_LINE = 40, 0.75


class Passage(NamedTuple):
    """A paragraph, or a line where each is a sentence, with the blanks after it. A long one comes in parts.

    Attributes:
        start: Its offset in the document.
        is_cut: Whether it goes on beyond `text`.
    """

    text: str
    start: int
    is_cut: bool


class Passages:
    """Cuts a stream of text into passages, at places that depend on the text alone and not on how it arrives."""

    def __init__(self, pieces: Iterable[str | Pause], by_line: bool) -> None:
        self._pieces, self._end = pieces, UNIT_ENDS[by_line]
        self._text, self._start, self._at = "", 0, 0  # the text in hand, its offset, and how far it has been used

    def batches(self) -> Iterator[list[Passage] | Pause]:
        """A passage that is cut ends its batch."""
        for piece in self._pieces:
            if isinstance(piece, str):
                self._text, self._start, self._at = self._text[self._at :] + piece, self._start + self._at, 0
            elif not isinstance(piece, Pause):
                raise ParseGymError(f"expected text in strings, not in a {type(piece).__name__}")
            yield from self._finished(is_paused=isinstance(piece, Pause))
            if isinstance(piece, Pause):
                yield piece
        if BLANKS.match(self._text, self._at).end() < len(self._text):
            yield [self._take(len(self._text), is_cut=False)]

    def put_back(self, characters: int) -> None:
        """The end of the last passage, which was cut, is to come again."""
        self._at -= characters

    def _finished(self, is_paused: bool) -> Iterator[list[Passage]]:
        text, batch, size = self._text, [], 0
        while (first := BLANKS.match(text, self._at).end()) < len(text):
            limit = first + LONGEST_PASSAGE
            found = self._end.search(text, first, limit)
            if found is None and limit >= len(text):
                break
            end = BLANKS.match(text, found.end() if found else limit).end()
            if end == len(text) and not (found and is_paused):  # more blanks may follow
                break
            is_cut = self._end.search(text, first, end) is None
            batch.append(self._take(end, is_cut))
            if is_cut or (size := size + len(batch[-1].text)) > LONGEST_PASSAGE:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _take(self, end: int, is_cut: bool) -> Passage:
        start, self._at = self._at, end
        return Passage(self._text[start:end], self._start + start, is_cut)


def line_ends(atoms: Atoms) -> tuple[list[int], list[int]]:
    """The atoms that end a heading or an item, and those after which a wrapped line needs no space.

    A wrapped line ends because the next word does not fit. If it would have, by the lines around, the end was meant.
    """
    texts, blanks = atoms.texts, atoms.blanks
    kinds = {blank for blank in set(blanks[:-1]) if LINE_END.search(blank)}
    if not kinds:
        return [], []
    ends = [index for index, blank in enumerate(blanks[:-1]) if blank in kinds]
    lines = [
        "".join(map(str.__add__, texts[start + 1 : end], blanks[start + 1 : end])) + texts[end]
        for start, end in zip([-1, *ends], [*ends, len(texts) - 1], strict=True)
    ]
    meant, seamless = [], []
    for number, end in enumerate(ends):
        last, following = texts[end], texts[end + 1]
        needed = len(lines[number]) + 1 + len(following if is_unspaced(following) else lines[number + 1].split()[0])
        width = max(map(len, lines[max(number - 2, 0) : number + 3]))
        is_short = needed <= (width if needed < NARROWEST_WRAP else SHORT_LINE * width)
        if is_short and not following[0].islower() and last not in (",", "，", "、"):
            meant.append(end)
        elif is_unspaced(last) and is_unspaced(following):
            seamless.append(end)
    return meant, seamless
