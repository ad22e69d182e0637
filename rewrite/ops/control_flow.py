"""Branches and loops. The evaluator runs their regions, so their kernels only give the schema."""

from typing import NoReturn

from rewrite.errors import EvaluationError
from rewrite.ops.common import BOOL
from rewrite.ops.definition import define
from rewrite.ops.effects import INTERFACE
from rewrite.ops.schema import AnyOperand, Tensor


@define("pd_op.if", infer=None)
def if_(cond: AnyOperand) -> NoReturn:
    """Run the first region when `cond` holds, else the second, and give what it yields."""
    raise EvaluationError("an if cannot run without its regions")


@define("pd_op.while", infer=None, dtypes=BOOL)
def while_(cond: Tensor, *inits: AnyOperand) -> NoReturn:
    """Run the region while `cond`, and then the first value that it yields, holds."""
    raise EvaluationError("a while cannot run without its region")


@define("cf.yield", infer=lambda: (), effects=INTERFACE)
def yield_(*values: AnyOperand) -> tuple[()]:
    """End a region, and hand values to the op that owns it."""
    return ()
