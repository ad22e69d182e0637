import numpy as np
import pytest

from tests.support.op_cases import FLOAT, REAL, check, generated, kernel


@generated
def test_expand(draw):
    shape = draw.shape()
    x = draw.tensor([draw.choice([1, size]) for size in shape])
    wanted = [-1 if m == n and draw.flag() else n for m, n in zip(x.shape, shape, strict=True)]
    check("expand", x, (*draw.shape(0, 2), *wanted))


@generated
def test_expand_as(draw):
    shape = draw.shape(empty=False)
    x, y = draw.tensor([draw.choice([1, size]) for size in shape]), draw.tensor([2, *shape])
    target = [draw.choice([-1, size]) for size in y.shape]
    check("expand_as", x, y.astype(x.dtype), target_shape=target, version=draw.choice([1, 4]))
    check("expand_as", x, None, target_shape=y.shape)


@generated
def test_tile(draw):
    check("tile", draw.tensor(draw.shape(0, 3)), tuple(draw.shape(0, 3, empty=False)))


@generated
def test_flip(draw):
    x = draw.tensor(draw.shape(1))
    check("flip", x, axis=[axis - x.ndim * draw.flag() for axis in draw.axes(x.ndim)])


@generated
def test_roll(draw):
    x = draw.tensor(draw.shape(1))
    axes = [draw.axis(x.ndim) for _ in range(draw.randint(0, 3))]
    check("roll", x, tuple(draw.randint(-7, 7) for _ in axes or [0]), axis=axes)


@generated
def test_repeat_interleave(draw):
    x = draw.tensor(draw.shape(1))
    axis, version = draw.axis(x.ndim), draw.choice([1, 4])
    check("repeat_interleave", x, repeats=draw.randint(1, 3), axis=axis, version=version)


@generated
def test_repeat_interleave_with_tensor_index(draw):
    x = draw.tensor(draw.shape(1, empty=False))
    axis = draw.axis(x.ndim)
    repeats = draw.indices([x.shape[axis]], 0, 4)
    check("repeat_interleave_with_tensor_index", x, repeats, axis=axis, exact=False)


@generated
def test_shuffles(draw):
    r, layout = draw.randint(1, 3), draw.choice(["NCHW", "NHWC"])
    x = draw.tensor([size * r * r for size in draw.shape(3, 3, empty=False)], "float32")[None]
    check("pixel_shuffle", x, upscale_factor=r, data_format=layout)
    check("pixel_unshuffle", x, downscale_factor=r, data_format=layout)
    check("channel_shuffle", x, groups=r, data_format=layout)
    if layout == "NCHW":
        check("shuffle_channel", x, group=r)


@pytest.mark.parametrize("shape", [(3,), (2, 4), (-1, 2, 3), (2, -2)])
def test_expand_refuses(shape):
    with pytest.raises(ValueError, match="shape"):
        kernel("expand")(np.zeros((2, 3)), shape)


@generated
def test_broadcast_tensors(draw):
    shape, dtype = draw.shape(), draw.choice((*REAL, "bool"))
    shapes = ([draw.choice([1, size]) for size in shape[draw.randint(0, 2) :]] for _ in range(3))
    check("broadcast_tensors", [draw.tensor(each, dtype) for each in shapes])


@generated
def test_reverse(draw):
    x = draw.tensor(draw.shape(1))
    check("reverse", x, [axis - x.ndim * draw.flag() for axis in draw.axes(x.ndim)])


@generated
def test_temporal_shift(draw):
    length, layout = draw.randint(1, 3), draw.choice(["NCHW", "NHWC"])
    x = draw.tensor([2 * length, draw.randint(1, 10), 2, 10], FLOAT)
    ratio = draw.choice([0.125, 0.25, 0.1, 0.35])
    check("temporal_shift", x, seg_num=length, shift_ratio=ratio, data_format=layout)
