"""From a stream of raw text to CoNLL-U sentences that record where each token stood."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, count
from operator import add, ne

from parse_gym.treebank import Sentence
from parse_gym.treebank.conllu.rows import FORM, ID, MISC, NUMERALS, WIDTH
from parse_gym.treebank.conllu.source import Pause
from parse_gym.treebank.conllu.spacing import escape
from parse_gym_parser.text.document_ids import document_id
from parse_gym_parser.text.layout import LINE_END, PARAGRAPH_END, Passage, Passages
from parse_gym_parser.text.segmenter import Segmented, Segmenter

UNSURE_TAIL = 500  # characters before a cut, where the segmenter has not seen all that it needs
USUAL_SPACING = {" ": "", "": "SpaceAfter=No|"}


class Document:
    """One text's sentences. Their ids count from 1 or, where each line is a sentence, give the line."""

    def __init__(self, segmenter: Segmenter, name: str, by_line: bool = False) -> None:
        self._segmenter, self._id, self._by_line = segmenter, document_id(name), by_line
        self._number, self._part, self._line = 0, 0, 1
        self._opening = [f"# newdoc id = {self._id}", "# newpar"]
        self._after_return = False

    def sentences(self, pieces: Iterable[str | Pause]) -> Iterator[Sentence | Pause]:
        passages = Passages(pieces, self._by_line)
        for batch in passages.batches():
            if isinstance(batch, Pause):
                yield batch
                continue
            found = self._segmenter.segment([passage.text for passage in batch], self._by_line)
            miscs, starts = _miscs(found, batch)
            ends = found.sentence_ends
            if batch[-1].is_cut:
                cut, first = batch[-1].start + len(batch[-1].text), [0, *found.passage_ends][-2]
                sure = bisect_right(starts, cut - UNSURE_TAIL, first) - 1
                if (kept := [end for end in ends if end <= sure]) and kept[-1] > first:
                    ends = kept
                    passages.put_back(cut - starts[ends[-1]])
            yield from self._build(found, miscs, ends)

    def _build(self, found: Segmented, miscs: list[str], ends: list[int]) -> Iterator[Sentence]:
        tokens, openings = found.tokens, dict(zip([0, *found.passage_ends], found.openings, strict=False))
        spaced = [form + " " if blank else form for form, blank in zip(tokens.forms, tokens.blanks, strict=True)]
        multiword = sorted(found.words)
        for start, end in zip([0, *ends], ends, strict=False):
            self._pass_blanks(openings.get(start, ""))
            text = "".join(spaced[start:end]).rstrip(" ")
            comments = (*self._opening, f"# sent_id = {self._id}-{self._next_number()}", f"# text = {text}")
            own = multiword[bisect_right(multiword, start - 1) : bisect_right(multiword, end - 1)]
            words = {index - start: found.words[index] for index in own}
            yield _sentence(tokens.forms[start:end], miscs[start:end], words, comments)
            self._opening, self._after_return = [], False
            self._pass_blanks(tokens.blanks[end - 1])

    def _next_number(self) -> str:
        """The parts of a line that is too long for one sentence are numbered too."""
        number = self._line if self._by_line else self._number + 1
        self._number, self._part = number, self._part + 1 if number == self._number else 1
        return str(number) if self._part == 1 else f"{number}.{self._part}"

    def _pass_blanks(self, blanks: str) -> None:
        if blanks not in USUAL_SPACING:
            is_split_line_end = self._after_return and blanks[0] == "\n"  # a pipe paused in it
            self._line += len(LINE_END.findall(blanks)) - is_split_line_end
            self._after_return = blanks[-1] == "\r"
            if PARAGRAPH_END.search(blanks) and not self._opening:
                self._opening = ["# newpar"]


def _miscs(found: Segmented, passages: list[Passage]) -> tuple[list[str], list[int]]:
    """Each token's MISC, and its offset."""
    tokens, firsts = found.tokens, [0, *found.passage_ends]
    starts: list[int] = []
    sizes = list(map(len, tokens.texts))
    steps = list(map(add, sizes, map(len, tokens.blanks)))
    for passage, opening, first, end in zip(passages, found.openings, firsts, found.passage_ends, strict=False):
        starts += accumulate(steps[first : end - 1], initial=passage.start + len(opening))
    spacing = {blank: USUAL_SPACING.get(blank, f"SpacesAfter={escape(blank)}|") for blank in set(tokens.blanks)}
    marks = list(map(spacing.__getitem__, tokens.blanks))
    if not tokens.blanks[-1] and not passages[-1].is_cut:  # the validator refuses SpaceAfter=No before a newdoc
        marks[-1] = "SpacesAfter=|"
    for first, opening in zip(firsts, found.openings, strict=False):
        marks[first] += f"SpacesBefore={escape(opening)}|" if opening else ""
    for index in compress(count(), map(ne, tokens.forms, tokens.texts)):
        marks[index] = f"OriginalForm={escape(tokens.texts[index])}|{marks[index]}"
    return [f"{mark}TokenRange={at}:{at + size}" for mark, at, size in zip(marks, starts, sizes, strict=True)], starts


def _sentence(forms: list[str], miscs: list[str], words: dict[int, list[str]], comments: tuple[str, ...]) -> Sentence:
    others, added = [], 0
    for index, own in words.items():
        at = index + added
        others.append((at, "\t".join([f"{at + 1}-{at + len(own)}", forms[at], *"_" * (WIDTH - 3), miscs[at]])))
        forms[at : at + 1], miscs[at : at + 1], added = own, ["_"] * len(own), added + len(own) - 1
    size, cells = len(forms), ["_"] * (WIDTH * len(forms))
    cells[ID::WIDTH], cells[FORM::WIDTH], cells[MISC::WIDTH] = NUMERALS[1 : size + 1], forms, miscs
    return Sentence(forms, ["_"] * size, ["_"] * size, [None] * size, ["_"] * size, comments, cells, tuple(others))
