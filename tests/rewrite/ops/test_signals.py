import numpy as np
import pytest

from tests.support.op_cases import COMPLEX, FLOAT, REAL, check, generated, kernel


def transform(draw, rank):
    normalization = draw.choice(["backward", "ortho", "forward"])
    return {"axes": draw.axes(rank), "normalization": normalization, "forward": draw.flag()}


@generated
def test_complex_transform(draw):
    x = draw.tensor(draw.shape(1, empty=False), COMPLEX)
    check("fft_c2c", x, **transform(draw, x.ndim))


@generated
def test_transform_of_reals(draw):
    x = draw.tensor(draw.shape(1, empty=False), FLOAT)
    check("fft_r2c", x, **transform(draw, x.ndim), onesided=draw.flag())


@generated
def test_transform_to_reals(draw):
    x = draw.tensor([size + 2 for size in draw.shape(1, 3)], COMPLEX)
    attrs = transform(draw, x.ndim)
    even = 2 * (x.shape[attrs["axes"][-1]] - 1)
    check("fft_c2r", x, **attrs, last_dim_size=draw.choice([0, even, even + 1]))


def test_a_spectrum_of_the_wrong_length_is_not_guessed_at():
    with pytest.raises(NotImplementedError, match="last_dim_size of 9"):
        kernel("fft_c2r")(np.ones(3, "complex64"), axes=[0], last_dim_size=9)


@generated
def test_frame(draw):
    x = draw.tensor([size + 2 for size in draw.shape(1)], (*REAL, "complex64"))
    axis = draw.choice([0, -1])
    length = draw.randint(1, x.shape[axis])
    check("frame", x, frame_length=length, hop_length=draw.randint(1, 3), axis=axis)


@generated
def test_overlap_add(draw):
    x = draw.tensor(draw.shape(2, empty=False), (*REAL, "complex64"))
    axis = draw.choice([0, -1])
    check("overlap_add", x, hop_length=draw.randint(1, x.shape[-2 if axis else 1]), axis=axis)
