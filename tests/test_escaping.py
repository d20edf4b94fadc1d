"""Control characters in names never reach a terminal, and break no SVG."""

import io
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies as st

from parse_gym.cli import console
from parse_gym.escaping import html_text, terminal_text
from parse_gym.evaluation.recovery_plot import save_recovery_plot
from parse_gym.progress import notice
from parse_gym.tables import text_table

NAME, SHOWN = "a\x1b]0;b\x07", r"a\x1b]0;b\x07"


@given(st.text(st.characters()))
def test_any_text_survives_xml(text):
    assert (ElementTree.fromstring(f"<a>{html_text(text)}</a>").text or "") == terminal_text(text)


@pytest.mark.parametrize("words", [["score", NAME, "-"], ["show", "-", "--oracle", "x", NAME, NAME], [f"--{NAME}"]])
def test_errors(cli, words):
    message = cli(*words, ok=False, input="").stderr
    assert SHOWN in message
    assert "\x1b" not in message


def test_notices(caplog):
    notice(f"{NAME}\n100%")
    assert caplog.messages == [f"{SHOWN}\n100%"]


def test_messages_and_progress_bars(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    terminal = console.PlainConsole(file=io.StringIO(), force_terminal=True, width=200)
    monkeypatch.setattr(console, "console", terminal)
    terminal.print(f"[red]{NAME}")
    with console.progress_bar(f"title {NAME}") as report:
        report(1, f"status {NAME}")
    assert all(f"{start}{SHOWN}" in terminal.file.getvalue() for start in ("[red]", "title ", "status "))


def test_a_table():
    assert text_table(["", "n"], [["\x1b", "10"], ["b", "2"]]) == "       n\n\\x1b  10\nb      2"


def test_the_recovery_plot(tmp_path):
    rates = dict.fromkeys(["non_projective_arcs_percent", "error_percent", "avoidable_percent"], 1)
    recovery = SimpleNamespace(treebank=NAME, parser_curve=[1], takeovers=[SimpleNamespace(step=0, curve=[1])], **rates)
    save_recovery_plot([recovery], NAME, tmp_path / "plot.svg")
    ElementTree.parse(tmp_path / "plot.svg")
    assert SHOWN in (tmp_path / "plot.svg").read_text()
