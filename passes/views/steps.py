"""Taking a view again, and putting new contents back where a view came from."""

from dataclasses import dataclass

from rewrite import Builder, Op, Value
from rewrite.analysis import known_ints
from rewrite.ir import ShapedType, Type, VectorType, full_name
from rewrite.ops.definition import ops_where

_RESHAPES = ops_where(lambda d: d.reshapes)
_COMPLEX_VIEWS = ("real", "imag", "as_real", "as_complex")


@dataclass(frozen=True)
class Step:
    """How a view is made of `parent`. `arguments` are the op's other operands, as they were then.

    For one piece of an `unbind`, `op` is the `unbind` and `piece` the number of the piece.
    """

    parent: Value
    op: Op
    arguments: tuple[Value | None, ...] = ()
    piece: int | None = None

    @property
    def name(self) -> str:
        return self.op.short_name.removesuffix("_")

    @property
    def keeps_dtype(self) -> bool:
        return self.name not in _COMPLEX_VIEWS

    def take(self, b: Builder, parent: Value) -> Value:
        """The same view of other contents, which may have another dtype."""
        if self.name == "share_data":
            return parent
        if self.name == "view_shape":  # which would share memory
            return b.emit("reshape", parent, self.op.attrs["dims"]).result
        if self.piece is not None:
            axes = [self.op.attrs.get("axis", 0) % parent.rank]
            bounds = [self.piece], [self.piece + 1]
            return b.emit("slice", parent, *bounds, axes=axes, decrease_axis=axes).result
        types = [result.type for result in self.op.results]
        if self.keeps_dtype:
            types = [_with_dtype(type, parent.dtype) for type in types]
        operands = (parent, *self.arguments)
        return b.create(self.name, operands, self.op.attrs, types).result

    def put(self, b: Builder, parent: Value, contents: Value, *, in_place: bool = False) -> Value:
        """The contents of `parent` once its view has these. `in_place` is allowed for a slice."""
        attrs = self.op.attrs
        if full_name(self.name) in _RESHAPES:
            return shaped_like(b, contents, parent)
        if self.name == "transpose":
            perm = [axis % len(attrs["perm"]) for axis in attrs["perm"]]
            inverse = [perm.index(axis) for axis in range(len(perm))]
            return b.emit("transpose", contents, perm=inverse).result
        if self.is_plain_slice:
            axes, dropped = attrs.get("axes", ()), attrs.get("decrease_axis", ())
            bounds: tuple[object, ...] = self.arguments
            if self.piece is not None:
                axes = dropped = [attrs.get("axis", 0)]
                bounds = [self.piece], [self.piece + 1]
            return b.emit(
                "set_value_with_tensor_" if in_place else "set_value_with_tensor",
                *(parent, contents, *bounds, [1] * len(axes)),
                axes=[axis % parent.rank for axis in axes],
                decrease_axes=[axis % parent.rank for axis in dropped],
            ).result
        if self.name in ("real", "imag"):
            parts = [
                contents if part == self.name else b.emit(part, parent).result
                for part in ("real", "imag")
            ]
            return b.emit("complex", *parts).result
        if not self.keeps_dtype:
            return b.emit("as_real" if self.name == "as_complex" else "as_complex", contents).result
        return scatter(b, parent, self.take(b, positions(b, parent)), contents)

    @property
    def is_plain_slice(self) -> bool:
        """Whether `set_value` picks the same elements. It reads an index of -1 in another way."""
        if self.name != "slice":
            return self.piece is not None
        ends = self.arguments[1] and known_ints(self.arguments[1])
        return not self.op.attrs.get("decrease_axis") or bool(ends and all(ends))


def positions(b: Builder, tensor: Value) -> Value:
    """Each element's position, counted from 1 so that 0 can stand for none."""
    ones = _flat(b, b.emit("full_like", tensor, 1, dtype="int64").result)
    return shaped_like(b, b.emit("cumsum", ones, 0).result, tensor)


def gather(b: Builder, tensor: Value, at: Value, otherwise: Value) -> Value:
    """The elements of `tensor` at these positions, and those of `otherwise` where there is none."""
    picked = b.emit("gather", _padded(b, tensor), _flat(b, at), 0).result
    found = b.emit("cast", at, dtype="bool").result
    return b.emit("where", found, shaped_like(b, picked, at), otherwise).result


def scatter(b: Builder, tensor: Value, at: Value, contents: Value) -> Value:
    """`tensor` with new contents at these positions."""
    padded = b.emit("index_put", _padded(b, tensor), [_flat(b, at)], _flat(b, contents)).result
    return shaped_like(b, b.emit("slice", padded, [1], [2**62], axes=[0]).result, tensor)


def shaped_like(b: Builder, contents: Value, model: Value) -> Value:
    shape = model.shape if model.size else b.emit("shape", model).result
    return b.emit("reshape", contents, shape).result


def _flat(b: Builder, tensor: Value) -> Value:
    return b.emit("reshape", tensor, [-1]).result


def _padded(b: Builder, tensor: Value) -> Value:
    spare = b.emit("full", shape=[1], value=0, dtype=tensor.dtype).result
    return b.emit("concat", [spare, _flat(b, tensor)], 0).result


def _with_dtype(type: Type, dtype: str) -> Type:
    if isinstance(type, VectorType):
        return VectorType(tuple(_with_dtype(member, dtype) for member in type.members))
    return type.with_dtype(dtype) if isinstance(type, ShapedType) else type
