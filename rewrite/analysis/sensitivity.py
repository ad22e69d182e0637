"""Where a value's last digit matters, so that a rewrite must not round it otherwise.

`log(1 - p + 1e-8)` is finite at p = 1, and `acos(x / 255)` is defined at 255, only because of where
float32 rounds. The ops that can tell are those that `define` marks as `sensitive`.
"""

from collections.abc import Iterator

from rewrite.analysis.constants import constant_value
from rewrite.ir import YIELD, Op, ShapedType, Value
from rewrite.ops import DEFINITIONS

SENSITIVE = "its result goes on to a log, a root, a divisor or a step, where the last digit counts"

_DEEPEST_SEARCH = 12  # ops on one path


def is_sensitive(value: Value) -> bool:
    """Whether a float goes on to a pole, a step or an end of a domain, as into a `log`."""
    # Weights are read only if the first search, which passes every layer, finds something.
    return _search(value, read_weights=False) and _search(value, read_weights=True)


def _search(start: Value, read_weights: bool) -> bool:
    values, seen = [start], {start}
    for _ in range(_DEEPEST_SEARCH):
        reached: list[Value] = []
        for value in filter(_may_hold_floats, values):
            for user, position in value.uses:
                definition = DEFINITIONS.get(user.name)
                if definition and definition.is_sensitive_to(position, user.attrs):
                    return True
                if not _hides_rounding(user, position, read_weights):
                    reached += _computed_by(user)
        values = [value for value in dict.fromkeys(reached) if value not in seen]
        seen.update(values)
    return False


def _may_hold_floats(value: Value) -> bool:
    dtype = value.type.dtype if isinstance(value.type, ShapedType) else "float"
    return "int" not in dtype and dtype != "bool"


def _hides_rounding(op: Op, position: int, read_weights: bool) -> bool:
    """Whether nothing after the op can depend on the last digit of this operand."""
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.accepts_count(len(op.operands)):
        return False
    if definition.operand_at(position).name in definition.effects_for(op.attrs).shape_only:
        return True
    if definition.accumulates in ("elements", "magnitudes"):
        # A sum of squares is never negative, however rounded.
        return definition.accumulates == "magnitudes" or _is_square(op.operand(position).op)
    if read_weights and definition.accumulates == "products":
        # Terms of both signs cancel, in an order that each runtime chooses for itself.
        weights = (constant_value(value) for value in op.operands[:2] if value is not None)
        return any(w is not None and (w < 0).any() and (w > 0).any() for w in weights)
    return False


def _is_square(op: Op | None) -> bool:
    if op is not None and op.short_name == "multiply":
        return op.operand(0) is op.operand(1)
    return op is not None and (op.short_name, op.attrs.get("y")) in (("square", None), ("pow", 2))


def _computed_by(op: Op) -> Iterator[Value]:
    """The values that may hold what an op makes of its operands."""
    maker = op.parent if op.name == YIELD and op.parent else op
    yield from maker.results
    for block in maker.blocks:
        yield from block.arguments
    if (definition := DEFINITIONS.get(op.name)) and definition.accepts_count(len(op.operands)):
        written = definition.effects_for(op.attrs).writes
        yield from filter(None, (op.operands[definition.positions[name]] for name in written))
