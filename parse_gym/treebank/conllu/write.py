"""Writing CoNLL-U: always UTF-8 with LF, and never half a file."""

import gzip
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from parse_gym.files import StrPath, atomic_write, naming_full_disk
from parse_gym.treebank.conllu.sentence import InvalidSentence, Sentence
from parse_gym.treebank.conllu.source import Pause

GZIP_LEVEL = 6  # the default, 9, is several times slower for a file a few percent smaller


def write_sentences(
    sentences: Iterable[Sentence | InvalidSentence | Pause], path: StrPath, *, confidences: bool = False
) -> None:
    """Stream sentences to `path`, gzipped if it ends in .gz. "-" is standard output.

    The file appears only once it is whole, so it may be the one that `sentences` are read from.

    Args:
        confidences: Add ArcConfidence= to MISC, for sentences that have confidences.
    """
    with naming_full_disk("standard output" if path == "-" else path), _byte_sink(path) as write:
        for sentence in sentences:
            # Surrogates are the bad bytes of an invalid sentence, which passes through as it came.
            write(sentence.to_conllu(confidences=confidences).encode(errors="surrogateescape"))
            if path == "-" and isinstance(sentence, Pause):
                sys.stdout.flush()


@contextmanager
def _byte_sink(path: StrPath) -> Iterator[Callable[[bytes], object]]:
    if path == "-":
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            yield sys.stdout.buffer.write
        else:  # a notebook's output takes only text
            yield lambda data: sys.stdout.write(data.decode(errors="replace"))
        sys.stdout.flush()
    elif os.fspath(path).lower().endswith(".gz"):
        # With no name or time inside, the same sentences give the same bytes.
        with atomic_write(path) as stream, gzip.GzipFile("", "wb", GZIP_LEVEL, stream, mtime=0) as packed:
            yield packed.write
    else:
        with atomic_write(path) as stream:
            yield stream.write
