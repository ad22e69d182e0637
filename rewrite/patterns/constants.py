"""The steps that match an attribute, or an operand whose contents are known."""

from typing import Any

import numpy as np

from rewrite.analysis import Obstacle, constant_value, known_ints, known_scalar
from rewrite.ir import Op, Value, VectorType
from rewrite.ops import DEFINITIONS, Kind
from rewrite.patterns.axes import are_same_axes
from rewrite.patterns.pattern import Const
from rewrite.patterns.steps import Cursor, Match, Step, shortened


def constant_step(match: Match, pattern: Const, at: Cursor, i: int, kind: Kind, then: Step) -> Step:
    def step() -> bool:
        value = at.values[i]
        found = None if value is None else _known(value, kind, at.user)
        if found is None:
            return match.miss(pattern, "{value} is not a constant", value)
        return _literal(match, pattern, found, then, at.user, i)

    return step


def _literal(match: Match, pattern: Const, found: Any, then: Step, op: Op, key: int | str) -> bool:
    """Match what is known of the attribute, or of the operand at the position, `key`."""
    wanted = pattern.value
    wrong = wanted is not None and not _equals(found, wanted)
    wrong = wrong and not are_same_axes(op, _name_at(op, key), found, wanted)
    if wrong or (pattern.test is not None and not pattern.test(found)):
        if match.explain is not None:
            why = f"but the pattern wants {shortened(pattern)}" if wrong else "which fails the test"
            text = f"its {_name_at(op, key)} is {shortened(found)}, {why}"
            match.explain(pattern, Obstacle(text, op))
        return False
    return then() if pattern.name is None else match.bind(pattern, pattern.name, found, then)


def attribute_step(
    match: Match, name: str, default: Any, pattern: Const, at: Cursor, then: Step
) -> Step:
    bound, key = match.bound, pattern.name
    if key is None or pattern.value is not None or pattern.test is not None:
        return lambda: _literal(
            match, pattern, at.user.attrs.get(name, default), then, at.user, name
        )

    def step() -> bool:
        if key in bound:
            return match.bind(pattern, key, at.user.attrs.get(name, default), then)
        bound[key] = at.user.attrs.get(name, default)
        if then():
            return True
        del bound[key]
        return False

    return step


def _name_at(op: Op, key: int | str) -> str:
    if isinstance(key, str):
        return key
    definition = DEFINITIONS.get(op.name)
    return definition.operand_at(key).name if definition and definition.operands else "operand"


def _known(value: Value, kind: Kind, user: Op) -> Any:
    """The contents of an operand in the form that its kernel takes, or None."""
    if kind is Kind.INTS:
        sizes = known_ints(value)
        return None if sizes is None or None in sizes else sizes
    if kind is Kind.SCALAR:
        return known_scalar(value, user)
    return None if isinstance(value.type, VectorType) else constant_value(value, user)


def _equals(found: Any, wanted: Any) -> bool:
    """Compare floats at the precision at which they are stored."""
    if isinstance(found, np.ndarray):
        wanted = wanted if np.ndim(wanted) == 0 else np.asarray(wanted)
        if isinstance(wanted, np.ndarray) and found.dtype.kind == "f":
            wanted = wanted.astype(found.dtype)
        fits = np.ndim(wanted) == 0 or np.shape(wanted) == found.shape
        return fits and bool(np.all(found == wanted))
    if isinstance(found, tuple):
        return found == tuple(np.atleast_1d(wanted).tolist())
    if isinstance(found, float) and isinstance(wanted, float) and abs(wanted) < 1e38:
        return found in (wanted, float(np.float32(wanted)))
    return bool(found == wanted)
