"""Folder trees of small programs, and commands in real processes, for the tests of batches."""

import json
import os
import subprocess
import sys
import time

import numpy as np

import rewrite

X = np.array([[1, 2], [3, 4]], np.float32)

# A plug-in that does to a program what a file of its input's name, in $TRAPS, asks for.
TRAPS = """
import os, pathlib, signal, time
from rewrite import program_pass

@program_pass("trap")
def trap(program):
    (name,) = (op.attrs["name"] for op in program.walk() if op.name == "pd_op.data")
    folder = pathlib.Path(os.environ["TRAPS"])
    with (folder / "visits").open("a") as visits:
        print(name, os.getpid(), os.environ.get("OPENBLAS_NUM_THREADS"), file=visits)
    print("a plug-in talks")
    action = (folder / name).read_text() if (folder / name).exists() else ""
    if action == "raise":
        raise KeyError("trapped")
    if action == "exit":
        raise SystemExit(3)
    if action == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "hang":
        (folder / "pids.tmp").write_text(f"{os.getpid()} {os.getppid()}")
        (folder / "pids.tmp").rename(folder / "pids")
        while (folder / name).exists():
            time.sleep(0.02)
"""


def save_model(path, name, factor=2, padding=0):
    """`name` @ (factor * I), with two transposes to remove and `padding` unused weights."""
    b = rewrite.Builder()
    b.parameter(np.zeros(padding + 1, np.float32), name="unused")
    turned = b.transpose(b.transpose(b.input(name, [2, 2]), perm=[1, 0]), perm=[1, 0])
    weight = b.parameter(factor * np.eye(2, dtype=np.float32), name="w")
    rewrite.save(b.finish(turned @ weight), path)


def make_zoo(root, names="abc"):
    """A folder for each name, largest first; the model's factor is 2 for the first, and so on."""
    for number, name in enumerate(names):
        save_model(root / name / "inference.json", name, number + 2, 100 * (len(names) - number))
        (root / name / "inference.yml").write_text(f"name: {name}\n")
    return root


def assert_optimized(path, name, factor):
    program = rewrite.load(path)
    assert "pd_op.transpose" not in [op.name for op in program.walk()]
    np.testing.assert_array_equal(rewrite.evaluate(program, {name: X})[0], factor * X)


def snapshot(root):
    """Every file's bytes, and None for each folder."""
    return {
        path.relative_to(root).as_posix(): path.read_bytes() if path.is_file() else None
        for path in root.rglob("*")
    }


def statuses(report):
    """By top folder, from a `TreeReport` or from the output of --json."""
    data = json.loads(report) if isinstance(report, str) else report.to_json()
    return {
        each["name"].removesuffix("/inference.json"): each["status"] for each in data["programs"]
    }


class Traps:
    def __init__(self, folder):
        self.folder, self.plugin = folder, folder / "traps.py"
        folder.mkdir()
        self.plugin.write_text(TRAPS)

    def set(self, **actions):
        for name, action in actions.items():
            (self.folder / name).write_text(action)

    def clear(self, *names):
        for name in names:
            (self.folder / name).unlink()

    def visits(self):
        """The input's name, the process and its BLAS threads, for each program that was run."""
        return [line.split() for line in (self.folder / "visits").read_text().splitlines()]

    def hanging(self, command):
        """Wait for a program to hang, and return its process and that one's parent."""
        wait_until(lambda: (self.folder / "pids").exists() or command.poll() is not None)
        assert command.poll() is None, command.stderr.read()
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]


def start_pirw(*arguments, prelude="", env=(), **options):
    """The command in a process of its own, which first runs the Python code `prelude`."""
    code = f"{prelude}\nfrom pirw import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | dict(env),
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
