"""Tables for a terminal, for Markdown and for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from parse_gym.escaping import csv_text, terminal_text


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Labels on the left, and columns of figures aligned on the right."""
    table = [list(map(terminal_text, row)) for row in [header, *rows]]
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already: pass names through `markdown_text`."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def csv_table(rows: Sequence[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        return csv_text(value) if isinstance(value, str) else round(value, 4) if isinstance(value, float) else value

    text = io.StringIO()
    lines = [list(rows[0]), *(map(cell, row.values()) for row in rows)] if rows else []
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()
