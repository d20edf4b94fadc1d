"""What users may rely on. interface.txt lists it as it is today; the listings in released/ are never edited."""

import inspect
import pkgutil
import re
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from parse_gym.transitions.system import SYSTEMS
from tests.interface_listing import call, interface

ROOT = Path(__file__).parents[1]


def parameters(line):
    """The positional ones, and the keyword-only ones."""
    words = re.findall(r"[^(), ]+", line.partition("(")[2])
    star = next((index for index, word in enumerate(words) if word == "*" or word[:2] == "**"), len(words))
    return words[:star], [word for word in words[star:] if word != "*"]


def accepts_the_calls(new, old):
    """Whether every call that fits the signature `old` fits `new`."""
    (positional, named), (old_positional, old_named) = parameters(new), parameters(old)
    offered = {word.rstrip("=") for word in positional + named}
    return (
        [word.rstrip("=") for word in positional[: len(old_positional)]] == [one.rstrip("=") for one in old_positional]
        and all(word.rstrip("=") in offered for word in old_named)
        and all(
            word.endswith("=") or word[0] == "*" or word in old_positional + old_named for word in positional + named
        )
    )


def python_serves(line):
    path = line.partition("(")[0]
    owner_path, _, name = path.rpartition(".")
    try:
        owner = pkgutil.resolve_name(owner_path)
    except (AttributeError, ImportError):
        return False
    if not hasattr(owner, name):  # then it must be an attribute of instances
        return "(" not in line and any(name in inspect.get_annotations(base) for base in getattr(owner, "__mro__", ()))
    value = getattr(owner, name)
    if "(" not in line:
        return True
    return callable(value) and accepts_the_calls(call(path, value.__init__ if inspect.isclass(value) else value), line)


def is_served(line, today):
    if line.startswith("parse_gym"):
        return python_serves(line)
    # An argument may have become optional, and optional ones may follow.
    pattern = re.sub(r" [A-Z_]+", lambda argument: f"{argument[0]}=?", line) + "( [A-Z_]+=)*"
    return any(re.fullmatch(pattern, one) for one in today)


def test_the_interface_is_the_listed_one():
    assert interface() == (ROOT / "tests" / "interface.txt").read_text().splitlines(), "if you meant it: make interface"


def test_every_released_line_is_still_served():
    today, listings = interface(), sorted((ROOT / "tests" / "released").glob("interface-*.txt"))
    assert listings
    assert not [line for path in listings for line in path.read_text().splitlines() if not is_served(line, today)]


@pytest.mark.parametrize(
    ("line", "served"),
    [
        ("parse_gym.gone", False),
        ("parse_gym.Gone.name", False),
        ("parse_gym.Sentence.gone", False),
        ("parse_gym.Sentence.with_tree(heads, deprels)", True),
        ("parse_gym.Sentence.with_tree(heads, deprels, *, confidences=)", True),
        ("parse_gym.Sentence.with_tree(heads)", False),
        ("parse_gym.Sentence.with_tree(heads, deprels=)", False),
        ("parse_gym.Sentence.with_tree(deprels, heads)", False),
        ("parse_gym.Sentence.with_tree(heads, deprels, *, gone=)", False),
        ("parse_gym.treebank.read_sentences(path, gold=)", False),
        ("parse-gym show FILE", True),
        ("parse-gym show", False),
        ("parse-gym show --gone", False),
        ("ParseEnv-Gone-v0", False),
    ],
)
def test_a_broken_promise_is_noticed(line, served):
    assert is_served(line, ["parse-gym show FILE PREDICTED=", "ParseEnv-v0"]) == served


def test_the_wheel_has_our_packages_alone_with_their_data(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    packages = {name.partition("/")[0] for name in sizes if ".dist-info" not in name}
    assert packages == {"parse_gym", "parse_gym_agents", "parse_gym_parser", "parse_gym_pipeline"}
    assert {f"{package}/py.typed" for package in packages} <= set(sizes)
    assert {"parse_gym/__init__.pyi", "parse_gym/evaluation/trace_page/trace.js"} <= set(sizes)
    assert all(0 < sizes[f"parse_gym/oracles/shipped/{system}.safetensors"] < 2_000_000 for system in SYSTEMS)
