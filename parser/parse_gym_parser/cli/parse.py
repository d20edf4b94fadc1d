"""`parse-gym parser parse`."""

import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from safetensors import SafetensorError, safe_open

from parse_gym import treebank
from parse_gym.cli import options
from parse_gym.cli.treebanks import Skipped
from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank import Sentence
from parse_gym.treebank.conllu.read import Item, stream_sentences
from parse_gym_parser.cli import inputs
from parse_gym_parser.cli.census import Census

if TYPE_CHECKING:
    from parse_gym_parser.analysis import ScoredParse

ModelArgument = Annotated[str, typer.Argument(help="A parser's folder.")]
MovedEncoderOption = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FOLDER", help="Where the model's pretrained encoder is, if it has moved.")
]


def parse(
    model: ModelArgument,
    source: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INPUT]...", help="Files, plain or gzipped, and folders. By default, standard input."),
    ] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="Where to write CoNLL-U; .gz compresses.")] = "-",
    text: Annotated[bool, typer.Option("--text", help="INPUT is raw text: split, tag and parse it.")] = False,
    lines: Annotated[bool, typer.Option("--lines", help="INPUT is raw text with one sentence a line.")] = False,
    encoding: inputs.EncodingOption = None,
    tokens: Annotated[
        bool, typer.Option("--tokens", help="INPUT has one sentence a line, with spaces between its words.")
    ] = False,
    udpipe: Annotated[
        str | None, typer.Option(metavar="MODEL", help="INPUT is raw text; this UDPipe 1 model splits and tags it.")
    ] = None,
    tag: Annotated[
        bool, typer.Option("--tag", help="Fill the empty cells of LEMMA, UPOS, XPOS and FEATS too.")
    ] = False,
    beam: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Search with N hypotheses; 8 is enough. By default, greedy.")
    ] = None,
    k_best: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Write each sentence's K best trees, with rank and score.")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the heads and labels that are there, and parse around them.")
    ] = False,
    single_roles: Annotated[
        bool, typer.Option("--single-roles", help="Give no word two subjects or two objects.")
    ] = False,
    clear_deps: Annotated[
        bool, typer.Option("--clear-deps", help="Empty the DEPS column, and drop the empty nodes.")
    ] = False,
    encoder: MovedEncoderOption = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each arc's probability to MISC, as ArcConfidence.")
    ] = False,
    skip_invalid: options.SkipInvalidOption = False,
    threads: options.ThreadsOption = 1,
    device: options.DeviceOption = "cpu",
) -> None:
    """Write CoNLL-U with trees. If INPUT is CoNLL-U, as by default, only HEAD and DEPREL change."""
    text = text or lines
    if text + tokens + (udpipe is not None) > 1:
        raise ParseGymError("--text (or --lines), --tokens and --udpipe are kinds of input; give one")
    if keep and k_best is not None:
        raise ParseGymError("--keep gives one tree for a sentence, so it cannot go with --k-best")
    is_conllu = not (text or tokens or udpipe is not None)
    files = inputs.find_inputs(source or ["-"], inputs.CONLLU_FILES if is_conllu else inputs.TEXT_FILES, output)
    _refuse_harmful_output(output, [one.path for one in files], Path(model), udpipe)
    if len(files) > 1 and output != "-" and Path(output).resolve() in (Path(one.path).resolve() for one in files):
        raise FileError(output, "is one of several inputs, which the output would replace; name another file")

    from parse_gym_parser.parser import Parser
    from parse_gym_parser.text.udpipe import scan_raw_text

    parser = Parser.load(model, threads=threads, device=device, encoder=encoder)

    def read(file: inputs.Input) -> Iterator[Item]:
        if text:
            return inputs.raw_sentences(partial(parser.segment, lines=lines), file, encoding)
        if udpipe is not None:
            return inputs.with_document_ids(scan_raw_text(file.path, udpipe, encoding), file)
        if tokens:
            return inputs.token_sentences(file, encoding, "--text")
        return stream_sentences(file.path, gold=keep, encoding=encoding, partial=True)

    skipped, census, tag = Skipped(skip_invalid), Census(), tag or (text and bool(parser.tag_columns))
    items = skipped.watch(chain.from_iterable(map(read, files)))
    if not text:
        items = census.watch(map(_without_graph, items) if clear_deps else items)
    if k_best is None:
        parsed = parser.stream(items, tag=tag, beam=beam or 1, keep=keep, single_roles=single_roles)
    else:
        found = parser.k_best(items, k_best, tag=tag, beam=beam, single_roles=single_roles)
        parsed = chain.from_iterable(map(_ranked, found))
    treebank.write_sentences(parsed, output, confidences=confidence)
    skipped.summarize()
    if not keep:
        census.tell_of_arcs()
    census.tell_of_graphs()
    if parser.tag_columns:
        if_missing = "They were parsed without; --tag writes the model's own." if is_conllu and not tag else None
    else:
        if_missing = "This model has no tagger, and is less accurate without them."
    census.tell_of_tags(parser._model.blueprint.vocabulary.keys["upos"], if_missing)


def _without_graph(item: Item) -> Item:
    if not isinstance(item, Sentence):
        return item
    multiword_rows = tuple(row for row in item._other_rows if "." not in row[1].partition("\t")[0])
    return replace(item.with_columns(deps=["_"] * len(item)), _other_rows=multiword_rows)


def _ranked(parses: "list[ScoredParse] | Item") -> Iterator[Item]:
    """The lower ranks get ids of their own, and open no document or paragraph."""
    if not isinstance(parses, list):
        yield parses
        return
    for rank, (sentence, score) in enumerate(parses, 1):
        comments = [one for one in sentence.comments if not re.match(r"# (rank|score) = ", one)]
        if rank > 1:
            own = (one for one in comments if not re.match(r"#\s*(newdoc|newpar|global\.)", one))
            comments = [re.sub(r"^(#\s*sent_id\s*=.*\S)", rf"\1-rank{rank}", one) for one in own]
        closing = sentence._closing_comments * (rank == len(parses))
        yield replace(
            sentence, comments=(*comments, f"# rank = {rank}", f"# score = {score:.4f}"), _closing_comments=closing
        )


def _refuse_harmful_output(output: str, sources: Sequence[str], model: Path, udpipe: str | None) -> None:
    """Output may replace the input, which it does only at the end. It may not extend the input, nor touch a model."""
    with suppress(OSError, SafetensorError):  # a new file, one that is no model, or a stream with no file behind it
        target = os.fstat(sys.stdout.fileno()) if output == "-" else Path(output).stat()
        if not stat.S_ISREG(target.st_mode):
            return
        if output == "-":
            read = (os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat() for source in sources)
            if any(os.path.samestat(target, one) for one in read):
                raise ParseGymError("standard output is the input file: to parse a file in place, name it with -o")
            if any(
                path.is_file() and os.path.samestat(target, path.stat())
                for path in (model, *model.glob("*.safetensors"))
            ):
                raise ParseGymError("standard output is the parser's own file, which the output would destroy")
        elif (udpipe and Path(udpipe).samefile(output)) or safe_open(output, framework="numpy"):
            raise FileError(output, "is a stored model, which the output would destroy; name another file")
