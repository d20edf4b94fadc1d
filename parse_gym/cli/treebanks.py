"""`parse-gym score` and `parse-gym download`."""

import json
from dataclasses import asdict
from itertools import chain
from typing import Annotated

import typer

from parse_gym import treebank
from parse_gym.cli.options import JsonOption
from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank.text import source_name


def score(
    gold: Annotated[str, typer.Argument(help="The correct trees: CoNLL-U, plain or gzipped.")],
    system: Annotated[str, typer.Argument(help="A parser's trees for the same text; - is standard input.")],
    as_json: JsonOption = False,
) -> None:
    """Print UAS and LAS in percent, as the official UD scorer computes them."""
    if gold == system == "-":
        raise ParseGymError("only one of GOLD and SYSTEM can be standard input")
    gold_sentences = treebank.read_sentences(gold)
    if (first := next(gold_sentences, None)) is None:
        raise FileError(source_name(gold), "no data: there are no sentences to score against")
    result = treebank.score(chain([first], gold_sentences), treebank.read_sentences(system))
    if as_json:
        print(json.dumps({"uas": result.uas, "las": result.las} | asdict(result)))
    else:
        print(f"UAS {result.uas:.2f}\nLAS {result.las:.2f}")
