"""Bytes to text, and text to lines."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from parse_gym.errors import FileError, ParseGymError, option
from parse_gym.treebank.conllu.limits import MAX_LINE_CHARACTERS
from parse_gym.treebank.conllu.source import CHUNK_BYTES, Pause, Source, byte_chunks, source_name

# Spreadsheets save CoNLL-U in these. UTF-32 comes first because its little-endian mark starts with that of UTF-16.
MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# CR CR LF is what CRLF becomes when a Windows program writes it in text mode.
LINE_END = re.compile(r"\r\r?\n|\r")
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
GZIP_FAULTS = (EOFError, zlib.error, gzip.BadGzipFile)


def read_text(path: Source, encoding: str = "utf-8") -> Iterator[str | Pause]:
    """Stream running text just as it is, in pieces of any length."""
    source, line, advice = source_name(path), 1, f"name the file's encoding with {option('encoding', 'NAME')}"
    try:
        for text in _decoded_chunks(path, encoding):
            if isinstance(text, str):
                if "\0" in text:
                    line += text.partition("\0")[0].count("\n")
                    raise FileError(source, f"NUL byte: this is binary, or else {advice}", line)
                line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        cause = f"invalid {encoding.upper()} (byte 0x{error.object[error.start]:02x}): {advice}"
        raise FileError(source, cause, line + _text_before(error).count("\n")) from error
    except GZIP_FAULTS as error:
        raise FileError(source, _gzip_fault(error), line) from error


def read_lines(path: Source, encoding: str | None = None) -> Iterator[str]:
    """Stream the decoded lines of a text file, without their ends. "-" is standard input."""
    batches = (lines for lines in read_line_batches(path, encoding) if isinstance(lines, list))
    for number, line in enumerate(chain.from_iterable(batches), 1):
        if cause := encoding_fault(line):
            raise FileError(source_name(path), cause, number)
        yield line


def encoding_fault(text: str) -> str | None:
    """Why `text`, from `read_line_batches`, is not text, or None if it is."""
    try:
        text.encode()  # far faster than the search below
        if "\0" not in text:
            return None
    except UnicodeEncodeError:
        pass
    character = NOT_TEXT.findall(text)[0]
    if character == "\0":
        return "NUL byte: this is binary, or UTF-16 without a byte-order mark; save the file as UTF-8"
    return f"invalid UTF-8 (byte 0x{ord(character) & 0xFF:02x}); save the file as UTF-8"


def read_line_batches(path: Source, encoding: str | None = None) -> Iterator[list[str] | Pause]:
    """Lines, a few at a time. Without an encoding, bytes that are not UTF-8 stay as surrogates, to be written back."""
    source, lines_read, unfinished = source_name(path), 0, ""
    too_long = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
    try:
        for text in _decoded_chunks(path, encoding):
            if isinstance(text, Pause):
                yield text
                continue
            text = unfinished + text
            held = min(2, len(text) - len(text.rstrip("\r")))  # the LF may come with the next chunk
            lines = _split_lines(text[: len(text) - held])
            if len(lines[0]) > MAX_LINE_CHARACTERS:  # no other line is longer than a chunk
                raise FileError(source, too_long, lines_read + 1)
            unfinished = lines.pop() + "\r" * held
            lines_read += len(lines)
            yield lines
    except UnicodeDecodeError as error:
        cause = f"invalid {(encoding or error.encoding).upper()}: {error.reason}"
        raise FileError(source, cause, lines_read + len(_split_lines(unfinished + _text_before(error)))) from error
    except GZIP_FAULTS as error:
        raise FileError(source, _gzip_fault(error), lines_read + 1) from error
    if unfinished:
        yield _split_lines(unfinished)[:1]


def _text_before(error: UnicodeDecodeError) -> str:
    return error.object[: error.start].decode(error.encoding, "replace")


def _gzip_fault(error: Exception) -> str:
    return f"the gzip data is cut short or damaged ({error})"


def _split_lines(text: str) -> list[str]:
    if "\r" in text:
        text = LINE_END.sub("\n", text)
    lines = text.split("\n")  # not splitlines, which also breaks at U+2028 and others that words may hold
    if "\ufeff" in text:  # files that were joined keep a mark each
        return [line.lstrip("\ufeff") for line in lines]
    return lines


def _decoded_chunks(path: Source, encoding: str | None) -> Iterator[str | Pause]:
    if not isinstance(path, str | os.PathLike) and isinstance(path.read(0), str):
        yield from iter(lambda: path.readline(CHUNK_BYTES), "")
        return
    chunks: Iterable[bytes | Pause] = byte_chunks(path)
    first, errors = next(iter(chunks), b""), "strict"
    if encoding is None and isinstance(first, bytes):
        encoding = next((name for mark, name in MARKED_ENCODINGS.items() if first.startswith(mark)), None)
    if encoding is None:
        encoding, errors = "utf-8", "surrogateescape"
    try:
        "a".encode(encoding)  # this refuses codecs such as base64 too
    except LookupError:
        raise ParseGymError(f"{option('encoding', encoding)}: no such encoding; try cp1252 or utf-16") from None
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    for chunk in chain([first], chunks):
        yield chunk if isinstance(chunk, Pause) else decoder.decode(chunk)
    yield decoder.decode(b"", final=True)
