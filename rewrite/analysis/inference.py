"""The result types of one op."""

from collections.abc import Mapping
from typing import Any

from rewrite.analysis.constants import known_literals
from rewrite.ir import Type, Value
from rewrite.ops import OpDefinition

_MEMO_LIMIT = 20_000
_memo: dict[tuple[Any, ...], tuple[Type, ...]] = {}


def infer_results(
    definition: OpDefinition, operands: tuple[Value | None, ...], attrs: Mapping[str, Any]
) -> tuple[Type, ...]:
    """Check an op's operands and return its result types; raises `TypeCheckError`.

    Programs repeat themselves, so answers are remembered.
    """
    key: list[Any] = [definition]
    for value in operands:
        key.append(None if value is None else value.type)
    for name in definition.attributes:
        key.append(attrs.get(name))
    literals = None
    if definition.literal_positions:
        literals = known_literals(definition, operands)
        key += literals.values()
    types = _memo.get(tuple(key))
    if types is None:
        types = definition.infer_types(key[1 : len(operands) + 1], attrs, literals)
        if len(_memo) >= _MEMO_LIMIT:
            _memo.clear()
        _memo[tuple(key)] = types
    return types
