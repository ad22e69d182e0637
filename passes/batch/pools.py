"""Where jobs run: in this process, in workers beside it, or on a cluster."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from passes.batch.jobs import Job, Recipe, Result, run_job
from passes.batch.workers import Workers
from rewrite.patterns import Observer


class Pool(Protocol):
    def capacity(self) -> int:
        """How many jobs it runs at once."""

    def submit(self, job: Job) -> Future[Result]: ...

    def close(self) -> None:
        """Stop what is still running."""


class ThisProcess:
    """For a lone program: there is nothing to protect from it, and observers can watch."""

    def __init__(self, recipe: Recipe, observers: Sequence[Observer]) -> None:
        self._recipe, self._observers = recipe, observers

    def capacity(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[Result]:
        future: Future[Result] = Future()
        passes = self._recipe.settings.pipeline()
        future.set_result(run_job(job, self._recipe, passes, self._observers))
        return future

    def close(self) -> None:
        pass


class LocalPool:
    """A thread waits on each worker, so that workers go on while the parent copies files."""

    def __init__(self, recipe: Recipe, timeout: float | None, size: int | None) -> None:
        self._size = size or _usable_cores()
        self._workers = Workers(recipe, timeout)
        self._threads = ThreadPoolExecutor(self._size)

    def capacity(self) -> int:
        return self._size

    def submit(self, job: Job) -> Future[Result]:
        return self._threads.submit(self._workers.run, job)

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)


def run_jobs(pool: Pool, jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
    """Yield the results as they come. Few jobs are under way at once, so memory stays level."""
    waiting = iter(jobs)
    running: dict[Future[Result], Job] = {}
    while True:
        room = max(4 * pool.capacity() - len(running), 0)
        running |= {pool.submit(job): job for job in itertools.islice(waiting, room)}
        if not running:
            return
        wait(running, return_when=FIRST_COMPLETED)
        for future in [future for future in running if future.done()]:  # in the order given
            yield running.pop(future), future.result()


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
