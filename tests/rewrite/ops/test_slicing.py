import numpy as np
import pytest

from tests.support.op_cases import FLOAT, check, generated, kernel


def bounds(draw, axes):
    return tuple(draw.choice([draw.randint(-6, 6)] * 4 + [2**31 - 1]) for _ in axes)


def region(draw, shape):
    """Starts, ends and steps of a region with elements, its axes, and those of size 1."""
    axes, intervals, single = sorted(draw.axes(len(shape))), [], []
    for axis in axes:
        start = draw.axis(shape[axis])
        if draw.random() < 0.3:
            single.append(axis)
            intervals.append((start, start + 1 or 2**31 - 1, 1))
        else:
            step = draw.choice([-2, -1, 1, 2])
            intervals.append((start, 9 if step > 0 else -9, step))
    return tuple(zip(*intervals, strict=True)), axes, single


@generated
def test_slice(draw):
    x = draw.tensor(draw.shape(1))
    axes = draw.axes(x.ndim)
    check("slice", x, bounds(draw, axes), bounds(draw, axes), axes=axes)


@generated
def test_slice_drops_axes(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axes = sorted(draw.axes(x.ndim))
    starts = tuple(draw.axis(x.shape[axis]) for axis in axes)
    ends, flags = tuple(start + 1 for start in starts), [-1] * len(axes)
    check("slice", x, starts, ends, axes=axes, infer_flags=flags, decrease_axis=axes)


@generated
def test_strided_slice(draw):
    x = draw.tensor(draw.shape(1))
    axes = draw.axes(x.ndim)
    strides = tuple(draw.choice([-3, -2, -1, 1, 2]) for _ in axes)
    check("strided_slice", x, bounds(draw, axes), bounds(draw, axes), strides, axes=axes)


@generated
def test_set_value(draw):
    x = draw.tensor(draw.shape(1))
    axes = draw.axes(x.ndim)
    steps = tuple(draw.choice([-2, -1, 1, 2]) for _ in axes)
    name = draw.choice(["set_value", "set_value_"])
    check(name, x, bounds(draw, axes), bounds(draw, axes), steps, axes=axes, values=[7.0])


@generated
def test_set_value_with_tensor(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    intervals, axes, single = region(draw, x.shape)
    part = kernel("strided_slice")(x, *intervals, axes=axes).squeeze(tuple(single))
    values = draw.tensor([draw.choice([1, n, n]) for n in part.shape[draw.flag() :]], x.dtype)
    name = draw.choice(["set_value_with_tensor", "set_value_with_tensor_"])
    check(name, x, values, *intervals, axes=axes, decrease_axes=single)


@generated
def test_set_value_with_new_axes(draw):
    none_axes, shape = draw.choice(
        [([1, 3], [1, 2, 3, 1]), ([2], [2, 1, 3]), ([2], [2, 1, 1]), ([0, 2], [1, 2, 1, 3])]
    )
    x = draw.tensor([2, 4, 3])
    values = draw.tensor(shape[draw.flag() :], x.dtype)
    attrs = {"axes": [0, 1], "decrease_axes": [0], "none_axes": none_axes}
    check("set_value_with_tensor", x, values, (1, 1), (2, 3), (1, 1), **attrs)


@generated
def test_fill(draw):
    check(draw.choice(["fill", "fill_"]), draw.tensor(draw.shape()), draw.choice([-2.5, 0, 3]))


def test_an_index_past_the_end_raises():
    with pytest.raises(IndexError, match="axis 0"):
        kernel("slice")(np.zeros(3), (3,), (4,), axes=(0,), decrease_axis=(0,))


@generated
def test_crop(draw):
    x = draw.tensor(draw.shape(1, empty=False), FLOAT)
    offsets = [draw.randrange(size) for size in x.shape]
    rest = np.subtract(x.shape, offsets).tolist()
    shape = [draw.choice([-1, draw.randint(1, size)]) for size in rest]
    check("crop", x, shape, offsets, exact=-1 not in shape)
