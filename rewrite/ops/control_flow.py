"""Branches, loops and assertions. The evaluator runs the regions of `if` and `while` itself."""

from collections.abc import Sequence
from typing import Any, NoReturn

from rewrite.errors import EvaluationError
from rewrite.ir import Type, join
from rewrite.ops.common import BOOL, INDICES, same_as
from rewrite.ops.definition import CannotInfer, Family
from rewrite.ops.effects import INTERFACE
from rewrite.ops.schema import AnyOperand, Long, Tensor, Tensors
from rewrite.ops.structure import assign

define = Family("control_flow")


@define("if", infer=None)
def if_(cond: AnyOperand) -> NoReturn:
    """Run the first region when `cond` holds, else the second, and give what it yields."""
    raise EvaluationError("an if cannot run without its regions")


@define("while", infer=None, dtypes=BOOL)
def while_(cond: Tensor, *inits: AnyOperand) -> NoReturn:
    """Run the region while `cond`, and then the first value that it yields, holds."""
    raise EvaluationError("a while cannot run without its region")


@define("cf.yield", infer=lambda: (), effects=INTERFACE, succeeds="always")
def yield_(*values: AnyOperand) -> tuple[()]:
    """End a region, and hand values to the op that owns it."""
    return ()


def _either_type(inputs: Sequence[Type]) -> Type:
    either = inputs[0]
    for other in inputs[1:]:
        if (both := join(either, other)) is None:
            raise CannotInfer(f"select_input gives either {either} or {other}")
        either = both
    return either


@define("select_input", infer=_either_type, dtypes=INDICES, device=True, host_operands=("mask",))
def select_input(mask: Tensor, *inputs: AnyOperand) -> Any:
    """A copy of input number `mask`: how a translated program joins the sides of a branch."""
    chosen = mask.item()
    if not 0 <= chosen < len(inputs):
        raise EvaluationError(f"the mask is {chosen}, but there are {len(inputs)} inputs")
    return assign(inputs[chosen])


@define("assert", infer=lambda: (), dtypes=BOOL, effects=INTERFACE)
def assert_(cond: Tensor, data: Tensors, *, summarize: Long = 20) -> tuple[()]:
    """Stop the run unless `cond` holds, and show the first `summarize` elements of the data."""
    if not cond.item():
        shown = (x.ravel()[: summarize if summarize >= 0 else None].tolist() for x in data)
        raise EvaluationError(
            "an assertion of the program failed" + "".join(f", {x}" for x in shown)
        )
    return ()


@define("print", infer=same_as("x"), effects=INTERFACE)
def print_(
    x: Tensor,
    *,
    first_n: int = -1,
    message: str = "",
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "BOTH",
    is_forward: bool = True,
) -> Tensor:
    """A copy, which Paddle also prints; here `pirw run --trace` shows values instead."""
    return x.copy()
