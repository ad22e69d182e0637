"""Seeded operands for the ops that move elements about, and a check of their type rules."""

import contextlib
import os
import random

import numpy as np
import pytest

from rewrite.ir import TensorType, VectorType, compatible
from rewrite.ops import CannotInfer, Kind, find_definition
from tests.support.oracle import assert_op_matches_paddle, needs_paddle

FLOAT = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = ("float32", "float64", "int32", "int64")
CASES_PER_TEST = 6 * int(os.environ.get("ROLLS", "1"))  # set ROLLS for a longer search


class Draw(random.Random):
    """A source of shapes, axes and tensors."""

    def shape(self, low=0, high=4, *, empty=True):
        """A shape of rank `low` to `high`, with no elements now and then if `empty`."""
        sizes = [self.randint(1, 4) for _ in range(self.randint(low, high))]
        if empty and sizes and self.random() < 0.2:
            sizes[self.randrange(len(sizes))] = 0
        return sizes

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank, least=1):
        return self.sample(range(rank), self.randint(least, rank))

    def flag(self):
        return self.random() < 0.5

    def tensor(self, shape, dtypes=REAL):
        dtype = np.dtype(self.choice(dtypes) if isinstance(dtypes, tuple) else dtypes)
        real, imaginary = self._numpy().normal(0, 5, (2, *shape))
        if dtype.kind == "b":
            return np.array(real > 0)
        return np.array(real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def with_nans(self, x):
        """`x` with none, some or most of its elements NaN."""
        return np.where(self._numpy().random(x.shape) < self.choice([0, 0.2, 0.8]), np.nan, x)

    def indices(self, shape, low, high, dtype=None):
        numbers = self._numpy().integers(low, high, shape)
        return np.array(numbers, dtype or self.choice(("int32", "int64")))

    def _numpy(self):
        return np.random.default_rng(self.getrandbits(32))


def generated(test):
    """Run a test that needs Paddle on several seeds, each as its argument `draw`."""

    def run(seed):
        test(Draw(f"{test.__name__}{seed}"))

    return needs_paddle(pytest.mark.parametrize("seed", range(CASES_PER_TEST))(run))


def check(name, *operands, exact=True, needs_sizes=False, **attrs):
    """Compare with Paddle, then check that the type rule is sound whatever is hidden from it.

    exact: with nothing hidden, the rule gives every size.
    needs_sizes: the rule may give up when a dimension is dynamic.
    """
    with contextlib.suppress(*[CannotInfer] * needs_sizes):
        assert_op_matches_paddle(name, *operands, **attrs)
    picked, _ = attrs.pop("results", None), attrs.pop("version", None)
    definition = find_definition(name)
    with np.errstate(all="ignore"):
        results = definition.kernel(*operands, **attrs)
    results = results if isinstance(results, tuple) else (results,)
    draw = Draw(0)
    for share in (0, 0.2, 0.2, 0.5, 0.5, 1):
        try:
            types = _infer(definition, operands, attrs, lambda p=share: draw.random() < p)
        except CannotInfer:
            assert share
            continue
        for i in picked or range(len(results)):
            actual = _type_of(results[i], lambda: False)
            assert types[i] is actual if exact and not share else compatible(types[i], actual)
            for member in getattr(types[i], "members", [types[i]]):
                assert min(member.shape, default=0) >= -1


def _infer(definition, operands, attrs, hide):
    types, literals = [], {}
    for i, (spec, operand) in enumerate(zip(definition.operands, operands, strict=True)):
        if spec.kind is Kind.INTS:
            literals[i] = None if hide() else tuple(None if hide() else n for n in operand)
        elif spec.kind is Kind.SCALAR:
            literals[i] = None if hide() else operand
        types.append(_type_of(np.asarray(operand) if i in literals else operand, hide))
    return definition.infer_types(types, attrs, literals)


def _type_of(value, hide):
    if isinstance(value, list):
        return VectorType([_type_of(member, hide) for member in value])
    if value is None:
        return None
    return TensorType(value.dtype.name, [-1 if hide() else size for size in value.shape])


def kernel(name):
    return find_definition(name).kernel
