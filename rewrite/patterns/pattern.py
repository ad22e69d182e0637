"""Patterns as data. `language` makes and checks them; `matcher` compiles them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from rewrite.builder.literals import dtype_name
from rewrite.errors import PatternError, suggestion
from rewrite.ir import DTYPES, Op, ShapedType, Value, short_name
from rewrite.ops import OpDefinition


class Constraint(NamedTuple):
    wanted: str  # completes "it must have ..."
    holds: Callable[[Value], bool]
    looks_around: bool = False  # an edit that the worklist does not follow may change the answer


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern:
    """Something that a value can match. Methods return a changed copy."""

    name: str | None = None
    constraints: tuple[Constraint, ...] = ()
    readers: Pattern | None = None

    def bind(self, name: str) -> Self:
        """Pass the matched value to the rule's parameter `name`."""
        return dataclasses.replace(self, name=checked_name(name))

    def where(
        self,
        test: Callable[[Value], bool] | None = None,
        *,
        dtype: str | Collection[str] | None = None,
        rank: int | None = None,
        shape: Sequence[int | None] | None = None,
        uses: int | None = None,
    ) -> Self:
        """Match only values that pass `test` and have these; None in `shape` is any size."""
        added = []
        if dtype is not None:
            added.append(_dtype_constraint([dtype] if isinstance(dtype, str) else sorted(dtype)))
        if rank is not None:
            added.append(_type_constraint(f"rank {rank}", lambda type: type.rank == rank))
        if shape is not None:
            refuse_ellipsis(shape)
            added.append(_type_constraint(f"shape {list(shape)}", lambda t: _fits(t, shape)))
        if uses is not None:
            wanted = f"{uses} use{'' if uses == 1 else 's'}"
            added.append(Constraint(wanted, lambda value: value.use_count == uses, uses != 1))
        if test is not None:
            added.append(
                Constraint(f"what {getattr(test, '__name__', 'its test')} asks", test, True)
            )
        return dataclasses.replace(self, constraints=(*self.constraints, *added))

    def read_by(self, reader: Pattern) -> Self:
        """Match only values that have readers, all of which match the op pattern `reader`.

        For each name that only `reader` binds, the rule gets a tuple, in program order.
        """
        choices = reader.alternatives if isinstance(reader, OneOf) else (reader,)
        if not all(isinstance(choice, OpPattern | OneOf) for choice in choices):
            raise PatternError(f"a reader is an op, as in read_by(op('relu')), not {reader}")
        return dataclasses.replace(self, readers=reader)

    def named(self, name: str) -> Self:
        """Pass the matched op, and not its result, to the rule's parameter `name`."""
        raise PatternError(f"{self} matches no op; use .bind({name!r}) for its value")

    def when(self, test: Callable[[Op], object]) -> Self:
        """Match only ops that pass `test`. Unlike `where`, it gets the op and not its result."""
        raise PatternError(f"{self} matches no single op; use .where(test) for its value")

    def result(self, index: int) -> Self:
        """Match result `index` of the op, in place of the first."""
        raise PatternError(f"{self} matches no op, so it has no results")

    @property
    def children(self) -> tuple[Pattern, ...]:
        return ()

    def walk(self) -> Iterator[Pattern]:
        yield self
        for child in (*self.children, *filter(None, [self.readers])):
            yield from child.walk()

    @property
    def looks_around(self) -> bool:
        """Whether a match may depend on more than the matched ops."""
        tested = getattr(self, "tests", ()) or any(each.looks_around for each in self.constraints)
        return bool(tested) or self.readers is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class Var(Pattern):
    """Any value, or the members of a list; with `optional`, also an absent operand."""

    optional: bool = False

    def __str__(self) -> str:
        return self.name or "_"


@dataclass(frozen=True, eq=False, kw_only=True)
class Absent(Pattern):
    """An optional operand that is not given."""

    def __str__(self) -> str:
        return "None"


@dataclass(frozen=True, eq=False, kw_only=True)
class Const(Pattern):
    """An attribute or a constant operand, equal to `value` unless that is None."""

    value: Any = None
    test: Callable[[Any], bool] | None = None

    def __str__(self) -> str:
        return f"const({self.name or ''})" if self.value is None else repr(self.value)


@dataclass(frozen=True, eq=False, kw_only=True)
class Members(Pattern):
    """A list, seen through `builtin.combine`."""

    members: tuple[Pattern, ...]

    @property
    def children(self) -> tuple[Pattern, ...]:
        return self.members

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.members))}]"


@dataclass(frozen=True, eq=False, kw_only=True)
class Each(Pattern):
    """A list of any length, all of whose members match."""

    member: Pattern
    at_least: int

    @property
    def children(self) -> tuple[Pattern, ...]:
        return (self.member,)

    def __str__(self) -> str:
        return f"each({self.member})"


