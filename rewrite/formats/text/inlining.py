"""Printing a constant or a list inside the op that uses it."""

from rewrite.analysis import Memory
from rewrite.builder.literals import round_to_float32
from rewrite.formats.pir.codec import guess_tag
from rewrite.formats.pir.writer import attribute_tag
from rewrite.formats.text.attributes import AttributeSpeller, converts_to, same
from rewrite.formats.text.literals import spell_literal, spell_name
from rewrite.formats.text.rules import inline_annotations, inline_flags
from rewrite.ir import COMBINE, Names, Op, TensorType, VectorType
from rewrite.ops import DEFINITIONS, Kind
from rewrite.ops.schema import Operand
from rewrite.ops.structure import CPU

_INLINE_OPS = {Kind.INTS: "pd_op.full_int_array", Kind.SCALAR: "pd_op.full", Kind.TENSORS: COMBINE}
_NARROW = ("float32", "float16", "bfloat16")


class Inliner:
    def __init__(self, names: Names, attributes: AttributeSpeller) -> None:
        self.names = names
        self.attributes = attributes

    def operands(self, op: Op) -> dict[int, str]:
        """Spell the operands whose ops the reader would make again."""
        definition = self.attributes.definition(op)
        if definition is None or definition.variadic or op.program is None:
            return {}
        inlined, previous = {}, op.previous
        for i in reversed(range(len(op.operands))):
            value, spec = op.operands[i], definition.operands[i]
            source = None if value is None else value.op
            if source is None or source.name != _INLINE_OPS.get(spec.kind):
                continue
            if len(source.results) != 1 or self.attributes.definition(source) is None:
                continue
            if self.attributes.exact:
                can_inline = source is previous and self._takes_after(source, op)
            else:
                can_inline = not self.attributes.extra_names(source) and _is_movable(source, op)
            if can_inline and (text := self._inline(source, spec, op)) is not None:
                inlined[i], previous = text, source.previous
        return inlined

    def _takes_after(self, source: Op, user: Op) -> bool:
        if source.result.use_count != 1 or source.result.label is not None or source.regions:
            return False
        extras = {name: source.attrs[name] for name in self.attributes.extra_names(source)}
        specs = DEFINITIONS[source.name].attributes
        return (
            same(extras, inline_annotations(user))
            and all(
                attribute_tag(source, n, self.attributes.version) == guess_tag(extras[n])
                for n in extras
            )
            and same(source.flags, inline_flags(source, user))
            and source.attrs.get("place", CPU) == CPU
            and all(
                self.attributes.follows_tag(source, name, spec.tag) for name, spec in specs.items()
            )
        )

    def _inline(self, source: Op, spec: Operand, user: Op) -> str | None:
        type, attrs = source.result.type, source.attrs
        if spec.kind is Kind.TENSORS:
            members = [member for member in source.operands if member is not None]
            is_plain = type is VectorType(tuple(member.type for member in members))
            if not is_plain or len(members) != len(source.operands):
                return None
            return f"[{', '.join(spell_name(self.names[m]) for m in members)}]"
        value, dtype = attrs["value"], spec.dtype or "float32"
        if attrs.get("dtype") != dtype:
            return None
        if spec.kind is Kind.INTS:
            is_plain = converts_to(value, "i64[]", value)
            is_plain = is_plain and type is TensorType("int64", (len(value),))
            return spell_literal(value) if is_plain else None
        shape, inlined_shapes = attrs["shape"], [(1,)] if self.attributes.exact else [(1,), ()]
        if shape not in inlined_shapes or not isinstance(value, float):
            return None
        if type is not TensorType(dtype, shape) or _would_widen(value, dtype, user):
            return None
        is_integer = dtype != "float32" and value.is_integer() and abs(value) < 2**53
        return spell_literal(int(value) if is_integer and repr(value) != "-0.0" else value)


def _is_movable(source: Op, user: Op) -> bool:
    if source.name == COMBINE:
        return source.result.use_count == 1 and source.block is user.block
    return source.program is not None and not Memory.of(source.program).is_written(source.result)


def _would_widen(number: float, dtype: str, user: Op) -> bool:
    """Whether the builder may choose a wider dtype for this number, beside such operands."""
    if dtype != "float32" or round_to_float32(number) == number:
        return False
    types = (value.type for value in user.operands if value is not None)
    return any(isinstance(type, TensorType) and type.dtype not in _NARROW for type in types)
