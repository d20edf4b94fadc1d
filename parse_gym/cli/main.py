"""The `parse-gym` command. Subcommands import numba and torch only once they run."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

import typer

from parse_gym.cli import treebanks
from parse_gym.errors import ParseGymError, on_command_line

OWN_COMMANDS: dict[str, Callable[..., None]] = {"score": treebanks.score, "download": treebanks.download}
OBJECTS_BETWEEN_COLLECTIONS = 200_000
GROUPS = {"oracle": "Train and measure dynamic oracles.", "parser": "Train a parser and parse with it."}


def build_app() -> typer.Typer:
    def group(text: str) -> typer.Typer:
        # Plain help: Typer's boxes would take a third of the start-up time.
        plain: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}
        return typer.Typer(help=text, no_args_is_help=True, context_settings={"max_content_width": 120}, **plain)

    app = group("Dependency parsing as a Gymnasium environment: learn an oracle, teach a parser.")
    groups = {"": app} | {name: group(text) for name, text in GROUPS.items()}
    mounted = {entry.name: entry.load() for entry in entry_points(group="parse_gym.commands")}
    for words, command in (mounted | OWN_COMMANDS).items():
        parent, _, name = words.rpartition(".")
        groups[parent].command(name)(command)
    for name in GROUPS:
        app.add_typer(groups[name], name=name)
    return app


def main() -> None:
    # Numba's and torch's many objects make each collection slow, and we make few cycles.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    on_command_line.set(True)
    # As an exception, a polite kill still removes temporary files.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's names must not crash a narrow locale
    try:
        build_app()()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        sys.exit(1)
    except ParseGymError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    finally:
        gc.freeze()  # spares the collections at exit
