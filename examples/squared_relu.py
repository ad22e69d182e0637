"""A new op with its kernel, and a rule that spells it with ops that any Paddle has.

With `--plugin examples/squared_relu.py`, `pirw run` runs the op and `pirw optimize` replaces it.
"""

import numpy as np

from rewrite import define, op, rule, var
from rewrite.ops import FLOATS, Tensor, same_as


@define("custom_op.squared_relu", dtypes=FLOATS, infer=same_as("x"), elementwise=True)
def squared_relu(x: Tensor, *, factor: float = 1.0) -> Tensor:
    """factor * max(x, 0)^2."""
    return np.square(np.maximum(x, 0)) * factor


EXAMPLE = """
    %x = data(name="x") : f32[2,3]
    %y = custom_op.squared_relu(%x, factor=0.5)
    fetch(%y)
"""


@rule(op("custom_op.squared_relu", var("x"), factor=var("factor")), example=EXAMPLE)
def lower_squared_relu(b, x, factor):
    """The op's definition, in Paddle's own ops."""
    return b.scale(b.square(b.relu(x)), factor)
