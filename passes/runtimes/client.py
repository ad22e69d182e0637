"""Our end of the child process in `worker.py`."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from passes.runtimes import worker
from rewrite.errors import PirwError, UsageError, suggestion

Outputs = list[NDArray[Any]]
Cause = Literal["error", "crash", "time-out"]
Stage = Literal["convert", "load", "run"]

# Each runtime's name, and what messages call it.
RUNTIMES = {
    "executor": "Paddle's Executor",
    "predictor": "Paddle's predictor",
    "onednn": "Paddle's predictor with oneDNN",
    "onnx": "ONNX Runtime",
}
_TITLES = RUNTIMES | {"legacy": "Paddle's legacy executor"}  # it runs only a .pdmodel
_PACKAGES = {"paddle": "paddlepaddle"}  # where pip's name is not the module's
_MAX_DETAIL = 300
_CHATTER = re.compile(r"Start parsing|Use opset_version|--- |ccache|warn|WARNING|^[IW]\d{4} ")


class RuntimeFailure(PirwError, RuntimeError):
    """A runtime raised an error, crashed or hung on a program.

    `stage` is "convert" if paddle2onnx failed. `outputs` has those of the calls that ended well.
    """

    exit_status = 1

    def __init__(
        self, runtime: str, cause: Cause, stage: Stage, detail: str, outputs: Sequence[Outputs] = ()
    ) -> None:
        who = "paddle2onnx" if stage == "convert" else _TITLES[runtime]
        what = {"error": "fails", "crash": "crashes", "time-out": "hangs"}[cause]
        when = {"convert": "", "load": " on loading", "run": f" in call {len(outputs) + 1}"}[stage]
        super().__init__(f"{who} {what}{when}: {detail}")
        self.runtime, self.cause, self.stage, self.detail = runtime, cause, stage, detail
        self.outputs = list(outputs)


@dataclass(frozen=True)
class Subject:
    """A .json program in a runtime. The predictor leaves out its passes named in `without`."""

    program: Path
    runtime: str
    without: tuple[str, ...] = ()


class OpTime(NamedTuple):
    """How often one kind of op runs in a call, and the seconds that all those runs take."""

    name: str
    runs: int
    seconds: float


class Timing(NamedTuple):
    """The seconds of each call, by the "CPU" or the "wall" clock; Paddle's profile, if asked."""

    seconds: Sequence[float]
    clock: str = "CPU"
    ops: Sequence[OpTime] = ()


