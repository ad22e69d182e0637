"""The functions that make patterns. Each checks what it is given, so a typo fails at once."""

from collections.abc import Callable, Iterable, Set
from typing import Any

from rewrite.builder.literals import CONVERTERS
from rewrite.errors import PatternError, UsageError, suggestion
from rewrite.ir import Value, short_name
from rewrite.ops import Effects, Kind, OpDefinition, find_definition
from rewrite.patterns.pattern import (
    Absent,
    Chain,
    Const,
    Each,
    Maybe,
    Members,
    OneOf,
    OpPattern,
    Pattern,
    Var,
    checked_name,
    refuse_ellipsis,
)


def var(name: str | None = None, *, optional: bool = False, **constraints: Any) -> Pattern:
    """Match any value. The same name in two places matches the same value.

    For a list operand the rule gets a tuple of values. With `optional`, an absent operand matches
    too, as None. The constraints are those of `Pattern.where`.
    """
    return _constrained(Var(name=name and checked_name(name), optional=optional), constraints)


def const(
    name: str | None = None,
    *,
    value: Any = None,
    test: Callable[[Any], bool] | None = None,
    **constraints: Any,
) -> Pattern:
    """Match an attribute, or an operand whose contents are known, however Paddle encodes it.

    The rule gets a tuple for sizes and axes, a number for a number, and a read-only array for a
    tensor. That must equal `value` (every element of a tensor must) and pass `test`, if given.
    """
    refuse_ellipsis(value)
    pattern = Const(name=name and checked_name(name), value=value, test=test)
    return _constrained(pattern, constraints)


def op(names: str | Iterable[str], /, *operands: Any, **by_name: Any) -> Pattern:
    """Match the result of an op with this name, or with one of several.

    Operands go by position or name, attributes by name; those left out match anything. Besides a
    pattern, each may be a constant to equal, None for absent, or a list of patterns for a list.
    """
    identity = object()
    patterns = [_op_pattern(d, operands, by_name, identity) for d in _definitions(names)]
    return patterns[0] if len(patterns) == 1 else OneOf(alternatives=tuple(patterns))


def any_op() -> Pattern:
    """Match the result of whatever op."""
    return op_among(frozenset(), "any op")


def op_among(names: Set[str], title: str, *operands: Pattern) -> Pattern:
    """Match an op in a set from `ops_where`, which may grow, by its first tensor operands."""
    return OpPattern(op_names=names, description=title, operands=tuple(enumerate(operands)))


def one_of(*alternatives: Any) -> Pattern:
    """Match the first alternative that works. Names that only the others bind are None."""
    if not alternatives:
        raise PatternError("one_of needs at least one alternative")
    return OneOf(alternatives=tuple(map(_as_pattern, alternatives)))


def maybe(names: str | Iterable[str], source: Pattern, /, *rest: Any, **by_name: Any) -> Pattern:
    """Match `op(names, source, ...)`, or else `source` alone."""
    return Maybe(alternatives=(op(names, source, *rest, **by_name), source))


def chain(names: str | Iterable[str], source: Pattern, *, at_least: int = 1) -> Pattern:
    """Match a run of such ops, the longest first, each on the first operand of the next."""
    op_names = frozenset(definition.name for definition in _definitions(names))
    return Chain(op_names=op_names, source=_as_pattern(source), at_least=at_least)


def each(member: Any, *, at_least: int = 1) -> Pattern:
    """Match a list operand of any length, if every member matches `member`.

    For each name that only `member` binds, the rule gets a tuple with an entry for every member.
    """
    return Each(member=_as_pattern(member), at_least=at_least)


def _constrained(pattern: Pattern, constraints: dict[str, Any]) -> Pattern:
    known = ("dtype", "rank", "shape", "uses", "test")
    for name in constraints:
        if name not in known:
            raise PatternError(f"there is no constraint {name!r}{suggestion(name, known)}")
    return pattern.where(**constraints)


