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
    str | None, typer.Option(help="Trees to choose the model by. By default the treebank's, or a tenth of TRAIN.")
]


def train(
    train: Annotated[str, typer.Argument(help="Gold trees: a CoNLL-U file, a treebank's folder or a UD name.")],
    out: OutOption,
    dev: DevOption = None,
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

    train_trees, dev_trees = load_train_and_dev(train, dev, skip_invalid)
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
    print_report(report, out, as_json)


def load_train_and_dev(train: str, dev: str | None, skip_invalid: bool) -> tuple[Treebank, Treebank | None]:
    if train == dev == "-":
        raise ParseGymError("only one of TRAIN and --dev can be standard input")
    train_trees, dev_files = load_gold(train, skip_invalid), _dev_files(train, dev)
    return train_trees, load_gold(dev_files, skip_invalid) if dev_files else None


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
    counts = {
        "Held out as the dev set": report.trees_held_out,
        "Skipped, as the system cannot derive them": report.trees_skipped,
        "Made derivable by lifting crossing arcs": report.trees_lifted,
    }
    return "\n".join(lines + [f"{what}: {count:,} trees." for what, count in counts.items() if count])


def _dev_files(train: str, dev: str | None) -> list[str]:
    """A folder or a UD name stands for its dev files. TRAIN's are taken unless --dev is given."""
    source = dev or train
    if source == "-" or (Path(source).exists() and not Path(source).is_dir()):
        return [dev] if dev else []
    found = [str(path) for path in treebank.find_splits(source).dev]
    if dev and not found:
        raise FileError(dev, "has no dev file")
    return found
