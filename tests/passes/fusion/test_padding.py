import pytest

from passes.fusion import absorb_padding
from tests.passes.fusion.support import fed, rewrites, stays, stored

IMAGE = fed("x", [2, 4, -1, 6])
PAD = "%p = pad(%x, 0.0, paddings=[0,0,0,0,1,2,0,3])"
AS_PADDLE_PADS = (
    "%u = unsqueeze(%x, axis=[2]); %v = pad3d(%u, [1,2,3,0,0,0]); %p = squeeze(%v, axis=[2])"
)


def conv(attrs="groups=1", kernel=(4, 4, 3, 2), op="conv2d", dtype="f32"):
    return stored("w", kernel, dtype=dtype) + f"; %y = {op}(%p, %w, {attrs})"


@pytest.mark.parametrize("padding", [PAD, AS_PADDLE_PADS])
@pytest.mark.parametrize(
    "attrs",
    [
        "paddings=[1,2]",
        "paddings=[1,0,0,2], strides=[2,3]",
        "dilations=[2,2]",
        'padding_algorithm="VALID", paddings=[1,1]',
    ],
)
def test_a_convolution_does_the_padding(padding, attrs):
    rewrites(absorb_padding, IMAGE, padding, conv(attrs), into="conv2d")


@pytest.mark.parametrize("window", [(1, 1), (1, 3), (2, 2), (3, 1), (3, 3), (5, 5), (4, 6)])
def test_a_margin_of_one_has_its_own_kernel_in_paddle(window):
    padding = "%p = pad(%x, 0.0, paddings=[0,0,0,0,1,1,1,1])"
    depthwise = conv("groups=4", (4, 1, *window), "depthwise_conv2d")
    rewrites(absorb_padding, IMAGE, padding, depthwise, into="depthwise_conv2d")


@pytest.mark.parametrize(
    "padding",
    [
        "%p = pad(%x, 0.0, paddings=[0,0,1,2,0,3,0,0])",
        AS_PADDLE_PADS.replace("[2]", "[1]").replace("0,0,0]", '0,0,0], data_format="NDHWC"'),
    ],
)
def test_with_the_channels_last(padding):
    lines = fed("x", [2, 5, 6, 4]), padding, conv('data_format="NHWC"')
    rewrites(absorb_padding, *lines, into="conv2d")


def test_a_volume_in_float64():
    lines = fed("x", [2, 4, 3, 4, 5], "f64"), "%p = pad3d(%x, [1,0,0,2,3,1])"
    volume = conv("paddings=[1,0,0]", (2, 4, 2, 3, 1), "conv3d", "f64")
    rewrites(absorb_padding, *lines, volume, into="conv3d")


def test_the_padded_image_is_kept_for_its_other_reader():
    rewrites(absorb_padding, IMAGE, PAD, conv(), "fetch(%y, %p)", into="pad conv2d")


@pytest.mark.parametrize(
    "lines",
    [
        (PAD.replace("0.0", "1.0"), conv()),
        (PAD.replace("[0,0,0,0", "[1,0,0,0"), conv()),
        (PAD.replace("[0,0,0,0", "[0,0,0,1"), conv(kernel=(4, 5, 3, 3))),
        (PAD, conv('padding_algorithm="SAME"', (4, 4, 1, 1))),
        (PAD, conv(op="conv2d_transpose")),
        (PAD, "%r = relu_(%x)", conv()),
        (AS_PADDLE_PADS.replace("0,0,0]", '0,0,0], mode="reflect"'), conv()),
        (AS_PADDLE_PADS.replace("0,0,0]", "0,0,0], pad_value=1.0"), conv()),
        (AS_PADDLE_PADS.replace("[1,2,", "[-1,2,"), conv()),
    ],
    ids=["ones", "batch", "channels", "same", "transposed", "written", "reflect", "value", "crop"],
)
def test_other_padding_stays(lines):
    stays(absorb_padding, IMAGE, *lines)


def test_removing_another_axis_than_was_added_is_no_padding():
    lines = (
        "%u = unsqueeze(%x, axis=[2]); %v = pad3d(%u, [1,1,1,1,0,0]); %p = squeeze(%v, axis=[0])"
    )
    stays(absorb_padding, fed("x", [1, 4, 5, 6]), lines, conv(kernel=(2, 1, 3, 3)), because="added")


def test_padding_stays_where_it_may_be_all_of_the_image():
    cut = "%c = slice(%x, [1], [9], axes=[2])"
    stays(absorb_padding, IMAGE, cut, PAD.replace("%x", "%c"), conv())
