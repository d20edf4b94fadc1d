"""A CoNLL-U file as blocks of bytes, one a sentence, so that the untouched ones are written back as they are."""

import codecs
import hashlib
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import atomic_write, file_lock
from parse_gym.treebank import Sentence, read_sentences
from parse_gym.treebank.conllu.plus import declared_columns
from parse_gym.treebank.conllu.rows import COLUMN_NAMES

BLANK_LINES = re.compile(rb"\n(?:[ \t\r]*\n)+")
ROW = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*[^#\s\xef]", re.MULTILINE)
MAX_FILE_BYTES = 500_000_000  # each edit writes the whole file
BLOCKS_A_WRITE = 256  # so many stay in the processor's cache


class ConflictError(ParseGymError):
    """The file has changed since the editor read it."""


def version_of(block: bytes) -> str:
    return hashlib.blake2b(block, digest_size=8).hexdigest()


@contextmanager
def open_for_editing(path: Path) -> Iterator["EditedFile"]:
    file = EditedFile(path)
    with ExitStack() as stack:
        try:
            stack.enter_context(file_lock(file.path.with_name(f".{file.path.name}.editor.lock")))
        except BlockingIOError:
            raise FileError(path, "is being edited by another server; open that one's page") from None
        yield file


class EditedFile:
    """The file on disk is the truth: it is read again whenever something else has written it."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._stamp: tuple[int, ...] = ()
        self._blocks: list[bytes] = []
        self.blocks  # noqa: B018 (a file that cannot be edited is refused at once)

    @property
    def blocks(self) -> list[bytes]:
        if (stamp := self._current_stamp()) != self._stamp:
            self._blocks, self._stamp = _split(self.path), stamp
        return self._blocks

    def block(self, index: int) -> bytes:
        """As of the last look at `blocks`."""
        return self._blocks[index]

    def sentence(self, index: int) -> Sentence:
        """Raises a `FileError` with the file's own line, if the block is no sentence."""
        try:
            return read_block(self._blocks[index])
        except FileError as error:
            line = (error.line or 1) + sum(block.count(b"\n") for block in self._blocks[:index])
            raise FileError(self.path.name, error.cause, line) from None

    def locate(self, index: int, versions: Sequence[str]) -> int:
        """Where the blocks that a page saw at `index` are now. One that has an id is found again if it has moved."""
        blocks, count = self.blocks, len(versions)
        if list(map(version_of, blocks[index : index + count])) == list(versions):
            return index
        present = list(map(version_of, blocks))
        for at, block in enumerate(blocks):
            if present[at : at + count] == list(versions) and b"sent_id" in block:
                return at
        raise ConflictError("This sentence was changed elsewhere, so the edit was not made. Here it is as it is now.")

    def encoded(self, sentences: Sequence[Sentence], index: int) -> list[bytes]:
        """Blocks to stand at `index`, with the line ends and any byte-order mark of the block that is there."""
        old, blocks = self._blocks[index], [one.to_conllu(confidences=True).encode() for one in sentences]
        if b"\r\n" in old:
            blocks = [block.replace(b"\n", b"\r\n") for block in blocks]
        if old.startswith(codecs.BOM_UTF8):
            blocks[0] = codecs.BOM_UTF8 + blocks[0]
        return blocks

    def write(self, blocks: list[bytes]) -> None:
        with atomic_write(self.path) as stream:
            for start in range(0, len(blocks), BLOCKS_A_WRITE):
                stream.write(b"".join(blocks[start : start + BLOCKS_A_WRITE]))
            stream.flush()
            os.fsync(stream.fileno())  # the slow part comes before the last look at the old file
            if self._current_stamp() != self._stamp:
                raise ConflictError("Another program wrote the file just now, so the edit was not made. Try it again.")
            stamp = _stamp(os.fstat(stream.fileno()))
        self._blocks, self._stamp = blocks, stamp

    def _current_stamp(self) -> tuple[int, ...]:
        try:
            return _stamp(self.path.stat())
        except OSError as error:
            raise FileError(self.path, f"cannot be read: {error.strerror}") from error


def read_block(block: bytes) -> Sentence:
    sentences = list(read_sentences(io.BytesIO(block), gold=True, partial=True))
    if len(sentences) != 1:
        raise FileError("the sentence", f"has {len(sentences)} sentences in it")
    return sentences[0]


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _split(path: Path) -> list[bytes]:
    """Comments that stand alone go with the next sentence, or else with the last."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise FileError(path, f"the editor takes one file, of up to {MAX_FILE_BYTES:,} bytes")
    data = path.read_bytes()
    _require_plain_conllu(path, data)
    ends = [found.end() for found in BLANK_LINES.finditer(data)]
    ends = [end for start, end in pairwise([0, *ends, len(data)]) if ROW.search(data[start:end])]
    if not ends:
        raise FileError(path, "has no sentence; `parse-gym parser parse MODEL --text` makes a draft from raw text")
    return [data[start:end] for start, end in pairwise([0, *ends[:-1], len(data)])]


def _require_plain_conllu(path: Path, data: bytes) -> None:
    """Anything else could not be written back in part."""
    try:
        first_line = data.decode("utf-8-sig").partition("\n")[0]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(path, "the editor takes uncompressed UTF-8, and this is not; convert it first", line) from None
    if "\r" in first_line.rstrip("\r"):
        raise FileError(path, "the editor takes lines that end in LF or CRLF, and these end in CR", 1)
    if declared_columns(first_line.strip()) not in (None, COLUMN_NAMES):
        raise FileError(path, "the editor takes the ten columns of CoNLL-U, and this file declares others", 1)
