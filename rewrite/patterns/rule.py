"""A rule: patterns, and the function that says what replaces them."""

import functools
import inspect
from collections.abc import Callable, Sequence, Set
from typing import Any

from rewrite.errors import PatternError, suggestion
from rewrite.ir import UNPACK
from rewrite.patterns.pattern import Chain, OneOf, OpPattern, Pattern, Var, bound_names, depth


class Rule:
    """Made by the decorator `rule`."""

    def __init__(
        self,
        patterns: Sequence[Pattern],
        function: Callable[..., Any],
        examples: Sequence[str],
        tolerance: float = 0.0,
    ) -> None:
        self.patterns = tuple(patterns)
        self.function = function
        self.examples = tuple(examples)
        self.name: str = function.__name__
        self.summary = first_line(function)
        self.location = location_of(function)
        self.parameters = self._read_parameters()
        self.options = options_of(function)
        self.result_indices = tuple(map(_result_index, patterns))
        self.has_tests = any(part.looks_around for each in patterns for part in each.walk())
        self.tolerance = checked_tolerance(tolerance)
        self.__doc__ = function.__doc__

    @functools.cached_property
    def depth(self) -> int:
        """How many ops deep its patterns reach."""
        return max(map(depth, self.patterns))

    @functools.cached_property
    def inner_ops(self) -> list[OpPattern]:
        """The op patterns that lie below another; alternatives at a root are not below anything."""
        above = (p for each in self.patterns for p in each.walk() if not isinstance(p, OneOf))
        below = {part: None for p in above for child in p.children for part in child.walk()}
        return [part for part in below if isinstance(part, OpPattern)]

    @functools.cached_property
    def chains(self) -> list[Chain]:
        return [part for each in self.patterns for part in each.walk() if isinstance(part, Chain)]

    def _read_parameters(self) -> tuple[str, ...]:
        parameters = inspect.signature(self.function).parameters.values()
        positional = [p for p in parameters if p.kind is not p.KEYWORD_ONLY]
        known = [name for pattern in self.patterns for name in bound_names(pattern)]
        subject = f"rule {self.name} ({self.location})"
        if not positional or positional[0].name in (*known, "root"):
            raise PatternError(f"{subject}: its first parameter must be the builder, as in (b, x)")
        for parameter in positional[1:]:
            if parameter.name not in (*known, "root"):
                hint = (
                    suggestion(parameter.name, known) or f"; it binds {', '.join(known) or 'none'}"
                )
                raise PatternError(f"{subject}: its pattern binds no {parameter.name!r}{hint}")
        return tuple(parameter.name for parameter in positional[1:])

    def __repr__(self) -> str:
        return f"<Rule {self.name} at {self.location}>"


def rule(
    *patterns: Pattern, example: str | Sequence[str] = (), tolerance: float = 0.0
) -> Callable[[Any], Rule]:
    """Make a rule of a function, which gets a builder and then, by name, what the patterns bind.

    A parameter `root` gets the outermost op, and keyword-only parameters are options. The function
    returns what replaces the root: a value, one for each result or list member (None if unused), or
    an op. It may instead edit the program itself and return True, or return `b.decline(reason)`;
    after a refusal or an exception, all that it did is undone.

    With several patterns, which must share a variable, it returns a replacement for each.
    A dictionary replaces other ops, such as readers from `read_by`: it maps each to its new value.
    A `tolerance` makes the rule approximate: it may move an output by that share of its scale.
    `example` is a program in the text form on which the rule fires, for `pirw test-rules`.
    """
    if not patterns or not all(isinstance(pattern, Pattern) for pattern in patterns):
        raise PatternError("a rule needs a pattern, as in @rule(op('relu', var('x')))")
    for pattern in patterns:
        root_names(pattern)
    connected_order(patterns, 0)
    examples = [example] if isinstance(example, str) else example or ()
    return lambda function: Rule(patterns, function, examples, tolerance)


def checked_tolerance(tolerance: float) -> float:
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < float("inf"):
        raise PatternError(f"a tolerance is a number from 0 up, not {tolerance!r}")
    return tolerance


def root_names(pattern: Pattern) -> Set[str | None]:
    """The names of the ops at which the pattern can match; None stands for any."""
    if isinstance(pattern, OneOf):
        return frozenset().union(*map(root_names, pattern.alternatives))
    if isinstance(pattern, OpPattern) or (isinstance(pattern, Chain) and pattern.at_least > 0):
        return pattern.op_names or {None}
    raise PatternError(f"the outermost part of a pattern must be an op, but may be {pattern}")


def can_start_at(pattern: Pattern, name: str) -> bool:
    """Whether the pattern can match at an op of this name."""
    names = root_names(pattern)
    return name in names or None in names


def needed_producers(pattern: Pattern, root: str) -> frozenset[str] | None:
    """Ops of which one must give a `root` op an operand, for a match; None if any may."""
    if isinstance(pattern, OneOf):
        fitting = (p for p in pattern.alternatives if can_start_at(p, root))
        return union_or_any([needed_producers(each, root) for each in fitting])
    for _, operand in pattern.operands if isinstance(pattern, OpPattern) else ():
        if isinstance(operand, OpPattern) and operand.op_names:
            return frozenset({*operand.op_names, UNPACK})
    return None


def union_or_any(sets: Sequence[frozenset[str] | None]) -> frozenset[str] | None:
    known = [names for names in sets if names is not None]
    return frozenset().union(*known) if len(known) == len(sets) else None


def _result_index(pattern: Pattern) -> int:
    """Which result of the root a lone returned value replaces."""
    if not isinstance(pattern, OneOf):
        return pattern.index if isinstance(pattern, OpPattern) else 0
    indices = set(map(_result_index, pattern.alternatives))
    if len(indices) > 1:
        raise PatternError(f"the alternatives of {pattern} match different results; use two rules")
    return indices.pop()


def anchors(pattern: Pattern) -> list[object]:
    """What another pattern can share with this one: the names of values, and op patterns."""
    parts = list(pattern.walk())
    named = [part.name for part in parts if isinstance(part, Var) and part.name]
    return [*(part.identity for part in parts if isinstance(part, OpPattern)), *named]


def connected_order(patterns: Sequence[Pattern], first: int) -> list[int]:
    """Order several roots so that each can be found from something matched before it."""
    order = [first]
    while len(order) < len(patterns):
        known = {anchor for i in order for anchor in anchors(patterns[i])}
        waiting = [i for i in range(len(patterns)) if i not in order]
        reachable = [i for i in waiting if not known.isdisjoint(anchors(patterns[i]))]
        if not reachable:
            raise PatternError(f"{patterns[waiting[0]]} shares no variable with the other patterns")
        order.append(reachable[0])
    return order


def options_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The keyword-only parameters of a rule or a pass, with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    options = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    for name, default in options.items():
        if default is inspect.Parameter.empty:
            raise PatternError(f"{function.__name__}: its option {name} needs a default")
    return options


def first_line(function: Callable[..., Any]) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0]


def location_of(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else "unknown place"
