"""Layers, which make their own parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rewrite.builder.control_flow import builder_of
from rewrite.errors import TypeCheckError, UsageError
from rewrite.ir import Value

if TYPE_CHECKING:
    from rewrite.builder.builder import Builder


def fc(
    x: Value | Sequence[Value],
    size: int,
    num_flatten_dims: int = 1,
    *,
    weights: Sequence[ArrayLike] | None = None,
    bias: ArrayLike = True,
    activation: str | None = None,
    name: str = "fc",
    builder: Builder | None = None,
) -> Value:
    """A fully connected layer: the sum of each input times a matrix of its own, plus a bias.

    The first `num_flatten_dims` dimensions stay, and the rest are an input's features.
    `weights` has one matrix for each input; by default they are drawn as `create_parameter` does.
    `bias` is True for zeros, False for none, or the numbers. `activation` names an op.
    """
    b, inputs = builder or builder_of(x), [x] if isinstance(x, Value) else list(x)
    if not inputs or (weights is not None and len(weights) != len(inputs)):
        raise UsageError("fc needs one or more inputs, and one matrix of weights for each")
    with b.program.transaction():
        products = []
        for i, input in enumerate(inputs):
            rows = _flattened(b, input, num_flatten_dims)
            shape, value = (rows.shape[-1], size), None if weights is None else weights[i]
            matrix = b.create_parameter(shape, input.dtype, value=value, name=f"{name}.w")
            products.append(b.matmul(rows, matrix))
        result = products[0] if len(products) == 1 else b.add_n(products)
        if bias is not False:
            start = 0 if bias is True else bias
            offsets = b.create_parameter([size], result.dtype, value=start, name=f"{name}.b")
            result = b.add(result, offsets)
        return result if activation is None else b.emit(activation, result).result


def _flattened(b: Builder, x: Value, kept: int) -> Value:
    kept = x.rank - 1 if kept == -1 else kept
    if not 0 < kept < x.rank or min(x.shape[kept:]) < 0:
        raise TypeCheckError(f"fc needs known dimensions after the first {kept} of {x.type}")
    return x if kept == x.rank - 1 else b.flatten(x, start_axis=kept, stop_axis=x.rank - 1)


def xavier_uniform(shape: Sequence[int], seed: int) -> ArrayLike:
    """Weights that keep the variance of what passes through them."""
    fans = (shape[0] + shape[1]) * math.prod(shape[2:]) if len(shape) > 1 else 2 * math.prod(shape)
    limit = math.sqrt(6 / max(fans, 1))
    return np.random.default_rng(seed).uniform(-limit, limit, tuple(shape))
