import numpy as np
import pytest

from rewrite.ir import TensorType
from rewrite.ops import CannotInfer, find_definition
from tests.support.op_cases import REAL, check, generated, kernel

VIEWS = {
    "slice": lambda x: kernel("slice")(x[0, 0], (1,), (2,), axes=(0,), decrease_axis=(0,)),
    "strided_slice": lambda x: kernel("strided_slice")(x, (2,), (0,), (-1,), axes=(1,)),
    "transpose": lambda x: kernel("transpose")(x, perm=(2, 0, 1)),
    "squeeze": lambda x: kernel("squeeze")(x[:1, :1, :1], ()),
    "unsqueeze": lambda x: kernel("unsqueeze")(x.T[::2], (1, -1)),
    "diagonal": lambda x: kernel("diagonal")(x),
    "unbind": lambda x: kernel("unbind")(x[0, 0])[1],
    "real": lambda x: kernel("real")(x[0, 0, 0, ...]),
    "imag": lambda x: kernel("imag")(x),
    "as_real": lambda x: kernel("as_real")(x.T),
    "as_complex": lambda x: kernel("as_complex")(x.view(np.float32)[0, 0, :2]),
    "reshape": lambda x: kernel("reshape")(x, (0, -1)),
    "flatten": lambda x: kernel("flatten")(x, start_axis=0),
    "view_shape": lambda x: kernel("view_shape")(x, dims=(-1,)),
    "share_data": lambda x: kernel("share_data")(x),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_to_a_view_reaches_its_base(name):
    x = np.zeros((2, 3, 4), np.complex64)
    VIEWS[name](x)[...] = 1
    assert x.any()
    assert find_definition(name).view


@pytest.mark.parametrize("name", ["split", "unstack", "expand", "cast", "flip", "index_select"])
def test_what_eager_paddle_copies_is_no_view(name):
    assert not find_definition(name).view


@pytest.mark.parametrize("name", ["reshape_", "flatten_", "squeeze_", "unsqueeze_", "share_data_"])
def test_reshaping_in_place_shares_and_does_not_write(name):
    effects = find_definition(name).effects
    assert (effects.shares, effects.writes) == (("x",), ())


@pytest.mark.parametrize(
    ("old", "wanted", "new"),
    [
        ((2, 3, 4), (0, -1), (2, 12)),
        ((2, 3, 4), (None, 4), (6, 4)),
        ((2, 3, 4), (None, -1), (-1, -1)),
        ((-1, 3, 4), (-1, 12), (-1, 12)),
        ((-1, 3, 4), (0, 0, 2, 2), (-1, -1, 2, 2)),  # an empty batch gives [0, 0, 2, 2]
    ],
)
def test_reshape_infers_what_is_certain(old, wanted, new):
    types = [TensorType("float32", old), TensorType("int64", (len(wanted),))]
    assert find_definition("reshape").infer_types(types, {}, {1: wanted})[0].shape == new


@pytest.mark.parametrize("shape", [(5,), (-1, -1), (-2, 3), (-1, 4), (0, 0, 0)])
def test_reshape_refuses(shape):
    with pytest.raises(ValueError, match=r"shape|size|dimension"):
        kernel("reshape")(np.zeros((2, 3)), shape)


def test_squeezing_a_dynamic_axis_leaves_the_rank_open():
    types = [TensorType("float32", (-1, 3)), TensorType("int64", (1,))]
    with pytest.raises(CannotInfer):
        find_definition("squeeze").infer_types(types, {}, {1: (0,)})


@generated
def test_cast(draw):
    dtypes = (*REAL, "bool", "float16", "int8", "int16", "complex64")
    check("cast", draw.tensor(draw.shape(), dtypes), dtype=draw.choice(dtypes))


@generated
def test_shape_and_numel(draw):
    for name in ("shape", "shape64", "numel"):
        check(name, draw.tensor(draw.shape()))


@generated
def test_transpose(draw):
    x = draw.tensor(draw.shape())
    perm = [axis - x.ndim * draw.flag() for axis in draw.sample(range(x.ndim), x.ndim)]
    check("transpose", x, perm=perm)


@generated
def test_reshape(draw):
    x = draw.tensor(draw.shape())
    shape = [*draw.sample(x.shape, x.ndim), 1]
    shape = [0 if x.size and x.shape[i : i + 1] == (n,) else n for i, n in enumerate(shape)]
    shape[draw.randrange(len(shape))] = -1
    check(draw.choice(["reshape", "reshape_"]), x, tuple(shape))


def test_view_shape_keeps_the_order_of_elements():
    viewed = kernel("view_shape")(np.arange(6).reshape(2, 3), dims=(-1, 2))
    assert viewed.tolist() == [[0, 1], [2, 3], [4, 5]]


@generated
def test_flatten(draw):
    x = draw.tensor(draw.shape())
    start, stop = sorted(draw.randrange(x.ndim or 1) for _ in range(2))
    stop -= x.ndim * draw.flag()
    check(draw.choice(["flatten", "flatten_"]), x, start_axis=start, stop_axis=stop)


@generated
def test_squeeze(draw):
    x = draw.tensor([draw.choice([1, size]) for size in draw.shape()])
    axes = tuple(axis - x.ndim * draw.flag() for axis in draw.axes(x.ndim, 0))
    check(draw.choice(["squeeze", "squeeze_"]), x, axes, needs_sizes=True)


@generated
def test_unsqueeze(draw):
    x = draw.tensor(draw.shape(0, 3))
    axes = tuple(draw.axis(x.ndim + 1 + i) for i in range(draw.randint(1, 3)))
    check(draw.choice(["unsqueeze", "unsqueeze_"]), x, axes)


@generated
def test_sharing_and_copying(draw):
    check(draw.choice(["share_data", "share_data_"]), draw.tensor(draw.shape(empty=False)))
    check(draw.choice(["memcpy", "memcpy_d2h"]), draw.tensor(draw.shape()), dst_place_type=0)


@generated
def test_complex_parts(draw):
    for name in ("real", "imag", "as_real"):
        check(name, draw.tensor(draw.shape(), ("complex64", "complex128")))
    check("as_complex", draw.tensor([*draw.shape(), 2], ("float32", "float64")))


@generated
def test_is_empty(draw):
    check("is_empty", draw.tensor(draw.choice([[], [2, 0], [3]])))
