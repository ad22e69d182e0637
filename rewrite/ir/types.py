"""The types of values: immutable, and equal by value."""

import dataclasses
import functools
import math
import operator
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

from rewrite.errors import TypeCheckError, suggestion
from rewrite.ir.dtypes import DTYPES

Shape = tuple[int, ...]
DYNAMIC = -1

_instances: weakref.WeakValueDictionary[tuple[Any, ...], Any] = weakref.WeakValueDictionary()


class _Interned(type):
    """Makes equal types one object, so that comparing and hashing them costs nothing."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        made = super().__call__(*args, **kwargs)
        return _instances.setdefault((cls, *vars(made).values()), made)


@dataclass(frozen=True, eq=False)
class Type(metaclass=_Interned):
    """The base of all types."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in dataclasses.fields(self))


@dataclass(frozen=True, eq=False)
class ShapedType(Type):
    """A type with a dtype and dimensions, of which -1 is one known only at run time."""

    dtype: str
    shape: Shape
    layout: str = "NCHW"

    def __post_init__(self) -> None:
        if self.dtype not in DTYPES:
            raise TypeCheckError(f"{self.dtype!r} is no dtype{suggestion(str(self.dtype), DTYPES)}")
        object.__setattr__(self, "shape", tuple(map(operator.index, self.shape)))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @functools.cached_property
    def size(self) -> int | None:
        """The number of elements, or None when a dimension is dynamic."""
        return None if min(self.shape, default=0) < 0 else math.prod(self.shape)

    def with_shape(self, shape: Iterable[int]) -> Self:
        return dataclasses.replace(self, shape=tuple(shape))

    def with_dtype(self, dtype: str) -> Self:
        return dataclasses.replace(self, dtype=dtype)

    def __str__(self) -> str:
        return f"{DTYPES[self.dtype].short}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True, eq=False)
class TensorType(ShapedType):
    """A dense tensor."""

    lod: tuple[tuple[int, ...], ...] = ()
    offset: int = 0


@dataclass(frozen=True, eq=False)
class SelectedRowsType(ShapedType):
    """Some rows of a tensor, as the gradient of a sparse embedding."""

    lod: tuple[tuple[int, ...], ...] = ()
    offset: int = 0

    def __str__(self) -> str:
        return f"rows<{super().__str__()}>"


@dataclass(frozen=True, eq=False)
class TensorArrayType(ShapedType):
    """A list of tensors that grows at run time. `shape` is an element's, or (0,) when unknown."""

    shape: Shape = (0,)

    def __str__(self) -> str:
        return f"array<{super().__str__()}>"


@dataclass(frozen=True, eq=False)
class VectorType(Type):
    """A list of fixed length, packed by `builtin.combine` and unpacked by `builtin.split`."""

    members: tuple[Type, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", tuple(self.members))

    def __str__(self) -> str:
        return f"vec<{', '.join(map(str, self.members))}>"


@dataclass(frozen=True, eq=False)
class StackType(Type):
    """A handle on a stack of tuples; `role` is "stack", "inlet" or "outlet"."""

    role: str = "stack"

    def __str__(self) -> str:
        return self.role


@dataclass(frozen=True, eq=False)
class NullType(Type):
    """The type of an optional result that is absent."""

    def __str__(self) -> str:
        return "none"


@dataclass(frozen=True, eq=False)
class OpaqueType(Type):
    """A type that we do not know, kept as its JSON text."""

    json: str

    def __str__(self) -> str:
        return "opaque"


NULL = NullType()

_T = TypeVar("_T", bound=Type)


def create_shaped_type(type: _T, shape: Iterable[int]) -> _T:
    """Return a dense tensor or selected rows type with other dimensions."""
    if not isinstance(type, TensorType | SelectedRowsType):
        raise TypeCheckError(f"only dense tensors and selected rows can be given a shape: {type}")
    shaped = type.with_shape(shape)
    if min(shaped.shape, default=0) < DYNAMIC:
        raise TypeCheckError(f"a dimension is a size or -1, but the shape is {list(shaped.shape)}")
    return cast(_T, shaped)


def compatible(a: Type, b: Type) -> bool:
    """Whether one run-time value could have both types."""
    if a is b:
        return True
    if isinstance(a, VectorType) and isinstance(b, VectorType):
        return len(a.members) == len(b.members) and all(map(compatible, a.members, b.members))
    if isinstance(a, TensorArrayType) and isinstance(b, TensorArrayType):
        return a.dtype == b.dtype or "undefined" in (a.dtype, b.dtype)
    if isinstance(a, ShapedType) and isinstance(b, ShapedType) and type(a) is type(b):
        return (a.dtype, a.rank) == (b.dtype, b.rank) and all(
            m == n or m < 0 or n < 0 for m, n in zip(a.shape, b.shape, strict=True)
        )
    return False


def join(a: Type, b: Type) -> Type | None:
    """The most exact type of a value that has either type; None if dtype, rank or kind differ."""
    if a is b:
        return a
    if isinstance(a, VectorType) and isinstance(b, VectorType):
        members = [member for member in map(join, a.members, b.members) if member is not None]
        whole = len(members) == len(a.members) == len(b.members)
        return VectorType(tuple(members)) if whole else None
    if not (isinstance(a, ShapedType) and isinstance(b, ShapedType) and type(a) is type(b)):
        return None
    if (a.dtype, a.rank) != (b.dtype, b.rank):
        return None
    return a.with_shape(m if m == n else DYNAMIC for m, n in zip(a.shape, b.shape, strict=True))
