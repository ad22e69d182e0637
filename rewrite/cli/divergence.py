"""`pirw diff --first`: the op at which two programs start to differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rewrite.analysis.cost import layer_of
from rewrite.analysis.liveness import backward_slice
from rewrite.analysis.traversal import reachable, values_read
from rewrite.checker.comparison import compare
from rewrite.errors import EvaluationError
from rewrite.evaluator import Evaluator
from rewrite.formats import format_op
from rewrite.ir import Names, Op, Program, Value
from rewrite.ops import Tensor
from rewrite.ops.random import seeded

_Run = list[tuple[Op, list[Any]]]  # each op as it ran, with its results


def first_difference(
    a: Program, b: Program, feeds: Mapping[str, Tensor], tolerance: float
) -> dict[str, Any] | None:
    """Describe the first op of `b` whose result differs from what `a` computes, if any does."""
    ours, theirs = _run(a, feeds), _run(b, feeds)
    if [len(op.operands) for op in a.walk()] == [len(op.operands) for op in b.walk()]:
        found = _first_in_step(ours, theirs, tolerance)
        if found and not any(_changed_weights(a, found[0]).values()):
            found = _first_in_step(ours, theirs, 0)  # a smaller difference has grown to this one
    else:
        found = _first_unmatched(b, ours, theirs, tolerance)
    if found is None:
        return None
    (op, how), names = found, Names(b)
    return {
        "op": names.number(op),
        "name": op.short_name,
        "text": format_op(op, names),
        "layer": layer_of(op),
        "difference": how,
        "weights": _changed_weights(a, op),
    }


def format_first(first: Mapping[str, Any]) -> str:
    layer = f", in the layer {first['layer']}" if first["layer"] else ""
    lines = [f"first at op {first['op']} of B{layer}: {first['difference']}", f"  {first['text']}"]
    lines += [f"  weight {k}: {how or 'the same'}" for k, how in first["weights"].items()]
    return "\n".join(lines)


def _run(program: Program, feeds: Mapping[str, Tensor]) -> _Run:
    """The ops that depend on an input. A changed constant is charged to the op that applies it."""
    run: _Run = []
    varying = reachable(program.inputs.values(), _next_values)

    def note(op: Op, results: Sequence[Any]) -> None:
        if op.parent is not None or not varying.isdisjoint(op.results):
            tensors = zip(op.results, results, strict=True)
            kept = [x if v.use_count and isinstance(x, np.ndarray) else None for v, x in tensors]
            run.append((op, kept))

    with suppress(EvaluationError), seeded(0):  # the ops before a failure still tell
        Evaluator(program, trace=note)(feeds)
    return run


def _next_values(value: Value) -> list[Value]:
    return [r for user in value.users for op in (user, *user.ancestors()) for r in op.results]


def _first_in_step(ours: _Run, theirs: _Run, tolerance: float) -> tuple[Op, str] | None:
    for (_, expected), (op, got) in zip(ours, theirs, strict=False):
        if difference := compare(got, expected, tolerance).difference:
            return op, difference.replace("output", "result", 1)
    return None


def _first_unmatched(
    b: Program, ours: _Run, theirs: _Run, tolerance: float
) -> tuple[Op, str] | None:
    """The programs have other ops, so go back from the outputs until a value occurs in both."""
    by_shape = defaultdict(list)
    for x in (x for _, results in ours for x in results if x is not None):
        by_shape[x.shape].append(x)
    latest = dict(theirs)

    def agrees(op: Op) -> bool:
        tensors = [x for x in latest[op] if x is not None]
        return bool(tensors) and all(
            any(not compare([x], [y], tolerance).difference for y in by_shape[x.shape])
            for x in tensors
        )

    def wrong_sources(op: Op) -> list[Op]:
        return [v.op for v in values_read(op) if v.op and v.op in latest and not agrees(v.op)]

    wrong = reachable(b.fetches, wrong_sources) - set(b.fetches)
    first = min(wrong, key=Op.position, default=None)
    return None if first is None else (first, "no op of A gives its result")


def _changed_weights(a: Program, op: Op) -> dict[str, str | None]:
    """The weights that an op reads, perhaps reshaped or cast, and how each differs from A's."""
    b = op.program
    assert b is not None
    varying = reachable(b.inputs.values(), _next_values)
    fixed = backward_slice(b, [v.op for v in values_read(op) if v.op and v not in varying])
    found: dict[str, str | None] = {}
    for name in (name for name, value in b.parameters.items() if value.op in fixed):
        if name in a.parameters:
            how = compare([b.get_weight(name)], [a.get_weight(name)], 0).difference
            found[name] = how and how.removeprefix("output 0 ")
        else:
            found[name] = "A has none of this name"
    return found
