"""The value that each variable has at the op that is being translated."""

from dataclasses import dataclass

from rewrite.builder import Builder
from rewrite.builder.branches import either_type, set_yielded
from rewrite.builder.copies import copy_of
from rewrite.errors import TypeCheckError
from rewrite.formats.legacy.description import Variable
from rewrite.formats.legacy.ops.common import promoted
from rewrite.formats.legacy.translation import Untranslatable
from rewrite.ir import Block, Op, ShapedType, TensorArrayType, TensorType, Type, Value

# Paddle's exporter fills a variable with one of these while the Python code has not set it.
_UNDEFINED = (1.77113e27, 1.77113e279)


@dataclass
class Phi:
    """A variable after an `if`: its value in the true and the false block, None where it is unset.

    It becomes a result of the `if` only when it is read.
    """

    branch: Op
    sides: tuple[Value | None, Value | None]
    result: Value | None = None


class Bindings(dict[Variable, Value | Phi]):
    def __init__(self, b: Builder) -> None:
        self._b = b
        self.placeholders: set[Value] = set()
        self.start_types: dict[Variable, Type] = {}  # of the variables that a loop is first to set

    def read(self, variable: Variable) -> Value:
        found = self.get(variable)
        if found is None:
            raise Untranslatable(f"it reads {variable.name!r}, which nothing has written")
        if isinstance(found, Value):
            return found
        found.result = found.result or self.merge(found.branch, *found.sides)
        return found.result

    def is_placeholder(self, value: Value) -> bool:
        """Whether a value only stands in for a variable that is not set yet."""
        if value.op is not None and value.op.short_name == "full":
            return any(abs(value.op.attrs["value"] / mark - 1) < 1e-6 for mark in _UNDEFINED)
        return value in self.placeholders

    def filler(self, type: Type) -> Value:
        """Some value of this type, for a path on which nobody reads it."""
        assert isinstance(type, ShapedType)
        if isinstance(type, TensorArrayType):
            return self._b.create_array(type.dtype)
        shape = [1 if size < 0 else size for size in type.shape]
        return self._b.full(shape=shape, value=0, dtype=type.dtype)

    def merge(self, branch: Op, if_true: Value | None, if_false: Value | None) -> Value:
        """Give an `if` a result for these two values."""
        sides = [side for side in (if_true, if_false) if side is not None]
        real = [side for side in sides if not self.is_placeholder(side)]
        types = [side.type for side in real or sides]
        pair = []
        for block, side in zip(branch.blocks, (if_true, if_false), strict=True):
            with self._b.at(block.terminator or block):
                if side is None or (real and side not in real and not is_like(side.type, types[0])):
                    side = self.filler(types[0])
                pair.append(self.yieldable(self._unified(side, types), block, block.yielded))
                set_yielded(block, [*block.yielded, pair[-1]])
        try:
            type = either_type(*pair)
        except TypeCheckError:  # their ranks differ, which Paddle allows
            type = pair[0].type
        result = self._b.program.add_result(branch, type)
        if not real:
            self.placeholders.add(result)
        return result

    def yieldable(self, value: Value, block: Block, others: list[Value]) -> Value:
        """A value that the block owns and yields only once, since Paddle hands its memory on."""
        is_own = value.op is not None and value.op.block is block and value not in others
        return value if is_own else copy_of(self._b, value)

    def _unified(self, value: Value, types: list[Type]) -> Value:
        """The exporter lets the two sides differ in dtype, and in [1] against 0-d."""
        tensors = [type for type in types if isinstance(type, TensorType)]
        if len(tensors) < 2:
            return value
        if {type.shape for type in tensors} == {(), (1,)} and not value.shape:
            value = self._b.reshape(value, [1])
        dtype = promoted(tensors[0].dtype, tensors[1].dtype)
        return value if value.dtype == dtype else self._b.cast(value, dtype=dtype)


def is_like(a: Type, b: Type) -> bool:
    """Whether two types differ at most in their sizes."""
    if isinstance(a, TensorType) and isinstance(b, TensorType):
        return (a.dtype, a.rank) == (b.dtype, b.rank)
    return type(a) is type(b)
