"""Where jobs run. The schedule sees only a `Runner`."""

import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Protocol

from parse_gym.errors import ParseGymError


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""


def attempt(job: Callable[..., Any], *arguments: Any) -> Any:
    """The job's value, or a `Failure`."""
    try:
        return job(*arguments)
    except Exception as error:
        message = str(error) if isinstance(error, ParseGymError) else f"{type(error).__name__}: {error}"
        return Failure(message, traceback.format_exc())


class Runner(Protocol):
    """Runs jobs. `is_local` says whether they see this machine's files."""

    is_local: bool

    def slots(self) -> int:
        """How many jobs can run at once, as of now."""

    def start(self, key: Hashable, job: Callable[..., Any], *arguments: Any) -> None: ...

    def wait(self) -> list[tuple[Hashable, Any]]:
        """The keys of jobs that have ended, each with its value or a `Failure`. May be empty."""

    def close(self) -> None:
        """End the jobs that still run."""


class InTurn:
    """One job after another, in this process."""

    is_local = True

    def __init__(self) -> None:
        self._ended: list[tuple[Hashable, Any]] = []

    def slots(self) -> int:
        return 1

    def start(self, key: Hashable, job: Callable[..., Any], *arguments: Any) -> None:
        self._ended.append((key, attempt(job, *arguments)))

    def wait(self) -> list[tuple[Hashable, Any]]:
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> None:
        pass
