"""What a pass is: a list of rules, a function of the program, or other passes repeated."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rewrite.errors import UsageError, suggestion
from rewrite.patterns import Rule
from rewrite.patterns.rule import checked_tolerance, first_line, options_of

_WANTED = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


@dataclass
class PassContext:
    """What a function pass may take as its second parameter, to report to the user."""

    strict: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[tuple[str, str]] = field(default_factory=list)

    def count(self, what: str, times: int = 1) -> None:
        """Add to the pass's rewrites in the report."""
        if times:
            self.counts[what] += times

    def warn(self, text: str, kind: str = "warning") -> None:
        self.warnings.append((kind, text))


@dataclass(frozen=True, eq=False)
class Pass:
    """Made by `rule_pass`, `program_pass` or `repeat`; one of the three bodies is filled."""

    name: str
    summary: str
    rules: tuple[Rule, ...] = ()
    function: Callable[..., object] | None = None
    passes: tuple[Pass, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    eager_reference: bool = False
    aliases: tuple[str, ...] = ()
    tolerance: float = 0.0  # above 0 for an approximate pass

    @property
    def names(self) -> tuple[str, ...]:
        """Its name, and the others that it answers to."""
        return (self.name, *self.aliases)

    def called(self, name: str) -> Pass:
        """This pass under one of its `names`, which reports then use."""
        others = tuple(each for each in self.names if each != name)
        return self if name == self.name else dataclasses.replace(self, name=name, aliases=others)

    def with_options(self, **options: Any) -> Pass:
        """Return this pass with some of its options set."""
        for name, value in options.items():
            if name not in self.options:
                listed = ", ".join(self.options) or "none"
                hint = suggestion(name, self.options) or f"; it has {listed}"
                raise UsageError(f"pass {self.name} has no option {name!r}{hint}")
            options[name] = _like(self.options[name], value, f"{self.name}.{name}")
        return dataclasses.replace(self, options={**self.options, **options})

    def walk(self) -> Iterator[Pass]:
        """This pass, and those that it repeats."""
        yield self
        for inner in self.passes:
            yield from inner.walk()

    @functools.cached_property
    def takes_context(self) -> bool:
        parameters = inspect.signature(self.function).parameters if self.function else {}
        return len(parameters) - len(self.options) > 1

    def __repr__(self) -> str:
        return f"<Pass {self.name}>"


def _like(default: Any, value: Any, title: str) -> Any:
    """An option's value, in the type of its default. A list may be written with commas."""
    kind = type(default)
    if kind in (tuple, list, set, frozenset):
        members = value.split(",") if isinstance(value, str) else value
        return kind(members if isinstance(members, Iterable) else [members])
    accepted = (int, float) if kind is float else (kind,)
    if kind in _WANTED and type(value) not in accepted:
        raise UsageError(f"{title} takes {_WANTED[kind]}, not {value!r}")
    return value


def rule_pass(
    name: str,
    *rules: Rule,
    summary: str = "",
    aliases: tuple[str, ...] = (),
    tolerance: float = 0.0,
) -> Pass:
    """A pass that applies rules until none matches. Its options are those of its rules.

    It is approximate if it has a `tolerance`, or if its rules have one.
    """
    if not all(isinstance(each, Rule) for each in rules):
        raise UsageError(f"pass {name} must be given rules, one by one, each made with @rule")
    if not checked_tolerance(tolerance) and len({bool(each.tolerance) for each in rules}) > 1:
        raise UsageError(
            f"pass {name} has exact and approximate rules; put them in two passes, "
            "so that the exact ones are checked exactly"
        )
    tolerance = tolerance or sum(each.tolerance for each in rules)
    options = {key: default for each in rules for key, default in each.options.items()}
    summary = summary or (rules[0].summary if len(rules) == 1 else "")
    return Pass(name, summary, rules=rules, options=options, aliases=aliases, tolerance=tolerance)


def program_pass(
    name: str,
    *,
    eager_reference: bool = False,
    aliases: tuple[str, ...] = (),
    tolerance: float = 0.0,
) -> Callable[[Any], Pass]:
    """Make a pass of a function of the program and, if it likes, a `PassContext`.

    Keyword-only parameters are options. If the function raises, its edits are undone.
    With `eager_reference`, the result is checked against the original's eager run.
    A `tolerance` makes it approximate: it may move an output by that share of its scale.
    """
    if not isinstance(name, str):
        raise UsageError('a pass needs a name, as in @program_pass("my-pass")')
    return lambda function: Pass(
        name,
        first_line(function),
        function=function,
        options=options_of(function),
        eager_reference=eager_reference,
        aliases=aliases,
        tolerance=checked_tolerance(tolerance),
    )


def repeat(name: str, *passes: Pass, summary: str = "") -> Pass:
    """A pass that runs others in turn, until none of them changes the program."""
    return Pass(name, summary, passes=passes)
