"""Running jobs on a Dask cluster that sees the same files under the same paths.

A Dask worker hands each job to a process of ours, as a local thread does. So a program that crashes
or hangs costs the cluster no worker, and fails with the same words as it would here.
"""

import contextlib
import importlib
import logging
import threading
from concurrent.futures import Future
from pathlib import Path
from time import monotonic
from typing import Any

from passes.batch.jobs import Job, Recipe, Result
from passes.batch.workers import Workers
from rewrite.errors import UsageError

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_NO_SCHEDULER = Result(cause="the Dask scheduler is lost; run again to go on")

# On a Dask worker: our processes there, by the scratch folder of their run.
_workers: dict[Path, Workers] = {}
_lock = threading.Lock()


class ClusterPool:
    def __init__(self, recipe: Recipe, timeout: float | None, address: str) -> None:
        try:
            dask = importlib.import_module("distributed")
        except ImportError:
            raise UsageError("--scheduler needs Dask: pip install 'pir-rewrite[dask]'") from None
        try:
            self._client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._recipe, self._timeout = recipe, timeout
        self._scratch: Path | None = None
        self._submitted = 0
        self._threads, self._recount_at = 0, 0.0

    def capacity(self) -> int:
        if monotonic() >= self._recount_at and self._is_connected():  # workers come and go
            with contextlib.suppress(OSError):
                self._threads = sum(self._client.nthreads().values())
            self._recount_at = monotonic() + _RECOUNT_SECONDS
        return max(self._threads, 1)

    def submit(self, job: Job) -> Future[Result]:
        future: Future[Result] = Future()
        if not self._is_connected():
            future.set_result(_NO_SCHEDULER)
            return future
        self._scratch = job.scratch
        self._submitted += 1
        task = self._client.submit(
            pirw_job, job, self._recipe, self._timeout, pure=False, priority=-self._submitted
        )
        task.add_done_callback(lambda task: future.set_result(self._result_of(task)))
        return future

    def close(self) -> None:
        if self._is_connected():
            with contextlib.suppress(OSError):
                self._client.run(_dismiss, self._scratch, on_error="ignore")
        # A client that is trying to reconnect logs tracebacks when it is closed.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled

    def _is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def _result_of(self, task: Any) -> Result:
        try:
            result: Result = task.result()
        except BaseException as error:  # whoever waits must wake, also if the task was cancelled
            if not self._is_connected():
                return _NO_SCHEDULER
            return Result(cause=f"its job was lost: {type(error).__name__}: {error}")
        return result


def pirw_job(job: Job, recipe: Recipe, timeout: float | None) -> Result:
    """The task, under the name that Dask's dashboard shows."""
    with _lock:
        over = [scratch for scratch in _workers if scratch != job.scratch and not scratch.exists()]
        workers = _workers.setdefault(job.scratch, Workers(recipe, timeout))
    for scratch in over:  # of runs that were killed
        _dismiss(scratch)
    return workers.run(job)


def _dismiss(scratch: Path) -> None:
    with _lock:
        workers = _workers.pop(scratch, None)
    if workers is not None:
        workers.close()
