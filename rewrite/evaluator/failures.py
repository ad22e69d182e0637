"""The ways in which a run fails, and how a message shows ops and run-time values."""

from collections.abc import Sequence
from typing import Any

from rewrite.errors import EvaluationError
from rewrite.formats.text import format_op
from rewrite.ir import DTYPES, Names, Op
from rewrite.ops.namespaces import is_tensor

_WIDEST_OP = 200


class RunError(EvaluationError):
    """An op failed. `cause` is what it raised; `iterations` are those of the loops around it."""

    def __init__(
        self, message: str, op: Op, cause: Exception, iterations: Sequence[int] = ()
    ) -> None:
        super().__init__(message)
        self.op = op
        self.cause = cause
        self.iterations = list(iterations)
        if isinstance(cause, NanError):
            self.exit_status = cause.exit_status

    def __reduce__(self) -> tuple[Any, ...]:
        return EvaluationError, (self.message, self.path)  # an op would drag its program along


class NanError(EvaluationError):
    """The run was asked to stop at a NaN, and has met one."""

    exit_status = 1


class LimitError(EvaluationError):
    """A run would take more than it is allowed."""


class EndlessLoopError(LimitError):
    """A loop has not ended within the limit on iterations."""


def show_op(op: Op, names: Names) -> str:
    """The op's number and text, on one line."""
    text = format_op(op, names).partition("\n")[0]
    shown = text if len(text) <= _WIDEST_OP else f"{text[:_WIDEST_OP]}..."
    return f"op {names.number(op)}   {shown}"


def show_type(value: Any) -> str:
    """The type that a run-time value really has, as the text form writes types."""
    if is_tensor(value):
        name = value.dtype.name
        return f"{DTYPES[name].short if name in DTYPES else name}[{show_shape(value.shape)}]"
    return f"list of {len(value)}" if isinstance(value, list | tuple) else "none"


def show_shape(shape: tuple[int, ...]) -> str:
    return ",".join(map(str, shape))
