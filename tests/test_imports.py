"""Imports point one way, and the light entry points stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TEST_ONLY = {"udtools", "udapi", "hypothesis", "pytest"}
FORBIDDEN = {
    "parse_gym": {"torch", "stable_baselines3", "parse_gym_agents", "parse_gym_parser", "parse_gym_pipeline"},
    "agents/parse_gym_agents": {"parse_gym_parser", "parse_gym_pipeline"},
    "parser/parse_gym_parser": {"stable_baselines3", "parse_gym_agents", "parse_gym_pipeline"},
    "pipeline/parse_gym_pipeline": set(),
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_no_import_points_upward(package):
    found = {path: set(imported_packages(path)) for path in (ROOT / package).rglob("*.py")}
    assert any("parse_gym" in packages for packages in found.values())
    assert not {path: bad for path, packages in found.items() if (bad := packages & (FORBIDDEN[package] | TEST_ONLY))}


def test_importing_the_packages_and_building_the_command_loads_neither_torch_nor_numba():
    code = (
        "import sys, parse_gym, parse_gym_agents, parse_gym_parser, parse_gym.cli.main as main; main.build_app();"
        "print(*{'torch', 'numba', 'ray', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
