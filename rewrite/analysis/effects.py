"""Side effects: what an op does besides giving results."""

from rewrite.ir import WHILE, YIELD, Op
from rewrite.ops import DEFINITIONS, Effects


def effects_of(op: Op) -> Effects | None:
    """The effects of the op itself, not of those nested in it; None for an unknown op."""
    definition = DEFINITIONS.get(op.name)
    if definition is None or not definition.accepts_count(len(op.operands)):
        return None
    return definition.effects_for(op.attrs)


def is_pure(op: Op) -> bool:
    """Whether the op, and all that is nested in it, does nothing but give results."""
    for inner in op.walk() if op.regions else (op,):
        effects = effects_of(inner)
        if effects is None or not (effects.pure or (inner.name == YIELD and inner is not op)):
            return False
        if inner.name == WHILE:  # it overwrites its condition, and frees its initial values
            return False
    return True
