"""Worker processes, each of which takes one job at a time and can be killed alone.

They are plain subprocesses with a pipe each way. A pool of `multiprocessing` breaks as a whole
when one worker dies, runs the caller's main module again, and cannot start under a Dask worker.
"""

import contextlib
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from time import perf_counter
from typing import IO, Any

from passes.batch.digests import SWITCHES, digest_recipe
from passes.batch.jobs import Job, Recipe, Result, run_job
from rewrite.errors import PirwError

# One thread each: N workers then use N cores, and sums come out the same whatever N is.
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM")
}

# Ctrl-C is for the parent, which then stops its workers.
_MAIN = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"from {__name__} import serve; serve()"
)


class Workers:
    """As many processes as there are threads in `run` at once. They are kept between jobs."""

    def __init__(self, recipe: Recipe, timeout: float | None) -> None:
        self._recipe, self._timeout = recipe, timeout
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._is_closed = False

    def run(self, job: Job) -> Result:
        """Do a job in another process. If that dies or takes too long, the result says so."""
        try:
            worker = self._take()
        except OSError as error:
            return Result(cause=f"cannot start a worker: {error.strerror}")
        if worker is None:
            return Result(cause="the run was stopped")
        result = worker.run(job, self._recipe, self._timeout)
        with self._lock:
            self._busy.remove(worker)
            if not self._is_closed:
                self._idle.append(worker)
                return result
        worker.close()
        return result

    def close(self) -> None:
        """Stop all processes, also in the middle of a job."""
        with self._lock:
            self._is_closed = True
            for worker in self._busy:
                worker.process.kill()
            while self._idle:
                self._idle.pop().close()

    def _take(self) -> "_Worker | None":
        with self._lock:
            if self._is_closed:
                return None
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else _Worker(self._recipe)
            self._busy.add(worker)
            return worker


class _Worker:
    def __init__(self, recipe: Recipe) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
        environment |= {**recipe.switches, **_ONE_THREAD}
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN],  # -P: a passes.py of the user's must not hide us
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        self._is_ready = False
        self._is_late = False

    def run(self, job: Job, recipe: Recipe, timeout: float | None) -> Result:
        alarm = threading.Timer(min(timeout or 0, threading.TIMEOUT_MAX), self._give_up)
        start = perf_counter()
        try:
            if not self._is_ready and (problem := self._ask(recipe)) is not None:
                self.close()
                return Result(cause=problem)
            self._is_ready = True
            if timeout is not None:  # the time to start the process is not the job's
                alarm.start()
            result: Result = self._ask(job)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)  # for the status that it dies with
            self.close()
            late = f"it timed out after {timeout or 0:g} s"
            cause = late if self._is_late else _describe_death(self.process.returncode)
            return Result(cause=cause, seconds=perf_counter() - start)
        finally:
            alarm.cancel()
            if alarm.is_alive():
                alarm.join()  # so that it cannot strike the next job
        return result

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:  # closes the pipes and waits
            pass

    def _ask(self, message: object) -> Any:
        assert self.process.stdin and self.process.stdout
        _send(self.process.stdin, message)
        return pickle.load(self.process.stdout)

    def _give_up(self) -> None:
        self._is_late = True
        self.process.kill()
        self.process.wait()


def _describe_death(status: int) -> str:
    if status >= 0:
        return f"its worker ended with exit status {status}"
    hint = "; that is how the system stops one that takes too much memory" if status == -9 else ""
    return f"its worker was killed by signal {-status} ({signal.strsignal(-status)}){hint}"


def serve() -> None:
    """The worker's side: take the recipe, then answer each job with its result."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a plug-in prints must reach neither the pipe nor the report
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    recipe: Recipe = _receive(requests)
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        passes = recipe.settings.pipeline()
        if digest_recipe(recipe.settings) != recipe.digest:
            raise PirwError("its version of pir-rewrite or of a plug-in is not the command's")
    except PirwError as error:
        _send(answers, f"its worker cannot start: {error}")
        os._exit(1)
    gc.freeze()  # so that collecting after a job looks at that job's objects only
    with contextlib.suppress(BrokenPipeError):
        _send(answers, None)
        while True:
            result = run_job(inbox.get(), recipe, passes)
            gc.collect()  # a program is a cyclic graph, and holds its weights file open
            _send(answers, result)
    os._exit(0)


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    while True:
        inbox.put(_receive(requests))


def _receive(requests: IO[bytes]) -> Any:
    """The pipe closes when the parent dies, however it dies, and that ends the worker at once."""
    try:
        return pickle.load(requests)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
