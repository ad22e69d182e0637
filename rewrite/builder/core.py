"""Making ops from Python, in whichever encoding Paddle expects."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewrite.analysis import Obstacle
from rewrite.analysis.inference import infer_results
from rewrite.builder.literals import CONVERTERS, dtype_name, round_to_float32, scalar
from rewrite.errors import TypeCheckError, UsageError, suggestion
from rewrite.ir import (
    ANNOTATIONS,
    COMBINE,
    PARAMETER,
    PROVENANCE,
    UNPACK,
    ArrayWeight,
    Block,
    Op,
    Program,
    ShapedType,
    TensorType,
    Type,
    Value,
    VectorType,
    full_name,
    numpy_dtype,
    short_name,
)
from rewrite.ops import DEFINITIONS, Kind, OpDefinition, find_definition
from rewrite.ops.schema import REQUIRED, Operand
from rewrite.ops.structure import CPU
from rewrite.ops.versions import tag_in_version

_LONGEST_INT_ARRAY = 16
_T = TypeVar("_T")  # whatever the rule returns otherwise


class CoreBuilder:
    """Inserts ops at `where`: before that op, or at the end of that block.

    Every defined op is a method: `b.transpose(x, perm=[1, 0])`. Lists, numbers and arrays may stand
    for operands. New ops inherit their layer and call stack from `source`, and remember `origin`.
    """

    def __init__(self, program: Program | None = None, where: Op | Block | None = None) -> None:
        self.program = Program() if program is None else program
        self.insertion_point = self.program.block if where is None else where
        self.source: Op | None = None
        self.origin: str | None = None
        self.declined: Obstacle | None = None

    def decline(self, reason: str | Obstacle) -> _T | None:
        """What a rule returns when it does not apply; `--explain` shows the reason."""
        self.declined = Obstacle(reason) if isinstance(reason, str) else reason
        return None

    @contextmanager
    def at(self, where: Op | Block) -> Iterator[None]:
        """Insert before another op, or at the end of another block, inside the `with`."""
        outer, self.insertion_point = self.insertion_point, where
        try:
            yield
        finally:
            self.insertion_point = outer

    def create(
        self,
        name: str,
        operands: Sequence[Value | None] = (),
        attrs: Mapping[str, Any] | None = None,
        result_types: Sequence[Type] | None = None,
        regions: Sequence[Sequence[Block]] = (),
    ) -> Op:
        """Insert an op exactly as given. Without `result_types`, they are inferred."""
        operands, attrs = tuple(operands), dict(attrs or {})
        if result_types is None:
            result_types = infer_results(find_definition(name), operands, attrs)
        return self._insert(full_name(name), operands, attrs, result_types, regions)

    def emit(self, name: str, /, *args: Any, **kwargs: Any) -> Op:
        """Like the method `name`, but return the op and not its results."""
        return self._emit(find_definition(name), args, kwargs)

    def rebuild(self, op: Op, /, **changes: Any) -> Any:
        """Emit `op` again with some operands or attributes, given by name, changed."""
        definition = find_definition(op.name)
        operands = dict(zip(definition.positions, op.operands, strict=True))
        arguments = operands | definition.keywords(op.attrs) | changes
        tags = _release_tags(op, definition, self.program)
        arguments |= {name: CONVERTERS[tag](arguments[name]) for name, tag in tags.items()}
        rebuilt = self._emit(definition, (), arguments)
        rebuilt.tags = tags or None
        return self._unwrap(definition, rebuilt)

    def constant(self, array: ArrayLike, dtype: Any = None, *, name: str = "constant") -> Value:
        """A tensor with these contents: a literal op if that is exact and short, else a parameter.

        Python floats become float32 unless `dtype` says otherwise.
        """
        data = _as_array(array, dtype)
        if data.dtype == np.int64 and data.ndim == 1 and 0 < data.size <= _LONGEST_INT_ARRAY:
            return self.emit("full_int_array", value=data.tolist()).result
        if (value := _repeated_value(data)) is not None:
            return self.emit("full", shape=data.shape, value=value, dtype=data.dtype).result
        return self.parameter(data, name=name, stop_gradient=True)

    def parameter(
        self, array: ArrayLike, dtype: Any = None, *, name: str = "w", stop_gradient: bool = False
    ) -> Value:
        """A tensor for the weights file. `name` gets a number if it is taken."""
        weight = ArrayWeight(_as_array(array, dtype))
        attrs = DEFINITIONS[PARAMETER].keywords({"parameter_name": self.program.unique_name(name)})
        op = Op(PARAMETER, (), attrs, [TensorType(weight.dtype, weight.shape)])
        op.weight, op.origin = weight, self.origin
        op.flags = {
            "persistable": (True,),
            "stop_gradient": (stop_gradient,),
            "trainable": (not stop_gradient,),
        }
        top = self.program.block  # Paddle loads no parameter inside a region
        return self.program.insert(op, top.first or top).result

    def input(self, name: str, shape: Sequence[int], dtype: Any = "float32") -> Value:
        """An input of the program; -1 is a dimension that is known only at run time."""
        if name in self.program.inputs or name in self.program.parameters:
            raise UsageError(f"the program has an input or a parameter called {name!r} already")
        return self.emit("data", name=name, shape=shape, dtype=dtype).result

    def output(self, value: Value, name: str | None = None) -> None:
        """Make a value the program's next output."""
        column = len(self.program.fetches)
        name = self.program.unique_name(name or f"fetch_name_{column}")
        with self.at(self.program.block):
            self.emit("fetch", value, name=name, col=column)

    if not TYPE_CHECKING:  # type checkers read the generated signatures instead

        def __getattr__(self, name: str) -> Callable[..., Any]:
            if full_name(name) not in DEFINITIONS:
                known = [*map(short_name, DEFINITIONS), *dir(self)]
                raise AttributeError(f"no op or method is called {name!r}{suggestion(name, known)}")
            setattr(CoreBuilder, name, _method(full_name(name)))  # found at once from now on
            return getattr(self, name)

    def _emit(self, definition: OpDefinition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Op:
        specs = definition.operands
        if len(args) != len(specs) or definition.variadic:
            args = _complete_operands(definition, args, kwargs)
        has_attributes = kwargs or definition.attributes
        attrs = _take_attributes(definition, kwargs, self.program.version) if has_attributes else {}
        for argument in args:
            if type(argument) is not Value:
                args = self._encode_operands(definition, args)
                break
        return self._insert(definition.name, args, attrs, infer_results(definition, args, attrs))

    def _insert(
        self,
        name: str,
        operands: tuple[Value | None, ...],
        attrs: dict[str, Any],
        result_types: Sequence[Type],
        regions: Sequence[Sequence[Block]] = (),
    ) -> Op:
        if (source := self.source) is not None and source.attrs:
            for key in PROVENANCE:
                if key in source.attrs:
                    attrs.setdefault(key, source.attrs[key])
        op = Op(name, operands, attrs, result_types, regions)
        op.origin = self.origin
        for value in operands:
            if value is not None and not value.trusted:
                for result in op.results:
                    result.trusted = False
        return self.program.insert(op, self.insertion_point)

    def _unwrap(self, definition: OpDefinition, op: Op) -> Any:
        """What a method returns: the result, or a tuple of the results or of a list's members."""
        results = op.results
        if len(results) != 1 and not definition.auxiliary_results:
            return results
        if type(results[0].type) is VectorType and op.name != COMBINE:
            return self.create(UNPACK, results[:1]).results
        return results[0]

    def _encode_operands(self, definition: OpDefinition, args: tuple[Any, ...]) -> tuple[Any, ...]:
        shaped = (a.type for a in args if isinstance(a, Value) and isinstance(a.type, TensorType))
        peers = [type.dtype for type in shaped]
        peer = next((dtype for dtype in peers if dtype != "bool"), peers[0] if peers else None)
        return tuple(self._encode(definition.operand_at(i), a, peer) for i, a in enumerate(args))

    def _encode(self, spec: Operand, argument: Any, peer: str | None) -> Value | None:
        """Make the ops for one operand. Python numbers take the dtype `peer` of the others."""
        if argument is None or isinstance(argument, Value):
            return argument
        if spec.kind is Kind.SCALAR:
            dtype = _scalar_dtype(argument, spec.dtype, peer)
            return self.emit("full", shape=[1], value=argument, dtype=dtype, place=CPU).result
        if spec.kind is Kind.INTS:
            return self._encode_ints(argument)
        is_list = isinstance(argument, list | tuple)
        if spec.kind is Kind.TENSORS or (is_list and any(isinstance(a, Value) for a in argument)):
            dtypes = (a.dtype for a in argument if isinstance(a, Value))
            peer = next(dtypes, peer)
            members = [a if isinstance(a, Value) else self._literal(a, peer) for a in argument]
            return self.create(COMBINE, members).result
        return self._literal(argument, None if is_list else peer)

    def _literal(self, data: Any, peer: str | None) -> Value:
        if isinstance(data, np.ndarray | np.generic) or peer is None:
            return self.constant(data)
        if numpy_dtype(peer).kind in "biu" and np.any(np.asarray(data).astype(peer) != data):
            raise TypeCheckError(f"{data!r} is no {peer}, as the other operand is; cast that first")
        return self.constant(data, peer)

    def _encode_ints(self, sizes: Any) -> Value:
        sizes = list(sizes) if isinstance(sizes, Sequence | np.ndarray) else [sizes]
        if not any(isinstance(size, Value) for size in sizes):
            return self.emit("full_int_array", value=sizes).result
        return self.emit("stack", [self._as_size(size) for size in sizes], axis=0).result

    def _as_size(self, size: int | Value) -> Value:
        if not isinstance(size, Value):
            return self.emit("full", shape=[], value=size, dtype="int64", place=CPU).result
        if isinstance(size.type, ShapedType) and size.shape:
            size = self.emit("reshape", size, []).result
        return size if size.dtype == "int64" else self.emit("cast", size, dtype="int64").result


def _method(name: str) -> Callable[..., Any]:
    def method(self: CoreBuilder, /, *args: Any, **kwargs: Any) -> Any:
        definition = DEFINITIONS[name]
        op = self._emit(definition, args, kwargs)
        if len(op.results) == 1 and type(op.results[0].type) is TensorType:
            return op.results[0]
        return self._unwrap(definition, op)

    method.__name__, method.__doc__ = short_name(name), DEFINITIONS[name].kernel.__doc__
    return method


def _complete_operands(
    definition: OpDefinition, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    """Add the operands that are given by name or left to their defaults."""
    name, specs = short_name(definition.name), definition.operands
    if len(args) > len(specs) and not definition.variadic:
        by_name = (
            f"; {', '.join(definition.attributes)} go by name" if definition.attributes else ""
        )
        raise TypeError(f"{name} takes {len(specs)} operands, not {len(args)}{by_name}")
    for spec in specs[len(args) :]:
        if not spec.variadic:
            argument = kwargs.pop(spec.name, spec.default)
            if argument is REQUIRED and not spec.optional:
                raise TypeError(f"{name} needs its operand {spec.name}")
            args += (None if argument is REQUIRED else argument,)
    return args


def declared_tag(definition: OpDefinition, attribute: str, version: int) -> str:
    """The tag that decides how an attribute is rounded in a program of this format version."""
    newest = definition.attributes[attribute].tag
    return tag_in_version(definition.name, attribute, newest, version) or newest


@functools.cache
def _attribute_recipe(definition: OpDefinition, version: int) -> list[tuple[str, Any, Any]]:
    """Each attribute's name, default, and conversion to what this format version can store."""
    return [
        (name, a.default, CONVERTERS[declared_tag(definition, name, version)])
        for name, a in definition.attributes.items()
    ]


def _take_attributes(
    definition: OpDefinition, kwargs: dict[str, Any], version: int
) -> dict[str, Any]:
    """Return every attribute of the op, since Paddle fills in no defaults."""
    attrs = {}
    for name, default, convert in _attribute_recipe(definition, version):
        value = kwargs.pop(name, default)
        if value is REQUIRED:
            near = f", not {next(iter(kwargs))}" if kwargs else ""
            raise TypeError(f"{short_name(definition.name)} needs its attribute {name}{near}")
        try:
            attrs[name] = convert(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{short_name(definition.name)}: attribute {name}: {error}") from None
    for name, value in kwargs.items() if kwargs else ():
        if name not in ANNOTATIONS:
            hint = suggestion(name, [*definition.attributes, *definition.positions])
            raise TypeError(f"{short_name(definition.name)} has no attribute {name!r}{hint}")
        attrs[name] = value
    return attrs


def _release_tags(op: Op, definition: OpDefinition, program: Program) -> dict[str, str]:
    """The tags of `op` that are those of an earlier release with the same format version.

    Paddle 3.3.0 stores the epsilon of `group_norm` as f32 and 3.3.1 as f64. Each needs its own.
    """
    if not op.tags or op.program is not program:
        return {}
    return {
        name: tag
        for name, a in definition.attributes.items()
        if (tag := op.tags.get(name, "")) == tag_in_version(op.name, name, a.tag, 1)
        and tag != tag_in_version(op.name, name, a.tag, program.version)
    }


def _scalar_dtype(number: Any, usual: str | None, peer: str | None) -> str:
    """Paddle's dtype for a number operand, or a wider one where that would lose what matters."""
    if isinstance(scalar(number), complex):
        return "complex128"
    is_size = peer is None and isinstance(number, int)
    needs_digits = is_size or peer in ("float64", "complex128", "int32", "int64")
    if usual == "float32" and needs_digits and round_to_float32(number) != number:
        return "int64" if isinstance(scalar(number), int) else "float64"
    return usual or "float32"


def _as_array(array: ArrayLike, dtype: Any) -> NDArray[Any]:
    if dtype is not None:
        return np.asarray(array, numpy_dtype(dtype_name(dtype)))
    data = np.asarray(array)
    if data.dtype.kind in "OUS":
        raise TypeError(f"a constant is made of numbers, not {array!r}")
    is_python_float = data.dtype == np.float64 and not isinstance(array, np.ndarray | np.generic)
    return data.astype(np.float32) if is_python_float else data


def _repeated_value(data: NDArray[Any]) -> Any:
    """The one value of all elements, if `full` can hold it and is no slower than a parameter."""
    if data.size == 0:
        return 0
    if data.dtype.name not in ("bool", "int32", "int64", "float32", "float64"):
        return None
    first = data.flat[0]
    # Paddle cannot read a NaN attribute back, and mixes up 0.0 and -0.0.
    if data.size > _LONGEST_INT_ARRAY or (data != first).any() or np.signbit(data[data == 0]).any():
        return None
    return first.item()
