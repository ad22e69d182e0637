"""What an op does to each of its operands: views it, shares it, writes it or reads it."""

from collections.abc import Iterator

from rewrite.analysis.effects import effects_of
from rewrite.analysis.views.geometry import SET_VALUES, stem
from rewrite.ir import Op, Value
from rewrite.ops import DEFINITIONS, PURE

# Eager views that have no definition, since Paddle's Executor cannot run them.
_OTHER_VIEWS = frozenset(
    {
        *("as_strided", "index_select_strided", "tensor_unfold", "view_dtype", "view_slice"),
        *("reshape2", "squeeze2", "transpose2", "unsqueeze2"),
    }
)
# These replace what they write without reading it.
OVERWRITES = frozenset({"assign_out", "assign_value", "fill", "full", *SET_VALUES})


def is_rename(op: Op) -> bool:
    """Whether the op is a view in the saved program too, as `reshape_` and `share_data_` are."""
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.view or (effects := effects_of(op)) is None:
        return False
    return bool(effects.shares) and not effects.writes and _has_tensors(op)


def is_view(op: Op) -> bool:
    """Whether the result may be a view in eager mode, while the saved program copies."""
    definition = DEFINITIONS.get(op.name)
    if definition is None:
        return op.short_name in _OTHER_VIEWS and _has_tensors(op)
    return definition.view and _has_tensors(op) and not any(shared_results(op))


def never_writes(name: str) -> bool:
    definition = DEFINITIONS.get(name)
    return not name.endswith("_") if definition is None else definition.effects is PURE


def written_positions(op: Op) -> list[int]:
    """The operands that the op overwrites. For an unknown op we go by Paddle's underscore."""
    if never_writes(op.name):
        return []
    if (effects := effects_of(op)) is None:
        guessed = op.operands[: None if len(op.results) > 1 else 1]
        return [i for i, value in enumerate(guessed) if value is not None]
    positions = (DEFINITIONS[op.name].positions[name] for name in effects.writes)
    return [i for i in positions if op.operands[i] is not None]


def shared_results(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each result that is an operand's own storage, with that operand."""
    if never_writes(op.name):
        return
    if (effects := effects_of(op)) is None:
        shared = list(op.operands[:1]) if len(op.results) == 1 else []
    else:
        positions = DEFINITIONS[op.name].positions
        shared = [op.operands[positions[name]] if name else None for name in effects.shares]
    for result, operand in zip(op.results, shared, strict=False):
        if operand is not None:
            yield result, operand


def unread_positions(op: Op) -> list[int]:
    """The operands of which only the shape matters, or whose elements stay where they are.

    What `x.add_(1)` finds wrong in `x` stays in its place, so it is the later readers that count.
    """
    if (effects := effects_of(op)) is None or effects is PURE:
        return []
    definition = DEFINITIONS[op.name]
    in_place = definition.elementwise or stem(op) in OVERWRITES or definition.scatters
    shape_only = [definition.positions[name] for name in effects.shape_only]
    return shape_only + written_positions(op) if in_place else shape_only


def _has_tensors(op: Op) -> bool:
    return bool(op.results and op.operands) and op.operands[0] is not None
