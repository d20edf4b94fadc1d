"""Tables for a terminal, for Markdown and for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from parse_gym.escaping import csv_text, html_text, terminal_text


class Table(NamedTuple):
    """Its first `text_columns` hold text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def text(self) -> str:
        return f"{terminal_text(self.title)}\n{text_table(self.header, self.rows, self.text_columns)}"

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            kinds = ["text"] * self.text_columns + ["figure"] * len(cells)
            own = zip(kinds, map(html_text, cells), strict=False)
            return f"<tr>{''.join(f'<{tag} class={kind}><bdi>{cell}</bdi></{tag}>' for kind, cell in own)}</tr>\n"

        body = "".join(row("td", cells) for cells in self.rows)
        return f"<table><caption>{html_text(self.title)}</caption>\n{row('th', self.header)}{body}</table>\n"


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Text on the left, and columns of figures aligned on the right."""
    table = [list(map(terminal_text, row)) for row in [header, *rows]]
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    pads = [str.ljust] * text_columns + [str.rjust] * len(widths)
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=False)) for row in table
    )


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
