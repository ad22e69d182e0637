"""The stacks through which a forward region hands values to its backward region.

At run time the stack, its inlet and its outlet are one list of tuples.
"""

from typing import Any

import numpy as np

from rewrite.errors import EvaluationError
from rewrite.ir import StackType, TensorType
from rewrite.ops.definition import Family
from rewrite.ops.effects import Effects
from rewrite.ops.schema import AnyOperand, Tensor
from rewrite.ops.structure import assign

define = Family("stacks")
_HANDLES = (StackType("stack"), StackType("inlet"), StackType("outlet"))


@define("cf.stack_create", infer=lambda: _HANDLES, device=True)
def stack_create() -> tuple[Any, Any, Any]:
    """A new, empty stack, with the inlet to push on and the outlet to pop from."""
    stack: list[tuple[Any, ...]] = []
    return stack, stack, stack


@define("cf.tuple_push", infer=lambda: (), effects=Effects(writes=("inlet",)), device=True)
def tuple_push(inlet: AnyOperand, *values: AnyOperand) -> tuple[()]:
    """Push copies of the values as one tuple."""
    inlet.append(tuple(map(assign, values)))
    return ()


@define("cf.tuple_pop", infer=None, effects=Effects(writes=("outlet",)), device=True)
def tuple_pop(outlet: AnyOperand) -> tuple[Any, ...]:
    """Remove the last tuple, and give its values in the order in which they were pushed."""
    if not outlet:
        raise EvaluationError("the stack is empty")
    return tuple(outlet.pop())


@define("cf.has_elements", infer=lambda: TensorType("bool", (1,)))
def has_elements(stack: AnyOperand) -> Tensor:
    """Whether the stack is not empty."""
    return np.array([bool(stack)])
