"""Messages and progress bars, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from parse_gym.progress import ReportProgress

SECONDS_BETWEEN_LOG_LINES = 20

# Markup is off because users' words and file names pass through.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[ReportProgress]:
    """Yield `report(fraction_done, status)`. Without a terminal, it prints a line now and then."""
    if not console.is_terminal:
        last_line = time.monotonic()

        def log(done: float, status: str) -> None:
            nonlocal last_line
            if time.monotonic() - last_line >= SECONDS_BETWEEN_LOG_LINES:
                last_line = time.monotonic()
                console.print(f"{title}: {done:.0%} {status}")

        yield log
        return
    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    ]
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1, status="")
        yield lambda done, status: bar.update(task, completed=done, status=status)
