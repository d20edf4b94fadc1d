"""The whole method: get an oracle, teach a parser with it, and score the parser."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.loading import load_oracle, shipped_oracle_path
from parse_gym.progress import ReportProgress, notice
from parse_gym.transitions.system import System
from parse_gym.treebank import Score, Treebank, score, write_sentences
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.treebank.running_text import running_text
from parse_gym_agents.checkpoints import oracle_run
from parse_gym_agents.training import train_oracle
from parse_gym_parser import Parser, TrainingReport, train_parser
from parse_gym_parser.model.stored import Model
from parse_gym_parser.training.run_files import parser_run
from parse_gym_pipeline.tuning import TuningOracle

ORACLE_FILE, TUNED_ORACLE_FILE, PARSED_FILE = "oracle.safetensors", "oracle-tuned.safetensors", "test.parsed.conllu"
FROM_TEXT_FILE = "test.from-text.conllu"
RAW_TEXT_METRICS = "Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS"

Stage = Callable[[str], AbstractContextManager[ReportProgress | None]]


@dataclass(frozen=True)
class TrainingOptions:
    """The arguments that `train_oracle` and `train_parser` share."""

    recipe: str
    minutes: float | None = None
    seed: int = 0
    resume: bool = False
    threads: int = 1
    device: str = "cpu"
    tensorboard: str | None = None


@dataclass(frozen=True)
class RunResult:
    report: TrainingReport
    test: Score | None
    from_text: Score | None = None


def discard_results(out: Path, keep: Path) -> None:
    """Remove an earlier run's files but `keep`, so that a run that is stopped early cannot resume into them."""
    parser_run(out).discard()
    for path in (out / name for name in (ORACLE_FILE, TUNED_ORACLE_FILE, PARSED_FILE, FROM_TEXT_FILE)):
        if path.resolve() != keep.resolve():
            oracle_run(path).discard()


def find_teacher(
    oracle: str,
    system: System,
    train: TreesLike | None,
    dev: TreesLike | None,
    out: Path,
    options: TrainingOptions,
    *,
    from_treebank: bool = False,
    pool: bool = False,
    stage: Stage = lambda _: nullcontext(),
) -> Oracle:
    """Load an oracle. "learned" is trained into `out` unless a shipped one fits: those follow the tuned recipe.

    The paper recipe learns from `train`, and the tuned one from generated trees unless `from_treebank`.
    """
    from_treebank = from_treebank or options.recipe == "paper"
    if oracle != "learned" or (not from_treebank and shipped_oracle_path(system)):
        return load_oracle(oracle, system)
    train, dev = (train, dev) if from_treebank else (None, None)
    with stage("oracle") as progress:
        return train_oracle(
            system, train, dev=dev, pool=pool, out=out / ORACLE_FILE, progress=progress, **asdict(options)
        )


def teach_and_score(
    teacher: Oracle,
    train: Treebank,
    dev: Treebank | None,
    test: Treebank | None,
    out: Path,
    options: TrainingOptions,
    *,
    tune_oracle: bool = False,
    stage: Stage = lambda _: nullcontext(),
    **kind: Any,
) -> RunResult:
    """Train a parser into `out`, and leave its parse of `test` there too. `kind` goes to `train_parser`."""
    if tune_oracle:
        teacher = TuningOracle(teacher, load_trees(train), options.seed, options.device)
    with stage("parser") as progress:
        parser, report = train_parser(
            train,
            dev,
            oracle=teacher,
            out=out,
            progress=progress,
            **kind,
            **asdict(options),
        )
    if isinstance(teacher, TuningOracle) and "tuning_updates" in teacher.current.training:
        teacher.current.save(out / TUNED_ORACLE_FILE)
    if test is None:
        return RunResult(report, None)
    parsed = parser.parse(test)
    write_sentences(parsed, out / PARSED_FILE)
    result = RunResult(report, score(test, parsed), _score_from_text(parser, test, out) if parser.reads_text else None)
    _record_scores(result, out)
    return result


def _score_from_text(parser: Parser, test: Treebank, out: Path) -> Score | None:
    write_sentences(parsed := parser.parse_text(running_text(test), name="test"), out / FROM_TEXT_FILE)
    try:
        return score(test, parsed)
    except ParseGymError as error:  # as when the gold words are not in NFC
        notice(f"There are no scores from raw text: {error}")
        return None


def main_metrics(result: Score, names: Sequence[str] = RAW_TEXT_METRICS) -> dict[str, float]:
    return {name: result.metrics[name].f1 for name in names}


def _record_scores(result: RunResult, out: Path) -> None:
    """For `parser info`."""
    model, scores = Model.load(out), {"test": main_metrics(result.test, ["UAS", "LAS"])} if result.test else {}
    scores |= {"test, from raw text": main_metrics(result.from_text)} if result.from_text else {}
    if model.training.get("scores") != scores:
        replace(model, training=model.training | {"scores": scores}).save(out)
