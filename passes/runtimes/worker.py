"""The child process that runs programs; `client.py` is the other end.

It is a script that needs only numpy and Paddle, so that any Python which has them can run it. Each
line on standard input is a job, and is answered by one line when the job has ended. Arrays travel
through two files in the scratch folder. A job writes down each step as it gets there, so the files
tell how far it came even after a crash.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import select
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

INPUTS, RESULTS, LOG = "inputs", "results", "log"
ONNX_OPSET = 17
Model = Callable[[dict[str, Any]], list[Any]]


def write_record(file: BinaryIO, header: dict[str, Any], arrays: Sequence[Any] = ()) -> None:
    """Append a line of JSON, and then each array in the format of a .npy file."""
    file.write(json.dumps({**header, "arrays": len(arrays)}).encode() + b"\n")
    for array in arrays:
        np.save(file, np.asarray(array, order="C"), allow_pickle=False)
    file.flush()


def read_records(path: Path) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """Yield each header with its arrays, up to a record that was cut short."""
    with path.open("rb") as file:
        while line := file.readline():
            try:
                header = json.loads(line)
                arrays = [np.load(file, allow_pickle=False) for _ in range(header["arrays"])]
            except (ValueError, EOFError):
                return
            yield header, arrays


def _weights_of(program: Path) -> str:
    weights = program.with_suffix(".pdiparams")
    return str(weights) if weights.exists() else ""


def load_in_executor(program: Path) -> Model:
    import paddle

    paddle.enable_static()
    scope = paddle.static.Scope()
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(scope):
        loaded, _, fetches = paddle.static.load_inference_model(
            str(program.with_suffix("")), executor
        )
    for op in loaded.global_block().ops:
        if op.name() == "builtin.parameter":  # the dropout state of an rnn is never saved
            scope.var(op.attrs()["parameter_name"]).get_tensor()

    def call(inputs: dict[str, Any]) -> list[Any]:
        # Asked for arrays, Paddle refuses an output that carries a LoD.
        outputs = executor.run(loaded, inputs, fetches, scope=scope, return_numpy=False)
        return [np.array(output) for output in outputs]

    return call


def load_in_predictor(program: Path, onednn: bool = False) -> Model:
    """Set the predictor up as PaddleX and PaddleOCR do."""
    from paddle import inference

    config = inference.Config(str(program), _weights_of(program))
    config.disable_gpu()
    config.disable_glog_info()
    if onednn:
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
    else:
        config.disable_mkldnn()
    config.set_cpu_math_library_num_threads(1)
    config.enable_new_ir(True)
    config.enable_new_executor()
    config.set_optimization_level(3)
    config.enable_memory_optim()
    predictor = inference.create_predictor(config)

    def call(inputs: dict[str, Any]) -> list[Any]:
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(inputs[name])
        predictor.run()
        return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]

    return call


def convert_to_onnx(program: Path) -> Path:
    import paddle2onnx

    converted = Path("model.onnx")
    paddle2onnx.export(
        str(program),
        _weights_of(program),
        str(converted),
        opset_version=ONNX_OPSET,
        optimize_tool="None",
    )
    return converted


def load_in_onnx_runtime(converted: Path) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(converted), options, ["CPUExecutionProvider"])
    names = [feed.name for feed in session.get_inputs()]
    return lambda inputs: list(session.run(None, {name: inputs[name] for name in names}))


LOADERS: dict[str, Callable[[Path], Model]] = {
    "executor": load_in_executor,
    "predictor": load_in_predictor,
    "onednn": lambda program: load_in_predictor(program, onednn=True),
    "onnx": load_in_onnx_runtime,
}


def run_job(job: dict[str, Any]) -> None:
    """Load a program once, and call it with all input sets in order, for each round."""
    faulthandler.dump_traceback_later(job["timeout"], exit=True)  # works while C++ code hangs
    with Path(RESULTS).open("wb") as results:
        try:
            sys.modules["paddle"].seed(0)  # so that two programs draw the same random numbers
            program = Path(job["program"])
            if job["runtime"] == "onnx":
                write_record(results, {"stage": "convert"})
                program = convert_to_onnx(program)
            write_record(results, {"stage": "load"})
            model = LOADERS[job["runtime"]](program)
            write_record(results, {"stage": "run"})
            for _ in range(job["rounds"]):
                # Read anew for each round, since a program may write to its inputs.
                for header, arrays in read_records(Path(INPUTS)):
                    outputs = model(dict(zip(header["names"], arrays)))  # noqa: B905 (Python 3.9)
                    write_record(results, {"outputs": True}, outputs)
            write_record(results, {"stage": "done"})
        except Exception as error:  # Paddle raises many types
            write_record(results, {"error": str(error) or type(error).__name__})
    faulthandler.cancel_dump_traceback_later()


def run_in_fork(job: dict[str, Any]) -> int:
    """Run a job in a copy of this process, which no earlier job has touched; return its status."""
    has_ended, while_running = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            run_job(job)
        finally:
            os._exit(0)
    os.close(while_running)
    # No request comes during a job, so standard input wakes us only when the client has died.
    if has_ended not in select.select([has_ended, sys.stdin], [], [])[0]:
        os.kill(child, signal.SIGKILL)
    os.close(has_ended)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def import_versions(modules: list[str]) -> dict[str, Any]:
    versions = {}
    for name in modules:
        try:
            versions[name] = importlib.import_module(name).__version__
        except Exception as error:  # a broken installation raises anything
            return {"missing": name, "error": str(error)}
    sys.modules["paddle"].disable_signal_handler()  # it takes seconds to print a crash's stack
    return {"versions": versions}


def serve(scratch: str, fork: bool) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the runtimes print
    for line in sys.stdin:
        request = json.loads(line)
        if "modules" in request:
            answer = import_versions(request["modules"])
        else:
            os.chdir(scratch)
            answer = {"status": (run_in_fork if fork else run_job)(request)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    try:
        serve(sys.argv[1], fork=sys.argv[2] == "fork")
    except BrokenPipeError:  # the client has died, and so cannot clear up
        shutil.rmtree(sys.argv[1], ignore_errors=True)
