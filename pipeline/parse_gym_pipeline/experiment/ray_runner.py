"""Jobs as Ray tasks, on a Ray that talks to no address but loopback and the one that the user gave."""

import logging
import os
import socket
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from parse_gym.errors import ParseGymError, import_extra
from parse_gym_pipeline.experiment.runners import Failure, attempt

# Read when Ray is imported, and inherited by the processes that it starts.
QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On Linux too. Otherwise Ray swaps 127.0.0.1 for the address that it finds by probing a route to 8.8.8.8,
    # and then listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_DEDUP_LOGS": "0",  # it would take the progress lines of two seeds for repeats
    "RAY_COLOR_PREFIX": "0",  # it would colour log files too
}
QUIET_NODE: dict[str, Any] = {
    "include_dashboard": False,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # a detected TPU is looked up at the cloud's metadata server
}
QUIET_HEAD = QUIET_NODE | {"_system_config": {"enable_metrics_collection": False}}
RETRIES_AFTER_A_LOST_WORKER = 2
CONNECT_SECONDS = 10
SECONDS_BETWEEN_COUNTS_OF_CPUS = 5


@contextmanager
def quiet_ray() -> Iterator[ModuleType]:
    """Import Ray. Nodes that are started in the block with the options above stay on 127.0.0.1."""
    with patch.dict(os.environ, QUIET_ENVIRONMENT):
        ray = import_extra("ray", "ray")
        # Even with the dashboard and usage reports off, Ray starts the dashboard's process, which asks three clouds'
        # metadata servers where it is. No option stops that, and tasks do not need the process.
        with (
            patch("ray._private.node.Node.start_api_server"),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", new=False),  # if Ray was imported earlier
        ):
            yield ray


@contextmanager
def ray_runner(address: str | None, workers: int | None) -> Iterator["RayRunner"]:
    """Join the cluster at `address`, or start Ray on this machine for the length of the block."""
    with quiet_ray() as ray:
        try:
            if address is None:
                options = {"num_cpus": workers, "_node_ip_address": "127.0.0.1"} | QUIET_HEAD
                ray.init("local", logging_level=logging.ERROR, **options)
            else:
                _require_listener(address)
                ray.init(address, logging_level=logging.ERROR)
        except Exception as error:  # Ray raises bare Exceptions too
            if address is None:
                raise ParseGymError(f"Ray did not start ({error}); --in-turn runs without it") from error
            raise ParseGymError(
                f"cannot join a Ray cluster at {address} ({error}); give its head's HOST:PORT, from one of its nodes"
            ) from error
        try:
            yield RayRunner(ray, workers, is_local=address is None)
        finally:
            ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    parts = urlsplit(f"//{address}")
    if "/" in address or not parts.hostname or parts.port is None:
        raise ValueError("that is no HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()


class RayRunner:
    """One task and one CPU a job. Ray starts a task again if its worker or its node is lost."""

    def __init__(self, ray: ModuleType, workers: int | None, *, is_local: bool) -> None:
        self.is_local, self._ray, self._workers = is_local, ray, workers
        self._task = ray.remote(num_cpus=1, max_retries=RETRIES_AFTER_A_LOST_WORKER)(attempt)
        self._keys: dict[Any, Hashable] = {}

    def slots(self) -> int:
        return self._workers or max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    def start(self, key: Hashable, job: Callable[..., Any], *arguments: Any) -> None:
        self._keys[self._task.remote(job, *arguments)] = key

    def wait(self) -> list[tuple[Hashable, Any]]:
        ended, _ = self._ray.wait(list(self._keys), timeout=SECONDS_BETWEEN_COUNTS_OF_CPUS)
        return [(self._keys.pop(task), self._value(task)) for task in ended]

    def _value(self, task: Any) -> Any:
        try:
            return self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error  # such as a worker that lacks parse-gym
            return Failure(f"{type(cause).__name__}: {cause}".strip().splitlines()[0], str(error))
