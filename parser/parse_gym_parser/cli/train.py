"""`parse-gym parser train`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from parse_gym import treebank
from parse_gym.cli import options
from parse_gym.cli.console import console, progress_bar
from parse_gym.cli.treebanks import load_gold
from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank import Treebank
from parse_gym_parser.training.report import TrainingReport

OutOption = Annotated[str, typer.Option(metavar="DIR", help="The folder for the parser.")]
DevOption = Annotated[
    list[str] | None,
    typer.Option(help="Trees to choose the model by; may be repeated. By default the treebank's, or a tenth of TRAIN."),
]


def train(
    train: Annotated[
        list[str], typer.Argument(help="Trees, whole or partial: CoNLL-U files, treebanks' folders or UD names.")
    ],
    out: OutOption,
    dev: DevOption = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Go on training this parser. It is left as it is.")
    ] = None,
    system: options.ParserSystemOption = None,
    oracle: options.OracleOption = "learned",
    recipe: options.RecipeOption = options.Recipe.tuned,
    size: options.SizeOption = options.Size.base,
    incremental: options.IncrementalOption = False,
    parser_only: options.ParserOnlyOption = False,
    encoder: options.EncoderOption = None,
    fine_tune: options.FineTuneOption = False,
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
    from parse_gym_parser.model.stored import Model

    train_trees, dev_trees = load_train_and_dev(train, dev, skip_invalid)
    if start_from is not None and system is None:
        teacher = load_oracle(oracle, Model.load(start_from).blueprint.system)
    else:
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
            parser_only=parser_only,
            encoder=encoder,
            fine_tune=fine_tune,
            start_from=start_from,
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
    if start_from is not None and dev_trees is None:
        console.print("There was no dev set, so the dev scores are those of training sentences.")
    print_report(report, out, as_json)


def load_train_and_dev(train: list[str], dev: list[str] | None, skip_invalid: bool) -> tuple[Treebank, Treebank | None]:
    if [*train, *(dev or ())].count("-") > 1:
        raise ParseGymError("only one of TRAIN and --dev can be standard input")
    train_trees = load_gold(train, skip_invalid, partial=True)
    dev_files = [path for source in dev or train for path in _dev_files(source, is_named=bool(dev))]
    return train_trees, load_gold(dev_files, skip_invalid, partial=True) if dev_files else None


def print_report(report: TrainingReport, out: str, as_json: bool) -> None:
    console.print(f"{summary(report)}\nThe parser is in {out}")
    print(json.dumps(asdict(report)) if as_json else f"dev UAS {report.dev_uas:.2f}\ndev LAS {report.dev_las:.2f}")


def chosen_system(system: str | None, incremental: bool) -> str:
    """Unless one is named, the most accurate on dev. An incremental parser does better without swaps."""
    return ("standard" if incremental else "swap") if system is None else system


def summary(report: TrainingReport) -> str:
    """What was trained on, and for how long."""
    lines = [f"Trained on {report.trees:,} trees for {report.steps:,} steps, in {report.cpu_minutes:.1f} CPU minutes."]
    if report.dev_las_from_words is not None:
        upos = "" if report.dev_upos is None else f", and {report.dev_upos:.2f} UPOS"
        lines.append(f"From the dev set's words alone, it reaches {report.dev_las_from_words:.2f} LAS{upos}.")
    if report.heads_unknown:
        lines.append(f"{report.heads_unknown:,} training words have no HEAD.")
    counts = {
        "Held out as the dev set": report.trees_held_out,
        "Skipped, as the system cannot derive them": report.trees_skipped,
        "Made derivable by lifting crossing arcs": report.trees_lifted,
    }
    return "\n".join(lines + [f"{what}: {count:,} trees." for what, count in counts.items() if count])


def _dev_files(source: str, is_named: bool) -> list[str]:
    """A folder or a UD name stands for its dev files. A file is one only if --dev named it."""
    if source == "-" or (Path(source).exists() and not Path(source).is_dir()):
        return [source] if is_named else []
    found = [str(path) for path in treebank.find_splits(source).dev]
    if is_named and not found:
        raise FileError(source, "has no dev file")
    return found
