"""The types of a whole program, as a fixed point over its loops, arrays and stacks.

Whatever gets values from several places (a loop argument, an array, a place in a stack's tuples,
the target of `assign_out_`) has a cell, which holds the join of all that has reached it. The
program is swept in order until no cell widens after it was read. A cell only ever widens, so the
sweeps are few however deep the loops nest, and a program without cells takes one.
"""

import dataclasses
import enum
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.array_contents import (
    ARRAY_LENGTH,
    ARRAY_TO_TENSOR,
    ARRAY_WRITE,
    CREATE_ARRAY,
    exact_joined_types,
)
from rewrite.analysis.inference import infer_results
from rewrite.analysis.traversal import values_read
from rewrite.errors import TypeCheckError
from rewrite.ir import (
    DYNAMIC,
    IF,
    INPUTS,
    NULL,
    PARAMETER,
    UNDEFINED,
    WHILE,
    YIELD,
    Block,
    Op,
    Program,
    ShapedType,
    StackType,
    TensorArrayType,
    TensorType,
    Type,
    Value,
    join,
)
from rewrite.ops import DEFINITIONS, CannotInfer
from rewrite.ops.arrays import UNKNOWN_DIMS

TUPLE_PUSH = "cf.tuple_push"
TUPLE_POP = "cf.tuple_pop"
_SOURCES = (PARAMETER, *INPUTS)
# What a malformed op makes inference raise; our own errors are ValueErrors.
MALFORMED = (ValueError, TypeError, LookupError)


class Gap(enum.Enum):
    """Why a value has no type to rely on."""

    UNREACHED = enum.auto()  # nothing has flowed here yet, so it adds nothing to a join
    UNKNOWN = enum.auto()  # not even the rank can be proved


Fact = Type | Gap
TypeRule = Callable[[Op, TensorType], TensorType]


def infer_program(
    program: Program, special: Mapping[str, TypeRule] | None = None
) -> tuple[dict[Value, Type | None], dict[Op, str]]:
    """Return what is proved of the values whose state would change, and the ops that are wrong.

    None stands for a value that cannot be trusted. The program is left as it was.
    `special` has, by the name of an op, what gives its type from the one that is proved.
    """
    flow = _Flow(program)
    for name, rule in (special or {}).items():
        flow.special[name] = functools.partial(flow.refine, rule)
    try:
        flow.run()
        return flow.findings(), flow.errors
    finally:
        for value, (type, trusted) in flow.declared.items():
            value.type, value.trusted = type, trusted


