"""`parse-gym parser parse`."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from safetensors import SafetensorError, safe_open

from parse_gym import treebank
from parse_gym.cli import options
from parse_gym.cli.treebanks import Skipped
from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank import InvalidSentence, Sentence

if TYPE_CHECKING:
    from parse_gym_parser.analysis import ScoredParse


def parse(
    model: Annotated[str, typer.Argument(help="A parser's folder.")],
    source: Annotated[str, typer.Argument(metavar="[INPUT]", help="CoNLL-U, plain or gzipped.")] = "-",
    output: Annotated[str, typer.Option("--output", "-o", help="Where to write CoNLL-U; .gz compresses.")] = "-",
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
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="Where the model's pretrained encoder is, if it has moved."),
    ] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each arc's probability to MISC, as ArcConfidence.")
    ] = False,
    skip_invalid: options.SkipInvalidOption = False,
    threads: options.ThreadsOption = 1,
    device: options.DeviceOption = "cpu",
) -> None:
    """Fill in HEAD and DEPREL, and change nothing else. Reads standard input and writes standard output by default."""
    from parse_gym_parser.parser import Parser
    from parse_gym_parser.text.udpipe import scan_raw_text

    if tokens and udpipe is not None:
        raise ParseGymError("--tokens and --udpipe are two kinds of input; give one")
    _refuse_harmful_output(output, source, Path(model), udpipe)
    parser, skipped = Parser.load(model, threads=threads, device=device, encoder=encoder), Skipped(skip_invalid)
    if udpipe is not None:
        items = scan_raw_text(source, udpipe)
    else:
        items = treebank.scan_token_lines(source) if tokens else treebank.scan_sentences(source)
    if k_best is None:
        parsed = parser.stream(skipped.watch(items), tag=tag, beam=beam or 1)
    else:
        parsed = chain.from_iterable(map(_ranked, parser.k_best(skipped.watch(items), k_best, tag=tag, beam=beam)))
    treebank.write_sentences(parsed, output, confidences=confidence)
    skipped.summarize()


def _ranked(parses: "list[ScoredParse] | InvalidSentence") -> Iterator[Sentence | InvalidSentence]:
    """The lower ranks get ids of their own, and open no document or paragraph."""
    if isinstance(parses, InvalidSentence):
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


def _refuse_harmful_output(output: str, source: str, model: Path, udpipe: str | None) -> None:
    """Output may replace the input, which it does only at the end. It may not extend the input, nor touch a model."""
    with suppress(OSError, SafetensorError):  # a new file, one that is no model, or a stream with no file behind it
        target = os.fstat(sys.stdout.fileno()) if output == "-" else Path(output).stat()
        if not stat.S_ISREG(target.st_mode):
            return
        if output == "-":
            if os.path.samestat(target, os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()):
                raise ParseGymError("standard output is the input file: to parse a file in place, name it with -o")
            if any(
                path.is_file() and os.path.samestat(target, path.stat())
                for path in (model, *model.glob("*.safetensors"))
            ):
                raise ParseGymError("standard output is the parser's own file, which the output would destroy")
        elif (udpipe and Path(udpipe).samefile(output)) or safe_open(output, framework="numpy"):
            raise FileError(output, "is a stored model, which the output would destroy; name another file")
