"""`parse-gym parser distill`."""

from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from parse_gym.cli import options
from parse_gym.cli.console import progress_bar
from parse_gym.cli.treebanks import Skipped
from parse_gym.treebank.conllu.read import valid
from parse_gym_parser.cli import inputs
from parse_gym_parser.cli.settings_options import takes_settings
from parse_gym_parser.cli.train import DevOption, OutOption, load_train_and_dev, print_report

if TYPE_CHECKING:
    from parse_gym_parser.settings import ParserSettings


@takes_settings
def distill(
    teacher: Annotated[str, typer.Argument(help="A slow, accurate parser: its folder or name.")],
    train: Annotated[str, typer.Argument(help="Gold trees: a CoNLL-U file, a treebank's folder or a UD name.")],
    text: Annotated[
        list[str],
        typer.Option(metavar="FILE...", help="Files or folders: a sentence a line, with spaces between the words."),
    ],
    out: OutOption,
    settings: "ParserSettings",
    more_text: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,  # the files after --text's first
    raw: Annotated[bool, typer.Option("--raw", help="The text is raw: the teacher splits it.")] = False,
    encoding: inputs.EncodingOption = None,
    dev: DevOption = None,
    minutes: options.MinutesOption = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    skip_invalid: options.SkipInvalidOption = False,
    device: options.DeviceOption = "cpu",
    as_json: options.JsonOption = False,
) -> None:
    """Train a fast parser on the gold trees, and on the trees that TEACHER gives to your own text."""
    from parse_gym_parser.parser import Parser
    from parse_gym_parser.settings.teacher import named_oracle
    from parse_gym_parser.training.distill import distill_parser
    from parse_gym_parser.training.run_files import require_other_folder

    require_other_folder(out, teacher, "the teacher")
    (train_trees, dev_trees), skipped = load_train_and_dev([train], dev, skip_invalid), Skipped(skip_invalid)
    files = inputs.find_inputs([*text, *(more_text or ())], inputs.TEXT_FILES)
    named_oracle(settings)  # a wrong one is refused before the teacher's long work
    parser = Parser.load(teacher, threads=settings.threads, device=device)
    bursts = chain.from_iterable(
        inputs.raw_bursts(parser.segment_bursts, one, encoding) if raw else inputs.token_bursts(one, encoding, "--raw")
        for one in files
    )
    sentences = list(valid(chain.from_iterable(bursts), skipped))
    skipped.summarize()
    with progress_bar("student") as progress:
        _, report = distill_parser(
            parser,
            train_trees,
            dev_trees,
            text=sentences,
            out=out,
            config=settings,
            minutes=minutes,
            resume=resume,
            overwrite=overwrite,
            device=device,
            progress=progress,
        )
    print_report(report, out, as_json)
