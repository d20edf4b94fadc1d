"""Jobs as tasks on a running Ray cluster."""

import logging
import os
import socket
from collections.abc import Callable, Hashable
from typing import Any
from urllib.parse import urlsplit

from parse_gym.errors import ParseGymError, import_extra
from parse_gym_pipeline.experiment.runners import Failure, attempt

# Read when Ray is imported. It would take the progress lines of two seeds for repeats, and colour log files.
ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DEDUP_LOGS": "0", "RAY_COLOR_PREFIX": "0"}
RETRIES_AFTER_A_LOST_WORKER = 2
CONNECT_SECONDS = 10
SECONDS_BETWEEN_COUNTS_OF_CPUS = 5


class RayRunner:
    """One task and one CPU a job. Ray starts a task again if its worker or its node is lost."""

    is_local = False

    def __init__(self, address: str, workers: int | None) -> None:
        os.environ.update(ENVIRONMENT)
        self._ray, self._workers = import_extra("ray", "ray"), workers
        try:
            _require_listener(address)
            self._ray.init(address, logging_level=logging.ERROR)
        except Exception as error:  # Ray raises bare Exceptions too
            raise ParseGymError(
                f"cannot join a Ray cluster at {address} ({error}); give its head's HOST:PORT, from one of its nodes"
            ) from error
        self._task = self._ray.remote(num_cpus=1, max_retries=RETRIES_AFTER_A_LOST_WORKER)(attempt)
        self._keys: dict[Any, Hashable] = {}

    def slots(self) -> int:
        return self._workers or max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    def start(self, key: Hashable, job: Callable[..., Any], *arguments: Any) -> None:
        self._keys[self._task.remote(job, *arguments)] = key

    def wait(self) -> list[tuple[Hashable, Any]]:
        ended, _ = self._ray.wait(list(self._keys), timeout=SECONDS_BETWEEN_COUNTS_OF_CPUS)
        return [(self._keys.pop(task), self._value(task)) for task in ended]

    def close(self) -> None:
        self._ray.shutdown()

    def _value(self, task: Any) -> Any:
        try:
            return self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error  # such as a worker that lacks parse-gym
            return Failure(f"{type(cause).__name__}: {cause}".strip().splitlines()[0], str(error))


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    parts = urlsplit(f"//{address}")
    if "/" in address or not parts.hostname or parts.port is None:
        raise ValueError("that is no HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
