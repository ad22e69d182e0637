"""The closures that a plan is made of. Each reads and writes the slots of one run.

They are the evaluator's inner loop, so each does one case and decides nothing at run time that
was known at plan time.
"""

import functools
import operator
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rewrite.errors import EvaluationError, PirwError
from rewrite.evaluator.failures import EndlessLoopError, RunError, show_type
from rewrite.ir import Op
from rewrite.ops import Kind
from rewrite.ops.definition import as_literal
from rewrite.ops.namespaces import is_on_device

Slots = list[Any]
Step = Callable[[Slots], None]
Kernel = Callable[..., Any]
Body = dict[Step, Op]  # a block's steps in order, each with the op to blame

_ARRAYS = (np.ndarray, np.generic)


def run(body: Body, slots: Slots) -> None:
    try:
        for step in body:
            step(slots)
    except RunError:
        raise
    except Exception as error:
        raise RunError(explain(error), body[step], error) from error


def explain(error: Exception) -> str:
    if isinstance(error, PirwError):
        return error.message
    is_plain = isinstance(error, ValueError | IndexError | NotImplementedError) and str(error)
    return str(error).strip() if is_plain else f"{type(error).__name__}: {error}"


def private_copy(value: Any) -> Any:
    """A writable, contiguous copy of a tensor or of a list of them."""
    if isinstance(value, list | tuple):
        return [private_copy(member) for member in value]
    if isinstance(value, _ARRAYS) or not (value is None or is_on_device(value)):
        return np.array(value, order="C")
    return None if value is None else value.copy()


# Kernels


def bind(kernel: Kernel, keywords: Mapping[str, Any]) -> Kernel:
    """Fix a kernel's attributes. As defaults they cost far less a call than through `partial`."""
    if not keywords:
        return kernel
    if not isinstance(kernel, types.FunctionType) or hasattr(kernel, "__wrapped__"):
        return functools.partial(kernel, **keywords)
    bound = types.FunctionType(
        kernel.__code__, kernel.__globals__, None, kernel.__defaults__, kernel.__closure__
    )
    bound.__kwdefaults__ = {**(kernel.__kwdefaults__ or {}), **keywords}
    return bound


def reading_literals(kernel: Kernel, kinds: Mapping[int, Kind]) -> Kernel:
    """Let a kernel take, as tensors, the lists and numbers that are computed at run time."""

    def converting(*operands: Any) -> Any:
        arguments = list(operands)
        for position, kind in kinds.items():
            arguments[position] = as_literal(kind, arguments[position])
        return kernel(*arguments)

    return converting


def call(kernel: Kernel, sources: Sequence[int], target: int) -> Step:
    """An op with one result, which may stay a view since nothing writes either side."""
    ndarray, generic, asarray = np.ndarray, np.generic, np.asarray
    read = _reader(sources)
    first, second = (*sources, 0, 0)[:2]

    def unary(slots: Slots) -> None:
        r = kernel(slots[first])
        slots[target] = (
            r if type(r) is ndarray else asarray(r) if isinstance(r, generic) else _only(r)
        )

    def binary(slots: Slots) -> None:
        r = kernel(slots[first], slots[second])
        slots[target] = (
            r if type(r) is ndarray else asarray(r) if isinstance(r, generic) else _only(r)
        )

    def general(slots: Slots) -> None:
        slots[target] = _only(kernel(*read(slots)))

    return {1: unary, 2: binary}.get(len(sources), general)


def call_and_copy(kernel: Kernel, sources: Sequence[int], target: int) -> Step:
    """An op with one result, which needs memory of its own."""
    read = _reader(sources)

    def step(slots: Slots) -> None:
        result = kernel(*read(slots))
        if isinstance(result, _ARRAYS):
            slots[target] = np.array(result, order="C")
        else:
            slots[target] = private_copy(_only(result))

    return step


def call_on_mutable(kernel: Kernel, sources: Sequence[int], target: int) -> Step:
    """An op on two tensors, whose one result must not be a view of either."""
    first, second = sources

    def step(slots: Slots) -> None:
        x, y = slots[first], slots[second]
        r = kernel(x, y)
        is_fresh = type(r) is np.ndarray and r.base is None and r is not x and r is not y
        slots[target] = r if is_fresh else private_copy(_only(r))

    return step


