"""Python operators on values. Each hands its work to the builder that is at work on the program."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from rewrite.errors import UsageError

if TYPE_CHECKING:
    from rewrite.ir.nodes import Value


class OperatorBuilder(Protocol):
    def apply_operator(self, name: str, *operands: Any) -> Value:
        """Emit the ops for a Python operator, named as in the `operator` module."""


def _apply(name: str, value: Any, *operands: Any) -> Value:
    builder: OperatorBuilder | None = value.program.builder
    if builder is None:
        raise UsageError("operators on values need a Builder for their program")
    return builder.apply_operator(name, *operands)


def _unary(name: str) -> Callable[[Any], Value]:
    return lambda self: _apply(name, self, self)


def _binary(name: str) -> Callable[[Any, Any], Value]:
    return lambda self, other: _apply(name, self, self, other)


def _reflected(name: str) -> Callable[[Any, Any], Value]:
    return lambda self, other: _apply(name, self, other, self)


class Operators:
    """`==` and `!=` are left alone: values are keys, and equal only to themselves."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array + value` comes here too
    __iter__ = None  # or `__getitem__` would make unpacking a value an endless loop

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("truediv"), _reflected("truediv")
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("and_"), _reflected("and_")
    __or__, __ror__ = _binary("or_"), _reflected("or_")
    __xor__, __rxor__ = _binary("xor"), _reflected("xor")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("invert")
    __getitem__ = _binary("getitem")
