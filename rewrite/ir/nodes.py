"""Values, ops and blocks. Read them freely; change them only through `Program`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rewrite.errors import StructureError, TypeCheckError, UsageError
from rewrite.ir.operators import Operators
from rewrite.ir.types import Shape, ShapedType, Type, create_shaped_type
from rewrite.ir.weights import Weight, weight_for

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from rewrite.ir.program import Program

PARAMETER = "builtin.parameter"
COMBINE = "builtin.combine"
UNPACK = "builtin.split"
IF = "pd_op.if"
WHILE = "pd_op.while"
YIELD = "cf.yield"
FETCH = "pd_op.fetch"
INPUTS = ("pd_op.data", "pd_op.feed")

MAX_NESTING = 64

# One node's half of the networkx adjacency: neighbour -> edge key -> edge data.
Adjacency = dict["Op | Block", dict[int, dict[str, "Value"]]]


class Use(NamedTuple):
    """One reading of a value: the op, and the position among its operands."""

    op: Op
    position: int


class Value(Operators):
    """A result of an op or an argument of a block.

    `trusted` is False when type inference could not confirm even the rank of `type`.
    `reshaped` is True after `set_shape`, whose dynamic dimensions then stay dynamic.
    In a program, both are set by `Program.mark`, so that an undo restores them.
    `label` is the name that the text form gave it, if any.
    """

    __slots__ = ("_edge", "index", "label", "owner", "reshaped", "trusted", "type", "use_count")

    def __init__(self, owner: Op | Block, index: int, type: Type) -> None:
        self.owner = owner
        self.index = index
        self.type = type
        self.use_count = 0
        self.trusted = True
        self.reshaped = False
        self.label: str | None = None
        self._edge = {"value": self}  # the data of every edge that carries this value

    @property
    def op(self) -> Op | None:
        """The op that gives this value, or None for a block argument."""
        return self.owner if type(self.owner) is Op else None

    @property
    def block(self) -> Block:
        """The block in which this value is defined."""
        return self.owner if isinstance(self.owner, Block) else self.owner.block

    @property
    def program(self) -> Program:
        if self.owner.program is None:
            raise StructureError(f"{self!r} is not in a program: its op was erased")
        return self.owner.program

    @property
    def uses(self) -> list[Use]:
        """Every operand that names this value; costs the number of uses of its owner."""
        edge = self._edge
        return [
            Use(user, position)
            for user, keyed in self.owner._succ.items()
            if type(user) is Op
            for position, data in keyed.items()
            if data is edge
        ]

    @property
    def users(self) -> list[Op]:
        """The ops that use this value, each once."""
        owner, users = self.owner, []  # loops, since before Python 3.12 a comprehension is a call
        is_only_result = type(owner) is Op and len(owner.results) == 1
        for user in owner._succ:
            if type(user) is Op and (is_only_result or self in user.operands):
                users.append(user)
        return users

    @property
    def dtype(self) -> str:
        return self._shaped_type().dtype

    @property
    def shape(self) -> Shape:
        """The dimensions; -1 is one known only at run time."""
        return self._shaped_type().shape

    @property
    def rank(self) -> int:
        return len(self._shaped_type().shape)

    @property
    def size(self) -> int | None:
        """The number of elements, or None when a dimension is dynamic."""
        return self._shaped_type().size

    @property
    def stop_gradient(self) -> bool:
        return self._flag("stop_gradient")

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        self.program.set_flag(self, "stop_gradient", stop)

    @property
    def persistable(self) -> bool:
        return self._flag("persistable")

    def set_shape(self, shape: Iterable[int]) -> None:
        """Declare other dimensions. One set to -1 is read at run time, and no pass folds it."""
        self.program.set_type(self, create_shaped_type(self.type, shape), reshaped=True)

    def _shaped_type(self) -> ShapedType:
        if not isinstance(self.type, ShapedType):
            raise TypeCheckError(f"a value of type {self.type} has no dtype and no shape")
        return self.type

    def _flag(self, name: str) -> bool:
        op = self.op
        flags = op.flags.get(name, ()) if op and op.flags else ()
        return self.index < len(flags) and flags[self.index]

    def __bool__(self) -> bool:
        """True, so that `if operand` tests for presence; but `if x > 0` is refused."""
        program = self.owner.program
        if program is not None and program.latest_comparison == (self, program.revision):
            raise TypeError("a comparison has no truth before the run; use b.cond or b.where")
        return True

    def __deepcopy__(self, memo: object) -> Value:
        return self  # networkx deep-copies edge data, and a copied graph is about the same values

    def __repr__(self) -> str:
        owner = self.op.short_name if self.op else "block"
        return f"<Value {self.label or f'{owner}#{self.index}'}: {self.type}>"


class Op:
    """One operation. `name` is Paddle's, and an operand is None where it is absent.

    `program` is None before the op is inserted and after it is erased.
    `origin` names the rule that made the op.
    `tags` and `flags` hold how a file encoded the attributes, and the results' `stop_gradient`
    and `persistable`. For a new op they are None, and the writer chooses.
    """

    __slots__ = (
        *("name", "operands", "results", "attrs", "regions", "_weight", "origin", "tags", "flags"),
        *("program", "block", "previous", "next", "_order", "_succ", "_pred"),
    )

    block: Block
    previous: Op | None
    next: Op | None
    _order: int

    def __init__(
        self,
        name: str,
        operands: Sequence[Value | None] = (),
        attrs: Mapping[str, Any] | None = None,
        result_types: Sequence[Type] = (),
        regions: Sequence[Sequence[Block]] = (),
    ) -> None:
        self.name = name
        self.operands = tuple(operands)
        self.attrs: Mapping[str, Any] = {} if attrs is None else attrs
        if len(result_types) == 1:  # by far the most common, and a loop costs as much as the rest
            self.results: tuple[Value, ...] = (Value(self, 0, result_types[0]),)
        else:
            self.results = tuple([Value(self, i, type) for i, type in enumerate(result_types)])
        self.regions: tuple[tuple[Block, ...], ...] = ()
        self._weight: Weight | None = None
        self.origin: str | None = None
        self.tags: Mapping[str, str] | None = None
        self.flags: Mapping[str, tuple[bool, ...]] | None = None
        self.program: Program | None = None
        self._succ: Adjacency = {}
        self._pred: Adjacency = {}
        if regions:
            self.regions = tuple(map(tuple, regions))
            for block in self.blocks:
                block.owner = self

    @property
    def weight(self) -> Weight | None:
        """The data of a parameter or a stored input. Assign an array to replace it."""
        return self._weight

    @weight.setter
    def weight(self, data: Weight | NDArray[Any] | None) -> None:
        if data is None or isinstance(data, Weight):
            self._weight = data
        elif self.name not in (PARAMETER, *INPUTS):
            raise UsageError(f"only a parameter has a weight, and this is a {self.short_name}")
        else:
            name = self.attrs.get("parameter_name", self.attrs.get("name"))
            weight = weight_for(str(name), self.result._shaped_type(), data)
            if self.program is None:
                self._weight = weight
            else:
                self.program._assign(self, self, _weight=weight)

    @property
    def short_name(self) -> str:
        """The name that the text form, patterns and the builder use."""
        return short_name(self.name)

    @property
    def result(self) -> Value:
        """The first result."""
        return self.results[0]

    @property
    def blocks(self) -> list[Block]:
        return [block for region in self.regions for block in region]

    @property
    def parent(self) -> Op | None:
        """The op in whose region this one is."""
        return self.block.owner

    def operand(self, position: int) -> Value:
        """Return an operand that must be present."""
        value = self.operands[position]
        if value is None:
            raise StructureError(f"operand {position} of {self.name} is absent")
        return value

    def ancestors(self) -> Iterator[Op]:
        """The ops around this one, innermost first."""
        parent = self.block.owner
        while parent is not None:
            yield parent
            parent = parent.block.owner

    def position(self) -> tuple[int, ...]:
        """A key that sorts ops as `walk` gives them. It holds until the next insert or move."""
        if self.block.owner is None:
            return (self._order,)
        owner = self.block.owner
        return (*owner.position(), owner.blocks.index(self.block), self._order)

    def comes_before(self, other: Op) -> bool:
        """Whether `walk` gives this op first; O(1) within a block."""
        if self.block is other.block:
            return self._order < other._order
        return self.position() < other.position()

    def walk(self) -> list[Op]:
        """This op, then those nested in it, in order."""
        return [self, *(op for block in self.blocks for op in block.walk())]

    def captures(self) -> list[Value]:
        """The outer values that this op's regions read, in order of first use."""
        nested = self.walk()[1:]
        inside = {*nested, *self.blocks, *(block for op in nested for block in op.blocks)}
        read = (value for op in nested for value in op.operands if value is not None)
        return list(dict.fromkeys(value for value in read if value.owner not in inside))

    def __repr__(self) -> str:
        return f"<Op {self.name}>"


