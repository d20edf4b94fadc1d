"""Reading a grid file. Whatever can be known to be wrong is refused here, before any work."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import StrPath, read_toml
from parse_gym.oracles.loading import load_oracle
from parse_gym.oracles.names import ORACLE_NAMES
from parse_gym.transitions.system import SYSTEMS, System, load_system
from parse_gym_parser.training.recipes import find_recipe
from parse_gym_pipeline.experiment.cells import Cell, Method
from parse_gym_pipeline.experiment.corpora import locate_treebank

BLOCK_DEFAULTS: dict[str, Any] = {
    "treebanks": None,
    "systems": ["swap"],
    "oracles": ["static", "learned"],
    "recipes": ["tuned"],
    "seeds": [0],
    "size": "base",
    "minutes": None,
    "all_trees": False,
    "incremental": False,
    "raw_text": False,
}
GRID_KEYS = ("results", "oracle_pool", "oracle_minutes", "block")
MOST_CELLS = 100_000


@dataclass(frozen=True)
class Grid:
    """An experiment.

    Attributes:
        cells: In the order to run them: seed by seed, and the oracles of a treebank and a system together.
        methods: In the file's order.
        folders: Where each treebank is, or None for one that is downloaded or generated.
        results: The folder that the file names for its results, if any.
    """

    name: str
    cells: tuple[Cell, ...]
    methods: tuple[Method, ...]
    folders: Mapping[str, Path | None]
    oracle_files: Mapping[str, Path]
    results: Path | None

    @property
    def treebanks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cell.treebank for cell in self.cells))


def read_grid(path: StrPath, ud_folder: Path | None = None) -> Grid:
    """Paths in the file start from its own folder. Treebanks' names are looked for under `ud_folder`."""
    table = read_toml(path)
    try:
        return _Reader(Path(path), ud_folder).read(table)
    except ParseGymError as error:
        raise FileError(path, str(error)) from error


def select_cells(cells: Sequence[Cell], conditions: Sequence[str]) -> list[Cell]:
    """The cells that meet all conditions, each such as "treebank=hu" or "seed=1,2"."""
    described = [cell.settings | {"system": cell.method.system.name} for cell in cells]
    keys, chosen = ("treebank", "system", "oracle", "recipe", "size", "seed"), set(range(len(cells)))
    for condition in conditions:
        key, _, wanted = (part.strip() for part in condition.partition("="))
        if key not in keys:
            raise ParseGymError(f"--only {condition}: write KEY=VALUE, where KEY is one of {', '.join(keys)}")
        values, known = [one.strip() for one in wanted.split(",")], dict.fromkeys(str(one[key]) for one in described)
        if unknown := [value for value in values if value not in known]:
            raise ParseGymError(f"--only {condition}: the grid has no {key} {unknown[0]!r}, only {', '.join(known)}")
        chosen &= {index for index, one in enumerate(described) if str(one[key]) in values}
    if not chosen:
        raise ParseGymError("no cell of the grid meets all of the --only conditions")
    return [cells[index] for index in sorted(chosen)]


