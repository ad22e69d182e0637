import itertools

import numpy as np

from tests.support.op_cases import COMPLEX, FLOAT, REAL, check, generated


def invertible(draw, batch, dtypes):
    size = draw.randint(1, 4)
    x = draw.tensor([*batch, size, size], dtypes)
    return x + 40 * np.eye(size, dtype=x.dtype)


@generated
def test_baddbmm(draw):
    (batch, rows, inner, columns), dtype = draw.shape(4, empty=False), draw.choice(FLOAT)
    x, y = draw.tensor([batch, rows, inner], dtype), draw.tensor([batch, inner, columns], dtype)
    shape = [draw.choice([1, size]) for size in (batch, rows, columns)]
    check("baddbmm", draw.tensor(shape, dtype), x, y, beta=draw.choice([0, 0.5]), alpha=2)
    check("baddbmm_", draw.tensor([batch, rows, columns], dtype), x, y, beta=3)


@generated
def test_linear_v2(draw):
    x, columns, turned = (
        draw.tensor(draw.shape(1, empty=False), FLOAT),
        draw.randint(1, 4),
        draw.flag(),
    )
    weight = draw.tensor([x.shape[-1], columns][:: -1 if turned else 1], x.dtype)
    bias = draw.tensor([draw.choice([1, columns])], x.dtype)
    check("linear_v2", x, weight, bias, transpose_weight=turned)


@generated
def test_multi_dot(draw):
    dtype, sizes = draw.choice(FLOAT), draw.shape(3, 6, empty=False)
    chain = [draw.tensor(shape, dtype) for shape in itertools.pairwise(sizes)]
    chain[0] = draw.choice([chain[0], chain[0][0]])
    chain[-1] = draw.choice([chain[-1], chain[-1][:, 0]])
    check("multi_dot", chain)


@generated
def test_bilinear(draw):
    (batch, m, n, count), dtype = draw.shape(4, empty=False), draw.choice(FLOAT)
    shapes = [batch, m], [batch, n], [count, m, n], [1, count]
    *operands, bias = (draw.tensor(shape, dtype) for shape in shapes)
    check("bilinear", *operands, draw.choice([None, bias]))


@generated
def test_kron(draw):
    x = draw.tensor(draw.shape(0, 3), (*REAL, "complex64"))
    check("kron", x, draw.tensor(draw.shape(0, 3), x.dtype))


@generated
def test_cross(draw):
    shape = draw.shape(1)
    shape[axis := draw.axis(len(shape))] = 3
    x = draw.tensor(shape, (*REAL, "complex64"))
    check("cross", x, draw.tensor(shape, x.dtype), axis=draw.choice([axis, 9]))


@generated
def test_inverse_and_determinant(draw):
    for name in ("inverse", "det"):
        check(name, invertible(draw, draw.shape(0, 2), FLOAT + COMPLEX))


@generated
def test_solve(draw):
    x = invertible(draw, draw.shape(0, 2, empty=False), FLOAT)
    size = x.shape[-1]
    shape = draw.choice([[size], [size, 2], x.shape[:-1], [*x.shape[:-1], 3], [2, 1, 1, size, 2]])
    check("solve", x, draw.tensor(x.shape[:-1], x.dtype), needs_sizes=True)
    check("solve", x, draw.tensor(shape, x.dtype), needs_sizes=True)
