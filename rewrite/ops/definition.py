"""One definition per op: schema, dtypes, type inference, effects and kernel."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np

from rewrite.errors import RuleError, TypeCheckError, UsageError, suggestion
from rewrite.ir import (
    DTYPES,
    NULL,
    UNDEFINED,
    Op,
    ShapedType,
    TensorArrayType,
    TensorType,
    Type,
    VectorType,
    full_name,
    short_name,
)
from rewrite.ops.effects import PURE, Effects, overwrites
from rewrite.ops.schema import REQUIRED, Attribute, Kind, Operand, read_schema

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_Operands = tuple[str, ...]
_OPERAND_TYPES = {Kind.TENSOR: TensorType, Kind.TENSORS: VectorType, Kind.ARRAY: TensorArrayType}


class CannotInfer(TypeCheckError):
    """The op may be sound, but not even the rank of a result is known before it runs."""


@dataclass(eq=False)
class OpDefinition:
    """What an op means. `define` makes one and describes the fields."""

    name: str
    kernel: Callable[..., Any]
    infer: Callable[..., Any] | None
    effects: Effects | Callable[[Mapping[str, Any]], Effects]
    dtypes: Collection[str] | Mapping[str, Collection[str]] | None
    family: str
    commutative: bool
    elementwise: bool
    view: bool
    auxiliary_results: bool
    since: int
    sensitive: _Operands | Callable[[Mapping[str, Any]], _Operands] = ()
    device: bool | Collection[str] = False
    host_operands: _Operands = ()
    reshapes: bool = False
    permutes: bool = False
    scatters: bool = False
    costly: bool = False
    multiply_adds: Callable[..., int] | None = None
    passes_sizes: bool = False
    accumulates: Literal["elements", "magnitudes", "products"] | None = None
    decides: Literal["threshold", "rank", "unstable_rank"] | None = None
    succeeds: (
        Literal["always", "any_sizes", "any_batch", "known_sizes", "floats", "some_values"] | None
    ) = None

    @functools.cached_property
    def _schema(self) -> tuple[tuple[Operand, ...], dict[str, Attribute]]:
        return read_schema(self.kernel)  # on first use, to keep start-up short

    @functools.cached_property
    def operands(self) -> tuple[Operand, ...]:
        return self._schema[0]

    @functools.cached_property
    def attributes(self) -> dict[str, Attribute]:
        return self._schema[1]

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Each operand's position, by name."""
        return {operand.name: i for i, operand in enumerate(self.operands)}

    @functools.cached_property
    def variadic(self) -> bool:
        return any(operand.variadic for operand in self.operands)

    @functools.cached_property
    def literal_positions(self) -> tuple[int, ...]:
        """The positions of the lists and numbers that Paddle passes as tensors."""
        literal = (Kind.INTS, Kind.SCALAR)
        return tuple(i for i, operand in enumerate(self.operands) if operand.kind in literal)

    @property
    def pure_twin(self) -> "OpDefinition | None":
        """For an in-place op, the op that computes the same into fresh memory."""
        pure = DEFINITIONS.get(self.name[:-1]) if self.name.endswith("_") else None
        return pure if pure is not None and pure.kernel is self.kernel else None

    @property
    def inplace_variant(self) -> "OpDefinition | None":
        variant = DEFINITIONS.get(f"{self.name}_")
        return variant if variant is not None and variant.kernel is self.kernel else None

    def operand_at(self, position: int) -> Operand:
        return self.operands[min(position, len(self.operands) - 1) if self.variadic else position]

    def accepts_count(self, count: int) -> bool:
        return count >= len(self.operands) - 1 if self.variadic else count == len(self.operands)

    def commutes(self, op: Op) -> bool:
        """Whether the first two operands may be swapped; of two dtypes, Paddle takes the second."""
        if not self.commutative or len(op.operands) < 2:
            return False
        x, y = op.operand(0).type, op.operand(1).type
        return x is y or getattr(x, "dtype", None) == getattr(y, "dtype", None)

    def effects_for(self, attrs: Mapping[str, Any]) -> Effects:
        if isinstance(self.effects, Effects):
            return self.effects
        return self.effects(self.keywords(attrs))

    def is_sensitive_to(self, position: int, attrs: Mapping[str, Any]) -> bool:
        names = self.sensitive(self.keywords(attrs)) if callable(self.sensitive) else self.sensitive
        return any(self.positions[name] == position for name in names)

    def keywords(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes that the kernel takes, with defaults for those that are absent."""
        keywords = {name: attrs.get(name, a.default) for name, a in self.attributes.items()}
        for name, value in keywords.items():
            if value is REQUIRED:
                raise TypeCheckError(f"{short_name(self.name)} lacks its attribute {name}")
        return keywords

    def run(self, operands: Sequence[Any], attrs: Mapping[str, Any]) -> tuple[Any, ...]:
        """Call the kernel on run-time values, and return one for each result."""
        arguments = list(operands)
        for i in self.literal_positions:
            arguments[i] = as_literal(self.operands[i].kind, arguments[i])
        with np.errstate(all="ignore"):
            results = self.kernel(*arguments, **self.keywords(attrs))
        listed = results if isinstance(results, tuple) else (results,)
        return tuple(np.asarray(r) if isinstance(r, np.generic) else r for r in listed)

    def infer_types(
        self,
        types: Sequence[Type | None],
        attrs: Mapping[str, Any],
        literals: Mapping[int, Any] | None = None,
    ) -> tuple[Type, ...]:
        """Check the operand types and return the result types.

        `literals` has what is known of the operands at `literal_positions`.
        """
        name = short_name(self.name)
        self._check_operands(types)
        if self.infer is None:
            raise CannotInfer(f"the result types of {name} must be given")
        known = self._by_name(types, attrs, literals)
        if self._infer_parameters is not None:
            known = {parameter: known[parameter] for parameter in self._infer_parameters}
        try:
            inferred = self.infer(**known)
        except CannotInfer:
            raise
        except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
            shown = ", ".join(str(type or NULL) for type in types)
            raise TypeCheckError(f"{name}({shown}): {error}") from error
        results = inferred if isinstance(inferred, tuple) else (inferred,)
        if inferred is None or not all(map(_is_inferred_type, results)):
            raise RuleError(
                f"{self.type_rule_title} returned {inferred!r}; it must return a type, "
                "such as x.with_shape([2, 3]), or a tuple of types for several results"
            )
        return tuple(map(_as_type, results))

    @property
    def is_built_in(self) -> bool:
        return self.kernel.__module__.startswith(f"{__package__}.")

    @property
    def type_rule_title(self) -> str:
        """Names the type rule in an error, with its file and line."""
        code = getattr(self.infer, "__code__", None)
        place = f" ({code.co_filename}:{code.co_firstlineno})" if code else ""
        return f"the type rule of {short_name(self.name)}{place}"

    def count_multiply_adds(
        self, types: Sequence[Type | None], attrs: Mapping[str, Any], result: Type
    ) -> int:
        """The op's multiply-adds at these types, which have no dynamic dimension."""
        if self.multiply_adds is None:
            return 0
        known = self._by_name(types, attrs, None) | {"result": result}
        asked = inspect.signature(self.multiply_adds).parameters
        return self.multiply_adds(**{name: known[name] for name in asked})

    def _by_name(
        self,
        types: Sequence[Type | None],
        attrs: Mapping[str, Any],
        literals: Mapping[int, Any] | None,
    ) -> dict[str, Any]:
        """What is known of each parameter of the kernel before the op runs."""
        known = self.keywords(attrs)
        for i, operand in enumerate(self.operands):
            if operand.variadic:
                known[operand.name] = list(types[i:])
            elif i in self.literal_positions:
                known[operand.name] = literals.get(i) if literals else None
            elif operand.kind is Kind.TENSORS and isinstance(type := types[i], VectorType):
                known[operand.name] = list(type.members)
            else:
                known[operand.name] = types[i]
        return known

    @functools.cached_property
    def allowed_dtypes(self) -> Mapping[str, Collection[str]]:
        """The dtypes that each checked operand may have."""
        if self.dtypes is None or isinstance(self.dtypes, Mapping):
            return self.dtypes or {}
        return {operand.name: self.dtypes for operand in self.operands[:1]}

    @functools.cached_property
    def _infer_parameters(self) -> tuple[str, ...] | None:
        """The arguments that `infer` asks for; None when it takes all."""
        assert self.infer is not None
        parameters = inspect.signature(self.infer).parameters
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        known = {*self.positions, *self.attributes}
        asked = (name for name, p in parameters.items() if name in known or p.default is p.empty)
        return None if takes_all else tuple(asked)

    def _check_operands(self, types: Sequence[Type | None]) -> None:
        name = short_name(self.name)
        if not self.accepts_count(len(types)):
            raise TypeCheckError(f"{name} takes {len(self.operands)} operands, not {len(types)}")
        for position, type in enumerate(types):
            operand = self.operand_at(position)
            if type is None or type is NULL:
                if not operand.optional:
                    raise TypeCheckError(f"{name}: input {operand.name} is absent")
                continue
            if not isinstance(type, _OPERAND_TYPES.get(operand.kind, Type)):
                raise CannotInfer(f"{name}: input {operand.name} cannot be of type {type}")
            if (allowed := self.allowed_dtypes.get(operand.name)) is None:
                continue
            for member in type.members if isinstance(type, VectorType) else (type,):
                if isinstance(member, ShapedType) and member.dtype not in (*allowed, UNDEFINED):
                    listed = ", ".join(dtype for dtype in DTYPES if dtype in allowed)
                    raise TypeCheckError(
                        f"{name}: input {operand.name} is {member.dtype}, "
                        f"but must be one of {listed}"
                    )


def _is_inferred_type(inferred: object) -> bool:
    members = inferred if isinstance(inferred, list) else [inferred]
    return inferred is None or all(isinstance(member, Type) for member in members)


def _as_type(inferred: Type | list[Type] | None) -> Type:
    return VectorType(tuple(inferred)) if isinstance(inferred, list) else inferred or NULL


def as_literal(kind: Kind, value: Any) -> Any:
    """Turn the run-time value of a list or number operand into what the kernel takes."""
    if value is None:
        return None
    if kind is Kind.SCALAR:
        return value.item()
    if isinstance(value, list | tuple):
        return tuple(int(member.item()) for member in value)
    return tuple(map(int, value.ravel().tolist()))


DEFINITIONS: dict[str, OpDefinition] = {}
_SELECTIONS: list[tuple[Callable[[OpDefinition], object], set[str]]] = []


def define(
    name: str,
    *,
    infer: Callable[..., Any] | None,
    dtypes: Collection[str] | Mapping[str, Collection[str]] | None = None,
    effects: Effects | Callable[[Mapping[str, Any]], Effects] = PURE,
    inplace: bool = False,
    commutative: bool = False,
    elementwise: bool = False,
    view: bool = False,
    auxiliary_results: bool = False,
    since: int = 1,
    sensitive: _Operands | Callable[[Mapping[str, Any]], _Operands] = (),
    family: str = "custom",
    **traits: Any,
) -> Callable[[Kernel], Kernel]:
    """Define the op `name` by its numpy kernel, whose signature is the schema (see `schema`).

    A kernel returns an array, a list for a vector result, or a tuple of several results (None for
    an absent one). It may return a view of an operand, and changes none unless `effects` says so.

    infer: takes any of the kernel's parameters by name and returns types as the kernel returns
        values. It sees a type for a tensor, a list of types for a list, and for a list or number
        operand what is known of it: None if nothing, else the number, or a tuple with None for
        each unknown element. It raises `ValueError` for what the op rejects, `CannotInfer` when a
        rank is unknown.
    dtypes: those allowed for the first operand, or a mapping from operand names to those.
    effects: or a function from the attributes to them.
    inplace: also define the in-place variant `name_`, which overwrites the first operand.
    commutative: the first two operands may be swapped.
    elementwise: each element of the result depends only on the (broadcast) elements at its place.
    view: in eager Paddle the result is a view of the first operand whenever the kernel's is.
    auxiliary_results: results after the first are seldom used, and the builder leaves them out.
    since: the first format version whose Paddle has the op.
    sensitive: the operands whose last digit, or sign of zero, can change the result altogether,
        at a pole, a step or an end of the domain; or a function from the attributes to them.
    family: the op's heading in the manual and its colour in a drawing. No pass reads it.

    The other `traits` are promises that let passes do more with the op:

    device: the kernel also takes CuPy's arrays, and then gives such; or the dtypes of the first
        result for which it does. Any other op runs on the host.
    host_operands: the tensors that such a kernel reads on the host, as it does lists and numbers.
    reshapes: the result is the first operand's elements in their order, in another shape.
    permutes: the result is the first operand's elements in another order.
    scatters: the result is the first operand, changed where an index or a mask says.
    costly: it is worth a branch to skip it, whatever its sizes.
    multiply_adds: counts them, for `pirw info --layers`. It takes parameters by name as `infer`
        does, and `result` for the type of the first result. No dimension is dynamic.
    passes_sizes: a size that `infer` hands on unchanged when it is huge is always handed on.
    accumulates: it sums or otherwise combines many "elements", their "magnitudes" as a norm does,
        or the "products" of its first two operands.
    decides: it compares floats with a "threshold", or with each other by "rank"; "unstable_rank"
        if the order of equal elements is left open.
    succeeds: when it cannot raise an error: "always"; or, if its lists and numbers are constant,
        on "any_sizes", on "any_batch" with the other sizes known, or on "known_sizes". An
        elementwise op does wherever its operands broadcast, unless only on "floats" or on
        "some_values".
    """

    def register(kernel: Kernel) -> Kernel:
        definition = OpDefinition(
            name=full_name(name),
            kernel=kernel,
            infer=infer,
            effects=effects,
            dtypes=dtypes,
            family=family,
            commutative=commutative,
            elementwise=elementwise,
            view=view,
            auxiliary_results=auxiliary_results,
            since=since,
            sensitive=sensitive,
            **traits,
        )
        _register(definition)
        if inplace:
            variant, writes = f"{definition.name}_", overwrites(kernel.__code__.co_varnames[0])
            _register(replace(definition, name=variant, effects=writes, commutative=False))
        return kernel

    return register


class Family:
    """`define` for the ops of one family, with the keywords that they share as defaults."""

    def __init__(self, name: str, **defaults: Any) -> None:
        self._defaults = {"family": name, **defaults}

    def __call__(self, name: str, **keywords: Any) -> Callable[[Kernel], Kernel]:
        return define(name, **{**self._defaults, **keywords})


def _register(definition: OpDefinition) -> None:
    earlier = DEFINITIONS.get(definition.name)
    if earlier is not None and earlier.is_built_in:
        raise UsageError(f"{definition.name} is defined already, in {earlier.kernel.__module__}")
    DEFINITIONS[definition.name] = definition
    for test, names in _SELECTIONS:
        (names.add if test(definition) else names.discard)(definition.name)


def ops_where(test: Callable[[OpDefinition], object]) -> Set[str]:
    """The full names of the ops that pass `test`. The set gains those that are defined later."""
    names = {name for name, definition in DEFINITIONS.items() if test(definition)}
    _SELECTIONS.append((test, names))
    return names


def find_definition(name: str) -> OpDefinition:
    """Look an op up by its full or short name."""
    definition = DEFINITIONS.get(full_name(name))
    if definition is None:
        hint = suggestion(short_name(full_name(name)), map(short_name, DEFINITIONS))
        raise UsageError(f"no op is called {name!r}{hint}")
    return definition