@dataclass(frozen=True, eq=False, kw_only=True)
class OpPattern(Pattern):
    """A result of an op; without a `definition`, of one in `op_names`, or of any if that is empty.

    Copies share `identity`, so one pattern that is used twice matches one op.
    """

    definition: OpDefinition | None = None
    op_names: Set[str]
    description: str = "any op"
    operands: tuple[tuple[int, Pattern], ...]
    attributes: tuple[tuple[str, Const], ...] = ()
    identity: object = dataclasses.field(default_factory=object)
    index: int = 0
    op_name: str | None = None
    tests: tuple[Callable[[Op], object], ...] = ()

    def named(self, name: str) -> Self:
        return dataclasses.replace(self, op_name=checked_name(name))

    def when(self, test: Callable[[Op], object]) -> Self:
        return dataclasses.replace(self, tests=(*self.tests, test))

    def result(self, index: int) -> Self:
        return dataclasses.replace(self, index=index)

    @property
    def children(self) -> tuple[Pattern, ...]:
        return tuple(pattern for _, pattern in (*self.operands, *self.attributes))

    @property
    def title(self) -> str:
        return short_name(self.definition.name) if self.definition else self.description

    def __str__(self) -> str:
        parts = [str(pattern) for _, pattern in self.operands]
        parts += [f"{name}={pattern}" for name, pattern in self.attributes]
        return f"{self.title}({', '.join(parts)})"


@dataclass(frozen=True, eq=False, kw_only=True)
class OneOf(Pattern):
    """Alternatives, tried in order. Names that only the others bind are None."""

    alternatives: tuple[Pattern, ...]

    def named(self, name: str) -> Self:
        return self._with_each_op(lambda pattern: pattern.named(name))

    def when(self, test: Callable[[Op], object]) -> Self:
        return self._with_each_op(lambda pattern: pattern.when(test))

    def result(self, index: int) -> Self:
        return self._with_each_op(lambda pattern: pattern.result(index))

    def _with_each_op(self, change: Callable[[Pattern], Pattern]) -> Self:
        return dataclasses.replace(self, alternatives=tuple(map(change, self.alternatives)))

    @property
    def children(self) -> tuple[Pattern, ...]:
        return self.alternatives

    def __str__(self) -> str:
        return f"one_of({', '.join(map(str, self.alternatives))})"


@dataclass(frozen=True, eq=False, kw_only=True)
class Maybe(OneOf):
    """An op, or else its first operand alone."""

    def _with_each_op(self, change: Callable[[Pattern], Pattern]) -> Self:
        present, skipped = self.alternatives
        return dataclasses.replace(self, alternatives=(change(present), skipped))


@dataclass(frozen=True, eq=False, kw_only=True)
class Chain(Pattern):
    """A run of ops, each on the first operand of the next, that starts from `source`."""

    op_names: frozenset[str]
    source: Pattern
    at_least: int
    op_name: str | None = None

    def named(self, name: str) -> Self:
        """Pass the ops, in the order in which they run, to the rule's parameter `name`."""
        return dataclasses.replace(self, op_name=checked_name(name))

    @property
    def children(self) -> tuple[Pattern, ...]:
        return (self.source,)

    @property
    def title(self) -> str:
        return " or ".join(sorted(map(short_name, self.op_names)))

    def __str__(self) -> str:
        return f"chain({self.title}, {self.source})"


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not name.isidentifier() or name == "root":
        raise PatternError(f"{name!r} cannot be the name of a rule's parameter")
    return name


def refuse_ellipsis(argument: object) -> None:
    if any(
        each is ... for each in (argument if isinstance(argument, list | tuple) else [argument])
    ):
        raise PatternError(
            "`...` is no pattern: var() matches any operand, None any size in a shape, "
            "and each(p) a list of any length"
        )


def bound_names(pattern: Pattern) -> list[str]:
    """The names that a rule on this pattern may take as parameters."""
    names = (n for part in pattern.walk() for n in (part.name, getattr(part, "op_name", None)))
    return list(dict.fromkeys(name for name in names if name))


def depth(pattern: Pattern) -> int:
    """How many ops deep the pattern reaches; a chain counts as one."""
    own = isinstance(pattern, OpPattern | Members | Each | Chain)
    return own + max(map(depth, pattern.children), default=0)


def _dtype_constraint(dtypes: list[str]) -> Constraint:
    names = [dtype_name(dtype) for dtype in dtypes]
    for name in names:
        if name not in DTYPES:
            raise PatternError(f"{name!r} is no dtype{suggestion(name, DTYPES)}")
    return _type_constraint(f"dtype {' or '.join(names)}", lambda type: type.dtype in names)


def _type_constraint(wanted: str, test: Callable[[ShapedType], bool]) -> Constraint:
    return Constraint(wanted, lambda v: isinstance(v.type, ShapedType) and test(v.type))


def _fits(type: ShapedType, shape: Sequence[int | None]) -> bool:
    return type.rank == len(shape) and all(
        wanted in (None, size) for size, wanted in zip(type.shape, shape, strict=True)
    )
