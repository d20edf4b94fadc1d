"""Raw text to tagged sentences, through a UDPipe 1 model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parse_gym.errors import FileError, ParseGymError, import_extra
from parse_gym.files import StrPath
from parse_gym.treebank import InvalidSentence, Sentence
from parse_gym.treebank.conllu.rows import RowError
from parse_gym.treebank.conllu.source import source_name
from parse_gym.treebank.conllu.text import read_lines

MOST_PARAGRAPH_CHARACTERS = 1_000_000  # text without blank lines is cut at a line end, to bound memory


def scan_raw_text(
    path: StrPath, udpipe_model: StrPath, encoding: str | None = None
) -> Iterator[Sentence | InvalidSentence]:
    """Stream the sentences of a text. They are tagged if the model has a tagger."""
    udpipe = import_extra("ufal.udpipe", "udpipe")
    if not Path(udpipe_model).is_file():
        raise FileError(udpipe_model, "no such UDPipe model")
    if (model := udpipe.Model.load(str(udpipe_model))) is None:
        raise FileError(udpipe_model, "is cut short, or is no UDPipe 1 model")
    if (tokenizer := model.newTokenizer(model.DEFAULT)) is None:
        raise FileError(udpipe_model, "this UDPipe model has no tokenizer")
    return _sentences(udpipe, model, tokenizer, path, encoding)


def _sentences(
    udpipe: Any, model: Any, tokenizer: Any, path: StrPath, encoding: str | None
) -> Iterator[Sentence | InvalidSentence]:
    writer, error = udpipe.OutputFormat.newConlluOutputFormat(), udpipe.ProcessingError()
    for line, paragraph in _paragraphs(path, encoding):
        tokenizer.setText(paragraph)
        while tokenizer.nextSentence(found := udpipe.Sentence(), error):
            model.tag(found, model.DEFAULT)  # does nothing without a tagger
            text = writer.writeSentence(found)
            lines = text.rstrip("\n").split("\n")
            comments = [one for one in lines if one.startswith("#")]
            try:
                yield Sentence._from_rows(comments, lines[len(comments) :], source_name(path), line)
            except RowError as fault:
                yield InvalidSentence(FileError(source_name(path), fault.cause, line), text)
        if error.occurred():
            raise ParseGymError(f"UDPipe failed on the paragraph at line {line}: {error.message}")


def _paragraphs(path: StrPath, encoding: str | None) -> Iterator[tuple[int, str]]:
    lines: list[str] = []
    start, size = 1, 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        lines.append(line + "\n")
        size += len(line)
        if not line.strip() or size > MOST_PARAGRAPH_CHARACTERS:
            yield start, "".join(lines)
            lines, start, size = [], number + 1, 0
    yield start, "".join(lines)
