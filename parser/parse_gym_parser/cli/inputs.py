"""From the files and folders that a user names to one stream of sentences."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from parse_gym.errors import FileError, ParseGymError
from parse_gym.progress import notice
from parse_gym.treebank import Sentence
from parse_gym.treebank.conllu.read import Item, stream_token_lines
from parse_gym.treebank.conllu.source import Pause, source_name
from parse_gym.treebank.conllu.text import read_text
from parse_gym_parser.text.document_ids import document_id

EncodingOption = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1252. By default, UTF-8.")]
CONLLU_ROW = re.compile(r"^[0-9]+(\t[^\t\n]+){9}\r?$", re.MULTILINE)
ATTACHED_MARK = re.compile(r"[^\W\d_]{3}[,;?!]$")
LINES_TO_LOOK_AT = 100


class FileKind(NamedTuple):
    """Which of a folder's files are read."""

    ending: str
    pattern: str


CONLLU_FILES, TEXT_FILES = FileKind(".conllu", r"\.conll[uxp]{0,2}"), FileKind(".txt", r"\.te?xt")


class Input(NamedTuple):
    """`id` is the document's, and no other input has it."""

    path: str
    id: str


def find_inputs(sources: Sequence[str], kind: FileKind, output: str = "-") -> list[Input]:
    """All are found before any is read, so that a misspelt name costs no work."""
    if sources.count("-") > 1:
        raise ParseGymError("standard input can be read only once")
    inputs: dict[str, Input] = {}
    for source in sources:
        if source != "-" and not Path(source).exists():
            raise FileError(source_name(source), "no such file")
        is_folder = source != "-" and Path(source).is_dir()
        for path in _files_in(Path(source), kind, Path(output)) if is_folder else [source]:
            name = document_id("stdin" if path == "-" else _short_name(Path(path), Path(source)))
            free = next(one for n in count(1) if (one := name if n == 1 else f"{name}_{n}") not in inputs)
            inputs[free] = Input(path, free)
    return list(inputs.values())


def _files_in(folder: Path, kind: FileKind, output: Path) -> list[str]:
    """Subfolders count. Hidden files do not, nor does an earlier run's output."""
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir() and path.resolve() != output.resolve()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    is_wanted = partial(re.search, rf"(?i){kind.pattern}(\.gz)?$")
    wanted, others = ([str(one) for one in visible if bool(is_wanted(one.name)) is flag] for flag in (True, False))
    if not wanted:
        advice = "add --text for raw text" if kind is CONLLU_FILES else "name the files themselves"
        raise FileError(folder, f"has no file whose name ends in {kind.ending}" + f"; {advice}" * bool(others))
    if others:
        notice(f"Files left out, as their names do not end in {kind.ending}: {len(others):,}, such as {others[0]}.")
    return wanted


def _short_name(path: Path, source: Path) -> str:
    """From the working folder if it lies there, so that separate runs give separate ids."""
    path, here = path.absolute(), Path.cwd()
    return str(path.relative_to(here if path.is_relative_to(here) else source.absolute().parent))


def raw_sentences(segment: Callable[..., Iterator[Sentence]], source: Input, encoding: str | None) -> Iterator[Item]:
    def pieces() -> Iterator[str | Pause]:
        is_first = True
        for piece in read_text(source.path, encoding or "utf-8"):
            if is_first and isinstance(piece, str) and CONLLU_ROW.search(piece):
                notice(f"{source_name(source.path)} looks like CoNLL-U, but is read as raw text.")
            is_first = False
            yield piece

    return segment(pieces(), name=source.id)


def token_sentences(source: Input, encoding: str | None, raw_option: str) -> Iterator[Item]:
    """The ids give the lines. The first sign that the file is of another kind gets a notice."""
    opening, is_watched = [f"# newdoc id = {source.id}"], True
    for item in stream_token_lines(source.path, encoding):
        if isinstance(item, Sentence):
            if is_watched and (doubt := _doubt(item, raw_option)):
                notice(f"{item.source}, line {item.line}: {doubt}")
                is_watched = False
            is_watched = is_watched and (item.line or 0) < LINES_TO_LOOK_AT
            item.comments = (*opening, f"# sent_id = {source.id}-{item.line}", f"# text = {' '.join(item.forms)}")
            opening = []
        yield item


def _doubt(sentence: Sentence, raw_option: str) -> str | None:
    forms = sentence.forms
    if (forms[0] == "1" and len(forms) == 10 and "_" in forms) or forms[:3] == ["#", "sent_id", "="]:
        return "this looks like CoNLL-U, but is read as one sentence a line."
    if len(forms) == 1 and len(forms[0].split()) > 1:
        return "no-break spaces do not part words, so this line is one word."
    if any(map(ATTACHED_MARK.search, forms)):
        return f"punctuation is attached to a word here. If this is raw text, give {raw_option}."
    return None


def with_document_ids(items: Iterable[Item], source: Input) -> Iterator[Item]:
    """For UDPipe's sentences, which it numbers from 1 in every document."""
    for item in items:
        if isinstance(item, Sentence):
            comments = (re.sub(r"^# sent_id = ", rf"\g<0>{source.id}-", one) for one in item.comments)
            named = (f"# newdoc id = {source.id}" if one == "# newdoc" else one for one in comments)
            item = replace(item, comments=tuple(named))
        yield item
