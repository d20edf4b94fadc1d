"""UDPipe's formats for words that are already split, and for results."""

import io
import re
from collections.abc import Callable, Iterator

from parse_gym.treebank import Sentence, read_sentences, read_token_lines
from parse_gym.treebank.conllu.spacing import spaced_text

NO_BREAK_SPACE = "\xa0"  # in the horizontal format, it stands for a space inside a word
NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")


def _stream(data: str) -> io.StringIO:
    stream = io.StringIO(data, newline="")
    stream.name = "data"  # what errors call it
    return stream


def _read_horizontal(data: str) -> Iterator[Sentence]:
    for sentence in read_token_lines(_stream(data)):
        yield Sentence.from_words([form.replace(NO_BREAK_SPACE, " ") for form in sentence.forms])


def _read_vertical(data: str) -> Iterator[Sentence]:
    for block in re.split(r"\n\s*\n", data):
        if words := [line.strip().partition("\t")[0] for line in block.split("\n") if line.strip()]:
            yield Sentence.from_words(words)


def _horizontal(sentence: Sentence) -> str:
    return " ".join(form.replace(" ", NO_BREAK_SPACE) for form in sentence.forms) + "\n"


def _vertical(sentence: Sentence) -> str:
    return "\n".join(sentence.forms) + "\n\n"


def _normalized(sentence: Sentence) -> str:
    return spaced_text((token.form, token.misc) for token in sentence.tokens) + "\n"


def _in_paragraphs(write: Callable[[Sentence], str]) -> Callable[[Sentence], str]:
    """An empty line comes before each paragraph."""
    return lambda sentence: "\n" * any(map(NEW_PARAGRAPH.match, sentence.comments)) + write(sentence)


READERS: dict[str, Callable[[str], Iterator[Sentence]]] = {
    "conllu": lambda data: read_sentences(_stream(data)),
    "horizontal": _read_horizontal,
    "vertical": _read_vertical,
}
WRITERS: dict[str, Callable[[Sentence], str]] = {
    "conllu": Sentence.to_conllu,
    "horizontal": _horizontal,
    "horizontal=paragraphs": _in_paragraphs(_horizontal),
    "plaintext": lambda sentence: sentence.original_text,
    "plaintext=normalized_spaces": _in_paragraphs(_normalized),
    "vertical": _vertical,
    "vertical=paragraphs": _in_paragraphs(_vertical),
}
