"""A real Dask scheduler and two workers, on the loopback interface."""

import importlib.util
import json
import os
import signal
import subprocess
import sys

import pytest

from passes import Settings
from passes.batch import optimize_tree
from rewrite.errors import UsageError
from tests.support.zoo import make_zoo, snapshot, start_pirw, wait_until

needs_dask = pytest.mark.skipif(
    sys.platform == "win32" or not importlib.util.find_spec("distributed"),
    reason="it needs Dask, and POSIX signals",
)


@pytest.fixture
def cluster(tmp_path, traps):
    """The scheduler's address, its process, and the workers by process id."""
    processes, contact = [], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        with (tmp_path / "dask.log").open("a") as log:
            command = [sys.executable, "-m", "dask", *arguments, *local]
            env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            processes.append(subprocess.Popen(command, stderr=log, cwd=tmp_path, env=env))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        wait_until(lambda: (tmp_path / "dask.log").read_text().count("Registered to") == 2)
        yield address, processes[0], {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


@needs_dask
def test_a_killed_worker_changes_no_byte_and_a_killed_scheduler_ends_the_run(
    cluster, zoo, out, traps, tmp_path, no_workers
):
    address, scheduler, workers = cluster
    make_zoo(zoo, "abcdef")
    (zoo / "f/inference.json").write_text("{")
    traps.set(a="hang", d="die")
    options = ("--scheduler", address, "--plugin", "traps/traps.py", "--json")
    command = start_pirw("optimize", "zoo", "-o", "out", *options, cwd=tmp_path)
    try:
        _, dask_worker = traps.hanging(command)
        workers[dask_worker].send_signal(signal.SIGKILL)
        workers.pop(dask_worker).wait()
        traps.clear("a")
        report = json.loads(command.communicate(timeout=120)[0])
    finally:
        command.kill()
    causes = {each["name"][0]: each["cause"] for each in report["programs"] if each["cause"]}
    assert list(causes) == ["d", "f"] and "killed by signal 9" in causes["d"]
    assert [worker.poll() for worker in workers.values()] == [None]
    assert [name for name, *_ in traps.visits()].count("a") == 2

    traps.clear("d")
    start_pirw("optimize", "zoo", "-o", "out", *options, cwd=tmp_path).communicate(timeout=120)
    optimize_tree(zoo, tmp_path / "here", Settings(plugins=[traps.plugin]))
    assert snapshot(out) == snapshot(tmp_path / "here")

    # The same cluster once more, since it is slow to start: without its scheduler, a run ends.
    (traps.folder / "pids").unlink()
    traps.set(a="hang")
    make_zoo(tmp_path / "more", "abcdefghijkl")
    command = start_pirw("optimize", "more", "-o", "lost", *options, cwd=tmp_path)
    try:
        traps.hanging(command)
        scheduler.kill()
        _, errors = command.communicate(timeout=60)
    finally:
        traps.clear("a")
        command.kill()
    assert command.returncode == 1 and "Traceback" not in errors, errors
    assert "more/a/inference.json: error: the Dask scheduler is lost" in errors


def test_without_dask_the_extra_is_named_and_nothing_is_left(zoo, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"pir-rewrite\[dask\]"):
        optimize_tree(zoo, out, scheduler="unused")
    assert not out.exists()
