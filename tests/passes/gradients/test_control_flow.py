"""Gradients through branches, loops, arrays and writes, against mathematics and Paddle."""

import numpy as np
import pytest

import passes
import rewrite
from tests.support.built import assert_gives, counter, ops_named
from tests.support.gradients import (
    assert_gradients,
    assert_ordinary,
    assert_paddle_agrees,
    differentiated,
    weighed_sum,
)
from tests.support.oracle import needs_paddle

rng = np.random.default_rng(0)


def test_the_loop_that_multiplies_by_its_counter():
    b = rewrite.Builder()
    i, x = b.input("i", [1]), b.input("x", [1])
    _, y = b.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * i), [i, x])
    program = b.finish(b.mean(y))
    pairs = passes.append_backward(program, program.outputs[0])
    assert pairs == list(zip([i, x], program.outputs[1:], strict=True))
    assert [op.attrs["name"] for op in program.fetches[1:]] == ["i@GRAD", "x@GRAD"]
    one = np.float32([1])
    assert_gives(program, {"i": one, "x": one}, np.float32(2), 3 * one, 2 * one)

    forward, backward = ops_named(program, "while")
    assert [op.parent for op in ops_named(program, "tuple_push")] == [forward]
    assert [op.parent for op in ops_named(program, "tuple_pop")] == [backward]
    assert backward.operand(0).op.short_name == "has_elements"


@pytest.mark.parametrize("rows", [4, 0])
def test_an_fc_in_a_conditional_block(rows):
    b, weight = rewrite.Builder(), np.float32([[1, 2, 3], [4, 5, 7]])
    x, out = b.input("x", [-1, 2]), b.full(shape=[4, 3], value=0, dtype="float32")
    out.stop_gradient = True  # as on every placeholder that Paddle makes
    with b.ConditionalBlock([x]).block():
        b.assign_out_(b.fc(x, 3, weights=[weight]), out)
    program = b.finish(b.mean(out))
    assert passes.append_backward(program, program.outputs[0])[0][0] is x

    data = np.float32(rng.standard_normal((rows, 2)))
    by_name = {
        "x": np.tile(weight.sum(1) / 12, (rows, 1)),
        **{
            name: np.tile(data.sum(0)[:, None] / 12, 3) if w.rank == 2 else np.full(3, rows / 12)
            for name, w in program.parameters.items()
        },
    }
    expected = [(data @ weight).sum() / 12, *by_name.values()]
    assert_gives(program, {"x": data}, *(np.asarray(each, np.float32) for each in expected))


def test_an_untaken_branch_gives_zeros():
    b = rewrite.Builder()
    x, y, p = b.input("x", [2]), b.input("y", [-1]), b.input("p", [1], "bool")
    program = b.finish(b.cond(p, lambda: b.sum(x * x), lambda: b.sum(b.sqrt(y))))
    passes.append_backward(program, program.outputs[0])
    assert len(ops_named(program, "if")) == 2
    feeds = {"x": np.float32([1, 2]), "y": np.float32([0, -1, 4]), "p": np.array([True])}
    assert_gives(program, feeds, np.float32(5), np.float32([2, 4]), np.zeros(3, np.float32))


class Case:
    """What a test program is made of: x and w to differentiate by, and a count n."""

    def __init__(self):
        self.b = b = rewrite.Builder()
        self.x, self.w = b.input("x", [-1, 3], "float64"), b.input("w", [3], "float64")
        self.n = b.input("n", [1], "int64")

    def loop(self, body, *inits, count=None):
        def step(i, *values):
            following = body(i, *values)
            return i + 1, *(following if isinstance(following, tuple) else [following] * len(inits))

        limit = self.n if count is None else count
        return self.b.while_loop(lambda i, *_: i < limit, step, [counter(self.b), *inits])[1:]

    def is_even(self, i):
        return self.b.equal(i % 2, 0)


def if_in_while(c, b, x, w):
    return c.loop(lambda i, y: b.cond(c.is_even(i), lambda: b.sin(y * w), lambda: y * x), x)


def while_in_if(c, b, x, w):
    return [b.cond(c.n < 3, lambda: c.loop(lambda i, y: b.sin(y * w), x)[0], lambda: x * x)]


def inner_loops_of_growing_length(c, b, x, w):
    return c.loop(lambda i, y: c.loop(lambda j, z: b.sin(z * w) + y, y * x, count=i)[0], x)


def four_deep(c, b, x, w):
    def inner(j, z):
        return b.cond(b.sum(z) > 0, lambda: b.cos(z) * w, lambda: z * x)

    return c.loop(lambda i, y: b.cond(c.is_even(i), lambda: c.loop(inner, y)[0], lambda: y + w), x)


def nothing_to_remember(c, b, x, w):
    return c.loop(lambda i, y: y + y + w, w)


def swapped_arguments(c, b, x, w):
    return c.loop(lambda i, y, z: (z, b.sin(y) * w), x, x * x)


def a_growing_tensor(c, b, x, w):
    return c.loop(lambda i, y: b.concat([b.sin(y), x * w], 0), x)


def an_outer_value_assigned_in_a_loop(c, b, x, w):
    total = x * w
    c.loop(lambda i: b.assign_out_(b.sin(total) * x, total) and None)
    return [total]


def rows_set_in_a_loop(c, b, x, w):
    def step(i, rows):
        row = b.sin(b.sum(rows, [0]) * w)
        return b.set_value_with_tensor_(rows, row, i, i + 1, [1], axes=[0], decrease_axes=[0])

    return c.loop(step, b.stack([w, w * w, w, w], axis=0))


