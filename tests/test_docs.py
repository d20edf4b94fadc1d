"""The examples and the manual's code blocks must work as they stand."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from parse_gym import load_system
from parse_gym.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("demo", "That oracle taught"),
        ("train_an_agent", "Excess loss"),
        ("invent_a_system", "suboptimal"),
        ("train_a_parser", "LAS"),
    ],
)
def test_examples_run(example, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [example])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "system"),
    [("perceptron", "arc-eager"), ("perceptron", "swap"), ("torch_parser", "swap"), ("torch_parser", "covington")],
)
def test_the_outside_parsers_learn_the_toy_grammar_through_public_names(example, system, monkeypatch, capsys):
    path = ROOT / "examples" / f"{example}.py"
    monkeypatch.setattr("sys.argv", [example, "--system", system])
    runpy.run_path(str(path), run_name="__main__")
    assert float(re.findall(r"AS ([\d.]+)", capsys.readouterr().out)[-1]) > 75
    modules = re.findall(r"^(?:from|import) (parse_gym\S*)", path.read_text(), re.MULTILINE)
    assert set(modules) == {"parse_gym", "parse_gym.treebank"}


@each_page
def test_commands_are_accepted_by_the_command_line(page):
    """Many need a user's treebank and minutes of training, so they are parsed and not run."""
    app = typer.main.get_command(build_app())
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        for call in re.findall(r"(?:^|[ /])parse-gym ([^|<>#&;]*)", line):
            command, words = app, shlex.split(call)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context("parse-gym", words)


def test_the_tutorials_system_is_the_one_that_was_measured(tmp_path):
    (block,) = blocks(ROOT / "docs" / "your-own-system.md", "toml")
    measured = load_system(ROOT / "benchmarks" / "systems" / "hybrid-2.toml")
    assert tomllib.loads(block) == measured.to_dict()


@each_page
def test_links_lead_somewhere(page):
    def anchors(path):
        titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
