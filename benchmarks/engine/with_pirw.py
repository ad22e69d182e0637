"""Our engine. The time is all of `passes.optimize`, on a program loaded from its file."""

import tempfile
from collections.abc import Callable

from workloads import INNERS, OUTERS, SHAPE, Node

import passes
import rewrite
from rewrite import const, op, rule, var

x = var("x")


@rule(op("transpose", op("transpose", x, perm=const("inner")), perm=const("outer")))
def merge_transposes(b, x, inner, outer):
    return b.transpose(x, perm=[inner[i] for i in outer])


@rule(op("multiply", x, op("sigmoid", x)))
def make_silu(b, x):
    return b.silu(x)


@rule(op("abs", x), op("square", x))
def share_abs(b, x):
    size = b.abs(x)
    return size, b.multiply(size, size)


def skipping(outer, inner):
    return rule(op(outer, op(inner, x)))(lambda b, x: b.emit(outer, x))


RULES = {
    "chain": [merge_transposes],
    "fifty_rules": [
        *(skipping(outer, inner) for outer in OUTERS for inner in INNERS),
        merge_transposes,
    ],
    "mixed": [merge_transposes, make_silu, share_abs],
    "commutative": [make_silu],
    "two_roots": [share_abs],
}


def build(nodes: list[Node]) -> rewrite.Program:
    b = rewrite.Builder()
    values = [b.input("x", SHAPE)]
    for name, inputs, perm in nodes:
        attrs = {} if perm is None else {"perm": perm}
        values.append(b.emit(name, *(values[i] for i in inputs), **attrs).result)
    b.output(values[-1])
    return b.program


def prepare(
    workload: str, nodes: list[Node], **options: object
) -> tuple[Callable[[], object], Callable[[], list[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        rewrite.save(build(nodes), f"{folder}/inference.json")
        program = rewrite.load(folder)
    passes.optimize(build([]), [], check=False)  # imports are not timed, as they are not for a peer
    return (
        lambda: passes.optimize(program, RULES[workload], check=False, **options),
        lambda: [each.name for each in program.walk()[1:-1]],
    )
