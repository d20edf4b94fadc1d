"""The trained parser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, count, islice, pairwise, tee
from threading import Event
from typing import TYPE_CHECKING, Any

from parse_gym.errors import ParseGymError, option
from parse_gym.files import StrPath
from parse_gym.runs.compute import thread_count
from parse_gym.text_files import bursts
from parse_gym.transitions.system import System
from parse_gym.treebank import Sentence
from parse_gym_parser.analysis import USUAL_BEAM, Analyser, Choices, ScoredParse
from parse_gym_parser.chunks import CHUNK_WORDS, map_sentences
from parse_gym_parser.compiled.network import CompiledEncoder
from parse_gym_parser.encoders.interface import open_encoder, open_pretrained
from parse_gym_parser.heads.head import Head
from parse_gym_parser.heads.labels import Labels
from parse_gym_parser.incremental import IncrementalParse
from parse_gym_parser.stored import Model
from parse_gym_parser.text.document import Document, expand_tokens, segment_texts
from parse_gym_parser.text.segmenter import Segmenter

if TYPE_CHECKING:
    from parse_gym_parser.checking import CheckedSentence

WIDEST_BEAM = 1_024


class Parser:
    """A dependency parser, and as a rule a tagger and a segmenter too. Get one from `Parser.load` or `train_parser`.

    Sentences may be lists of words, `parse_gym.Sentence`s or `conllu.TokenList`s, with or without UPOS and FEATS.
    """

    def __init__(
        self, model: Model, *, threads: int = 1, device: str = "cpu", abbreviations: Iterable[str] = ()
    ) -> None:
        abbreviations = [abbreviations] if isinstance(abbreviations, str) else list(abbreviations)
        self._options: dict[str, Any] = {"threads": threads, "device": device, "abbreviations": abbreviations}
        self._model, self._threads = model, thread_count(threads)
        self._pretrained = open_pretrained(model, device)
        self._analyser = Analyser(model, open_encoder(model, device, self._pretrained))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Parser, **self._options), (self._model,)

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        threads: int = 1,
        device: str = "cpu",
        encoder: StrPath | None = None,
        abbreviations: Iterable[str] = (),
        heads: Sequence[type[Head]] = (),
    ) -> Parser:
        """Open a parser's folder, "english", "multilingual", or hf://OWNER/NAME[@REVISION] on the Hugging Face Hub.

        Args:
            threads: 0 parses on all cores.
            device: Any other than "cpu" encodes with torch.
            encoder: Where the parser's pretrained encoder is now, if it has moved.
            abbreviations: Words of raw text whose full stop is their own, such as "Prof.".
            heads: The classes of your own prediction tasks, if it was trained with any.
        """
        model = Model.load(path, heads)
        model = model if encoder is None else _with_encoder_at(model, str(encoder))
        return cls(model, threads=threads, device=device, abbreviations=abbreviations)

    def save(self, path: StrPath) -> None:
        """Write the parser and its model card into a folder, replacing any parser there."""
        from parse_gym_parser.card import save_with_card

        save_with_card(self._model, path)

    @property
    def system(self) -> System:
        return self._model.blueprint.system

    @property
    def tag_columns(self) -> tuple[str, ...]:
        """Those of "lemmas", "upos", "xpos", "feats" and "deps" that `tag=True` fills."""
        return self._model.blueprint.tag_columns

    @property
    def upos_tags(self) -> tuple[str, ...]:
        """Those that it knows from its treebank."""
        return tuple(self._model.blueprint.vocabulary.keys["upos"])

    @property
    def labels(self) -> tuple[str, ...]:
        """All that it can write into DEPREL."""
        head = self._model.blueprint.head(Labels)
        return tuple(sorted({*head.labels, *head.root_labels}))

    @property
    def treebanks(self) -> list[dict[str, Any]]:
        """The "name", "licence" and number of "sentences" of each that it learned from, if its file tells."""
        return [dict(one) for one in self._model.training.get("treebanks", [])]

    @property
    def reads_text(self) -> bool:
        """Whether it has a segmenter, which `parse_text` needs."""
        return self._model.segmentation is not None

    def parse(
        self,
        sentences: Iterable[Any],
        *,
        tag: bool = False,
        beam: int = 1,
        keep: bool = False,
        single_roles: bool | None = None,
    ) -> list[Sentence]:
        """Copies of the sentences with `heads`, `deprels` and `confidences`.

        Args:
            tag: Also fill the empty cells of LEMMA, UPOS, XPOS, FEATS and DEPS.
            beam: Search with this many hypotheses, and with the arc scores. 1 is greedy.
            keep: Keep the heads and labels that are there, and parse around them.
            single_roles: Give no word two subjects or two objects. By default, if its treebank gave none.
        """
        return list(self.stream(sentences, tag=tag, beam=beam, keep=keep, single_roles=single_roles))

    def stream(
        self,
        sentences: Iterable[Any],
        *,
        tag: bool = False,
        beam: int = 1,
        keep: bool = False,
        single_roles: bool | None = None,
    ) -> Iterator[Any]:
        """Like `parse`, lazily and in constant memory. An `InvalidSentence` passes through in its place."""
        self._check(tag, beam=beam)
        return self._map(self._analyser.parse, sentences, Choices(tag, beam, keep, single_roles))

    def parse_text(
        self, text: str, *, name: str = "text", lines: bool = False, beam: int = 1, single_roles: bool | None = None
    ) -> list[Sentence]:
        """Split raw text into sentences and words, and tag and parse them. `segment` explains `name` and `lines`."""
        if not (isinstance(text, str) or hasattr(text, "read")):
            raise _not_one_text(text)
        sentences = self.segment(text, name=name, lines=lines)
        return self.parse(sentences, tag=bool(self.tag_columns), beam=beam, single_roles=single_roles)

    def parse_texts(
        self,
        texts: Iterable[str],
        *,
        name: str | Iterable[str] = "text",
        lines: bool = False,
        beam: int = 1,
        single_roles: bool | None = None,
    ) -> Iterator[list[Sentence]]:
        """For each of many texts, lazily, what `parse_text` gives. They are parsed in batches, which is far faster."""
        documents, to_parse = tee(self.segment_texts(texts, name=name, lines=lines))
        tag = bool(self.tag_columns)
        parsed = self.stream(chain.from_iterable(to_parse), tag=tag, beam=beam, single_roles=single_roles)
        return (list(islice(parsed, len(document))) for document in documents)

    def segment(self, text: str | Iterable[str], *, name: str = "text", lines: bool = False) -> Iterator[Sentence]:
        """The sentences of a text, lazily, with nothing but their words, ids and offsets.

        Args:
            text: A string, or an iterator over its pieces, such as an open file.
            name: The document's id, with which those of its sentences start.
            lines: Each line is one sentence.
        """
        return chain.from_iterable(self.segment_bursts(text, name=name, lines=lines))

    def segment_bursts(
        self, text: str | Iterable[str], *, name: str = "text", lines: bool = False
    ) -> Iterator[Iterator[Sentence]]:
        """`segment`, cut wherever an empty piece says that an open pipe has nothing more for now."""
        if not isinstance(text, str) and (isinstance(text, Sized) or not isinstance(text, Iterable)):
            raise _not_one_text(text)
        return bursts(Document(self._segmenter, name, lines).batches([text] if isinstance(text, str) else text))

    def segment_texts(
        self, texts: Iterable[str], *, name: str | Iterable[str] = "text", lines: bool = False
    ) -> Iterator[list[Sentence]]:
        """For each of many texts, lazily, what `segment` gives.

        `name` has a document's id for each text, or is one string, to which their numbers are added.
        """
        if isinstance(texts, str):
            raise ParseGymError("expected many texts, such as a list of strings: give a single one to parse_text")
        if isinstance(texts, bytes | Mapping) or not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
            raise ParseGymError(f"expected texts, such as a list or a column of strings, not a {type(texts).__name__}")
        return segment_texts(self._segmenter, _named(texts, name), lines)

    def split_multiword_tokens(self, tokens: Sentence) -> Sentence:
        """A sentence that has nothing but tokens, with the words of those such as "don't", as raw text gets them."""
        return expand_tokens(self._segmenter, tokens)

    def k_best(
        self,
        sentences: Iterable[Any],
        k: int,
        *,
        tag: bool = False,
        beam: int | None = None,
        single_roles: bool | None = None,
    ) -> Iterator[list[ScoredParse]]:
        """For each sentence, lazily, its `k` best trees with distinct heads, or all that it has. The best is first."""
        self._check(tag, k_best=k, beam=USUAL_BEAM if beam is None else beam)
        choices = Choices(tag, max(beam or USUAL_BEAM, k), single_roles=single_roles)
        return self._map(partial(self._analyser.k_best, k=k), sentences, choices)

    def check(self, sentences: Iterable[Sentence]) -> Iterator[CheckedSentence]:
        """For each annotated sentence, lazily, how suspect the model finds each of its arcs."""
        from parse_gym_parser.checking import check

        return map_sentences(partial(check, self._analyser), sentences, self._threads)  # type: ignore[return-value]

    def transitions(self, sentences: Iterable[Any]) -> list[list[int]]:
        """The numbers of the actions that parse each sentence."""

        def actions(chunk: list[Sentence]) -> list[list[int]]:
            found = self._analyser.analyse(chunk).derivations
            return [found.actions[start:end].tolist() for start, end in pairwise(found.offsets)]

        return [one for one in map_sentences(actions, sentences, self._threads) if isinstance(one, list)]

    def incremental(self) -> IncrementalParse:
        """Start a sentence that will come a word at a time. The parser must have been trained as incremental."""
        if not isinstance(encoder := self._analyser.encoder, CompiledEncoder):
            raise ParseGymError('single words are parsed on the CPU: load the parser with device="cpu"')
        return IncrementalParse(self._model, encoder, self.parse)

    def __repr__(self) -> str:
        return f"<Parser for {self.system.name}, {len(self.labels)} labels>"

    @cached_property
    def _segmenter(self) -> Segmenter:
        if self._model.segmentation is None:
            raise ParseGymError(
                "this model cannot read raw text: `parse-gym parser train` makes one that can, under the tuned recipe "
                f"and without {option('parser_only')} or {option('incremental')}"
            )
        read_text = self._pretrained.read_text if self._pretrained else None
        return Segmenter(self._model.segmentation, self._options["abbreviations"], read_text)

    def _map(self, work: Callable[..., Sequence[Any]], sentences: Iterable[Any], choices: Choices) -> Iterator[Any]:
        """A wide beam takes fewer words at a time, so that its results flow and all threads have work."""
        chunk_words, stop = CHUNK_WORDS * USUAL_BEAM // max(choices.beam, USUAL_BEAM), Event()
        work = partial(work, choices=choices._replace(stop=stop))
        return map_sentences(work, sentences, self._threads, chunk_words, stop)

    def _check(self, tag: bool, **widths: int) -> None:
        for name, width in widths.items():
            if not hasattr(width, "__index__") or not 1 <= width <= WIDEST_BEAM:
                raise ParseGymError(f"{option(name, width)}: give a whole number from 1 to {WIDEST_BEAM:,}")
        if tag and not self.tag_columns:
            raise ParseGymError(
                f"this model has no tagger, which {option('tag')} needs: train a new one on a treebank with tags, "
                f"under the tuned recipe and without {option('parser_only')} or {option('incremental')}"
            )


def _named(texts: Iterable[str], name: str | Iterable[str]) -> Iterator[tuple[str, str]]:
    names = (f"{name}-{number}" for number in count(1)) if isinstance(name, str) else map(str, name)
    for number, text in enumerate(texts, 1):
        if (own := next(names, None)) is None:
            raise ParseGymError(f"text {number} has no name: give one for each text")
        yield own, text


def _not_one_text(given: object) -> ParseGymError:
    advice = "" if isinstance(given, bytes) else ": parse_texts takes many, and gives a result for each"
    return ParseGymError(f"expected one text as a string, not a {type(given).__name__}{advice}")


def _with_encoder_at(model: Model, source: str) -> Model:
    if (part := model.blueprint.pretrained) is None:
        raise ParseGymError(f"this parser has no pretrained encoder, so {option('encoder', source)} has no use")
    from parse_gym_parser.encoders.pretrained import relocated

    return replace(model, blueprint=replace(model.blueprint, pretrained=relocated(part, source)))
