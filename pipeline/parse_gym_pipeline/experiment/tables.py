"""Markdown and CSV tables in which users' names stay text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

MISSING = "–"
# An underscore inside a word is no emphasis, so cs_cltt stays readable.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str) -> str:
    """`text` with line breaks and terminal controls spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def markdown_text(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(text))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already: pass names through `markdown_text`."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def csv_table(rows: Sequence[dict[str, Any]]) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(FORMULA_STARTS) + one_line(value)
        return round(value, 4) if isinstance(value, float) else value

    text = io.StringIO()
    lines = [list(rows[0]), *(map(cell, row.values()) for row in rows)] if rows else []
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def number(value: float | None, sign: str = "") -> str:
    return MISSING if value is None else f"{value:{sign}z.2f}"


def interval(ends: tuple[float, float] | None) -> str:
    return MISSING if ends is None else f"{number(ends[0], '+')} to {number(ends[1], '+')}"


def wins(differences: Sequence[float]) -> str:
    return f"{sum(difference > 0 for difference in differences)} of {len(differences)}" if differences else MISSING
