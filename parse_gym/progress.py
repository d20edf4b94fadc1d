"""How library code tells of its progress, and of what a user should know."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from parse_gym.escaping import terminal_text

SECONDS_BETWEEN_LINES = 20

ReportProgress = Callable[[float, str], None]
"""Called with the share of the work that is done, and a line of status."""


def notice(message: str, *values: object) -> None:
    """Reaches standard error, unless the program has set up logging."""
    logging.getLogger("parse_gym").warning(terminal_text(message % values if values else message, keep="\n"))


@contextmanager
def progress_lines(title: str, say: Callable[[str], object] = notice) -> Iterator[ReportProgress]:
    """Progress as a line now and then."""
    last_line = time.monotonic()

    def report(done: float, status: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{title}: {done:.0%} {status}")

    yield report
