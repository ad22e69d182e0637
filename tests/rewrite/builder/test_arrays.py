import numpy as np
import pytest

import rewrite
from rewrite.errors import EvaluationError, StructureError, TypeCheckError
from tests.support.built import X, assert_gives, counter


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_array_to_tensor_counts_the_elements(b, x, axis):
    array = b.create_array("float32", [x, x + 1])
    b.array_write(x + 2, b.array_length(array), array)
    stacked, _ = b.array_to_tensor(array, axis, use_stack=True)
    joined, sizes = b.array_to_tensor(array, axis)
    program, parts = b.finish(stacked, joined, sizes), [X, X + 1, X + 2]
    expected = np.stack(parts, axis), np.concatenate(parts, axis), np.int32([X.shape[axis]] * 3)
    assert [value.shape for value in program.outputs] == [array.shape for array in expected]
    assert_gives(program, {"x": X}, *expected)


def test_unequal_elements_and_other_dtypes_are_refused(b, x):
    array = b.create_array("float32", [x, x[:1]])
    with pytest.raises(TypeCheckError, match=r"one shape, but are f32\[2,3\] and f32\[1,3\]"):
        b.concat(array)
    with pytest.raises(ValueError, match="x is int64, but the array holds float32"):
        b.array_write(counter(b), 0, array)
    assert b.array_write(counter(b), 0, b.create_array("undefined")).dtype == "int64"


def test_reading_slicing_and_popping(b, x):
    array = b.create_array("float32", [x, x + 1, x + 2, x + 3])
    outputs = [b.array_read(array, 1), array[-1], b.concat(array[1:3]), b.concat(array[-1:])]
    outputs += [b.array_pop(array, index=-2)[1], b.array_length(array), array[2]]
    middle = np.concatenate([X + 1, X + 2])
    assert_gives(b.finish(outputs), {"x": X}, X + 1, X + 3, middle, X + 3, X + 2, [3], X + 3)


def test_copies_and_sums_of_arrays(b, x):
    array = b.create_array("float32", [x, x + 1])
    copy, twos = b.assign_array(array), b.create_array_like(array, val=2)
    b.array_write(x * 0, 0, array)
    program = b.finish(b.concat(b.add_n_array([copy, twos])), b.array_read(array, 0))
    assert_gives(program, {"x": X}, np.concatenate([X + 2, X + 3]), X * 0)


def test_a_loop_fills_an_array(b, x):
    def step(i, array):
        return i + 1, b.array_write(x * b.cast(i, dtype="float32"), i, array)

    _, array = b.while_loop(lambda i, _: i < 3, step, [counter(b), b.create_array()])
    assert array.op.short_name == "create_array"
    assert array.shape == (2, 3)
    stacked, _ = b.array_to_tensor(array, use_stack=True)
    assert stacked.shape == (-1, 2, 3)
    assert_gives(b.finish(stacked), {"x": X}, np.stack([X * 0, X, X * 2]))


def test_overwriting_in_a_loop_reaches_the_initial_array_but_appending_does_not(b, x):
    initial = b.array_write(x, 0)

    def step(i, array, *_):
        b.array_write(x + 5, 0, array)
        b.array_write(x, 1, array)
        zero = b.array_length(array) - 2  # Paddle orders ops by their values, not by memory
        return i + 1, array, b.array_read(initial, zero), b.array_length(initial)

    _, array, *seen = b.while_loop(lambda i, *_: i < 1, step, [0, initial, x * 0, counter(b)])
    assert_gives(b.finish(b.array_length(array), seen), {"x": X}, [2], X + 5, [1])


def test_a_stack_gives_copies_back_in_reverse(b, x):
    stack, inlet, outlet = b.stack_create()
    with pytest.raises(StructureError, match="earlier tuple_push"):
        b.tuple_pop(outlet)

    def forward(i, y):
        b.tuple_push(inlet, y, i)
        return i + 1, b.scale_(y, 2.0)

    def backward(total):
        y, _ = b.tuple_pop(outlet)
        return total * 10 + y

    _, y = b.while_loop(lambda i, _: i < 3, forward, [counter(b), x * 1])
    (total,) = b.while_loop(lambda _: b.has_elements(stack), backward, [y * 0])
    assert_gives(b.finish(total), {"x": X}, X * 421)


def test_select_input_assert_and_print(b, x):
    mask = b.input("mask", [1], "int32")
    b.emit("assert", mask < 2, [mask])
    program = b.finish(b.print(b.select_input(mask, x, x[:1])))
    assert_gives(program, {"x": X, "mask": np.int32([1])}, X[:1])
    with pytest.raises(EvaluationError, match=r"assertion of the program failed, \[2\]"):
        rewrite.evaluate(program, {"x": X, "mask": np.int32([2])})
