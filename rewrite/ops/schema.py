"""The annotations that turn a kernel's signature into an op's schema.

Positional parameters are operands, and `| None` makes one optional. Keyword-only parameters are
attributes, and their annotation gives the tag that the newest file format stores them with.
"""

import enum
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from numpy.typing import NDArray

from rewrite.ir import Place


class Kind(enum.Enum):
    """What an operand holds."""

    TENSOR = enum.auto()
    TENSORS = enum.auto()  # a list, which Paddle passes through `builtin.combine`
    INTS = enum.auto()  # a list of sizes or axes that Paddle passes as a tensor
    SCALAR = enum.auto()  # a number that Paddle passes as a tensor
    ARRAY = enum.auto()  # a tensor array
    ANY = enum.auto()


@dataclass(frozen=True)
class Passed:
    """Marks an operand. `dtype` is that of the constant which the builder makes for a literal."""

    kind: Kind
    dtype: str | None = None


# Operands
Tensor = Annotated[NDArray[Any], Passed(Kind.TENSOR)]
Tensors = Annotated[Sequence[NDArray[Any]], Passed(Kind.TENSORS)]
IntsOperand = Annotated[tuple[int, ...], Passed(Kind.INTS, "int64")]
IntOperand = Annotated[int, Passed(Kind.SCALAR, "int32")]
LongOperand = Annotated[int, Passed(Kind.SCALAR, "int64")]
FloatOperand = Annotated[float, Passed(Kind.SCALAR, "float32")]
ArrayOperand = Annotated[list[Any], Passed(Kind.ARRAY)]
AnyOperand = Annotated[Any, Passed(Kind.ANY)]

# Attributes, besides plain `bool`, `str`, `int` (i32), `float` (f32) and `Place`
Long = Annotated[int, "i64"]
Double = Annotated[float, "f64"]
Ints = Annotated[tuple[int, ...], "i32[]"]
Longs = Annotated[tuple[int, ...], "i64[]"]
Floats = Annotated[tuple[float, ...], "f32[]"]
Doubles = Annotated[tuple[float, ...], "f64[]"]
Bools = Annotated[tuple[bool, ...], "bool[]"]
IntArray = Annotated[tuple[int, ...], "intarray"]
DType = Annotated[str, "dtype"]
Scalar = Annotated[Any, "scalar"]  # any number; stored as f64 unless that would round it
FloatScalar = Annotated[Any, "scalar32"]  # the same, but f32 unless that would change the result
Scalars = Annotated[tuple[Any, ...], "scalar[]"]

_PLAIN_TAGS = {bool: "bool", str: "str", int: "i32", float: "f32", Place: "place"}

REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True, slots=True)
class Operand:
    name: str
    kind: Kind
    dtype: str | None
    optional: bool
    variadic: bool
    default: Any


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    tag: str
    default: Any


def read_schema(kernel: Callable[..., Any]) -> tuple[tuple[Operand, ...], dict[str, Attribute]]:
    """Return the operands and attributes that a kernel's signature declares."""
    operands, attributes = [], {}
    for name, parameter in inspect.signature(kernel, eval_str=True).parameters.items():
        annotation, default = parameter.annotation, parameter.default
        choices = (
            typing.get_args(annotation) if typing.get_origin(annotation) is typing.Union else ()
        )
        declared = choices[0] if choices else annotation
        mark = getattr(declared, "__metadata__", [None])[-1]
        if parameter.kind is parameter.KEYWORD_ONLY:
            tag = mark if isinstance(mark, str) else _PLAIN_TAGS.get(declared)
            if tag is None:
                raise TypeError(f"{kernel.__name__}: attribute {name} needs a type such as Ints")
            attributes[name] = Attribute(name, tag, default)
        elif isinstance(mark, Passed):
            variadic = parameter.kind is parameter.VAR_POSITIONAL
            operands.append(Operand(name, mark.kind, mark.dtype, bool(choices), variadic, default))
        else:
            raise TypeError(f"{kernel.__name__}: operand {name} needs a type such as Tensor")
    return tuple(operands), attributes