def _definitions(names: str | Iterable[str]) -> list[OpDefinition]:
    try:
        found = [find_definition(name) for name in ([names] if isinstance(names, str) else names)]
    except UsageError as error:
        raise PatternError(error.message) from None
    if not found:
        raise PatternError("a pattern needs the name of at least one op")
    return found


def _op_pattern(
    definition: OpDefinition, given: tuple[Any, ...], by_name: dict[str, Any], identity: object
) -> OpPattern:
    title, names = short_name(definition.name), [*definition.positions, *definition.attributes]
    if len(given) > len(definition.operands) and not definition.variadic:
        raise PatternError(
            f"{title} has {len(definition.operands)} operands "
            f"({', '.join(definition.positions)}), not {len(given)}; attributes go by name"
        )
    operands, attributes = dict(enumerate(given)), {}
    for name, argument in by_name.items():
        if name in definition.attributes:
            attributes[name] = _attribute_pattern(definition, name, argument)
        elif name not in definition.positions:
            hint = suggestion(name, names) or f"; it has {', '.join(names) or 'none'}"
            raise PatternError(f"{title} has no operand or attribute {name!r}{hint}")
        elif definition.positions[name] in operands:
            raise PatternError(f"{title} is given its operand {name} twice")
        else:
            operands[definition.positions[name]] = argument
    patterns = {i: _operand_pattern(definition, i, operands[i]) for i in sorted(operands)}
    return OpPattern(
        definition=definition,
        op_names=frozenset({definition.name, *_harmless_variant(definition)}),
        operands=tuple(patterns.items()),
        attributes=tuple(attributes.items()),
        identity=identity,
    )


def _harmless_variant(definition: OpDefinition) -> list[str]:
    """Inference models hold `batch_norm_`, which writes nothing there: `batch_norm` matches it."""
    variant = definition.inplace_variant
    return [] if variant is None or isinstance(variant.effects, Effects) else [variant.name]


def _operand_pattern(definition: OpDefinition, position: int, argument: Any) -> Pattern:
    spec, pattern = definition.operand_at(position), _as_pattern(argument)
    subject = f"operand {spec.name} of {short_name(definition.name)}"
    if isinstance(pattern, Absent) and not spec.optional:
        raise PatternError(f"{subject} is never absent; use var() to match anything")
    if isinstance(pattern, Members | Each) and spec.kind in (Kind.TENSOR, Kind.SCALAR, Kind.ARRAY):
        raise PatternError(f"{subject} is not a list")
    return pattern


def _attribute_pattern(definition: OpDefinition, name: str, argument: Any) -> Const:
    subject = f"attribute {name} of {short_name(definition.name)}"
    if isinstance(argument, Var | Const) and not argument.constraints:
        pattern = argument if isinstance(argument, Const) else Const(name=argument.name)
    elif isinstance(argument, Pattern) or argument is None:
        raise PatternError(f"{subject} is a constant: match it with a value, or const(test=...)")
    else:
        refuse_ellipsis(argument)
        pattern = Const(value=argument)
    if pattern.value is None:
        return pattern
    try:
        value = CONVERTERS[definition.attributes[name].tag](pattern.value)
    except (TypeError, ValueError) as error:
        raise PatternError(f"{subject} can never be {pattern.value!r}: {error}") from None
    return Const(name=pattern.name, value=value, test=pattern.test)


def _as_pattern(argument: Any) -> Pattern:
    refuse_ellipsis(argument)
    if isinstance(argument, Pattern):
        return argument
    if argument is None:
        return Absent()
    if isinstance(argument, str | Value):
        raise PatternError(f"{argument!r} is no pattern; name an operand with var() or const()")
    if isinstance(argument, list | tuple) and any(isinstance(a, Pattern) for a in argument):
        return Members(members=tuple(map(_as_pattern, argument)))
    return Const(value=argument)