class _Reader:
    def __init__(self, path: Path, ud_folder: Path | None) -> None:
        self.path, self.ud_folder = path, ud_folder
        self.folders: dict[str, Path | None] = {}
        self.oracle_files: dict[str, Path] = {}
        self.systems: dict[str, System] = {}

    def read(self, table: dict[str, Any]) -> Grid:
        _check_keys(table, [*BLOCK_DEFAULTS, *GRID_KEYS])
        blocks = table.get("block", [{}])
        if not isinstance(blocks, list) or not blocks or not all(isinstance(block, dict) for block in blocks):
            raise ParseGymError("start each block with a line [[block]]")
        if not isinstance(results := table.get("results", "."), str) or not results:
            raise ParseGymError(f"results is {results!r}, but must be a folder's path")
        shared = BLOCK_DEFAULTS | {key: value for key, value in table.items() if key in BLOCK_DEFAULTS}
        oracle_minutes, cells = _minutes(table, "oracle_minutes"), []
        for number, block in enumerate(blocks, 1):
            try:
                if misplaced := [key for key in block if key in GRID_KEYS]:
                    raise ParseGymError(f"{misplaced[0]} holds for the whole grid: move it above the first block")
                _check_keys(block, list(BLOCK_DEFAULTS))
                cells += self._block(shared | block)
            except ParseGymError as error:
                raise ParseGymError(f"block {number}: {error}" if "block" in table else str(error)) from error
        pool = self._treebanks(table, "oracle_pool") if "oracle_pool" in table else list(self.folders)
        cells = list(dict.fromkeys(_with_oracle_training(cell, pool, oracle_minutes) for cell in cells))
        methods = tuple(dict.fromkeys(cell.method for cell in cells))
        folder = self._path(results) if "results" in table else None
        return Grid(self.path.stem, _in_running_order(cells), methods, self.folders, self.oracle_files, folder)

    def _block(self, block: dict[str, Any]) -> list[Cell]:
        if block["treebanks"] is None:
            raise ParseGymError('it names no treebanks: add a line such as treebanks = ["hu"]')
        if not isinstance(size := block["size"], str):
            raise ParseGymError(f'size is {size!r}, but must be "base" or "small"; write a block for each size')
        all_trees, incremental, raw_text = (_flag(block, key) for key in ("all_trees", "incremental", "raw_text"))
        minutes, methods = _minutes(block, "minutes"), []
        systems = [self._system(text) for text in _texts(block, "systems")]
        for system, recipe, oracle in product(systems, _texts(block, "recipes"), _texts(block, "oracles")):
            is_a_choice = not find_recipe(recipe, size, incremental).all_trees  # tuned always keeps all trees
            name = self._oracle(oracle, system)
            method = Method(system, name, recipe, size, minutes, all_trees and is_a_choice)
            methods.append(replace(method, incremental=incremental, raw_text=raw_text))
        treebanks, seeds = self._treebanks(block, "treebanks"), _seeds(block["seeds"])
        if (count := len(treebanks) * len(methods) * len(seeds)) > MOST_CELLS:
            raise ParseGymError(f"it has {count:,} cells, and at most {MOST_CELLS:,} are allowed")
        return [Cell(*parts) for parts in product(treebanks, methods, seeds)]

    def _path(self, text: str) -> Path:
        if "\0" in text:
            raise ParseGymError(f"{text!r} is no path")
        return self.path.parent / Path(text).expanduser()

    def _treebanks(self, table: Mapping[str, Any], key: str) -> list[str]:
        names = []
        for text in _texts(table, key):
            name, folder = locate_treebank(text, self._path(text), self.ud_folder, needs_test=key == "treebanks")
            names.append(_register(self.folders, name, folder, "treebanks"))
        return names

    def _system(self, text: str) -> System:
        system = load_system(self._path(text) if text not in SYSTEMS and self._path(text).is_file() else text)
        _register(self.systems, system.name, system, "systems")
        return system

    def _oracle(self, text: str, system: System) -> str:
        if text in ORACLE_NAMES:
            if text.startswith("static"):
                load_oracle(text, system)  # not every system has one
            return text
        if not (path := self._path(text)).is_file():
            raise ParseGymError(f"unknown oracle {text!r}: give {', '.join(ORACLE_NAMES)} or an oracle file")
        load_oracle(path.resolve(), system)
        name = f"{path.name}.safetensors" if path.name in ORACLE_NAMES else path.name
        return _register(self.oracle_files, name, path.resolve(), "oracle files")


def _register(known: dict[str, Any], name: str, thing: Any, kind: str) -> str:
    if known.setdefault(name, thing) != thing:
        raise ParseGymError(f"two different {kind} are called {name!r}; results go by name, so rename one")
    return name


def _check_keys(table: Mapping[str, Any], allowed: list[str]) -> None:
    for key in table:
        if key not in allowed:
            close = get_close_matches(key.lower(), allowed, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(allowed)}"
            raise ParseGymError(f"unknown key {key!r}; {advice}")


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    values = table[key] if isinstance(table[key], list) else [table[key]]
    if not values or not all(isinstance(value, str) and value.strip() for value in values):
        raise ParseGymError(f"{key} is {table[key]!r}, but must be a list of one or more names in quotes")
    return values


def _flag(table: Mapping[str, Any], key: str) -> bool:
    if not isinstance(table[key], bool):
        raise ParseGymError(f"{key} is {table[key]!r}, but must be true or false, without quotes")
    return table[key]


def _seeds(seeds: Any) -> list[int]:
    # A bare 3 could mean one seed or three.
    if not isinstance(seeds, list) or not seeds or not all(type(seed) is int and 0 <= seed < 2**32 for seed in seeds):
        raise ParseGymError(f"seeds is {seeds!r}, but must be a list of numbers from 0 to 2^32 - 1, such as [1, 2, 3]")
    return seeds


def _minutes(table: Mapping[str, Any], key: str) -> float | None:
    if (value := table.get(key)) is None:
        return None
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ParseGymError(f"{key} is {value!r}, but must be a number without quotes, at least 0")
    return float(value)


def _with_oracle_training(cell: Cell, pool: Sequence[str], minutes: float | None) -> Cell:
    if cell.method.oracle != "learned":
        return cell
    used = tuple(sorted(set(pool))) if cell.method.recipe == "paper" else ()
    return replace(cell, method=replace(cell.method, oracle_pool=used, oracle_minutes=minutes))


def _in_running_order(cells: Sequence[Cell]) -> tuple[Cell, ...]:
    def traits(cell: Cell) -> tuple[Any, ...]:
        method = cell.method
        return cell.seed, cell.treebank, (method.system, method.recipe, method.size, method.incremental, method.minutes)

    first_seen: dict[Any, int] = {}
    for cell in cells:
        for trait in traits(cell):
            first_seen.setdefault(trait, len(first_seen))
    return tuple(sorted(cells, key=lambda cell: [first_seen[trait] for trait in traits(cell)]))
