"""Bytes to lines: standard input, gzip, byte-order marks and every kind of line end."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeGuard

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import StrPath
from parse_gym.treebank.conllu.limits import MAX_LINE_CHARACTERS

Source = StrPath | IO[Any]
"""A path, "-" for standard input, or an open file."""

CHUNK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
FOREIGN_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
MAGIC_BYTES = max(map(len, FOREIGN_FORMATS))
# CR CR LF is what CRLF becomes when a Windows program writes it in text mode.
LINE_END = re.compile(r"\r\r?\n|\r")
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def is_source(value: object) -> TypeGuard[Source]:
    return isinstance(value, str | os.PathLike) or hasattr(value, "read")


def source_name(path: Source) -> str:
    """How messages name `path`. A file's text in place of its name is refused."""
    if not isinstance(path, str | os.PathLike):
        if not is_source(path):
            raise ParseGymError(f"expected a path or an open file, not a {type(path).__name__}")
        return name if isinstance(name := getattr(path, "name", None), str) else "the open file"
    if isinstance(path, str) and re.search("[\t\n]", path) and not os.path.lexists(path):
        raise ParseGymError("this is text, not the name of a file: to read it, pass io.StringIO(text)")
    return "standard input" if path == "-" else os.fspath(path)


def read_lines(path: Source) -> Iterator[str]:
    """Stream the decoded lines of a text file, without their ends. "-" is standard input."""
    for number, line in enumerate(chain.from_iterable(read_line_batches(path)), 1):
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


def read_line_batches(path: Source) -> Iterator[list[str]]:
    """Lines, a few at a time. Bytes that are not UTF-8 stay as surrogates, so that they can be written back."""
    source, lines_read, unfinished = source_name(path), 0, ""
    too_long = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
    try:
        for text in _decoded_chunks(path):
            text = unfinished + text
            held = min(2, len(text) - len(text.rstrip("\r")))  # the LF may come with the next chunk
            lines = _split_lines(text[: len(text) - held])
            if len(lines[0]) > MAX_LINE_CHARACTERS:  # no other line is longer than a chunk
                raise FileError(source, too_long, lines_read + 1)
            unfinished = lines.pop() + "\r" * held
            lines_read += len(lines)
            yield lines
    except UnicodeDecodeError as error:
        before = unfinished + error.object[: error.start].decode(error.encoding)
        cause = f"invalid {error.encoding.upper()}: {error.reason}"
        raise FileError(source, cause, lines_read + len(_split_lines(before))) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(source, f"the gzip data is cut short or damaged ({error})", lines_read + 1) from error
    if unfinished:
        yield _split_lines(unfinished)[:1]


def _split_lines(text: str) -> list[str]:
    if "\r" in text:
        text = LINE_END.sub("\n", text)
    lines = text.split("\n")  # not splitlines, which also breaks at U+2028 and others that words may hold
    if "\ufeff" in text:  # files that were joined keep a mark each
        return [line.lstrip("\ufeff") for line in lines]
    return lines


def _decoded_chunks(path: Source) -> Iterator[str]:
    if not isinstance(path, str | os.PathLike) and isinstance(path.read(0), str):
        yield from iter(lambda: path.readline(CHUNK_BYTES), "")
        return
    with _open_unpacked(path) as stream:
        chunk = stream.read(MAGIC_BYTES)
        for magic, kind in FOREIGN_FORMATS.items():
            if chunk.startswith(magic):
                raise FileError(source_name(path), f"this is {kind}; only plain text and gzip are read")
        encoding = next((name for mark, name in MARKED_ENCODINGS.items() if chunk.startswith(mark)), "utf-8")
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if encoding == "utf-8" else "strict")
        while chunk:
            yield decoder.decode(chunk)
            chunk = stream.read1(CHUNK_BYTES)
        yield decoder.decode(b"", final=True)


@contextmanager
def _open_unpacked(path: Source) -> Iterator[io.BufferedIOBase]:
    with ExitStack() as stack:
        if isinstance(path, str | os.PathLike):
            stream = sys.stdin.buffer if path == "-" else stack.enter_context(_open(path))
        else:
            stream = path
        start = stream.read(len(GZIP_MAGIC))
        rewound = io.BufferedReader(_Rewound(start, stream), CHUNK_BYTES)
        yield stack.enter_context(gzip.GzipFile(fileobj=rewound)) if start == GZIP_MAGIC else rewound


def _open(path: StrPath) -> IO[bytes]:
    try:
        return Path(path).open("rb")
    except FileNotFoundError as error:
        raise FileError(path, "no such file") from error
    except OSError as error:
        cause = "is a folder; name a file" if Path(path).is_dir() else f"cannot be read: {error.strerror}"
        raise FileError(path, cause) from error


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back. A pipe cannot seek, and may show `peek` too few."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._read = io.BytesIO(start), getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or io.BytesIO(self._read(len(buffer))).readinto(buffer)