class Runtimes:
    """Runs saved programs in the Paddle that the interpreter `python` has, by default this one.

    The child process starts on first use and imports Paddle once. Each job then runs in a fork of
    it, so a crash costs little. Where forking is not safe, a crash makes the child start again.
    `timeout` is in seconds, for each job that is not given its own.
    """

    def __init__(
        self,
        python: str | os.PathLike[str] | None = None,
        *,
        timeout: float = 600,
        fork: bool = sys.platform == "linux",
    ) -> None:
        self.python = os.fspath(python or sys.executable)
        self.timeout, self.fork = timeout, fork
        self._folder = tempfile.TemporaryDirectory(prefix="pirw-", ignore_cleanup_errors=True)
        self._scratch = Path(self._folder.name)
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def versions(self, runtime: str) -> dict[str, str]:
        """The version of each module that a runtime needs; for a missing one, what to install."""
        if runtime not in _TITLES:
            raise UsageError(f"there is no runtime {runtime!r}{suggestion(runtime, RUNTIMES)}")
        modules = ["paddle", "paddle2onnx", "onnxruntime"] if runtime == "onnx" else ["paddle"]
        answer = self._ask({"modules": modules})
        if "versions" in answer:
            return dict(answer["versions"])
        missing = answer.get("missing", "paddle")  # without numpy, the child ends at once
        packages = " ".join(_PACKAGES.get(name, name) for name in modules[modules.index(missing) :])
        raise UsageError(
            f"{self.python} cannot import {missing}: {answer.get('error') or self._last_words()}\n"
            f"  Install it with `{self.python} -m pip install {packages}`, "
            "or name a Python that has it with --python."
        )

    def run(
        self,
        program: str | os.PathLike[str],
        runtime: str,
        input_sets: Sequence[Mapping[str, NDArray[Any]]],
        *,
        rounds: int = 2,
        without: Sequence[str] = (),
        timeout: float | None = None,
    ) -> list[Outputs]:
        """Load a .json program once and give it all input sets in order, twice, as a server would.

        Return the outputs of each call, or raise `RuntimeFailure`. As everywhere in Paddle, a
        bfloat16 output comes as its bits, in uint16.
        """
        subjects = [Subject(Path(program), runtime, tuple(without))]
        return self._do({"rounds": rounds}, subjects, input_sets, timeout)[0]

    def time(
        self,
        subjects: Sequence[Subject],
        inputs: Mapping[str, NDArray[Any]],
        *,
        seconds: float,
        threads: int = 1,
        profile: bool = False,
        timeout: float | None = None,
    ) -> list[Timing]:
        """Call the subjects in turn, warm, for this long but at least 7 times each.

        A call includes copying the inputs in and the outputs out. Raises `RuntimeFailure`.
        """
        job = {"seconds": seconds, "threads": threads, "profile": profile}
        _, timings = self._do(job, subjects, [inputs], timeout or self.timeout + seconds)
        return timings

    def _do(
        self,
        job: dict[str, Any],
        subjects: Sequence[Subject],
        input_sets: Sequence[Mapping[str, NDArray[Any]]],
        timeout: float | None,
    ) -> tuple[list[Outputs], list[Timing]]:
        for subject in subjects:
            self.versions(subject.runtime)
        with (self._scratch / worker.INPUTS).open("wb") as file:
            for inputs in input_sets:
                arrays = [_as_paddle_takes_it(np.asarray(array)) for array in inputs.values()]
                worker.write_record(file, {"names": list(inputs)}, arrays)
        for name in (worker.RESULTS, worker.LOG):
            (self._scratch / name).write_bytes(b"")
        listed = [vars(each) | {"program": str(each.program.absolute())} for each in subjects]
        started, timeout = time.monotonic(), timeout or self.timeout
        status = self._ask(job | {"subjects": listed, "timeout": timeout})["status"]
        timed_out = time.monotonic() - started >= timeout

        stage: Any = "load"
        runtime = subjects[0].runtime
        outputs: list[Outputs] = []
        timings: list[Timing] = []
        for header, arrays in worker.read_records(self._scratch / worker.RESULTS):
            stage, runtime = header.get("stage", stage), header.get("runtime", runtime)
            if "outputs" in header:
                outputs.append(arrays)
            elif found := header.get("timing"):
                ops = [OpTime(*each) for each in found["ops"]]
                timings.append(Timing(found["seconds"], found["clock"], ops))
            elif "error" in header:
                # paddle2onnx prints what is wrong, and then raises something else.
                detail = self._last_words() if stage == "convert" else _summary(header["error"])
                raise RuntimeFailure(runtime, "error", stage, detail or header["error"], outputs)
        if stage == "done":
            return outputs, timings
        if timed_out:
            detail = f"no answer in {timeout:.3g} seconds"
            raise RuntimeFailure(runtime, "time-out", stage, detail, outputs)
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        detail = f"{ending}. {self._last_words()}".removesuffix(". ")
        raise RuntimeFailure(runtime, "crash", stage, detail, outputs)

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """The child's answer, or its exit status if it ends instead."""
        child = self._child = self._child or self._start()
        assert child.stdin is not None and child.stdout is not None
        try:
            with contextlib.suppress(OSError):  # it has ended, as the next line finds
                child.stdin.write(json.dumps(request).encode() + b"\n")
            # A start-up script of the user's Python may have printed before the worker began.
            line = next((line for line in child.stdout if line.startswith(b'{"')), None)
        except BaseException:
            self._stop()  # or its answer would be taken for that of the next request
            raise
        if line is not None:
            return dict(json.loads(line))
        status = child.wait()
        self._stop()
        return {"status": status}

    def _start(self) -> subprocess.Popen[bytes]:
        command = [self.python, worker.__file__, self._scratch, "fork" if self.fork else "stay"]
        # A pool of threads does not survive a fork.
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        with (self._scratch / worker.LOG).open("ab") as log:
            try:
                return subprocess.Popen(
                    [str(word) for word in command],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                    start_new_session=self.fork,  # so that it can be ended together with its fork
                )
            except OSError as error:
                raise UsageError(f"cannot start {self.python}: {error.strerror}") from None

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with child, contextlib.suppress(ProcessLookupError):
                if self.fork and child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)
                child.kill()

    def _last_words(self) -> str:
        """The last lines that the child printed."""
        lines = (self._scratch / worker.LOG).read_text("utf-8", "replace").strip().splitlines()
        return _summary(" ".join(line for line in lines[-6:] if not _CHATTER.search(line)))


def _as_paddle_takes_it(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array


def _summary(message: str) -> str:
    """One line, without the stacks that Paddle puts before its message."""
    text = " ".join(message.rpartition("Error Message Summary:")[2].split()).lstrip("- ")
    return text if len(text) <= _MAX_DETAIL else f"{text[:_MAX_DETAIL]}..."
