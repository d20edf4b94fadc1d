"""The two jobs that workers do. All that they need comes as arguments, and all that they make is returned."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.oracles.loading import load_oracle
from parse_gym.progress import ReportProgress, progress_lines
from parse_gym.treebank import score
from parse_gym.trees.packed import Trees
from parse_gym_parser.training.recipes import find_recipe
from parse_gym_pipeline.experiment.cells import Cell, Method, digest, settings_digest
from parse_gym_pipeline.experiment.corpora import Corpus
from parse_gym_pipeline.experiment.store import Result
from parse_gym_pipeline.experiment.version import code_version

ShowProgress = Callable[[str], AbstractContextManager[ReportProgress]]
"""Gets a job's name, not that of its one stage, since several jobs print at once."""


def train_teacher(
    method: Method, pool: Trees | None, keep_in: Path | None, show: ShowProgress = progress_lines
) -> bytes:
    """The file of the learned oracle that `method` needs."""
    from parse_gym_pipeline.teaching import ORACLE_FILE, TrainingOptions, find_teacher

    with _training_folder(keep_in, pool and digest(pool.heads.tobytes())) as out:
        options = TrainingOptions(method.recipe, method.oracle_minutes, resume=True)
        find_teacher(
            "learned",
            method.system,
            pool,
            None,
            out,
            options,
            pool=len(method.oracle_pool) > 1,
            stage=lambda _: show(method.oracle_label),
        )
        return (out / ORACLE_FILE).read_bytes()


def run_cell(
    cell: Cell, corpus: Corpus, oracle_file: bytes | None, keep_in: Path | None, show: ShowProgress = progress_lines
) -> Result:
    """Train and score one parser."""
    from parse_gym_parser import Parser
    from parse_gym_pipeline.experiment.predicted_tags import predict_tags
    from parse_gym_pipeline.teaching import ORACLE_FILE, TrainingOptions, teach_and_score

    if corpus.test is None:
        raise ParseGymError(f"{cell.treebank} has no test file")
    method, code, weights = cell.method, code_version(), oracle_file and digest(oracle_file)
    with _training_folder(keep_in, corpus.facts.digest, weights) as out:
        if oracle_file is not None:
            (out / ORACLE_FILE).write_bytes(oracle_file)
        teacher = load_oracle(method.oracle if oracle_file is None else out / ORACLE_FILE, method.system)
        options = TrainingOptions(method.recipe, method.minutes, cell.seed, resume=True)
        splits, predicted = (corpus.train, corpus.dev, corpus.test), None
        if method.raw_text and not find_recipe(method.recipe, method.size, method.incremental).architecture.segmenter:
            predicted = predict_tags(corpus.facts.digest, *splits, method.minutes)
        train, dev, gold = splits if predicted is None else (predicted.train, predicted.dev, None)
        outcome = teach_and_score(
            teacher,
            train,
            dev,
            gold,
            out,
            options,
            size=method.size,
            all_trees=method.all_trees,
            incremental=method.incremental,
            parser_only=not method.raw_text,
            stage=lambda _: show(cell.label),
        )
        test = outcome.from_text if method.raw_text else outcome.test
        if predicted is not None:
            test = score(corpus.test, Parser.load(out).parse(predicted.test))
    if test is None:
        raise ParseGymError(f"the test set of {cell.treebank} cannot be scored from raw text")
    report = {key: round(value, 4) for key, value in asdict(outcome.report).items() if value is not None}
    scores = {"test_las": round(test.las, 4), "test_uas": round(test.uas, 4)}
    scores |= {name: report.pop(name) for name in ("dev_las", "dev_uas")}
    about = None
    if isinstance(teacher, LearnedOracle):
        about = {"digest": weights, "recipe": teacher.recipe, "training": teacher.training}
    return Result(scores, report.pop("cpu_minutes"), corpus.facts, about, code, report)


@contextmanager
def _training_folder(keep_in: Path | None, *inputs: Any) -> Iterator[Path]:
    """A training that was stopped in `keep_in` goes on, but only with the same inputs and code."""
    if keep_in is None:
        with TemporaryDirectory(prefix="parse-gym-") as temporary:
            yield Path(temporary)
        return
    folder = keep_in / settings_digest([*inputs, code_version()["sources"]])
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(keep_in)