class Block:
    """A list of ops in the order in which they run. `owner` is None for the top block."""

    __slots__ = ("_pred", "_succ", "arguments", "first", "last", "owner", "program")

    def __init__(self, argument_types: Sequence[Type] = ()) -> None:
        self.arguments = tuple(Value(self, i, type) for i, type in enumerate(argument_types))
        self.owner: Op | None = None
        self.program: Program | None = None
        self.first: Op | None = None
        self.last: Op | None = None
        self._succ: Adjacency = {}
        self._pred: Adjacency = {}

    @property
    def ops(self) -> list[Op]:
        """The ops as they are now: a new list, so it is safe to edit while looping over it."""
        ops = []
        op = self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def terminator(self) -> Op | None:
        """The closing yield, which a branch without results may lack."""
        return self.last if self.last is not None and self.last.name == YIELD else None

    @property
    def yielded(self) -> list[Value]:
        end = self.terminator
        return [end.operand(i) for i in range(len(end.operands))] if end else []

    def walk(self) -> list[Op]:
        """Every op in order, each before those nested in it; a new list."""
        ops = []
        op = self.first
        while op is not None:
            ops.append(op)
            if op.regions:
                for block in op.blocks:
                    ops += block.walk()
            op = op.next
        return ops

    def contains(self, op: Op) -> bool:
        """Whether `op` is in this block, at any depth."""
        return op.block is self or any(outer.block is self for outer in op.ancestors())

    def __repr__(self) -> str:
        return f"<Block of {self.owner.name if self.owner else 'the program'}>"


@functools.lru_cache(maxsize=4096)
def short_name(name: str) -> str:
    """Drop the dialect, unless that would be ambiguous."""
    dialect, _, rest = name.partition(".")
    if dialect == "pd_op":
        return name if rest in _OTHER_DIALECTS or "." in rest else rest
    return rest if _OTHER_DIALECTS.get(rest) == name else name


def full_name(name: str) -> str:
    """The inverse of `short_name`."""
    return name if "." in name else _OTHER_DIALECTS.get(name) or f"pd_op.{name}"


_OTHER_DIALECTS = {
    name.partition(".")[2]: name
    for name in (
        *(PARAMETER, COMBINE, YIELD),
        *("cf.stack_create", "cf.tuple_push", "cf.tuple_pop", "cf.has_elements"),
    )
}


def is_visible(value: Value, at: Op) -> bool:
    """Whether `value` is defined before `at`, in its block or in one around it."""
    owner = value.owner
    if owner.program is not at.program:
        return False
    if type(owner) is Op and owner.block is at.block:
        return owner._order < at._order
    if isinstance(owner, Block):
        return owner.contains(at)
    outer: Op | None = at
    while outer is not None and outer.block is not owner.block:
        outer = outer.block.owner
    return outer is not None and owner._order < outer._order