class _Flow:
    """Type rules read `value.type`, so sweeps change the values; `declared` is what they were."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.declared: dict[Value, tuple[Type, bool]] = {}
        self.errors: dict[Op, str] = {}
        self.cells: dict[Hashable, Fact] = {}
        self.consulted: set[Hashable] = set()
        self.gaps: dict[Value | None, Gap] = {}
        self.stable = False
        self.has_arrays = False
        self.special: dict[str, Callable[[Op], None]] = {
            **dict.fromkeys(_SOURCES, self._source),
            IF: self._if,
            WHILE: self._while,
            YIELD: lambda op: None,
            TUPLE_PUSH: self._push,
            TUPLE_POP: self._pop,
            CREATE_ARRAY: self._create_array,
            ARRAY_LENGTH: lambda op: self._assign(op.result, TensorType("int64", (1,))),
            ARRAY_WRITE: self._array_write,
            "pd_op.assign_out_": self._overwrite,
            "pd_op.assign_value_": self._overwrite,
        }

    def run(self) -> None:
        while not self.stable:
            self.stable = True
            self.consulted.clear()
            self._block(self.program.block)

    def findings(self) -> dict[Value, Type | None]:
        found: dict[Value, Type | None] = {}
        for value, before in self.declared.items():
            is_empty = self.gaps.get(value) is Gap.UNREACHED and _is_array(value)
            trusted = value.trusted or is_empty
            if (value.type, trusted) != before:
                found[value] = value.type if trusted else None
        return found

    def _block(self, block: Block) -> None:
        special, cells, gaps = self.special, self.cells, self.gaps
        for op in block.ops:
            if op.name in special or op.name not in DEFINITIONS:
                self._special(op)
            elif gaps and (op in self.errors or not gaps.keys().isdisjoint(op.operands)):
                self._give(op, self._infer(op))
            else:
                try:
                    (type,) = infer_results(DEFINITIONS[op.name], op.operands, op.attrs)
                    (result,) = op.results
                except MALFORMED:  # or it has several results
                    self._give(op, self._infer(op))
                    continue
                # Nearly every op ends here: its one result has the right type already.
                is_right = type is result.type and result.trusted
                if not is_right or (cells and (result in cells or self.has_arrays)):
                    self._give(op, self._infer(op))

    def _special(self, op: Op) -> None:
        definition = DEFINITIONS.get(op.name)
        if definition is not None and definition.accepts_count(len(op.operands)):
            try:
                return self.special[op.name](op)
            except MALFORMED:
                pass  # the verifier reports it
        return self._opaque(op)

    # Ordinary ops

    def _infer(self, op: Op) -> Sequence[Fact] | None:
        """A fact for each result; None when the op has no type rule."""
        definition = DEFINITIONS[op.name]
        if definition.infer is None or not definition.accepts_count(len(op.operands)):
            return None
        gaps = [self.gaps[value] for value in op.operands if value in self.gaps]
        gap = Gap.UNREACHED if Gap.UNREACHED in gaps else Gap.UNKNOWN
        try:
            if not gaps:  # else an earlier error stands: it may be what made a loop's gap
                self.errors.pop(op, None)
                exact = exact_joined_types(op) if op.name == ARRAY_TO_TENSOR else None
                return exact or infer_results(definition, op.operands, op.attrs)
        except CannotInfer:
            pass
        except MALFORMED as error:
            is_ours = isinstance(error, TypeCheckError)
            self.errors[op] = str(error) if is_ours else f"{op.short_name}: {error}"
        return [gap] * len(op.results)

    def _give(self, op: Op, facts: Sequence[Fact] | None) -> None:
        if facts is None:
            return self._opaque(op)
        auxiliary = DEFINITIONS[op.name].auxiliary_results
        for result in op.results:
            fact = facts[result.index] if result.index < len(facts) else NULL
            declared = self._declared(result)
            if declared is NULL:
                continue
            # Paddle's releases differ on the results that nobody reads, so those stay.
            is_spare = fact is NULL or (auxiliary and result.index > 0)
            if is_spare and not result.use_count and not isinstance(fact, Gap):
                fact = declared
            self._assign(result, Gap.UNKNOWN if fact is NULL else fact)
        return None

    def refine(self, rule: TypeRule, op: Op) -> None:
        facts = self._infer(op) or ()
        self._give(op, [rule(op, f) if isinstance(f, TensorType) else f for f in facts])

    def _source(self, op: Op) -> None:
        for result in op.results:
            if not result.trusted or result in self.cells or type(result.type) is not TensorType:
                self._assign(result, self._declared(result))

    def _opaque(self, op: Op) -> None:
        """Paddle declared the types of this op from those of its operands, which must hold."""
        read = values_read(op)
        for value in read:
            if _is_array(value) and op.name not in DEFINITIONS:
                self._assign(value, Gap.UNKNOWN)
            elif isinstance(value.type, StackType):
                self._widen(self._group(value), Gap.UNKNOWN)
        arguments = [argument for block in op.blocks for argument in block.arguments]
        self._keep_if_confirmed(arguments, read)
        for block in op.blocks:
            self._block(block)
            read += [value for value in _yielded(block) if value is not None]
        self._keep_if_confirmed(op.results, read)

    def _keep_if_confirmed(self, values: Iterable[Value], sources: list[Value]) -> None:
        confirmed = all(v.trusted and _implies(v.type, self._declared(v)) for v in sources)
        for value in values:
            type, was_trusted = self.declared.get(value, (value.type, value.trusted))
            self._assign(value, type if confirmed and was_trusted else Gap.UNKNOWN)

    # Ops whose values meet

    def _if(self, op: Op) -> None:
        self._check_condition(op, op.operand(0))
        for block in op.blocks:
            self._block(block)
        sides = (block.yielded for block in op.blocks)
        for result, first, second in zip(op.results, *sides, strict=True):
            self._check_dtypes(op, "its branches yield", first, second)
            self._assign(result, _join(self._fact(first), self._fact(second)))

    def _while(self, op: Op) -> None:
        (body,) = op.blocks
        condition, *nexts = body.yielded
        inits = [op.operand(i) for i in range(1, len(op.operands))]
        carried = list(zip(inits, body.arguments, nexts, op.results, strict=True))
        for init, argument, _, _ in carried:
            self._widen(argument, self._fact(init))
            self._assign(argument, self._consult(argument))
        self._block(body)
        for init, argument, following, result in carried:
            self._check_dtypes(op, "one carried value is", init, following)
            self._widen(argument, self._fact(following))
            self._assign(result, self._consult(argument))
        self._check_condition(op, op.operand(0))
        self._check_condition(op, condition)

    def _push(self, op: Op) -> None:
        stack, count = self._group(op.operand(0)), len(op.operands) - 1
        for i in range(count):
            self._widen((stack, count, i), self._fact(op.operand(i + 1)))

    def _pop(self, op: Op) -> None:
        stack = self._group(op.operand(0))
        for result in op.results:
            pushed = self._consult((stack, len(op.results), result.index))
            self._assign(result, _join(pushed, self._consult(stack)))

    def _create_array(self, op: Op) -> None:
        self._assign(op.result, Gap.UNREACHED)

    def _array_write(self, op: Op) -> None:
        array, x, i = (op.operand(position) for position in range(3))
        fact = self._fact(x)
        if isinstance(fact, TensorType) and i.trusted:
            dtype = self._declared_dtype(array)
            try:
                types = (TensorArrayType(dtype), fact, i.type)
                DEFINITIONS[ARRAY_WRITE].infer_types(types, op.attrs)
            except TypeCheckError as error:
                self.errors[op] = str(error)
        if isinstance(fact, Type):
            is_tensor = isinstance(fact, TensorType) and op not in self.errors
            fact = TensorArrayType(x.dtype, x.shape) if is_tensor else Gap.UNKNOWN
        self._assign(op.result, fact)

    def _overwrite(self, op: Op) -> None:
        """The target takes the shape of what is written, under each name that it has had."""
        facts = self._infer(op)
        assert facts is not None
        written = self._fact(op.operand(0)) if len(op.operands) > 1 else facts[0]
        target: Value | None = op.operands[-1]
        while target is not None:
            fact = self._fact(target)
            if _join(fact, written) is not fact:
                self._widen(target, written)
                self.stable = False
            target = _overwritten(target)
        self._assign(op.result, _join(written, self._fact(op.operand(len(op.operands) - 1))))

    def _check_condition(self, op: Op, condition: Value) -> None:
        type = condition.type
        if not condition.trusted or not isinstance(type, TensorType):
            return
        if type.dtype != "bool" or type.size not in (1, None):
            self.errors[op] = f"{op.short_name}: a condition is one bool, not {type}"

    def _check_dtypes(self, op: Op, what: str, first: Value, second: Value) -> None:
        a, b = self._fact(first), self._fact(second)
        if isinstance(a, TensorType) and isinstance(b, TensorType) and a.dtype != b.dtype:
            self.errors[op] = f"{op.short_name}: {what} {a.dtype} and {b.dtype}"

    # Cells and values

    def _widen(self, cell: Hashable, fact: Fact) -> bool:
        before = self.cells.get(cell, Gap.UNREACHED)
        after = self.cells[cell] = _join(before, fact)
        if after is not before and cell in self.consulted:
            self.stable = False
        return after is not before

    def _consult(self, cell: Hashable) -> Fact:
        self.consulted.add(cell)
        return self.cells.get(cell, Gap.UNREACHED)

    def _group(self, value: Value) -> Hashable:
        """The cell that all names of an array or of a stack have in common."""
        return "group", Memory.of(self.program).aliases(value)[0]

    def _fact(self, value: Value) -> Fact:
        return self.gaps.get(value, value.type)

    def _declared(self, value: Value) -> Type:
        return self.declared[value][0] if value in self.declared else value.type

    def _declared_dtype(self, value: Value) -> str:
        type = self._declared(value)
        return type.dtype if isinstance(type, ShapedType) else UNDEFINED

    def _assign(self, value: Value, fact: Fact) -> None:
        if _is_array(value):
            return self._assign_array(value, fact)
        if value in self.cells:
            fact = _join(fact, self.cells[value])
            if value.op and value.op.name in _SOURCES and fact is not self._declared(value):
                fact = Gap.UNKNOWN
        return self._set(value, fact)

    def _assign_array(self, array: Value, fact: Fact) -> None:
        self.has_arrays = True
        cell = self._group(array)
        if isinstance(fact, Type) and not _has_known_elements(fact):
            fact = Gap.UNKNOWN
        changed = self._widen(cell, fact)
        for name in Memory.of(self.program).aliases(array) if changed else (array,):
            if _is_array(name) and name.owner.program is not None:
                self._set(name, self._consult(cell))

    def _set(self, value: Value, fact: Fact) -> None:
        declared, _ = self.declared.setdefault(value, (value.type, value.trusted))
        if isinstance(fact, Gap):
            self.gaps[value] = fact
            value.type, value.trusted = declared, False
        else:
            self.gaps.pop(value, None)
            value.type, value.trusted = _restated(value, declared, fact), True


def _is_array(value: Value) -> bool:
    return isinstance(value.type, TensorArrayType)


def _has_known_elements(type: Type) -> bool:
    return (
        isinstance(type, TensorArrayType) and type.shape != UNKNOWN_DIMS and type.dtype != UNDEFINED
    )


def _yielded(block: Block) -> tuple[Value | None, ...]:
    return block.terminator.operands if block.terminator else ()


def _overwritten(value: Value) -> Value | None:
    """For the result of an in-place op, the operand of which it is another name."""
    op = value.op
    definition = DEFINITIONS.get(op.name) if op else None
    if op is None or definition is None or not definition.accepts_count(len(op.operands)):
        return None
    effects = definition.effects_for(op.attrs)
    name = effects.shares[value.index] if value.index < len(effects.shares) else None
    return op.operands[definition.positions[name]] if name and name in effects.writes else None


def _join(a: Fact, b: Fact) -> Fact:
    if a is Gap.UNREACHED or b is Gap.UNREACHED:
        return b if a is Gap.UNREACHED else a
    if isinstance(a, Gap) or isinstance(b, Gap):
        return Gap.UNKNOWN
    return join(a, b) or Gap.UNKNOWN


def _implies(exact: Type, loose: Type) -> bool:
    """Whether every value of the first type has the second too."""
    return join(loose, exact) is loose


def _restated(value: Value, declared: Type, inferred: Type) -> Type:
    """The inferred type, with the declared layout, and with the dimensions that a user has set."""
    if inferred is declared:
        return declared
    if not isinstance(inferred, ShapedType) or type(declared) is not type(inferred):
        return inferred
    shape = inferred.shape
    was_set = value.reshaped or (value.op is not None and not value.op.operands)
    if was_set and not _is_array(value) and declared.rank == inferred.rank:
        shape = tuple(
            mine if mine == DYNAMIC or (found == DYNAMIC and value.reshaped) else found
            for mine, found in zip(declared.shape, shape, strict=True)
        )
    return dataclasses.replace(declared, dtype=inferred.dtype, shape=shape)
