"""The table of gradient rules."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from rewrite.ir import Op, Value, full_name

Gradients = tuple[Value | None, ...]  # in the order of the operands
_Function = TypeVar("_Function", bound=Callable[..., Any])
_BUILT_IN = f"{__package__}.rules"


class NoGradient(Exception):
    """Why the op at hand cannot be differentiated. The sweep adds which op that is."""


@dataclass(frozen=True)
class GradientRule:
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    """What the function asks for after the builder."""
    ignores: tuple[str, ...]


_built_in: dict[str, GradientRule] = {}
_added: dict[str, GradientRule] = {}


def gradient_rule(*ops: str, ignores: tuple[str, ...] = ()) -> Callable[[_Function], _Function]:
    """Make a function the gradient rule of these ops and their in-place twins, in place of ours.

    It takes the builder and then, by name, whatever it needs of: the op's operands and attributes;
    `out` and `grad`, the first result and its gradient; `grads`, the gradients of all results; and
    `forward`, a `Forward`. It returns the gradient of the first operand, or a tuple in the order of
    the operands. A list stands for a list operand, and None for "cannot say", never for zero.

    ignores: the operands on whose contents no result depends.
    """
    if not ops or not all(isinstance(name, str) for name in ops):
        raise TypeError('gradient_rule takes the names of ops, as in @gradient_rule("exp")')

    def register(function: _Function) -> _Function:
        parameters = tuple(inspect.signature(function).parameters)[1:]
        table = _built_in if function.__module__.startswith(_BUILT_IN) else _added
        rule = GradientRule(function, parameters, ignores)
        table.update(dict.fromkeys(map(full_name, ops), rule))
        return function

    return register


def load_rules() -> None:
    importlib.import_module(_BUILT_IN)


def find_rule(op: Op) -> GradientRule | None:
    for name in (op.name, op.name.removesuffix("_")):
        if rule := _added.get(name) or _built_in.get(name):
            return rule
    return None
