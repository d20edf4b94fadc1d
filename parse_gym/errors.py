"""Errors that a user can mend. The command line prints them without a traceback."""

from contextvars import ContextVar
from importlib import import_module
from os import PathLike
from types import ModuleType

from parse_gym.escaping import terminal_text

on_command_line = ContextVar("on_command_line", default=False)


class ParseGymError(ValueError):
    """Bad input or a bad request, with a message that says what to change."""


class FileError(ParseGymError):
    """A fault in a user's file, at a line if it has one."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = str(path), cause, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return terminal_text(place) + ": " + terminal_text(self.cause, keep="\n")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ParseGymError(f"this needs {module}: in the parse-gym checkout, run pip install '.[{extra}]'") from error


def option(name: str, value: object = True) -> str:
    """An option as its user would write it: `--all-trees` in a command, and `all_trees=True` in Python."""
    if not on_command_line.get():
        return f"{name}={value!r}"
    return f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
