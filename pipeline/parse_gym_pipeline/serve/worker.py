"""The one thread on which models run. Short jobs are batched, and long ones take turns in slices."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")
BatchWork = Callable[[Sequence[Any]], Sequence[Any]]

# Each call of a model costs as much as ten sentences, so a batch waits while more keep coming.
PAUSE_SECONDS, MOST_PAUSES = 0.001, 5


class Worker(ThreadPoolExecutor):
    """Only the event loop's thread may ask it for work."""

    def __init__(self) -> None:
        super().__init__(max_workers=1)
        self._waiting: dict[BatchWork, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._batching: asyncio.Task[None] | None = None

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self.submit(work, *arguments))

    async def slices(self, steps: Iterable[Result]) -> AsyncIterator[Result]:
        """Each step of a lazy iterable waits for its own turn, so that other jobs come in between."""
        remaining = iter(steps)
        while (step := await self.run(next, remaining, None)) is not None:
            yield step

    async def batched(self, work: Callable[[Sequence[Any]], Sequence[Result]], item: Any) -> Result:
        """The result for an item. `work` gets it together with all those that wait for equal work by then."""
        answer = asyncio.Future[Result]()
        self._waiting.setdefault(work, []).append((item, answer))
        if self._batching is None or self._batching.done():
            self._batching = asyncio.create_task(self._run_batches())
        return await answer

    async def _run_batches(self) -> None:
        while self._waiting:
            work, jobs = next(iter(self._waiting.items()))
            for _ in range(MOST_PAUSES):
                count = len(jobs)
                await asyncio.sleep(PAUSE_SECONDS)
                if len(jobs) == count:
                    break
            del self._waiting[work]
            outcomes = await self.run(_outcomes, work, [item for item, _ in jobs])
            for (_, answer), outcome in zip(jobs, outcomes, strict=True):
                if not answer.cancelled():
                    (answer.set_exception if isinstance(outcome, Exception) else answer.set_result)(outcome)


def _outcomes(work: BatchWork, items: Sequence[Any]) -> Sequence[Any]:
    """For each item, its result or its exception: one client's fault is not the others'."""
    try:
        return work(items)
    except Exception as error:
        return [error] if len(items) == 1 else [_outcomes(work, [item])[0] for item in items]
