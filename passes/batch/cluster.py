"""Running jobs on a Dask cluster that sees the same files under the same paths.

A Dask worker hands each job to a process of ours, as a local thread does. So a program that crashes
or hangs costs the cluster no worker, and fails with the same words as it would here.
"""

import contextlib
import functools
import importlib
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
        if monotonic() >= self._recount_at:  # workers come and go
            with contextlib.suppress(Exception):
                self._threads = sum(self._client.nthreads().values())
            self._recount_at = monotonic() + _RECOUNT_SECONDS
        return max(self._threads, 1)

    def submit(self, job: Job) -> Future[Result]:
        self._scratch = job.scratch
        self._submitted += 1
        future: Future[Result] = Future()
        try:
            task = self._client.submit(
                pirw_job, job, self._recipe, self._timeout, pure=False, priority=-self._submitted
            )
            task.add_done_callback(functools.partial(_pass_on, future))
        except Exception:
            if self._client.status == "running":
                raise
            raise UsageError("the Dask scheduler is lost; run again to go on") from None
        return future

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be gone
            if self._client.status == "running":
                self._client.run(_dismiss, self._scratch, on_error="ignore")
        self._client.close()


def pirw_job(job: Job, recipe: Recipe, timeout: float | None) -> Result:
    """The task, under the name that Dask's dashboard shows."""
    with _lock:
        over = [scratch for scratch in _workers if scratch != job.scratch and not scratch.exists()]
        workers = _workers.setdefault(job.scratch, Workers(recipe, timeout))
    for scratch in over:  # of runs that were killed
        _dismiss(scratch)
    return workers.run(job)


def _pass_on(future: Future[Result], task: Any) -> None:
    try:
        future.set_result(task.result())
    except BaseException as error:  # whoever waits must wake, also when the task was cancelled
        future.set_result(Result(cause=f"its job was lost: {type(error).__name__}: {error}"))


def _dismiss(scratch: Path) -> None:
    with _lock:
        workers = _workers.pop(scratch, None)
    if workers is not None:
        workers.close()
