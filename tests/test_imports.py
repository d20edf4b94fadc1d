"""Imports point one way, and the light entry points stay light."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TEST_ONLY = {"udtools", "udapi", "hypothesis", "pytest"}
COMMAND_LINE = {"cli", "commands"}
FORBIDDEN = {
    "parse_gym": {"torch", "stable_baselines3", "parse_gym_agents", "parse_gym_parser", "parse_gym_pipeline"},
    "agents/parse_gym_agents": {"parse_gym_parser", "parse_gym_pipeline"},
    "parser/parse_gym_parser": {"stable_baselines3", "parse_gym_agents", "parse_gym_pipeline"},
    "pipeline/parse_gym_pipeline": set(),
}


def imports_in(folder):
    """Pairs of a module and a name that it imports, lazily or for types too. Both are tuples of their parts."""
    for path in [*folder.rglob("*.py"), *folder.rglob("*.pyi")]:
        module = path.relative_to(folder.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(module[:-1])).split(".")
                for alias in node.names:
                    members = {member.stem for member in folder.parent.joinpath(*base).glob("*")}
                    yield module, (*base, alias.name if alias.name in members else "__init__")


def circles_in(folder):
    """In each folder, a circle among its files and subfolders, if there is one."""
    graphs = defaultdict(lambda: defaultdict(set))
    for module, imported in imports_in(folder):
        depth = next((index for index, (a, b) in enumerate(zip(module, imported, strict=False)) if a != b), None)
        if depth:
            graphs[".".join(module[:depth])][module[depth]].add(imported[depth])
    circles = {}
    for name, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circles[name] = " imports ".join(reversed(error.args[1]))
    return circles


@pytest.mark.parametrize("package", FORBIDDEN)
def test_no_import_points_upward(package):
    found = {(module, imported[0]) for module, imported in imports_in(ROOT / package)}
    assert any(imported == "parse_gym" for _, imported in found)
    assert not [pair for pair in found if pair[1] in FORBIDDEN[package] | TEST_ONLY]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way_inside_each_folder(package):
    assert not circles_in(ROOT / package)


def test_a_circle_through_a_folder_and_a_lazy_import_is_found(tmp_path):
    (tmp_path / "top" / "inner").mkdir(parents=True)
    (tmp_path / "top" / "outer.py").write_text("from top.inner.first import name")
    (tmp_path / "top" / "inner" / "second.py").write_text("def lazy():\n    from .. import outer")
    assert list(circles_in(tmp_path / "top")) == ["top"]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_only_commands_import_the_command_line(package):
    users = {module for module, imported in imports_in(ROOT / package) if COMMAND_LINE & set(imported[1:2])}
    assert users
    assert not [module for module in users if module[1] not in COMMAND_LINE]


def test_importing_the_packages_and_building_the_command_loads_neither_torch_nor_numba():
    code = (
        "import sys, parse_gym, parse_gym_agents, parse_gym_parser, parse_gym.cli.main as main; main.build_app();"
        "print(*{'torch', 'numba', 'ray', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
