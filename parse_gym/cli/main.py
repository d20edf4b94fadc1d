"""The `parse-gym` command. Subcommands import numba and torch only once they run."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from parse_gym.errors import ParseGymError, on_command_line
from parse_gym.escaping import terminal_text
from parse_gym.files import naming_full_disk

if TYPE_CHECKING:
    import typer

OBJECTS_BETWEEN_COLLECTIONS = 200_000
GROUPS = {"oracle": "Train and measure dynamic oracles.", "parser": "Train a parser and parse with it."}


def build_app(arguments: Sequence[str] = ()) -> "typer.Typer":
    """If the arguments start with a command of another package, the other such commands are not imported."""
    # These imports take a while, and here Ctrl-C ends them with no traceback.
    from importlib.metadata import entry_points

    import typer

    from parse_gym.cli import options, scoring, treebanks

    def group(text: str) -> typer.Typer:
        # Plain help: Typer's boxes would take a third of the start-up time.
        plain: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}
        return typer.Typer(help=text, no_args_is_help=True, context_settings={"max_content_width": 120}, **plain)

    app = group("Dependency parsing as a Gymnasium environment: learn an oracle, teach a parser.")
    app.callback()(options.common_options)
    groups = {"": app} | {name: group(text) for name, text in GROUPS.items()}
    entries = entry_points(group="parse_gym.commands")
    named = [entry for entry in entries if entry.name in (".".join(arguments[:1]), ".".join(arguments[:2]))]
    commands = {entry.name: entry.load() for entry in named or entries}
    commands |= {"score": scoring.score, "compare": scoring.compare, "download": treebanks.download}
    for words, command in commands.items():
        parent, _, name = words.rpartition(".")
        groups[parent].command(name)(command)
    for name in GROUPS:
        app.add_typer(groups[name], name=name)
    return app


def main() -> None:
    # Numba's and torch's many objects make each collection slow, and we make few cycles.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every installed package for them
    on_command_line.set(True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's names must not crash a narrow locale
    try:
        _run(build_app(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        sys.exit(1)
    except (ParseGymError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        sys.exit(terminal_text(f"error: {message}", keep="\n"))
    finally:
        gc.freeze()  # spares the collections at exit


def _run(app: "typer.Typer") -> None:
    # As exceptions, these signals still remove temporary files. One that is ignored, as under nohup, stays so.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        app()
    finally:
        with naming_full_disk("standard output"):
            try:
                print(end="", flush=True)
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
                raise
