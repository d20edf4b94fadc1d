"""What a request to `/process` asks of a model, and doing it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Sentence
from parse_gym_parser.chunks import chunks
from parse_gym_pipeline.serve.formats import READERS, WRITERS
from parse_gym_pipeline.serve.models import ServedModel

SLICE_WORDS, SLICE_CHARACTERS = 500, 3_000  # a large request gives way after this much work
WIDEST_BEAM = 32
TOKENIZERS = "generic_tokenizer", "tokenizer"  # input formats that stand for the component


@dataclass(frozen=True)
class Processing:
    """Requests that ask for the same are equal, and so can share a batch. `input` is "text", "lines" or a format."""

    model: ServedModel
    input: str
    tag: bool
    parse: bool
    beam: int
    output: str

    @classmethod
    def asked_for(cls, model: ServedModel, parameters: Mapping[str, str]) -> "Processing":
        """A component is on if its key is there at all, unless its value is "none"."""
        asked = {name for name in ("tokenizer", "tagger", "parser") if parameters.get(name, "none") != "none"}
        reader = _format(parameters, "input", [*READERS, *TOKENIZERS])
        if reader in TOKENIZERS:
            asked.add("tokenizer")
        if missing := asked - set(model.components):
            raise ParseGymError(f"the model {model.name} has no {min(missing)}")
        if "tokenizer" in asked:
            options = _options(parameters.get("tokenizer", parameters.get("input", "").partition("=")[2]))
            reader = "lines" if "presegmented" in options else "text"
        beam = _options(parameters.get("parser")).get("beam_search", "1")
        if beam not in map(str, range(WIDEST_BEAM + 1)):
            raise ParseGymError(f"beam_search must be a whole number up to {WIDEST_BEAM}")
        writer = _format(parameters, "output", list(WRITERS))
        return cls(model, reader, "tagger" in asked, "parser" in asked, max(int(beam), 1), writer)

    def __call__(self, texts: Sequence[str]) -> list[list[Sentence]]:
        """The sentences of each of many short texts."""
        if self.input in READERS:
            groups = [list(READERS[self.input](text)) for text in texts]
        else:
            groups = list(self.model.parser.segment_texts(texts, name=repeat("text"), lines=self.input == "lines"))
        done = iter(self._annotated(list(chain.from_iterable(groups))))
        return [list(islice(done, len(group))) for group in groups]

    def slices(self, text: str) -> Iterator[list[Sentence]]:
        """The sentences of a long text, a few at a time."""
        if self.input in READERS:
            sentences = READERS[self.input](text)
        else:
            pieces = (text[start : start + SLICE_CHARACTERS] for start in range(0, len(text), SLICE_CHARACTERS))
            sentences = self.model.parser.segment(pieces, lines=self.input == "lines")
        yield from map(self._annotated, chunks(sentences, SLICE_WORDS))

    def written(self, sentences: Iterable[Sentence]) -> str:
        return "".join(map(WRITERS[self.output], sentences))

    def joined(self, parts: Iterable[str]) -> str:
        """No empty line comes before the first paragraph."""
        return "".join(parts).removeprefix("" if self.output == "plaintext" else "\n")

    def _annotated(self, sentences: list[Sentence]) -> list[Sentence]:
        """As in UDPipe, the tagger replaces any tags that are there."""
        if not (self.tag or self.parse):
            return sentences
        columns = [column for column in self.model.parser.tag_columns if self.tag and column != "deps"]
        bare = [_emptied(one, columns) for one in sentences]
        parsed = self.model.parser.parse(bare, tag=self.tag, beam=self.beam)
        if self.parse:
            return parsed
        return [
            given.with_columns(check=False, **{column: getattr(tagged, column) for column in columns})
            for given, tagged in zip(sentences, parsed, strict=True)
        ]


def _emptied(sentence: Sentence, columns: Sequence[str]) -> Sentence:
    cells: dict[str, Any] = {column: ["_"] * len(sentence) for column in columns}
    return sentence.with_columns(check=False, **cells)


def _format(parameters: Mapping[str, str], key: str, known: Sequence[str]) -> str:
    """Options that make no difference are dropped."""
    name, _, options = (parameters.get(key) or "conllu").partition("=")
    if name not in known:
        raise ParseGymError(f"there is no {key} format {name[:40]!r}; there is {', '.join(known)}")
    return next((full for option in _options(options) if (full := f"{name}={option}") in known), name)


def _options(text: str | None) -> dict[str, str]:
    """UDPipe writes them as "name;name=value"."""
    items = (item.partition("=") for item in (text or "").split(";"))
    return {name.strip(): value for name, _, value in items}
