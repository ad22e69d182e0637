import pytest

from passes.fusion import absorb_enlargements
from tests.passes.fusion.support import fed, rewrites, stays, stored

SMALL = fed("x", [-1, 3, -1, -1])


def enlarged(result="e", x="x", how="scale=[2.0,2.0]", op="nearest_interp"):
    corners = "" if "corners" in how else ", align_corners=false"
    return f"%{result} = {op}(%{x}, {how}{corners})"


def conv(window=(3, 3), attrs="paddings=[1,1]", inputs=3, outputs=6):
    return stored("w", [outputs, inputs, *window]) + f"; %y = conv2d(%e, %w, {attrs})"


@pytest.mark.parametrize("scale", ["[2.0,2.0]", "[4.0,3.0]"])
@pytest.mark.parametrize(
    ("window", "attrs"),
    [
        ((3, 3), "paddings=[1,1]"),
        ((2, 5), "paddings=[1,1,0,0]"),
        ((1, 3), "paddings=[0,2]"),
        ((3, 2), 'padding_algorithm="VALID", paddings=[1,1]'),
    ],
)
def test_the_small_image_is_convolved(scale, window, attrs):
    lines = SMALL, enlarged(how=f"scale={scale}"), conv(window, attrs)
    rewrites(absorb_enlargements, *lines, into="conv2d_transpose")


def test_a_given_size_that_is_a_multiple():
    lines = fed("x", [2, 3, 1, 5]), enlarged(how="out_h=8, out_w=10"), conv()
    rewrites(absorb_enlargements, *lines, into="conv2d_transpose")


JOINED = (
    *(fed("x", [2, 3, 2, 3]), fed("h", [2, 1, 4, 6]), fed("f", [2, 2, 8, 12])),
    *(enlarged("a", "x", "scale=[4.0,4.0]"), enlarged("b", "h"), "%g = tanh(%f)"),
)


@pytest.mark.parametrize(
    ("parts", "inputs", "outputs", "into"),
    [
        ("%a, %b, %g", 6, "%y", "conv2d_transpose conv2d_transpose conv2d add add"),
        ("%g, %b, %f, %a", 8, "%y", "conv2d_transpose conv2d_transpose concat conv2d add add"),
        ("%b, %a", 4, "%y, %g", "conv2d_transpose conv2d_transpose add"),
        ("%a, %b", 4, "%y, %g, %b", "conv2d_transpose nearest_interp conv2d add"),
    ],
)
def test_joined_images_give_a_term_each(parts, inputs, outputs, into):
    lines = f"%e = concat([{parts}], axis=1)", conv(inputs=inputs), f"fetch({outputs})"
    rewrites(absorb_enlargements, *JOINED, *lines, into=f"tanh {into}")


@pytest.mark.parametrize(
    "lines",
    [
        ("%e = concat([%a, %g], axis=1)", conv(inputs=5), "fetch(%y, %e)"),
        (
            "%v = combine(%a, %g); %e = concat(%v, axis=1); %z = concat(%v, axis=1)",
            conv(inputs=5),
            "fetch(%y, %z)",
        ),
        ("%e = concat([%a, %g], axis=1); %r = relu_(%g)", conv(inputs=5)),
        ("%c = sum(%g, axis=[1], keepdim=true); %e = concat([%b, %c], axis=2)", conv(inputs=1)),
        (fed("free", [2, -1, 8, 12]), "%e = concat([%free, %a], axis=1)", conv(inputs=5)),
    ],
    ids=["read", "list read", "written", "by row", "free channels"],
)
def test_joined_images_that_stay(lines):
    stays(absorb_enlargements, *JOINED, *lines)


@pytest.mark.parametrize(
    "resize",
    [
        enlarged(how="scale=[2.0,1.5]"),
        enlarged(how="scale=[2.0,1.0]"),
        enlarged(how="scale=[2.0,2.0], align_corners=true"),
        enlarged(how='scale=[2.0,2.0], interp_method="bilinear"'),
        enlarged(how="_, _, %factor, scale=[2.0,2.0]"),
        enlarged(how="out_h=8, out_w=8"),
        enlarged(how="scale=[256.0,256.0]"),
        enlarged(op="bilinear_interp"),
        enlarged() + "; %r = relu_(%x)",
    ],
)
def test_other_resizes_stay(resize):
    stays(absorb_enlargements, SMALL, fed("factor", [1]), resize, conv())


def test_a_resize_of_other_axes_stays():
    resize = enlarged(how='scale=[2.0,2.0], data_format="NHWC"')
    stays(absorb_enlargements, SMALL, resize, conv(inputs=6))


@pytest.mark.parametrize(
    "convolution",
    [
        conv(attrs="strides=[2,2]"),
        conv(attrs="dilations=[2,2]"),
        conv(attrs="paddings=[1,0,1,1]"),
        conv(attrs="paddings=[3,1]"),
        conv(attrs='padding_algorithm="SAME"'),
        conv(attrs="groups=3", inputs=1),
        conv(attrs='data_format="NHWC"'),
        conv((1, 1), "groups=1"),
        conv() + "; fetch(%y, %e)",
        fed("w", [6, 3, 3, 3]) + "; %y = conv2d(%e, %w)",
        stored("w", [6, 3, 3, 3], 3e38) + "; %y = conv2d(%e, %w)",
    ],
)
def test_other_convolutions_stay(convolution):
    stays(absorb_enlargements, SMALL, enlarged(), convolution)
