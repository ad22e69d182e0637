"""Reversing the ops on tensor arrays."""

from passes.gradients.gradient_arrays import (
    add_array,
    add_element,
    clear_element,
    counting_to,
    set_element,
)
from passes.gradients.lists import members
from passes.gradients.sweep import Reverser, Sweep
from passes.gradients.tape import after
from passes.gradients.tensors import as_dtype, zeros
from rewrite.ir import Op, Value


def _index(sweep: Sweep, op: Op, position: int) -> Value:
    """An operand that holds one index, as an int64 of shape [1]."""
    b, index = sweep.b, members(op.operand(position))[0]
    return b.reshape(as_dtype(b, sweep.tape.recall(index, op), "int64"), [1])


def _start(sweep: Sweep, op: Op) -> Value:
    """Where a slice starts; a negative position counts from the end."""
    b, start = sweep.b, _index(sweep, op, 1)
    from_end = b.maximum(start + sweep.tape.length(op.operand(0), op), 0)
    return b.where(start < 0, from_end, start)


def _read(sweep: Sweep, op: Op) -> None:
    index = _index(sweep, op, 1) if op.short_name == "array_read" else _start(sweep, op)
    add_element(sweep.b, sweep.get(op.operand(0), op), index, sweep.take(op.result, after(op)))


def _write(sweep: Sweep, op: Op) -> None:
    b, x = sweep.b, op.operand(1)
    gradient, index = sweep.get(op.operand(0), after(op)), _index(sweep, op, 2)
    sweep.add(x, b.array_read(gradient, index) + zeros(b, sweep.tape.shape(x, op), x.dtype))
    clear_element(b, gradient, index)  # what was there before did not survive the write


def _pop(sweep: Sweep, op: Op) -> None:
    b, array, index = sweep.b, op.operand(0), op.attrs["index"]
    gradient, last = sweep.get(array, after(op)), sweep.tape.length(array, op) - 1
    place = last + (index + 1) if index < 0 else b.full(shape=[1], value=index, dtype="int64")
    if index != -1:
        with counting_to(b, last - place) as i:  # make room, from the end
            set_element(b, gradient, last - i, b.array_read(gradient, last - i - 1))
    set_element(b, gradient, place, sweep.take(op.results[1], after(op)))


def _slice(sweep: Sweep, op: Op) -> None:
    gradient = sweep.get(op.operand(0), op)
    add_array(sweep.b, gradient, sweep.take(op.result, after(op)), _start(sweep, op))


def _to_tensor(sweep: Sweep, op: Op) -> None:
    b, array = sweep.b, op.operand(0)
    gradient, grad = sweep.get(array, op), sweep.take(op.result, after(op))
    axis, length = op.attrs["axis"] % grad.rank, sweep.tape.length(array, op)
    size = b.shape64(grad)[axis : axis + 1] // length
    dropped = [axis] if op.attrs["use_stack"] else []
    with counting_to(b, length) as i:
        start = i * size
        part = b.slice(
            grad, start, start + size, axes=[axis], infer_flags=[-1], decrease_axis=dropped
        )
        add_element(b, gradient, i, part)


REVERSERS: dict[str, Reverser] = {
    "pd_op.array_read": _read,
    "pd_op.slice_array_dense": _read,
    "pd_op.array_write_": _write,
    "pd_op.array_pop": _pop,
    "pd_op.slice_array": _slice,
    "pd_op.array_to_tensor": _to_tensor,
}
