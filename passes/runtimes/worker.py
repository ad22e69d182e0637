"""The child process that runs programs; `client.py` is the other end.

It is a script that needs only numpy and Paddle, so that any Python which has them can run it. Each
line on standard input is a job, and is answered by one line when the job has ended. Arrays travel
through two files in the scratch folder. A job writes down each step as it gets there, so the files
tell how far it came even after a crash.
"""

from __future__ import annotations

import faulthandler
import functools
import importlib
import json
import os
import random
import select
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

INPUTS, RESULTS, LOG = "inputs", "results", "log"
ONNX_OPSET = 17
LEAST_ROUNDS, MOST_ROUNDS, PROFILED_CALLS = 7, 100_000, 3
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


def load_in_executor(program: Path, threads: int = 1) -> Model:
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


def load_in_legacy_executor(program: Path, threads: int = 1) -> Model:
    import paddle

    names = [f"{program.stem}.pdiparams", *([] if program.suffix else ["__params__", "params"])]
    # Without one of these, each variable has a file of its own.
    weights = next((name for name in names if program.with_name(name).exists()), None)
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        scope = paddle.static.Scope()
        executor = paddle.static.Executor(paddle.CPUPlace())
        loaded = paddle.static.Program.parse_from_string(program.read_bytes())
        stored = list(filter(paddle.static.io.is_persistable, loaded.list_vars()))
        if stored:
            with paddle.static.scope_guard(scope):
                folder = str(program.parent)
                paddle.static.load_vars(executor, folder, loaded, stored, filename=weights)
        for variable in loaded.list_vars():
            variable.desc.set_need_check_feed(False)  # the predictor takes any size too
        fetches = loaded.desc.get_fetch_target_names()

    def call(inputs: dict[str, Any]) -> list[Any]:
        with paddle.pir_utils.OldIrGuard():
            executor = paddle.static.Executor(paddle.CPUPlace())  # a used one keeps tensor arrays
            outputs = executor.run(loaded, inputs, fetches, scope=scope, return_numpy=False)
        return [np.array(output) for output in outputs]

    return call


def load_in_predictor(
    program: Path, threads: int = 1, onednn: bool = False, without: Sequence[str] = ()
) -> Model:
    """Set the predictor up as PaddleX and PaddleOCR do, but `without` these passes."""
    from paddle import inference

    config = inference.Config(str(program), _weights_of(program))
    config.disable_gpu()
    config.disable_glog_info()
    if onednn:
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
    else:
        config.disable_mkldnn()
    config.set_cpu_math_library_num_threads(threads)
    config.enable_new_ir(True)
    config.enable_new_executor()
    config.set_optimization_level(3)
    config.enable_memory_optim()
    for name in without:
        config.delete_pass(name)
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


def load_in_onnx_runtime(converted: Path, threads: int = 1) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin after a call would slow down the model whose turn is next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(str(converted), options, ["CPUExecutionProvider"])
    names = [feed.name for feed in session.get_inputs()]
    return lambda inputs: list(session.run(None, {name: inputs[name] for name in names}))


LOADERS: dict[str, Callable[..., Model]] = {
    "executor": load_in_executor,
    "legacy": load_in_legacy_executor,
    "predictor": load_in_predictor,
    "onednn": functools.partial(load_in_predictor, onednn=True),
    "onnx": load_in_onnx_runtime,
}


def load_subject(subject: dict[str, Any], threads: int, results: BinaryIO) -> Model:
    program, runtime = Path(subject["program"]), subject["runtime"]
    if runtime == "onnx":
        write_record(results, {"stage": "convert", "runtime": runtime})
        program = convert_to_onnx(program)
    write_record(results, {"stage": "load", "runtime": runtime})
    options = {"without": subject["without"]} if subject["without"] else {}
    model = LOADERS[runtime](program, threads, **options)
    write_record(results, {"stage": "run"})
    return model


def input_sets() -> Iterator[dict[str, Any]]:
    for header, arrays in read_records(Path(INPUTS)):
        yield dict(zip(header["names"], arrays))  # noqa: B905 (Python 3.9)


def compute_outputs(job: dict[str, Any], results: BinaryIO) -> None:
    """Load a program once, and call it with all input sets in order, for each round."""
    model = load_subject(job["subjects"][0], 1, results)
    for _ in range(job["rounds"]):
        for inputs in input_sets():  # read anew, since a program may write to its inputs
            write_record(results, {"outputs": True}, model(inputs))


def time_in_turn(job: dict[str, Any], results: BinaryIO) -> None:
    """Call the programs in turn, in an order that changes, so that none is favoured."""
    (inputs,) = input_sets()
    calls = []
    for subject in job["subjects"]:
        calls.append(functools.partial(load_subject(subject, job["threads"], results), inputs))
        calls[-1]()  # the first call chooses the kernels and lays out the weights
    # Other work on the machine hardly changes CPU time. But it is a sum over threads, of which the
    # Executor has its own, and Windows counts it in steps of 16 ms.
    has_threads = job["threads"] > 1 or any(s["runtime"] == "executor" for s in job["subjects"])
    name = "wall" if has_threads or sys.platform == "win32" else "CPU"
    clock = time.process_time if name == "CPU" else time.perf_counter
    times: list[list[float]] = [[] for _ in calls]
    shuffler, deadline = random.Random(0), time.monotonic() + job["seconds"]
    for done in range(MOST_ROUNDS):
        if done >= LEAST_ROUNDS and time.monotonic() >= deadline:
            break
        for i in shuffler.sample(range(len(calls)), len(calls)):
            start = clock()
            calls[i]()
            times[i].append(clock() - start)
    for i, call in enumerate(calls):
        ops = profile(call) if job["profile"] else []
        write_record(results, {"timing": {"seconds": times[i], "clock": name, "ops": ops}})


def profile(call: Callable[[], object]) -> list[tuple[str, int, float]]:
    """Each kind of op that Paddle runs in a call, after its own fusions: how often, how long."""
    from paddle import profiler

    recorder = profiler.Profiler(
        targets=[profiler.ProfilerTarget.CPU], on_trace_ready=lambda recorder: None
    )
    with recorder:
        for _ in range(PROFILED_CALLS):
            call()
    spans: dict[str, list[int]] = {}

    def visit(event: Any) -> int:
        """Return the nanoseconds in ops. A loop does not count those of its body again."""
        inner: int = sum(map(visit, event.children_node))
        if event.type != profiler.TracerEventType.Operator:
            return inner
        whole: int = event.end_ns - event.start_ns
        spans.setdefault(event.name, []).append(whole - inner)
        return whole

    for thread in recorder.profiler_result.get_data().values():
        visit(thread)
    return [
        (name, round(len(each) / PROFILED_CALLS), sum(each) / PROFILED_CALLS / 1e9)
        for name, each in spans.items()
    ]


def run_job(job: dict[str, Any]) -> None:
    faulthandler.dump_traceback_later(job["timeout"], exit=True)  # works while C++ code hangs
    with Path(RESULTS).open("wb") as results:
        try:
            sys.modules["paddle"].seed(0)  # so that two programs draw the same random numbers
            (time_in_turn if "seconds" in job else compute_outputs)(job, results)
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
