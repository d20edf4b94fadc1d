"""The treebanks and trained parsers that several benchmarks share.

PARSE_GYM_UD names the folder of UD 2.0. Treebanks of later releases are in its sister folders, ud-open and ud-recent.
"""

import json
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from parse_gym import Treebank, load_oracle
from parse_gym.files import atomic_write, file_lock
from parse_gym.treebank import find_splits
from parse_gym_parser import Parser, TrainingReport

KINDS = {
    "base": {},
    "small": {"size": "small"},
    "parser-only": {"parser_only": True},
    "xlm-r": {"encoder": "FacebookAI/xlm-roberta-base"},
    "minilm": {"encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"},
    "from-multilingual": {
        "start_from": "multilingual",
        "config": {
            "continuing.old_weight_share": 0,
            "training": {"learning_rate": 0.003, "small_treebank_epochs": 30, "weight_decay": 0.1},
        },
    },
}


class RunStore:
    """A script's figures as a list of runs, so that it goes on where it was stopped. Delete the file to start anew."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def runs(self, **keys: object) -> list[dict]:
        """The stored runs that have these values."""
        runs = json.loads(self.path.read_bytes()) if self.path.exists() else []
        return [run for run in runs if keys.items() <= run.items()]

    def run(self, measure: Callable[[], dict], **keys: object) -> dict:
        """The stored run with these keys; or else call `measure` for its figures, and store it."""
        if found := self.runs(**keys):
            return found[0]
        run = keys | measure()
        with file_lock(self.path.with_name(f".{self.path.name}.lock"), wait=True), atomic_write(self.path) as stream:
            lines = ",\n".join(map(json.dumps, [*self.runs(), run]))
            stream.write(f"[\n{lines}\n]\n".encode())
        return run


def store(name: str) -> RunStore:
    return RunStore(Path(__file__).parent / "results" / f"{name}.json")


def processor() -> str:
    """CPU times compare only between runs on the same one."""
    details = Path("/proc/cpuinfo")
    found = re.findall(r"^(?:cpu family|model name)\s*: (.*)", details.read_text(), re.M) if details.exists() else []
    return f"{found[1]}, family {found[0]}" if len(found) > 1 else platform.processor()


def folder_of(treebank: str) -> Path:
    ud = Path(os.environ["PARSE_GYM_UD"])
    folders = [parent / treebank for parent in (ud, ud.parent / "ud-open", ud.parent / "ud-recent")]
    return next(filter(Path.is_dir, folders), folders[0])


def load_split(treebank: str, split: str) -> Treebank:
    return Treebank.load(sorted(folder_of(treebank).glob(f"*{split}*.conllu*")))


def model_folder(models: Path, treebank: str, kind: str, seed: int = 1) -> Path:
    return models / f"{treebank}.{kind}-{seed}"


def trained(models: Path, treebank: str, kind: str, seed: int = 1) -> tuple[Parser, TrainingReport]:
    """With the default settings, on one core. It is kept in `models`, where a later run finds it."""
    from parse_gym_parser import train_parser

    splits, out = find_splits(folder_of(treebank)), model_folder(models, treebank, kind, seed)
    oracle = load_oracle("learned", "swap")
    with patch.dict(os.environ, PARSE_GYM_CACHE=f"{out}.cache"):  # so that each run's time includes its encoding
        return train_parser(splits.train, splits.dev, oracle=oracle, out=out, seed=seed, resume=True, **KINDS[kind])
