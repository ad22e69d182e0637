"""Time hazard detection on programs of growing size, against the verifier on the same program.

    python benchmarks/views.py [LARGEST]

Detection is linear if the time per op stays level. The verifier, which visits each op once, shows
what size alone does to that figure on this machine. Times are CPU times, the least of three.
"""

import argparse
import time
from collections.abc import Callable

import rewrite
from rewrite import Builder, Program, Value
from rewrite.analysis import Memory, verify
from rewrite.analysis.views import find_hazards


def no_writer(b: Builder, x: Value, ops: int) -> None:
    """Views and nothing else, as in most models."""
    for _ in range(ops // 2):
        x = b.relu(b.transpose(x, perm=[1, 0]))
    b.output(x)


def many_buffers(b: Builder, x: Value, ops: int) -> None:
    """Each layer has a hazard of its own."""
    for _ in range(ops // 4):
        base = b.relu(x)
        view = b.transpose(base, perm=[1, 0])
        b.exp_(base)
        x = b.sin(view)
    b.output(x)


def long_chain(b: Builder, x: Value, ops: int) -> None:
    """Each view is of the one before, and is written."""
    for _ in range(ops // 2):
        x = b.exp_(b.transpose(x, perm=[1, 0]))
    b.output(x)


def live_columns(b: Builder, x: Value, ops: int) -> None:
    """Every column of one buffer is alive while each other one is written."""
    columns = [b.slice(x, [i], [i + 1], axes=[1]) for i in range(ops // 4)]
    b.output(b.concat([b.exp_(column) for column in columns], 1))


def all_pairs(b: Builder, x: Value, ops: int) -> None:
    """Every write is a hazard for every view."""
    views = [b.transpose(x, perm=[1, 0]) for _ in range(ops // 2)]
    for _ in views:
        b.exp_(x)
    b.output(b.concat(views, 1))


def branches(b: Builder, x: Value, ops: int) -> None:
    """Each branch may pass on a view of the result of the one before."""
    flag = b.input("flag", [1], "bool")
    for _ in range(ops // 5):
        x = b.exp_(b.cond(flag, lambda x=x: b.transpose(x, perm=[1, 0]), lambda x=x: x))
    b.output(x)


def least_time(program: Program, work: Callable[[Program], object]) -> float:
    times = []
    for _ in range(3):
        Memory.forget(program)
        start = time.process_time()
        work(program)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("largest", nargs="?", type=int, default=100_000, help="number of ops")
    largest = parser.parse_args().largest
    print(f"{'program':<14}{'ops':>8}{'hazards':>9}{'seconds':>9}{'us/op':>8}{'x verifier':>12}")
    for make in (no_writer, many_buffers, long_chain, live_columns, all_pairs, branches):
        for size in (largest // 100, largest // 10, largest):
            b = rewrite.Builder()
            make(b, b.input("x", [largest, largest]), size)
            ops, hazards = b.program.op_count, len(find_hazards(b.program))
            seconds, peer = least_time(b.program, find_hazards), least_time(b.program, verify)
            print(
                f"{make.__name__:<14}{ops:>8}{hazards:>9}{seconds:>9.3f}"
                f"{seconds / ops * 1e6:>8.1f}{seconds / peer:>12.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
