"""Parameters, constants and attributes that a file can hold, but Paddle does not read as meant."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rewrite.builder.copies import copy_before
from rewrite.builder.core import CoreBuilder
from rewrite.builder.literals import CONVERTERS
from rewrite.compat.releases import is_versioned
from rewrite.formats.legacy.untranslated import DIALECT as LEGACY_DIALECT
from rewrite.formats.pir.codec import DIALECTS
from rewrite.ir import PARAMETER, Op, Program, is_stored
from rewrite.ops import DEFINITIONS
from rewrite.ops.schema import REQUIRED
from rewrite.ops.structure import convert

_LISTED = ("pd_op.assign_value", "pd_op.assign_value_")
_LITERALS = ("pd_op.full", *_LISTED)
_DROPOUT_STATE = ("pd_op.rnn", 4)
_LARGEST_INT64 = 2**63 - 1


def unflagged_parameters(program: Program) -> list[Op]:
    if program.trainable:
        return []
    return [op for op in program.named_ops if op.name == PARAMETER and op.flags is None]


def flag_parameter(program: Program, op: Op) -> None:
    program.set_flag(op.result, "persistable", True)
    program.set_flag(op.result, "stop_gradient", True)


def unloaded_parameters(program: Program) -> list[Op]:
    """Those that are read, but not as the state of an rnn's dropout, which Paddle never stores."""
    return [
        op
        for op in program.walk()
        if op.name == PARAMETER and (op.parent or not is_stored(op))
        if any(
            (user.name.removesuffix("_"), position) != _DROPOUT_STATE
            for user, position in op.result.uses
        )
    ]


def stored_inputs(program: Program) -> list[Op]:
    return [op for op in program.named_ops if op.name != PARAMETER and is_stored(op)]


def input_as_parameter(program: Program, op: Op) -> None:
    attrs = DEFINITIONS[PARAMETER].keywords({"parameter_name": op.attrs["name"]})
    parameter = Op(PARAMETER, (), attrs, [op.result.type])
    parameter.weight = op.weight
    flag_parameter(program, program.insert(parameter, op))
    program.replace_uses(op.result, parameter.result)
    program.erase(op)


def clashing_parameters(program: Program) -> list[Op]:
    inputs = program.inputs
    return [value.op for name, value in program.parameters.items() if name in inputs and value.op]


def rename_parameter(program: Program, op: Op) -> None:
    key = "parameter_name" if op.name == PARAMETER else "name"
    program.set_attrs(op, {**op.attrs, key: program.unique_name(op.attrs[key])})


def unreadable_nans(program: Program) -> list[Op]:
    if program.float_spellings.get("nan") != "NaN":
        return []
    return [op for op in program.walk() if any(map(math.isnan, _floats(*op.attrs.values())))]


def respell_nan(program: Program, op: Op) -> None:
    program.float_spellings.pop("nan", None)


def negative_zeros(program: Program) -> list[Op]:
    return [
        op
        for op in program.walk()
        if op.name in _LITERALS and str(op.attrs.get("dtype")).startswith(("float", "bfloat"))
        if any(
            n == 0 and np.signbit(n) for n in _floats(op.attrs.get("value", op.attrs.get("values")))
        )
    ]


def listed_bytes(program: Program) -> list[Op]:
    return [op for op in program.walk() if op.name in _LISTED and op.attrs.get("dtype") == "uint8"]


def literal_as_parameter(program: Program, op: Op) -> None:
    b, attrs = CoreBuilder(program, op), op.attrs
    array = convert(attrs.get("value", attrs.get("values")), attrs["dtype"])
    array = array.reshape(attrs["shape"]) if array.ndim else np.full(attrs["shape"], array)
    stored = b.parameter(array, name="constant", stop_gradient=True)
    # A copy, since a literal is made afresh each time and may be written.
    new = (
        b.emit("assign_out_", stored, *op.operands).result
        if op.operands
        else copy_before(op, stored)
    )
    program.replace_uses(op.result, new)
    program.erase(op)


def overflowing_integers(program: Program) -> list[Op]:
    return [
        op
        for op in program.walk()
        if op.name == "pd_op.full" and op.attrs.get("dtype") == "int64"
        if isinstance(op.attrs.get("value"), float) and op.attrs["value"] == 2.0**63
    ]


def store_largest_integer(program: Program, op: Op) -> None:
    program.set_attrs(op, {**op.attrs, "value": _LARGEST_INT64})


def unreadable_dtypes(program: Program) -> list[Op]:
    return [op for op in program.walk() if op.attrs.get("dtype") == "float8_e5m2"]


def unreadable_ops(program: Program) -> list[Op]:
    known = (*DIALECTS.values(), LEGACY_DIALECT.rstrip("."))  # those have an error of their own
    return [op for op in program.walk() if op.name.partition(".")[0] not in known]


def builtin_constants(program: Program) -> list[Op]:
    return [op for op in program.walk() if op.name == "builtin.constant"]


def misstored_attributes(program: Program) -> list[Op]:
    return [op for op in program.walk() if _corrections(op)]


def correct_attributes(program: Program, op: Op) -> None:
    corrections = _corrections(op)
    # An attribute that goes and comes back has lost the file's tag.
    program.set_attrs(op, {k: value for k, value in op.attrs.items() if k not in corrections})
    program.set_attrs(op, {**op.attrs, **corrections})


def _corrections(op: Op) -> dict[str, Any]:
    """The right values for attributes that are absent or have a wrong tag in every version."""
    definition, corrections = DEFINITIONS.get(op.name), {}
    if definition is None or op.tags is None or op.name == PARAMETER:
        return {}
    for name, attribute in definition.attributes.items():
        stored = op.tags.get(name, attribute.tag)
        if is_versioned(op, name):
            continue
        if name not in op.attrs:
            if attribute.default is not REQUIRED:
                corrections[name] = attribute.default
        elif stored not in (attribute.tag, "[]") and not attribute.tag.startswith("scalar"):
            try:
                corrections[name] = CONVERTERS[attribute.tag](op.attrs[name])
            except (TypeError, ValueError):
                continue  # no number at all: the check of types names it
    return corrections


def _floats(*values: Any) -> Iterator[float]:
    for value in values:
        if isinstance(value, tuple):
            yield from _floats(*value)
        elif isinstance(value, float):
            yield value