def call_and_store(kernel: Kernel, sources: Sequence[int], written: int, target: int) -> Step:
    """An in-place op on tensors, with one result."""
    read = _reader(sources)

    def step(slots: Slots) -> None:
        result, old = kernel(*read(slots)), slots[written]
        if type(result) is not tuple and result.shape == old.shape and result.dtype is old.dtype:
            old[...] = result
            slots[target] = old
        else:
            slots[target] = store(_only(result), old)

    return step


def call_for_many(
    kernel: Kernel,
    sources: Sequence[int],
    targets: Sequence[int],
    copied: Sequence[int],
    stored: Mapping[int, int],
) -> Step:
    """Any op. The results at `copied` are copied, and those in `stored` stored in that slot."""
    read = _reader(sources)

    def step(slots: Slots) -> None:
        given = kernel(*read(slots))
        results = list(map(_settled, given if isinstance(given, tuple) else (given,)))
        if len(results) < len(targets):
            raise EvaluationError(f"it gives {len(results)} results, but declares {len(targets)}")
        for index in copied:
            results[index] = private_copy(results[index])
        for index, slot in stored.items():
            results[index] = store(results[index], slots[slot])
        for target, result in zip(targets, results, strict=False):
            slots[target] = result

    return step


def store(new: Any, old: Any) -> Any:
    """Write `new` into the memory of `old` if it fits there, and return where it is now."""
    if new is None:
        return old
    if isinstance(old, list):
        old[:] = private_copy(new)
        return old
    if old is None or old.dtype != new.dtype or old.size < new.size:
        return private_copy(new)
    shaped = old if old.shape == new.shape else old.reshape(-1)[: new.size].reshape(new.shape)
    shaped[...] = new
    return shaped


def _settled(result: Any) -> Any:
    """numpy gives a scalar where Paddle has a 0-d tensor."""
    return np.asarray(result) if isinstance(result, np.generic) else result


def _only(result: Any) -> Any:
    return _settled(result[0] if isinstance(result, tuple) else result)


def _reader(sources: Sequence[int]) -> Callable[[Slots], Sequence[Any]]:
    if len(sources) > 1:
        return operator.itemgetter(*sources)
    return operator.itemgetter(slice(sources[0], sources[0] + 1) if sources else slice(0))


# Moving values


def hand_on(sources: Sequence[int], start: int, arrays: Sequence[int]) -> Step:
    """Hand values to the slots from `start` on, all at once. Those at `arrays` get a new list."""
    read, targets = _reader(sources), slice(start, start + len(sources))

    def step(slots: Slots) -> None:
        slots[targets] = read(slots)

    def with_arrays(slots: Slots) -> None:
        step(slots)
        for slot in arrays:
            slots[slot] = list(slots[slot])

    return with_arrays if arrays else step


def snapshot(source: int, target: int) -> Step:
    def step(slots: Slots) -> None:
        slots[target] = private_copy(slots[source])

    return step


def memcpy(copy: Callable[[Any], Any], source: int, target: int) -> Step:
    """Copy between the host and the device."""

    def step(slots: Slots) -> None:
        slots[target] = copy(slots[source])

    return step


def replace(source: int, target: int) -> Step:
    """Give `target` the contents of `source`, and leave the memory that it had as it is."""

    def step(slots: Slots) -> None:
        if slots[target] is not slots[source]:
            slots[target] = private_copy(slots[source])

    return step


def free(freed: Sequence[int]) -> Step:
    def step(slots: Slots) -> None:
        for slot in freed:
            slots[slot] = None

    return step


# Control flow


def branch(condition: int, if_true: Body, if_false: Body) -> Step:
    def step(slots: Slots) -> None:
        run(if_true if _holds(slots[condition]) else if_false, slots)

    return step


def loop(condition: int, body: Body, limit: int) -> Step:
    """Run `body`, which ends by writing the slot `condition`, while that holds."""

    in_order = tuple(body)

    def step(slots: Slots) -> None:
        for iteration in range(limit):
            holds = slots[condition]
            if not (holds if holds.size == 1 else _holds(holds)):
                return
            try:
                for inner in in_order:  # `run`, without the cost of calling it
                    inner(slots)
            except RunError as error:
                error.iterations.insert(0, iteration)
                raise
            except Exception as error:
                raise RunError(explain(error), body[inner], error, [iteration]) from error
        if _holds(slots[condition]):
            raise EndlessLoopError(f"the loop has not ended after {limit:,} iterations")

    return step


def _holds(condition: Any) -> bool:
    if isinstance(condition, list):
        return all(member is not None and member.size for member in condition)
    if condition.size != 1:
        raise EvaluationError(f"a condition has one element, but this is {show_type(condition)}")
    return bool(condition)
