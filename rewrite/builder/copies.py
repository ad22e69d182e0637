"""Copying a tensor or an array."""

from rewrite.builder.core import CoreBuilder
from rewrite.ir import Op, TensorArrayType, Value


def copy_of(b: CoreBuilder, value: Value) -> Value:
    """A copy of a tensor or an array, made where the builder is."""
    name = "assign_array" if isinstance(value.type, TensorArrayType) else "assign"
    return b.create(name, [value], {}, [value.type]).result


def copy_before(op: Op, value: Value) -> Value:
    """A copy of a tensor or an array, made just before an op."""
    return copy_of(CoreBuilder(value.program, op), value)
