import numpy as np
import pytest

from tests.support.op_cases import FLOAT, check, generated, kernel


@generated
def test_pad(draw):
    x = draw.tensor(draw.shape(1))
    check("pad", x, 2.5, paddings=[draw.randint(0, 2) for _ in range(2 * x.ndim)])


@generated
def test_pad3d(draw):
    for mode in ("constant", "reflect", "replicate", "circular"):
        x = draw.tensor([size + 2 for size in draw.shape(5, 5, empty=False)])
        paddings = tuple(draw.randint(-1, 2 if mode == "reflect" else 5) for _ in range(6))
        attrs = {"data_format": draw.choice(["NCDHW", "NDHWC"]), "version": draw.choice([1, 4])}
        check("pad3d", x, paddings, mode=mode, pad_value=-1.5, **attrs)


def test_a_reflection_is_shorter_than_its_axis():
    with pytest.raises(ValueError, match="too small"):
        kernel("pad3d")(np.zeros((1, 1, 1, 1, 2)), (2, 0, 0, 0, 0, 0), mode="reflect")


@generated
def test_unfold(draw):
    x = draw.tensor([2, 3, draw.randint(5, 8), draw.randint(5, 8)], ("float32", "float64"))
    sizes, strides, dilations = ([draw.randint(1, n), draw.randint(1, n)] for n in (3, 3, 2))
    paddings = [draw.randint(0, 2) for _ in range(4)]
    check("unfold", x, kernel_sizes=sizes, strides=strides, paddings=paddings, dilations=dilations)


@generated
def test_fold(draw):
    attrs = {
        "kernel_sizes": [draw.randint(1, 3), draw.randint(1, 3)],
        "strides": [draw.randint(1, 3), draw.randint(1, 3)],
        "paddings": [draw.randint(0, 2), draw.randint(0, 2)] * 2,
        "dilations": [draw.randint(1, 2), draw.randint(1, 2)],
    }
    shape = kernel("unfold")(np.zeros((2, 3, 6, 7)), **attrs).shape
    check("fold", draw.tensor(shape, (*FLOAT, "complex64")), output_sizes=[6, 7], **attrs)
