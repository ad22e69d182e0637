"""Measure `pirw optimize` on a tree of programs, and on one program with huge weights.

    python benchmarks/batch.py [--programs 1000] [--gigabytes 2]

The tree has small two-layer networks with different weights; one in 50 is damaged. Every output is
compared with numpy. Times are wall times of the whole command, so the machine should be idle; the
CPU times beside them show how much of the work can be shared out. Memory is the peak resident size.
It needs Linux, and twice `--gigabytes` of room on the disk.
"""

import argparse
import filecmp
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import rewrite
from rewrite.ir import Weight

DAMAGED_ONE_IN = 50
WIDTH = 16
HUGE_WIDTH = 8192

# The command, which as it ends writes what it has used to the file named first. Its own peak comes
# from /proc, since getrusage would count the memory of the process that started it.
MEASURED = """
import atexit, json, pathlib, resource, sys, time
usage = pathlib.Path(sys.argv.pop(1))

@atexit.register
def note_usage():
    peak = int(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = [time.process_time(), workers.ru_utime + workers.ru_stime]
    usage.write_text(json.dumps([*cpu, peak * 1024 / 1e6, workers.ru_maxrss * 1024 / 1e6]))

from rewrite.cli import main
main()
"""


class Run(NamedTuple):
    seconds: float
    report: dict[str, Any]
    cpu: float
    workers_cpu: float
    megabytes: float
    worker_megabytes: float


def optimize(source: Path, output: Path, *options: str) -> Run:
    usage = output.with_name("usage")
    arguments = [usage, "optimize", source, "-o", output, "--json", *options]
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED, *arguments], capture_output=True)
    seconds = time.perf_counter() - start
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return Run(seconds, json.loads(done.stdout), *json.loads(usage.read_text()))


def weights_of(number: int) -> NDArray[np.float32]:
    return np.random.default_rng(number).normal(size=(2, WIDTH, WIDTH)).astype(np.float32)


def name_of(number: int) -> str:
    return f"family{number % 10}/model{number:05}/inference.json"


def is_damaged(number: int) -> bool:
    return number % DAMAGED_ONE_IN == DAMAGED_ONE_IN - 1


def make_tree(root: Path, count: int) -> None:
    for number in range(count):
        b = rewrite.Builder()
        x = b.input("x", [-1, WIDTH])
        for weight in weights_of(number):
            turned = b.transpose(b.transpose(x, perm=[1, 0]), perm=[1, 0])
            x = b.tanh(turned @ b.parameter(weight) * 0.5 + 1.0)
        path = root / name_of(number)
        rewrite.save(b.finish(x), path)
        path.with_suffix(".yml").write_text(f"model: {number}\n")
        if is_damaged(number):
            victim = path.with_suffix(".pdiparams") if number // DAMAGED_ONE_IN % 2 else path
            victim.write_bytes(victim.read_bytes()[:-40])


def is_right(path: Path, number: int) -> bool:
    x = expected = np.linspace(-1, 1, 3 * WIDTH, dtype=np.float32).reshape(3, WIDTH)
    for weight in weights_of(number):
        expected = np.tanh(expected @ weight * 0.5 + 1)
    (found,) = rewrite.evaluate(rewrite.load(path), {"x": x})
    return np.allclose(found, expected, atol=1e-5)


def files_of(root: Path) -> list[str]:
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def measure_tree(folder: Path, count: int) -> None:
    zoo, small, one, two = (folder / name for name in ("zoo", "small", "one", "two"))
    make_tree(zoo, count)
    make_tree(small, count // 10)
    serial, parallel = optimize(zoo, one, "-j", "1"), optimize(zoo, two, "-j", "2")
    rerun = optimize(zoo, two, "-j", "2")
    tenth = optimize(small, folder / "tenth", "-j", "2")

    right = sum(is_right(two / name_of(n), n) for n in range(count) if not is_damaged(n))
    failed = {each["name"] for each in parallel.report["programs"] if each["status"] == "failed"}
    damaged = {name_of(n) for n in range(count) if is_damaged(n)}
    same = filecmp.cmpfiles(one, two, files_of(one), shallow=False)[0] == files_of(two)
    print(f"{count} programs: {right} right outputs, {len(failed)} failures")
    print(f"the failures are the damaged programs: {failed == damaged}")
    print(f"-j 1 and -j 2 give the same bytes: {same}")
    for title, run in (("-j 1", serial), ("-j 2", parallel), ("rerun", rerun)):
        print(f"{title}: {run.seconds:.2f} s; ", end="")
        print(f"CPU: parent {run.cpu:.2f} s, workers {run.workers_cpu:.2f} s")
    print(f"-j 2 is {serial.seconds / parallel.seconds:.2f} times as fast as -j 1")
    print(f"the rerun takes {rerun.seconds / parallel.seconds:.3f} of the time of -j 2")
    print(f"parent's memory: {tenth.megabytes:.1f} MB for {count // 10} programs, ", end="")
    print(f"{parallel.megabytes:.1f} MB for {count}")


class Noise(Weight):
    """Made when it is saved, so that this script never holds all weights."""

    def __init__(self, seed: int) -> None:
        super().__init__("float32", (HUGE_WIDTH, HUGE_WIDTH))
        self.seed = seed

    def array(self) -> NDArray[Any]:
        return np.random.default_rng(self.seed).random(self.shape, np.float32)


def measure_weights(folder: Path, gigabytes: float) -> None:
    layers = max(1, round(gigabytes * 2**30 / Noise(0).nbytes))
    lines = [f'%h0 = data(name="x") : f32[-1,{HUGE_WIDTH}]']
    for n in range(layers):
        lines += [
            f'%w{n} = parameter(name="w{n}", values=omitted) : f32[{HUGE_WIDTH},{HUGE_WIDTH}]',
            f"%product{n} = matmul(%h{n}, %w{n})",
            f"%h{n + 1} = tanh(%product{n})",
        ]
    program = rewrite.parse("\n".join([*lines, f"fetch(%h{layers})"]))
    for seed, value in enumerate(program.parameters.values()):
        assert value.op is not None
        value.op.weight = Noise(seed)
    source, output = folder / "huge" / "inference.json", folder / "out"
    rewrite.save(program, source)
    ways = {"as a file": [source], "as a folder": [source.parent]}
    ways["in a worker"] = [source.parent, "-j", "1"]
    for way, (given, *options) in ways.items():
        run = optimize(given, output, "--no-check", *options)
        peak = max(run.megabytes, run.worker_megabytes)
        pair = [each / "inference.pdiparams" for each in (source.parent, output)]
        print(f"{pair[0].stat().st_size / 1e9:.2f} GB of weights, {way}: ", end="")
        print(f"{peak:.0f} MB at the peak, {run.seconds:.1f} s, ", end="")
        print(f"weights unchanged: {filecmp.cmp(*pair, shallow=False)}")
        shutil.rmtree(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--programs", type=int, default=1000, help="0 leaves the tree out")
    parser.add_argument("--gigabytes", type=float, default=2, help="0 leaves the weights out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.programs:
            measure_tree(Path(folder), max(arguments.programs, 20))
        if arguments.gigabytes:
            measure_weights(Path(folder), arguments.gigabytes)


if __name__ == "__main__":
    main()
