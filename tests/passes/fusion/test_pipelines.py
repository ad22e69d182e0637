"""The rules together: none undoes another."""

import pytest

from rewrite.pipeline import Registry
from tests.passes.fusion.support import batch_norm, fed, rewrites, stored

# A block of PP-LCNetV3, as PaddleOCR exports it, and then a head that enlarges.
BLOCK = (
    fed("x", [-1, 4, -1, -1]),
    *(stored("dw", [4, 1, 3, 3]), stored("pw", [6, 4, 1, 1]), stored("head", [2, 6, 3, 3])),
    *(stored("bias", [4]), stored("k", [1]), stored("s", [1])),
    "%a = depthwise_conv2d(%x, %dw, paddings=[1,1], groups=4)",
    "%shaped = reshape(%bias, shape=[1,-1,1,1]); %b = add(%a, %shaped)",
    "%c = multiply(%k, %b); %d = add(%c, %s)",
    "%three = scale(%d, 1.0, bias=3.0); %gate = clip(%three, 0.0, 6.0)",
    "%gated = multiply(%d, %gate); %e = scale(%gated, 0.16666667)",
    "%f = multiply(%k, %e); %g = add(%f, %s); %h = conv2d(%g, %pw)",
    batch_norm("n", "h", 6),
    "%r = relu(%n); %large = nearest_interp(%r, scale=[2.0,2.0], align_corners=false)",
    "%o = conv2d(%large, %head, paddings=[1,1])",
    batch_norm("y", "o", 2),
)
LAYERS = "depthwise_conv2d hardswish conv2d relu"


@pytest.mark.parametrize(
    ("target", "into"),
    [
        ("paddle", f"{LAYERS} conv2d_transpose batch_norm_ batch_norm_ batch_norm_"),
        ("generic", f"{LAYERS} nearest_interp conv2d add add add"),
    ],
)
def test_each_target_has_its_form(target, into):
    after = rewrites(Registry().find_target(target).pipeline, *BLOCK, into=into)
    assert after.outputs[0].shape == (-1, 2, -1, -1)