def a_value_overwritten_after_its_use(c, b, x, w):
    y = x * w
    before = b.sin(y)
    return [before, b.multiply_(b.exp_(y), x)]


def writes_through_two_names(c, b, x, w):
    y = x * w
    b.add_(y, b.sin(b.exp_(y)))
    return [b.sin(y)]


def an_input_in_a_list_and_outside(c, b, x, w):
    return [b.concat([x, x], 0), x * w, b.stack([w, w], axis=0)]


def a_write_through_a_view(c, b, x, w):
    y = x * w
    return [b.sin(y), b.relu_(b.transpose(y, perm=[1, 0]))]


def an_array_filled_in_a_loop(c, b, x, w):
    array = b.create_array("float64", [x])
    c.loop(lambda i: b.array_write(b.sin(array[i]) * w, i + 1, array) and None)
    return [b.array_to_tensor(array, 1, use_stack=True)[0], b.concat(array, 0), array[-1]]


def an_array_read_two_regions_deep(c, b, x, w):
    array = b.create_array("float64", [x * w, b.sin(x)])
    return c.loop(lambda i, y: b.cond(i < 2, lambda: y * array[i], lambda: y + array[0]), x)


def an_array_overwritten_and_popped(c, b, x, w):
    array = b.create_array("float64", [x, x * w, b.sin(x), x * x])
    b.array_write(array[0] * array[1], 0, array)
    (y,) = c.loop(lambda i, y: y * b.array_pop(array, index=0)[1], x)
    return [y, b.array_pop(array)[1]]


def a_slice_of_an_array(c, b, x, w):
    array = b.create_array("float64", [x, x * w, b.sin(x)])
    return [b.concat(array[1:3], 1), b.assign_array(array)[0]]


def a_carried_array(c, b, x, w):
    def step(i, array):
        return b.array_write(b.sin(array[i]) * w, i + 1, b.assign_array(array))

    return [b.concat(c.loop(step, b.create_array("float64", [x]))[0], 0)]


def an_array_from_a_branch(c, b, x, w):
    def filled(*elements):
        return lambda: b.create_array("float64", elements)

    return [b.concat(b.cond(c.n < 2, filled(x * w), filled(b.sin(x), x * x)), 0)]


PROGRAMS = [
    *(if_in_while, while_in_if, inner_loops_of_growing_length, four_deep, nothing_to_remember),
    *(swapped_arguments, a_growing_tensor, an_outer_value_assigned_in_a_loop, rows_set_in_a_loop),
    *(a_value_overwritten_after_its_use, an_input_in_a_list_and_outside, a_write_through_a_view),
    *(an_array_filled_in_a_loop, an_array_read_two_regions_deep, an_array_overwritten_and_popped),
    *(writes_through_two_names, a_slice_of_an_array, a_carried_array, an_array_from_a_branch),
]


@pytest.mark.parametrize("make", PROGRAMS)
def test_a_program_with_no_one_and_several_iterations(make):
    c = Case()
    program = c.b.finish(weighed_sum(c.b, make(c, c.b, c.x, c.w)))
    feed_sets = [
        {"x": rng.standard_normal((rows, 3)), "w": rng.standard_normal(3), "n": np.array([n])}
        for rows, n in [(2, 3), (2, 0), (1, 1)]
    ]
    assert_ordinary(assert_gradients(program, *feed_sets), *feed_sets)


@needs_paddle
def test_paddle_takes_each_copy_before_a_write_through_another_name():
    c = Case()
    program = c.b.finish(writes_through_two_names(c, c.b, c.x, c.w))
    feeds = {"x": rng.random((1000, 3)), "w": rng.random(3), "n": np.array([0])}
    assert_paddle_agrees(differentiated(program, ["x"]), [feeds] * 60)  # a race needs chances


@pytest.mark.parametrize(
    ("mode", "gates", "layers", "directions", "lengths"),
    [
        ("LSTM", 4, 1, 2, [3, 1]),
        ("GRU", 3, 2, 1, None),
        ("RNN_TANH", 1, 2, 2, [2, 3]),
        ("RNN_RELU", 1, 1, 1, None),
    ],
)
def test_an_rnn_becomes_loops(mode, gates, layers, directions, lengths):
    b, feeds = rewrite.Builder(), {}

    def fed(*shape):
        feeds[name := f"x{len(feeds)}"] = rng.standard_normal(shape)
        return b.input(name, shape, "float64")

    widths = [3 if i < directions else 2 * directions for i in range(layers * directions)]
    weights = [fed(gates * 2, size) for width in widths for size in (width, 2)]
    weights += [b.parameter(rng.standard_normal(gates * 2)) for _ in weights]
    states = [fed(len(widths), 2, 2) for _ in range(1 + (mode == "LSTM"))]
    attrs = {"is_bidirec": directions == 2, "input_size": 3, "hidden_size": 2, "num_layers": layers}
    lengths = lengths and b.constant(lengths, "int32")
    unused = b.full(shape=[1], value=0, dtype="uint8")
    op = b.emit("rnn", fed(3, 2, 3), states, weights, lengths, unused, mode=mode, **attrs)
    last_states = b.create("builtin.split", [op.results[2]]).results
    program = b.finish(weighed_sum(b, [op.result, *last_states]))
    assert not ops_named(assert_gradients(program, feeds, rounding=1e-12), "rnn")
