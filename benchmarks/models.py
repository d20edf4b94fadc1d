"""The treebanks and trained parsers that several benchmarks share.

PARSE_GYM_UD names the folder of UD 2.0. Treebanks of later releases are in its sister folder, ud-recent.
"""

import os
import platform
import re
from pathlib import Path
from unittest.mock import patch

from parse_gym import Treebank, load_oracle
from parse_gym.treebank import find_splits
from parse_gym_parser import Parser, TrainingReport
from parse_gym_pipeline.bench.store import RunStore

KINDS = {
    "base": {},
    "small": {"size": "small"},
    "parser-only": {"parser_only": True},
    "xlm-r": {"encoder": "FacebookAI/xlm-roberta-base"},
    "minilm": {"encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"},
}


def store(name: str) -> RunStore:
    return RunStore(Path(__file__).parent / "results" / f"{name}.json")


def processor() -> str:
    """CPU times compare only between runs on the same one."""
    details = Path("/proc/cpuinfo")
    found = re.findall(r"^(?:cpu family|model name)\s*: (.*)", details.read_text(), re.M) if details.exists() else []
    return f"{found[1]}, family {found[0]}" if len(found) > 1 else platform.processor()


def folder_of(treebank: str) -> Path:
    ud = Path(os.environ["PARSE_GYM_UD"])
    return ud / treebank if (ud / treebank).is_dir() else ud.with_name("ud-recent") / treebank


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
