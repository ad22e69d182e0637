"""The gradient of a tensor array: another array, which the backward pass changes in place.

It is at least as long as its array, and never empty. An element that has no gradient yet is a
single zero, which broadcasts to whatever shape that element has.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from passes.gradients.tensors import zeros
from rewrite import Builder
from rewrite.ir import DYNAMIC, WHILE, Block, TensorArrayType, Value


def gradient_array_type(array: Value) -> TensorArrayType:
    return TensorArrayType(array.dtype, (DYNAMIC,) * array.rank)


@contextmanager
def counting_to(b: Builder, count: Value) -> Iterator[Value]:
    """Fill the body of a loop over the indices below `count` inside the `with`."""
    first = b.full(shape=[1], value=0, dtype="int64")
    body = Block([first.type])
    b.create(WHILE, [first < count, first], {}, [first.type], [[body]])
    with b.inside(body):
        yield body.arguments[0]
        following = body.arguments[0] + 1
        b.yield_(following < count, following)


def zero_array(b: Builder, array: Value, length: Value) -> Value:
    gradient = b.create("create_array", [], {"dtype": array.dtype}, [gradient_array_type(array)])
    with counting_to(b, length + 1) as i:
        clear_element(b, gradient.result, i)
    return gradient.result


def set_element(b: Builder, gradient: Value, i: Value, element: Value) -> None:
    b.emit("array_write_", gradient, element, i)


def clear_element(b: Builder, gradient: Value, i: Value) -> None:
    set_element(b, gradient, i, zeros(b, [1] * gradient.rank, gradient.dtype))


def add_element(b: Builder, gradient: Value, i: Value, element: Value) -> None:
    set_element(b, gradient, i, b.array_read(gradient, i) + element)


def add_array(b: Builder, gradient: Value, other: Value, start: Value | None = None) -> None:
    """Add `other` to the elements from `start` on. Past the end of either, there are only zeros."""
    room = b.array_length(gradient) if start is None else b.array_length(gradient) - start
    with counting_to(b, b.minimum(room, b.array_length(other))) as i:
        add_element(b, gradient, i if start is None else i + start, b.array_read(other, i))
