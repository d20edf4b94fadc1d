"""Messages and progress bars, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text

from parse_gym.escaping import terminal_text
from parse_gym.progress import ReportProgress, progress_lines


class PlainConsole(Console):
    """Users' words and file names pass through, so no string is read as markup or as terminal controls."""

    def render_str(self, text: str, **_: Any) -> Text:
        return Text(terminal_text(text, keep="\n"))


console = PlainConsole(stderr=True, soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[ReportProgress]:
    """Yield `report(fraction_done, status)`. Without a terminal, it prints a line now and then."""
    if not console.is_terminal:
        with progress_lines(title, console.print) as report:
            yield report
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    ]
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(terminal_text(title), total=1, status="")
        yield lambda done, status: bar.update(task, completed=done, status=terminal_text(status))
