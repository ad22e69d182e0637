import numpy as np
import pytest

import rewrite
from passes.shape_arithmetic import reduce_shape_arithmetic
from rewrite.formats import parse
from rewrite.testing import assert_rewrites
from tests.passes.fusion.support import fed, rewrites, stays, stored, text


def size(result, tensor, axis):
    end = axis + 1 or 2147483647
    cut = f"starts=[{axis}], ends=[{end}], axes=[0], decrease_axis=[0]"
    return f"%{result}.all = shape64(%{tensor}); %{result} = slice(%{result}.all, {cut})"


def reshaped(tensor, *sizes):
    """Each size is a number, or the name of a value."""
    numbers = [f"%n{i} = full(value={n}) : i64[]" for i, n in enumerate(sizes) if type(n) is int]
    members = ", ".join(f"%n{i}" if type(n) is int else f"%{n}" for i, n in enumerate(sizes))
    return "; ".join([*numbers, f"%sizes = stack([{members}]); %y = reshape(%{tensor}, %sizes)"])


@pytest.mark.parametrize(
    ("shape", "lines"),
    [
        ([2, 3], "%y = shape64(%x)"),
        ([2, 3], "%y = shape(%x)"),
        ([-1, 3], size("y", "x", -1)),
        (
            [-1, 3, 5],
            '%s = shape64(%x); %c = cast(%s, dtype="int32"); %y = slice(%c, [1], [9], axes=[0])',
        ),
        ([-1, 3, 5], size("a", "x", 2) + "; " + size("b", "x", 1) + "; %y = stack([%a, %b])"),
    ],
)
def test_known_sizes_become_constants(shape, lines):
    rewrites(reduce_shape_arithmetic, fed("x", shape), lines, into="")


@pytest.mark.parametrize(
    ("shape", "lines"),
    [
        ([-1, 3], "%y = shape64(%x)"),
        ([-1, 3], size("y", "x", 0)),
        ([-1, 3], "%s = shape64(%x); %w = scale_(%s, 2.0); %y = slice(%s, [1], [2], axes=[0])"),
        ([2, 3], fed("z", [4, 3]) + "; %w = assign_out_(%z, %x); %y = shape64(%x)"),
    ],
    ids=["whole", "free size", "written", "tensor replaced"],
)
def test_sizes_that_may_change_stay(shape, lines):
    stays(reduce_shape_arithmetic, fed("x", shape), lines)


def test_one_unknown_size_is_worked_out():
    lines = fed("x", [-1, 6]), size("rows", "x", 0), reshaped("x", 2, "rows", 3)
    assert rewrites(reduce_shape_arithmetic, *lines, into="reshape").outputs[0].shape == (2, -1, 3)


BATCH = fed("x", [-1, 4, 6]), size("b", "x", 0), stored("w", [6, 6])


@pytest.mark.parametrize(
    ("lines", "sizes"),
    [
        ("%t = relu(%x)", ("b", -1, 3)),
        ("%t = matmul(%x, %w)", ("b", 4, -1, 3)),
        ("%s = softmax(%x); %t = layer_norm(%s, _, _, begin_norm_axis=2)", ("b", -1)),
        (stored("k", [1, 6]) + "; %t = add(%k, %x)", ("b", -1, 2)),
        ("%t = transpose(%x, perm=[1,0,2])", (4, "b", -1, 2)),
        ("%t = reshape(%x, shape=[0,4,2,3])", ("b", -1, 6)),
    ],
)
def test_sizes_are_copied_from_where_they_came_and_not_frozen(lines, sizes):
    before = parse(text(*BATCH, lines, reshaped("t", *sizes)))
    after = assert_rewrites(reduce_shape_arithmetic, before)
    assert after.outputs[0].op.operand(1).op.short_name == "full_int_array"
    for batch in (0, 1, 7):
        feeds = {"x": np.random.default_rng(0).normal(size=(batch, 4, 6)).astype(np.float32)}
        got, expected = (rewrite.evaluate(p, feeds)[0] for p in (after, before))
        np.testing.assert_array_equal(got, expected, strict=True)


OTHER = fed("z", [-1, 4, 6])
FREE = fed("f", [-1, -1, 6]), size("m", "f", 0), size("n", "f", 1)


@pytest.mark.parametrize(
    ("lines", "sizes"),
    [
        ("%t = transpose(%x, perm=[1,0,2])", ("b", -1)),
        (OTHER.replace("z", "t"), ("b", -1)),
        (OTHER + "; %t = add(%x, %z)", ("b", -1)),
        (OTHER + "; %t = matmul(%x, %z, transpose_y=true)", ("b", -1)),
        ("%t = reshape(%x, shape=[-1,3,2])", ("b", -1)),
        ("%t = relu(%x); %r = scale_(%b, 2.0)", ("b", -1)),
        ("%t = relu(%f)", ("m", -1)),
        ("%t = relu(%f)", ("m", "n", 6)),
        ("%t = reshape(%f, shape=[0,12])", ("m", -1)),
        ("%t = transpose(%x, perm=[1,0,2])", (0, "b", 6)),
    ],
    ids=[
        *("turned", "other", "broadcast", "batched", "regrouped", "written"),
        *("another may be 0", "two may be 0", "was not copied", "beside a 0"),
    ],
)
def test_sizes_that_a_0_or_a_minus_1_might_not_give_stay(lines, sizes):
    stays(reduce_shape_arithmetic, *BATCH, *FREE, lines, reshaped("t", *sizes))


def test_a_convolution_keeps_only_the_batch():
    conv = stored("w", [4, 3, 3, 3]), "%t = conv2d(%x, %w)"
    batch = fed("x", [-1, 3, 5, 5]), *conv, size("b", "x", 0), reshaped("t", "b", -1)
    rewrites(reduce_shape_arithmetic, *batch, into="conv2d reshape")
    height = fed("x", [2, 3, -1, 5]), *conv, size("h", "x", 2), reshaped("t", 1, 1, "h", -1)
    stays(reduce_shape_arithmetic, *height)
