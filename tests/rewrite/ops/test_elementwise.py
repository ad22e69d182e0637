import math

import numpy as np
import pytest

from rewrite.errors import TypeCheckError
from rewrite.ir import TensorType
from rewrite.ops import DEFINITIONS, find_definition
from tests.support.op_cases import FLOAT, check, generated, kernel
from tests.support.operands import sample
from tests.support.oracle import assert_op_matches_paddle, needs_paddle

FAMILIES = ("arithmetic", "transcendental", "activations", "logic")
NEED_MORE = ("pd_op.clip", "pd_op.increment")
ELEMENTWISE = [
    name
    for name, op in DEFINITIONS.items()
    if op.family in FAMILIES and op.elementwise and not op.pure_twin and name not in NEED_MORE
]
X, INTS = sample((2, 3, 4)), sample((2, 3), "int32")
NAN = np.array([np.nan, -1, 0.5, 2], "float32")


@needs_paddle
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_shapes_and_dtypes_match_paddle(name):
    op = find_definition(name)
    allowed = next(iter(op.allowed_dtypes.values()))
    dtypes = [dtype for dtype in ("float32", "float64", "int64") if dtype in allowed]
    count = len(op.operands) - len(op.literal_positions)
    shapes = [(2, 3), (3,) if name not in ("pd_op.isclose", "pd_op.atan2") else (2, 3), (2, 1)]
    low = 1 if name == "pd_op.elementwise_pow" else -4
    cases = [(dtypes[0], [()] * 3), (dtypes[0], [(0, 3)] * 3), *((d, shapes) for d in dtypes[-2:])]
    for dtype, shapes in cases:
        operands = [sample(shapes[i], dtype, low, seed=i) for i in range(count)]
        assert_op_matches_paddle(name, *operands)


@needs_paddle
@pytest.mark.parametrize(
    ("name", "operands", "attrs"),
    [
        ("scale", [X, 0.3], {"bias": 2, "bias_after_scale": False}),
        ("scale", [INTS, 2.5], {"bias": 1.5}),
        ("clip", [X, -1.0, 2.0], {}),
        ("clip", [INTS, -1.5, 2.5], {}),
        ("increment", [INTS[0, :1]], {"value": -1.5}),
        ("pow", [INTS], {"y": 3}),
        ("round", [X], {"decimals": 1}),
        ("add_n", [[X, X + 1, X * X]], {}),
        ("bitwise_right_shift", [INTS, abs(INTS)], {"is_arithmetic": False}),
        ("allclose", [X, X + 0.01, 0.0, 0.1], {}),
        ("equal_all", [X, X + 1], {}),
        ("relu", [NAN], {}),
        ("hardshrink", [NAN], {}),
        ("leaky_relu", [X], {"negative_slope": 3}),
        ("gelu", [X], {"approximate": True}),
        ("mish", [X], {"lambda": 1.0}),
        ("softplus", [X], {"beta": 2, "threshold": 3}),
        ("prelu", [X, sample((3,))], {"mode": "channel"}),
        ("prelu", [X, sample((4,))], {"mode": "channel", "data_format": "NHWC"}),
        ("prelu", [X, sample((1, 3, 4))], {"mode": "element"}),
        ("multiply", [sample((2, 3)), INTS], {}),
        ("less_than", [INTS + np.float32(0.5), INTS], {}),
        ("subtract", [X.astype("float64"), X * X], {}),
    ],
)
def test_attributes_and_mixed_dtypes_match_paddle(name, operands, attrs):
    assert_op_matches_paddle(name, *operands, **attrs)


@pytest.mark.parametrize(("dtype", "error"), [("float32", 4e-7), ("float64", 1e-15)])
def test_erf_is_accurate_to_its_dtype_in_any_layout(dtype, error):
    x = np.linspace(-6, 6, 80_000, dtype=dtype).reshape(200, 400).T[::-1]
    [got] = find_definition("erf").run([x], {})
    np.testing.assert_allclose(got, np.vectorize(math.erf)(x), rtol=error)


def test_gelu_vanishes_far_to_the_left():
    assert find_definition("gelu").run([np.array(-1e6, "float32")], {})[0] == 0


def test_pow_rejects_int8():
    with pytest.raises(TypeCheckError, match="pow: input x is int8"):
        find_definition("pow").infer_types([TensorType("int8", (2,))], {})


def test_integer_division_by_zero_is_an_error():
    with pytest.raises(ValueError, match="division by zero"):
        find_definition("floor_divide").run([INTS, INTS * 0], {})


@needs_paddle
@pytest.mark.parametrize("dtype", FLOAT)
def test_erfinv_over_its_whole_domain(dtype):
    x = np.array([*np.linspace(-1, 1, 41), 1e-9, 1 - 2**-23, 2, np.nan], dtype)
    assert_op_matches_paddle("erfinv", x, tolerance=1e-6 if dtype == "float32" else 1e-13)


@pytest.mark.parametrize("x", [1e-300, 1e-20, 1e-8, 1e-3, 0.3, 1.0, 2.0])
def test_erfinv_undoes_erf(x):
    assert kernel("erfinv")(np.array(math.erf(x))) == pytest.approx(x, rel=1e-14, abs=0)


@generated
def test_swiglu(draw):
    x = draw.tensor([*draw.shape(0, 3), 2 * draw.randint(1, 3)], FLOAT)
    check("swiglu", x, draw.choice([None, draw.tensor(x.shape, x.dtype)]))


@generated
def test_rrelu_in_inference(draw):
    check("rrelu", draw.tensor(draw.shape(), FLOAT), upper=0.75, is_test=True, results=[0, 1])


def test_rrelu_in_training_draws_its_slopes():
    rrelu = find_definition("rrelu")
    assert rrelu.effects_for({}).random
    out, _ = rrelu.run([np.tile([-1.0, 2.0], (500, 1))], {"lower": 0.25, "upper": 0.5})
    assert (out[:, 1] == 2).all()
    assert -0.5 <= out[:, 0].min() < -0.45 < -0.3 < out[:, 0].max() <= -0.25
