"""Looking inside a run. A plan calls its probes; without any, it pays nothing for them."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rewrite.evaluator.failures import NanError, show_type
from rewrite.evaluator.feeds import is_extended
from rewrite.evaluator.steps import Kernel, Slots
from rewrite.ir import INPUTS, WHILE, Block, Names, Op, Program
from rewrite.ops import Tensor
from rewrite.ops.namespaces import is_tensor


class Probe:
    """Watches runs. Subclasses override what they need."""

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        """At plan time: return what to call in place of the op's kernel."""
        return kernel

    def watches(self, op: Op) -> bool:
        """At plan time: whether `after` is to be called for this op."""
        return False

    def start(self, slots: Slots) -> None:
        """A run begins."""

    def enter(self, block: Block) -> None:
        """A branch or an iteration begins."""

    def after(self, op: Op, results: Sequence[Any]) -> None:
        """An op has run. The results are on the host, wherever it ran."""


class Tracer(Probe):
    """Reports a line for each result of each op."""

    def __init__(self, program: Program, report: Callable[[str], object]) -> None:
        self._names = Names(program)
        self._report = report
        self._width = 22 if any(op.name == WHILE for op in program.walk()) else 8
        self._iterations: dict[Op | None, int] = {}

    def watches(self, op: Op) -> bool:
        return True

    def start(self, slots: Slots) -> None:
        self._iterations.clear()

    def enter(self, block: Block) -> None:
        if block.owner is not None and block.owner.name == WHILE:
            self._iterations[block.owner] = self._iterations.get(block.owner, -1) + 1

    def after(self, op: Op, results: Sequence[Any]) -> None:
        self._iterations.pop(op, None)
        counts = ".".join(map(str, self._iterations.values()))
        place = f"op {self._names.number(op)}" + (f" iteration {counts}" if counts else "")
        for value, result in zip(op.results, results, strict=True):
            if result is not None:
                shown = f"{self._names[value]} = {op.short_name}"
                self._report(f"{place:<{self._width}} {shown:<28} {summarize(result)}")


class ResultTracer(Probe):
    """Reports each op with its results. They are copies, since a later op may write in place."""

    def __init__(self, report: Callable[[Op, list[Any]], object]) -> None:
        self._report = report

    def watches(self, op: Op) -> bool:
        return True

    def after(self, op: Op, results: Sequence[Any]) -> None:
        self._report(op, copy.deepcopy(list(results)))


def tracer_for(program: Program, report: Callable[..., object]) -> Probe:
    """A function that needs two arguments gets ops and results, and any other gets lines."""
    with suppress(ValueError):  # some built-in functions, such as `print`, have no signature
        try:
            inspect.signature(report).bind("a line")
        except TypeError:
            return ResultTracer(report)
    return Tracer(program, report)


class NanWatch(Probe):
    """Stops the run at the first op that gives a NaN."""

    def watches(self, op: Op) -> bool:
        return True

    def after(self, op: Op, results: Sequence[Any]) -> None:
        for tensor in tensors_in(results):
            if count := np.count_nonzero(tensor != tensor):
                source = "it is fed" if op.name in INPUTS else "it gives"
                raise NanError(f"{source} NaN in {count} of {tensor.size} elements")


def tensors_in(value: Any) -> Iterator[Tensor]:
    """The tensor itself, or those in a list, a tensor array or a stack."""
    if is_tensor(value):
        yield value
    elif isinstance(value, list | tuple):
        for member in value:
            yield from tensors_in(member)


def is_float(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "fc" or is_extended(tensor.dtype)


def widened(tensor: Tensor) -> Tensor:
    """The same floats in double precision."""
    return tensor.astype(np.complex128 if tensor.dtype.kind == "c" else np.float64)


def summarize(value: Any) -> str:
    """Type, sum, least, greatest and NaN count; NaN is left out of the other figures."""
    parts = [(widened(t) if is_float(t) else t).ravel() for t in tensors_in(value) if t.size]
    if not parts:
        return f"{show_type(value):<20} empty"
    elements = np.concatenate(parts)
    numbers = elements[elements == elements]
    ordered = np.abs(numbers) if numbers.dtype.kind == "c" else numbers
    figures = {"sum": numbers.sum()}
    if numbers.size:
        figures |= {"min": ordered.min(), "max": ordered.max()}
    shown = (
        f"{name}={n:.6g}" if is_float(numbers) else f"{name}={n}" for name, n in figures.items()
    )
    return f"{show_type(value):<20} {' '.join(shown)} nan={elements.size - numbers.size}"
