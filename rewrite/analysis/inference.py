"""The result types of one op."""

from collections.abc import Mapping
from typing import Any

from rewrite.analysis.constants import known_literals
from rewrite.ir import Type, Value
from rewrite.ops import OpDefinition

_FEW = 8
_MEMO_LIMIT = 20_000
_memo: dict[tuple[Any, ...], tuple[Type, ...]] = {}


def infer_results(
    definition: OpDefinition, operands: tuple[Value | None, ...], attrs: Mapping[str, Any]
) -> tuple[Type, ...]:
    """Check an op's operands and return its result types; raises `TypeCheckError`.

    Programs repeat themselves, so answers are remembered.
    """
    key: tuple[Any, ...] = (definition,)
    if len(operands) > _FEW:
        key += tuple([None if value is None else value.type for value in operands])
    else:
        for value in operands:  # before Python 3.12, a comprehension costs a call
            key += (None if value is None else value.type,)
    for name in definition.attributes:
        key += (attrs.get(name),)
    literals = None
    if definition.literal_positions:
        literals = known_literals(definition, operands)
        key += tuple(literals.values())
    try:
        return _memo[key]
    except KeyError:
        if len(_memo) >= _MEMO_LIMIT:
            _memo.clear()
    types = _memo[key] = definition.infer_types(key[1 : len(operands) + 1], attrs, literals)
    return types
