"""How library code tells of its progress, and of what a user should know."""

import logging
from collections.abc import Callable

ReportProgress = Callable[[float, str], None]
"""Called with the share of the work that is done, and a line of status."""

notice = logging.getLogger("parse_gym").warning
"""Reaches standard error, unless the program has set up logging."""
