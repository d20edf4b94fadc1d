"""The whole method: get an oracle, teach a parser with it, and score the parser."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parse_gym.oracles.base import Oracle
from parse_gym.oracles.loading import load_oracle, shipped_oracle_path
from parse_gym.progress import ReportProgress
from parse_gym.transitions.system import System
from parse_gym.treebank import Score, Treebank, score, write_sentences
from parse_gym.treebank.gold_trees import load_trees
from parse_gym_agents.training import train_oracle
from parse_gym_parser.training.report import TrainingReport
from parse_gym_parser.training.train import train_parser
from parse_gym_pipeline.tuning import TuningOracle

ORACLE_FILE, TUNED_ORACLE_FILE, PARSED_FILE = "oracle.safetensors", "oracle-tuned.safetensors", "test.parsed.conllu"

Stage = Callable[[str], AbstractContextManager[ReportProgress | None]]


@dataclass(frozen=True)
class RunResult:
    report: TrainingReport
    test: Score | None


def find_teacher(
    oracle: str,
    system: System,
    train: Treebank,
    out: Path,
    *,
    recipe: str,
    from_treebank: bool = False,
    stage: Stage = lambda _: nullcontext(),
    **training: Any,
) -> Oracle:
    """Load an oracle. "learned" is trained into `out` unless a shipped one fits: those follow the tuned recipe.

    The paper recipe learns from `train`, and the tuned one from generated trees unless `from_treebank`.
    """
    from_treebank = from_treebank or recipe == "paper"
    if oracle != "learned" or (not from_treebank and shipped_oracle_path(system)):
        return load_oracle(oracle, system)
    with stage("oracle") as progress:
        trees = train if from_treebank else None
        return train_oracle(system, trees, recipe=recipe, out=out / ORACLE_FILE, progress=progress, **training)


def teach_and_score(
    teacher: Oracle,
    train: Treebank,
    dev: Treebank | None,
    test: Treebank | None,
    out: Path,
    *,
    tune_oracle: bool = False,
    seed: int = 0,
    device: str = "cpu",
    stage: Stage = lambda _: nullcontext(),
    **training: Any,
) -> RunResult:
    """Train a parser into `out`, and leave its parse of `test` there too."""
    if tune_oracle:
        teacher = TuningOracle(teacher, load_trees(train), seed, device)
    with stage("parser") as progress:
        parser, report = train_parser(
            train, dev, oracle=teacher, out=out, seed=seed, device=device, progress=progress, **training
        )
    if isinstance(teacher, TuningOracle) and "tuning_updates" in teacher.current.training:
        teacher.current.save(out / TUNED_ORACLE_FILE)
    if test is None:
        return RunResult(report, None)
    parsed = parser.parse(test)
    write_sentences(parsed, out / PARSED_FILE)
    return RunResult(report, score(test, parsed))
