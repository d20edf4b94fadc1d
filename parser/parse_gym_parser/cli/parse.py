"""`parse-gym parser parse`."""

from pathlib import Path
from typing import Annotated

import typer

from parse_gym.cli import options
from parse_gym.cli.treebanks import Skipped
from parse_gym.errors import ParseGymError
from parse_gym_parser.cli import inputs, output as outputs
from parse_gym_parser.cli.corpus import Corpus
from parse_gym_parser.cli.input_notices import InputNotices
from parse_gym_parser.cli.request import Request
from parse_gym_parser.locations import find_parser

ModelArgument = Annotated[
    str, typer.Argument(help="english, multilingual, a parser's folder, or hf://OWNER/NAME[@REVISION].")
]
MovedEncoderOption = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FOLDER", help="Where the model's pretrained encoder is, if it has moved.")
]


def parse(
    model: ModelArgument,
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT]...", help="Files, plain or compressed, and folders. By default, standard input."
        ),
    ] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="Where to write CoNLL-U; .gz compresses.")] = "-",
    out_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write one output for each input file, unless it is there.")
    ] = None,
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field of JSON Lines or Parquet to parse. By default, text.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Share --out-dir's files among this running Ray cluster.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="INPUT is raw text: split, tag and parse it.")] = False,
    lines: Annotated[bool, typer.Option("--lines", help="INPUT is raw text with one sentence a line.")] = False,
    encoding: inputs.EncodingOption = None,
    tokens: Annotated[
        bool, typer.Option("--tokens", help="INPUT has one sentence a line, with spaces between its words.")
    ] = False,
    abbreviations: Annotated[
        list[str] | None,
        typer.Option(metavar="Prof.,Fig.", help="Words of raw text whose full stop is their own; may be repeated."),
    ] = None,
    tag: Annotated[
        bool, typer.Option("--tag", help="Fill the empty cells of LEMMA, UPOS, XPOS, FEATS and DEPS too.")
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
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let the output replace a file that has annotation.")
    ] = False,
    single_roles: Annotated[
        bool | None,
        typer.Option(help="Give no word two subjects or two objects. By default, if the model's treebank gave none."),
    ] = None,
    clear_deps: Annotated[
        bool, typer.Option("--clear-deps", help="Empty the DEPS column, and drop the empty nodes.")
    ] = False,
    encoder: MovedEncoderOption = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each arc's probability to MISC, as ArcConfidence.")
    ] = False,
    skip_invalid: options.SkipInvalidOption = False,
    threads: options.ThreadsOption = 0,
    device: options.DeviceOption = "cpu",
) -> None:
    """Write CoNLL-U with trees. If INPUT is CoNLL-U, as by default, all that does not rest on the tree is kept."""
    named = tuple(word for one in abbreviations or () for word in one.replace(",", " ").split())
    text = text or lines or field is not None
    request = Request(
        text, lines, tokens, field, encoding, named, tag, beam, k_best, keep, single_roles, clear_deps, confidence
    )
    if out_dir is None:
        if field is not None or ray is not None:
            raise ParseGymError("--field and --ray are for corpora, so they need --out-dir")
        files = inputs.find_inputs(
            source or ["-"], inputs.CONLLU_FILES if request.is_conllu else inputs.TEXT_FILES, output
        )
        paths = [one.path for one in files]
        outputs.refuse_harmful_output(output, paths, Path(model))
        is_in_place = request.is_conllu and outputs.is_an_input(output, paths)
        if is_in_place and not (keep or overwrite):
            outputs.refuse_to_replace_arcs(output, encoding)
        elif not (is_in_place or overwrite):
            outputs.refuse_to_replace_annotation(output)
    elif output != "-":
        raise ParseGymError("--output and --out-dir both say where to write; give one")
    elif ray is not None and device != "cpu":
        raise ParseGymError("--ray parses on the cluster's CPUs, so it cannot go with --device")
    else:
        corpus = Corpus(source or ["-"], out_dir, request, skip_invalid, overwrite)

    from parse_gym_parser.parser import Parser

    model_file = find_parser(model)
    parser = Parser.load(model_file, threads=1 if ray else threads, device=device, encoder=encoder, abbreviations=named)
    request.check(parser)
    if out_dir is not None:
        corpus.complete(parser, model_file, ray)
        return
    skipped, notices = Skipped(skip_invalid), InputNotices()
    request.write(parser, files, output, skipped, notices)
    if not is_in_place:
        outputs.remember_as_our_output(output)
    skipped.summarize()
    request.tell(parser, notices)
