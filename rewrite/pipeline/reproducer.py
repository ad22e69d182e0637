"""Cutting a wrong rewrite out of its model, with the inputs that it had there."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewrite.analysis import is_constant, known_ints
from rewrite.analysis.traversal import values_read
from rewrite.builder import Builder
from rewrite.checker import CheckResult
from rewrite.errors import PirwError
from rewrite.evaluator import Evaluator
from rewrite.formats import format_program, save, write_file
from rewrite.formats.npz import write_arrays
from rewrite.ir import FETCH, INPUTS, PARAMETER, YIELD, Op, Program, TensorType, Value, copy_ops
from rewrite.pipeline.passes import Pass
from rewrite.pipeline.runner import run_passes

Feeds = Mapping[str, NDArray[Any]]
Check = Callable[[Program], CheckResult]
CheckMaker = Callable[[Program, Feeds], Check]  # from an original and its inputs

_WIDEST = 2
_MOST_GROUPS = 20


@dataclass
class Reproducer:
    """A program, and inputs, on which the culprit alone changes the results."""

    program: Program
    feeds: Feeds

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write reproducer.json with its weights, its text form and inputs.npz."""
        path = Path(folder) / "reproducer.json"
        save(self.program, path)
        write_file(path.with_suffix(".txt"), format_program(self.program, exact=False).encode())
        write_arrays(path.with_name("inputs.npz"), self.feeds)
        return path


def reduce(
    program: Program,
    suspects: Sequence[list[Op]],
    culprit: Pass,
    feeds: Feeds,
    check_for: CheckMaker,
) -> Reproducer:
    """Try each group of suspects alone, then with more of its neighbours, and last the whole."""
    groups = list(suspects[:_MOST_GROUPS])
    for _ in range(_WIDEST + 1):
        for ops in groups:
            try:
                candidate = _cut_out(program, ops, feeds)
                if _shows_the_fault(candidate, culprit, check_for):
                    return candidate
            except PirwError:
                continue  # this part does not stand on its own
        groups = [_widen(ops) for ops in groups]
    return Reproducer(program, feeds)


def _shows_the_fault(candidate: Reproducer, culprit: Pass, check_for: CheckMaker) -> bool:
    check = check_for(candidate.program, candidate.feeds)
    rewritten = candidate.program.clone()
    run_passes(rewritten, [culprit])
    return check(rewritten).status == "differs"


def _widen(ops: list[Op]) -> list[Op]:
    producers = [value.op for op in ops for value in op.operands if value and value.op]
    users = [user for op in ops for result in op.results for user in result.users]
    return list(dict.fromkeys([*ops, *producers, *users]))


def _cut_out(program: Program, suspects: list[Op], feeds: Feeds) -> Reproducer:
    """Copy the ops with their constants; whatever else they read becomes an input."""
    ops = [op for op in suspects if op.name not in (FETCH, YIELD, *INPUTS)]
    ops = [op for op in ops if not any(outer in ops for outer in op.ancestors())]
    inputs: dict[Value, None] = {}
    for op in ops:  # it grows
        for value in values_read(op):
            if value.op is None or (value.op not in ops and not _must_come_along(value)):
                inputs[value] = None
            elif value.op not in ops:
                ops.append(value.op)
    ops.sort(key=lambda op: (op.name != PARAMETER, op.position()))

    b, copies, new_feeds = Builder(Program(program.version)), dict[Value, Value](), {}
    arrays = Evaluator(program, fetch=list(inputs))(feeds) if inputs else []
    for value, array in zip(inputs, arrays, strict=True):
        if not isinstance(array, np.ndarray):
            raise PirwError("only tensors can be fed")
        name = b.program.unique_name("x")
        copies[value] = b.input(name, value.shape if value.trusted else array.shape, array.dtype)
        new_feeds[name] = array
    copy_ops(ops, b.program.block, copies)
    inside = {nested for op in ops for nested in op.walk()}
    for result in (result for op in ops if op.operands for result in op.results):
        if isinstance(result.type, TensorType) and not inside.issuperset(result.users):
            b.output(copies[result])
    return Reproducer(b.program, new_feeds)


def _must_come_along(value: Value) -> bool:
    """Constants, known sizes and lists: a rule would not match if they were fed."""
    if is_constant(value) or not isinstance(value.type, TensorType):
        return True
    sizes = known_ints(value)
    return bool(sizes) and None not in (sizes or ())
