"""Jobs in worker processes on this machine."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Hashable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait as wait_for_pipes
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from parse_gym_pipeline.experiment.runners import Failure, attempt

WORKER_DIED = Failure("its worker process died, perhaps for lack of memory; fewer --workers need less")


class ProcessPool:
    """Each worker has an executor of its own, since a process that dies breaks all jobs of its executor."""

    is_local = True

    def __init__(self, workers: int) -> None:
        self._workers, self._context = workers, multiprocessing.get_context("spawn")
        self._lifeline, self._our_end = self._context.Pipe(duplex=False)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Any], tuple[Hashable, ProcessPoolExecutor]] = {}

    def slots(self) -> int:
        return self._workers

    def start(self, key: Hashable, job: Callable[..., Any], *arguments: Any) -> None:
        worker = self._idle.pop() if self._idle else ProcessPoolExecutor(1, self._context, _set_up, (self._lifeline,))
        try:
            self._busy[worker.submit(attempt, job, *arguments)] = key, worker
        except BrokenProcessPool:  # it has died since it got its last job
            self.start(key, job, *arguments)

    def wait(self) -> list[tuple[Hashable, Any]]:
        ended = []
        for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
            key, worker = self._busy.pop(future)
            self._idle.append(worker)
            has_died = isinstance(future.exception(), BrokenProcessPool)
            ended.append((key, WORKER_DIED if has_died else attempt(future.result)))
        return ended

    def close(self) -> None:
        self._our_end.close()
        for worker in [*self._idle, *(worker for _, worker in self._busy.values())]:
            worker.shutdown()


def _set_up(lifeline: Connection) -> None:
    """A worker takes one thread, and ends when the lifeline closes: also if its parent is killed."""

    def end_with_parent() -> None:
        wait_for_pipes([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = "1"  # for libraries that are not loaded yet
    threadpool_limits(1)
    Thread(target=end_with_parent, daemon=True).start()
