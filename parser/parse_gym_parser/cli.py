"""`parse-gym parser train` and `parse-gym parser parse`."""

import json
import os
import stat
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from safetensors import SafetensorError, safe_open

from parse_gym import treebank
from parse_gym.cli import options
from parse_gym.cli.console import console, progress_bar
from parse_gym.cli.treebanks import Skipped, load_gold
from parse_gym.errors import FileError, ParseGymError
from parse_gym_parser.training.report import TrainingReport


def train(
    train: Annotated[str, typer.Argument(help="Gold trees: a CoNLL-U file, a treebank's folder or a UD name.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the parser.")],
    dev: Annotated[
        str | None, typer.Option(help="Trees to choose the model by. By default the treebank's, or a tenth of TRAIN.")
    ] = None,
    system: options.ParserSystemOption = None,
    oracle: options.OracleOption = "learned",
    recipe: options.RecipeOption = options.Recipe.tuned,
    size: options.SizeOption = options.Size.base,
    incremental: options.IncrementalOption = False,
    seed: options.SeedOption = 0,
    minutes: options.MinutesOption = None,
    all_trees: options.AllTreesOption = False,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    skip_invalid: options.SkipInvalidOption = False,
    threads: options.ThreadsOption = 1,
    device: options.DeviceOption = "cpu",
    tensorboard: options.TensorboardOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Train a parser, taught by an oracle. The best model so far is always in --out."""
    from parse_gym.oracles.loading import load_oracle

    if train == dev == "-":
        raise ParseGymError("only one of TRAIN and --dev can be standard input")
    train_trees, dev_files = load_gold(train, skip_invalid), _dev_files(train, dev)
    dev_trees = load_gold(dev_files, skip_invalid) if dev_files else None
    teacher = load_oracle(oracle, chosen_system(system, incremental))

    from parse_gym_parser.training.train import train_parser

    with progress_bar("parser") as progress:
        _, report = train_parser(
            train_trees,
            dev_trees,
            oracle=teacher,
            out=out,
            recipe=recipe,
            size=size,
            incremental=incremental,
            seed=seed,
            minutes=minutes,
            all_trees=all_trees,
            resume=resume,
            overwrite=overwrite,
            threads=threads,
            device=device,
            tensorboard=tensorboard,
            progress=progress,
        )
    console.print(f"{summary(report)}\nThe parser is in {out}")
    print(json.dumps(asdict(report)) if as_json else f"dev UAS {report.dev_uas:.2f}\ndev LAS {report.dev_las:.2f}")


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
    parser, skipped = Parser.load(model, threads=threads, device=device), Skipped(skip_invalid)
    if udpipe is not None:
        items = scan_raw_text(source, udpipe)
    else:
        items = treebank.scan_token_lines(source) if tokens else treebank.scan_sentences(source)
    treebank.write_sentences(parser.stream(skipped.watch(items)), output, confidences=confidence)
    skipped.summarize()


def chosen_system(system: str | None, incremental: bool) -> str:
    """Unless one is named, the most accurate on dev. An incremental parser does better without swaps."""
    return ("standard" if incremental else "swap") if system is None else system


def summary(report: TrainingReport) -> str:
    """What was trained on, and for how long."""
    lines = [f"Trained on {report.trees:,} trees for {report.steps:,} steps, in {report.cpu_minutes:.1f} CPU minutes."]
    counts = {
        "Held out as the dev set": report.trees_held_out,
        "Skipped, as the system cannot derive them": report.trees_skipped,
        "Made derivable by lifting crossing arcs": report.trees_lifted,
    }
    return "\n".join(lines + [f"{what}: {count:,} trees." for what, count in counts.items() if count])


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


def _dev_files(train: str, dev: str | None) -> list[str]:
    """A folder or a UD name stands for its dev files. TRAIN's are taken unless --dev is given."""
    source = dev or train
    if source == "-" or (Path(source).exists() and not Path(source).is_dir()):
        return [dev] if dev else []
    found = [str(path) for path in treebank.find_splits(source).dev]
    if dev and not found:
        raise FileError(dev, "has no dev file")
    return found
