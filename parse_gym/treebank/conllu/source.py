"""From a path, standard input or an open file to its bytes, unpacked, as they arrive."""

import codecs
import gzip
import io
import os
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeGuard

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import StrPath

Source = StrPath | IO[Any]
"""A path, "-" for standard input, or an open file."""

CHUNK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
FOREIGN_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"%PDF-1.": "a PDF",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
MAGIC_NUMBERS = (GZIP_MAGIC, *FOREIGN_FORMATS, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class Pause:
    """An open pipe has nothing more for now, so whatever it has sent should be answered.

    It passes through a parser to the writer, which writes `text` and flushes.
    """

    text: str = ""

    def to_conllu(self, *, confidences: bool = False) -> str:
        return self.text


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


def byte_chunks(path: Source) -> Iterator[bytes | Pause]:
    """The first chunk is long enough to show any byte-order mark."""
    with ExitStack() as stack:
        if isinstance(path, str | os.PathLike):
            stream = sys.stdin.buffer if path == "-" else stack.enter_context(_open(path))
        else:
            stream = path
        read = getattr(stream, "read1", stream.read)
        if (chunk := _first_chunk(read)).startswith(GZIP_MAGIC):
            read = stack.enter_context(gzip.GzipFile(fileobj=io.BufferedReader(_Rewound(chunk, read)))).read1
            chunk = _first_chunk(read)
        for magic, kind in FOREIGN_FORMATS.items():
            if chunk.startswith(magic):
                raise FileError(source_name(path), f"this is {kind}; only plain text and gzip are read")
        while chunk:
            yield chunk
            if _would_wait(stream):
                yield Pause()
            chunk = read(CHUNK_BYTES)


def _first_chunk(read: Callable[[int], bytes]) -> bytes:
    """It waits for no more bytes than it must, as someone may be typing."""
    chunk = read(CHUNK_BYTES)
    while chunk and any(magic.startswith(chunk) for magic in MAGIC_NUMBERS) and (more := read(CHUNK_BYTES)):
        chunk += more
    return chunk


def _would_wait(stream: IO[bytes]) -> bool:
    try:
        return not select.select([stream], [], [], 0)[0]
    except (OSError, TypeError, ValueError):  # it is in memory, or on Windows, where only sockets can be asked
        return hasattr(stream, "seekable") and not stream.seekable()


def _open(path: StrPath) -> IO[bytes]:
    try:
        return Path(path).open("rb")
    except FileNotFoundError as error:
        raise FileError(path, "no such file") from error
    except OSError as error:
        cause = "is a folder; name a file" if Path(path).is_dir() else f"cannot be read: {error.strerror}"
        raise FileError(path, cause) from error


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, read: Callable[[int], bytes]) -> None:
        self._start, self._read = io.BytesIO(start), read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or io.BytesIO(self._read(len(buffer))).readinto(buffer)
