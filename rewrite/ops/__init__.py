"""What each op means, one module per family, and all that is needed to define another."""

import importlib
import pkgutil

from rewrite.ops.common import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    REALS,
    broadcast_shapes,
    same_as,
)
from rewrite.ops.definition import DEFINITIONS, CannotInfer, OpDefinition, define, find_definition
from rewrite.ops.effects import PURE, RANDOM, Effects, overwrites
from rewrite.ops.schema import (
    AnyOperand,
    Bools,
    Double,
    Doubles,
    DType,
    FloatOperand,
    Floats,
    IntArray,
    IntOperand,
    Ints,
    IntsOperand,
    Kind,
    Long,
    LongOperand,
    Longs,
    Scalar,
    Scalars,
    Tensor,
    Tensors,
)

__all__ = [
    "ALL",
    "BOOL",
    "COMPLEX",
    "DEFINITIONS",
    "FLOATS",
    "INDICES",
    "INTEGERS",
    "NUMBERS",
    "PURE",
    "RANDOM",
    "REALS",
    "AnyOperand",
    "Bools",
    "CannotInfer",
    "DType",
    "Double",
    "Doubles",
    "Effects",
    "FloatOperand",
    "Floats",
    "IntArray",
    "IntOperand",
    "Ints",
    "IntsOperand",
    "Kind",
    "Long",
    "LongOperand",
    "Longs",
    "OpDefinition",
    "Scalar",
    "Scalars",
    "Tensor",
    "Tensors",
    "broadcast_shapes",
    "define",
    "find_definition",
    "overwrites",
    "same_as",
]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
