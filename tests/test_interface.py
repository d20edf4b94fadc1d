"""What users may rely on. interface.txt lists it, so that a change to it is a choice."""

import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import parse_gym.version
from parse_gym.transitions.system import SYSTEMS
from tests.interface_listing import interface

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def test_the_interface_is_the_listed_one():
    assert interface() == (ROOT / "tests" / "interface.txt").read_text().splitlines(), "if you meant it: make interface"


def test_the_wheel_has_our_packages_alone_with_their_data(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    assert f"-{parse_gym.version.__version__}-" in wheel
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    packages = {name.partition("/")[0] for name in sizes if ".dist-info" not in name}
    assert packages == {"parse_gym", "parse_gym_agents", "parse_gym_parser", "parse_gym_pipeline"}
    assert {f"{package}/py.typed" for package in packages} <= set(sizes)
    assert {"parse_gym/__init__.pyi", "parse_gym/evaluation/trace_page/trace.js"} <= set(sizes)
    assert all(0 < sizes[f"parse_gym/oracles/shipped/{system}.safetensors"] < 2_000_000 for system in SYSTEMS)
    for name, megabytes in ("english", 15), ("multilingual", 25):
        folder = f"parse_gym_parser/shipped/{name}"
        assert 0 < sizes[f"{folder}/parser.safetensors"] <= megabytes * 10**6
        assert {f"{folder}/LICENSE.txt", f"{folder}/README.md"} <= set(sizes)
