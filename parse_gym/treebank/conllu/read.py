"""Streaming readers for CoNLL-U and for one tokenized sentence a line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank.conllu import plus
from parse_gym.treebank.conllu.limits import MAX_SENTENCE_CHARACTERS
from parse_gym.treebank.conllu.rows import COLUMN_NAMES, TOO_MANY_WORDS, RowError, with_sent_id
from parse_gym.treebank.conllu.sentence import InvalidSentence, Sentence
from parse_gym.treebank.conllu.source import Pause, Source, source_name
from parse_gym.treebank.conllu.text import encoding_fault, read_line_batches
from parse_gym.trees.heads import MAX_WORDS

OnInvalid = Callable[[InvalidSentence], object]
WORD_GAP = re.compile(r"[ \t\u1680\u2000-\u2006\u2008-\u200a\u205f\u3000]")  # every space but those that forbid a break
Item = Sentence | InvalidSentence | Pause


def read_sentences(path: Source, *, gold: bool = False, on_invalid: OnInvalid | None = None) -> Iterator[Sentence]:
    """Stream the sentences of a CoNLL-U file, plain or gzipped: a path, "-" for standard input, or an open file.

    Args:
        gold: Demand a whole tree with one root. Otherwise faults in HEAD are ignored.
        on_invalid: Called with each refused sentence, in stream order, instead of raising its `FileError`.
    """
    return valid(scan_sentences(path, gold=gold), on_invalid)


def read_token_lines(path: Source, *, on_invalid: OnInvalid | None = None) -> Iterator[Sentence]:
    """Stream a file with one sentence a line and spaces or tabs between its words. Blank lines are skipped."""
    return valid(scan_token_lines(path), on_invalid)


def scan_sentences(path: Source, *, gold: bool = False) -> Iterator[Sentence | InvalidSentence]:
    """Like `read_sentences`, with each refused sentence in its place. Faults of the whole file still raise."""
    return (item for item in stream_sentences(path, gold) if not isinstance(item, Pause))


def scan_token_lines(path: Source) -> Iterator[Sentence | InvalidSentence]:
    """Like `read_token_lines`, with each refused line in its place, as a CoNLL-U comment."""
    return (item for item in stream_token_lines(path) if not isinstance(item, Pause))


def stream_sentences(
    path: Source, gold: bool = False, encoding: str | None = None, partial: bool = False
) -> Iterator[Item]:
    """`scan_sentences`, with the pauses of an open pipe. With `partial`, a gold tree may lack heads."""
    reader = _BlockReader(source_name(path), gold, partial)
    held: list[Sentence] = []  # comments that end the file are kept with the last sentence
    was_answered = False
    try:
        for block in _blocks(read_line_batches(path, encoding), reader):
            if (item := block if isinstance(block, Pause) else reader.read(*block)) is None:
                continue
            yield from held
            held, was_answered = [item] if isinstance(item, Sentence) else [], isinstance(item, Pause)
            if not held:
                yield item
    except FileError:
        yield from held
        raise
    closing = "".join(comment + "\n" for comment in reader.comments)
    if held:
        yield replace(held[0], _closing_comments=closing)
    elif was_answered and closing:
        yield Pause(closing)


def stream_token_lines(path: Source, encoding: str | None = None) -> Iterator[Item]:
    """`scan_token_lines`, with the pauses of an open pipe."""
    source, number = source_name(path), 0
    for lines in read_line_batches(path, encoding):
        if isinstance(lines, Pause):
            yield lines
            continue
        for line in lines:
            number += 1
            words = list(filter(str.strip, WORD_GAP.split(line)))
            if cause := encoding_fault(line) or (len(words) > MAX_WORDS and TOO_MANY_WORDS):
                yield InvalidSentence(FileError(source, cause, number), f"# skipped = {line}\n")
            elif words:
                sentence = Sentence.from_words(words)
                sentence.source, sentence.line = source, number
                yield sentence


def valid(items: Iterable[Item], on_invalid: OnInvalid | None) -> Iterator[Sentence]:
    for item in items:
        if isinstance(item, Sentence):
            yield item
        elif isinstance(item, Pause):
            continue
        elif on_invalid is None:
            raise item.error
        else:
            on_invalid(item)


def _blocks(batches: Iterable[list[str] | Pause], reader: "_BlockReader") -> Iterator[tuple[int, list[str]] | Pause]:
    """The runs of lines between blank ones, each with the number of its first."""
    block: list[str] = []
    start, size = 1, 0
    for lines in batches:
        if isinstance(lines, Pause):
            yield lines
            continue
        if any(map(str.isspace, lines)):
            lines = ["" if line.isspace() else line for line in lines]
        lines.append("")  # so that index always finds one
        position = 0
        while True:
            blank = lines.index("", position)
            run = lines[position:blank]
            block += run
            size += sum(map(len, run))
            if size > MAX_SENTENCE_CHARACTERS:
                raise reader.oversize_error(start, block)
            if blank == len(lines) - 1:
                break
            if block:
                yield start, block
                if not reader.comments:  # loose comments add up until a sentence takes them
                    size = 0
            start, block, position = start + len(block) + 1, [], blank + 1
    if block:
        yield start, block


class _BlockReader:
    """Turns blocks into sentences, remembering the declared columns and comments that wait for a sentence."""

    def __init__(self, source: str, gold: bool, partial: bool) -> None:
        self.source, self.gold, self.partial = source, gold, partial
        self.columns: tuple[str, ...] = COLUMN_NAMES
        self.comments: list[str] = []
        self.first_comment_line = 0

    def read(self, line: int, lines: list[str]) -> Sentence | InvalidSentence | None:
        """None stands for a block of comments only."""
        earlier_comments = len(self.comments)
        start = self.first_comment_line if earlier_comments else line
        self.first_comment_line = start
        try:
            rows = lines[self._take_comments(line, lines) :]
            self._check_encoding(line, lines)
            if not rows:
                return None
            item: Sentence | InvalidSentence = self._sentence(rows, start, line + len(lines) - len(rows))
        except _HeaderError:
            raise
        except FileError as error:
            item = InvalidSentence(error, "\n".join([*self.comments[:earlier_comments], *lines, "", ""]))
        self.comments = []
        return item

    def oversize_error(self, line: int, lines: list[str]) -> ParseGymError:
        """The first fault of a block too large to hold, which is usually more telling than its size."""
        item = self.read(line, lines[: 4 * MAX_WORDS])
        if isinstance(item, InvalidSentence):
            return item.error
        cause = f"the sentence is longer than the limit of {MAX_SENTENCE_CHARACTERS:,} characters"
        return FileError(self.source, cause, line)

    def _take_comments(self, line: int, lines: list[str]) -> int:
        for index, text in enumerate(lines):
            comment = text.lstrip(" \t").rstrip("\t")  # spreadsheets pad comments to ten cells
            if not comment.startswith("#") or (self.columns[0] != "ID" and "\t" in comment):
                return index
            if "global.columns" in comment and (columns := plus.declared_columns(comment)) is not None:
                if cause := plus.header_fault(columns):
                    raise _HeaderError(self.source, cause, line + index)
                self.columns = columns
                comment = comment if columns == COLUMN_NAMES else plus.PLAIN_HEADER
            self.comments.append(comment)
        return len(lines)

    def _check_encoding(self, line: int, lines: list[str]) -> None:
        if encoding_fault("".join(lines)):
            for number, text in enumerate(lines, line):
                if cause := encoding_fault(text):
                    raise FileError(self.source, with_sent_id(cause, self.comments), number)

    def _sentence(self, rows: list[str], start: int, first_row_line: int) -> Sentence:
        try:
            if self.columns != COLUMN_NAMES:
                rows = plus.plain_rows(rows, self.columns)
            sentence = Sentence._from_rows(self.comments, rows, self.source, start, first_row_line, compact=self.gold)
        except RowError as error:
            raise FileError(
                self.source, with_sent_id(error.cause, self.comments), first_row_line + error.index
            ) from None
        if self.gold:
            sentence.require_tree(partial=self.partial)
        return sentence


class _HeaderError(FileError):
    """Without its columns, nothing after a bad header can be read."""
