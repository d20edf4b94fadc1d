"""A cell is one parser training. Its settings name things, and hold no path."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from parse_gym.transitions.system import SYSTEMS, System


@dataclass(frozen=True)
class Method:
    """A way to train a parser: one column of a results table.

    Attributes:
        oracle: One of `ORACLE_NAMES`, or an oracle file's name.
        oracle_pool: The treebanks that the paper recipe's learned oracle is trained on; otherwise empty.
        oracle_minutes: The time budget of a learned oracle that has to be trained.
        raw_text: Whether the test set is parsed from its text, with predicted tokens and tags.
    """

    system: System
    oracle: str
    recipe: str = "tuned"
    size: str = "base"
    minutes: float | None = None
    all_trees: bool = False
    oracle_pool: tuple[str, ...] = ()
    oracle_minutes: float | None = None
    incremental: bool = False
    raw_text: bool = False

    @property
    def oracle_settings(self) -> dict[str, Any]:
        """All that a learned oracle depends on."""
        system = self.system.name if SYSTEMS.get(self.system.name) == self.system else self.system.to_dict()
        pool = list(self.oracle_pool)
        return {"system": system, "recipe": self.recipe, "oracle_pool": pool, "oracle_minutes": self.oracle_minutes}

    @property
    def oracle_label(self) -> str:
        return f"the {self.recipe} oracle for {self.system.name}"

    @property
    def label(self) -> str:
        remarks = [self.recipe, self.size != "base" and self.size, self.all_trees and "all trees"]
        remarks += [self.incremental and "incremental", self.raw_text and "raw text"]
        remarks += [self.minutes is not None and f"{self.minutes:g} min"]
        return f"{self.system.name} {self.oracle} ({', '.join(remark for remark in remarks if remark)})"


@dataclass(frozen=True)
class Cell:
    treebank: str
    method: Method
    seed: int

    @property
    def settings(self) -> dict[str, Any]:
        """Stored results are found by the digest of these, so a new setting must be left out at its default."""
        method = self.method
        own = {"oracle": method.oracle, "size": method.size, "minutes": method.minutes, "all_trees": method.all_trees}
        own |= {key: True for key in ("incremental", "raw_text") if getattr(method, key)}
        return {"treebank": self.treebank, "seed": self.seed} | own | method.oracle_settings

    @property
    def name(self) -> str:
        """Unique, and safe as a file name."""
        method = self.method
        words = slug(self.treebank, method.system.name, method.oracle, method.recipe, f"seed{self.seed}")
        return f"{words}-{settings_digest(self.settings)}"

    @property
    def label(self) -> str:
        return f"{self.treebank} {self.method.label} seed {self.seed}"


def slug(*words: str) -> str:
    return "-".join(re.sub(r"[^A-Za-z0-9_-]+", "_", word)[:30] for word in words)


def settings_digest(settings: Any) -> str:
    return digest(json.dumps(settings, sort_keys=True).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]
