import numpy as np
import pytest

import rewrite
from rewrite.ops import DEFINITIONS, find_definition
from tests.support.operands import sample
from tests.support.oracle import assert_close, assert_op_matches_paddle, needs_paddle, run_in_paddle

pytestmark = needs_paddle

UNARY = [
    name.removeprefix("pd_op.").removesuffix("_grad")
    for name, op in DEFINITIONS.items()
    if op.family == "derivatives" and not op.literal_positions
]
BINARY = ["add", "subtract", "multiply", "divide", "maximum", "minimum", "fmax", "fmin"]
REDUCTIONS = ["sum", "mean", "max", "min", "amax", "amin", "prod", "logsumexp", "frobenius_norm"]


@pytest.mark.parametrize(
    ("name", "shapes", "attrs"),
    [
        *((name, [(3, 4)], {}) for name in [*UNARY, "mean_all", "squared_l2_norm"]),
        *((name, [(2, 1, 4), (3, 1)], {}) for name in [*BINARY, "elementwise_pow"]),
        *((name, [(2, 3, 4)], {"axis": (0, -1)}) for name in REDUCTIONS),
        ("pow", [(3,)], {"y": 3}),
        ("gelu", [(3,)], {"approximate": True}),
        ("p_norm", [(3, 4)], {"porder": 3.0}),
        ("cumsum", [(3, 4)], {"axis": 0, "exclusive": True}),
        ("lerp", [(3, 4), (4,), (3, 4)], {}),
        ("prelu", [(2, 3, 4), (3,)], {"mode": "channel"}),
        ("matmul", [(2, 4, 3), (5, 4)], {"transpose_x": True, "transpose_y": True}),
        ("matmul", [(4,), (2, 4, 3)], {}),
        ("matmul", [(4,), (4,)], {}),
        ("bmm", [(2, 3, 4), (2, 4, 5)], {}),
        ("mv", [(3, 4), (4,)], {}),
        ("dot", [(3, 4), (3, 4)], {}),
        ("addmm", [(3, 5), (3, 4), (4, 5)], {"alpha": 2.0, "beta": 0.5}),
    ],
)
def test_gradient_matches_paddle(name, shapes, attrs):
    forward, backward = find_definition(name), find_definition(f"{name}_grad")
    low = 0.1 if name == "elementwise_pow" else -4
    inputs = [sample(shape, "float64", low, seed=i) for i, shape in enumerate(shapes)]
    literals = [np.array(attrs["axis"]) for _ in forward.literal_positions]
    [out] = forward.run(inputs + literals, attrs)
    known = dict(zip(forward.positions, inputs, strict=False))
    known |= {"out": out, "out_grad": sample(out.shape, "float64", seed=9)}
    operands = [known[operand] for operand in backward.positions if operand in known]
    assert_op_matches_paddle(backward.name, *operands, **attrs)


def test_ties_and_bounds():
    x, three = np.array([1.0, 3, 3, 0]), np.array(3.0)
    assert_op_matches_paddle("max_grad", x, three, three)
    assert_op_matches_paddle("maximum_grad", x, x.clip(1, 2), x + 1)
    assert_op_matches_paddle("clip_grad", x, x + 1, 1.0, 3.0)


def test_the_evaluator_passes_attributes_on():
    b, x = rewrite.Builder(), np.array([-1.0, 2.0])
    fed = b.input("x", [2], "float64")
    b.output(b.pow_grad(fed, fed, y=3))
    b.output(b.mish(fed, **{"lambda": 1.0}))
    assert_close(rewrite.evaluate(b.program, {"x": x}), run_in_paddle(b.program, {"x": x}))
