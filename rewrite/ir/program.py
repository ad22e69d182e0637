"""A program, and the one door through which it is edited."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from rewrite.errors import StructureError, UsageError, suggestion
from rewrite.ir.copying import flatten, unflatten
from rewrite.ir.graph import GraphStore, connect, disconnect, redirect, replaced
from rewrite.ir.nodes import FETCH, INPUTS, PARAMETER, Block, Op, Value
from rewrite.ir.order import link, unlink
from rewrite.ir.plugins import load_entry_point
from rewrite.ir.types import Type

if TYPE_CHECKING:
    import networkx as nx
    from numpy.typing import NDArray

    from rewrite.ir.operators import OperatorBuilder

# What an edit leaves in the journal: the op or block that it touched, the operands that this had
# before, and the function and arguments that undo it.
Edit = tuple[Op | Block, Sequence[Value | None], Callable[..., object], tuple[Any, ...]]

_NAME_ATTRIBUTES = {PARAMETER: "parameter_name", FETCH: "name", **dict.fromkeys(INPUTS, "name")}


class Program:
    """The ops of one saved model, as a graph and in order.

    `version` is the file format's; a program made from nothing gets 1, which every Paddle 3 reads.
    `op_names` has the full names of the ops that it has, or has had.
    `revision` grows with each edit. Each of `listeners` is called with every op that is inserted,
    moved, changed or erased. Edits cost O(1) for each op and operand that they touch.
    """

    def __init__(self, version: int = 1) -> None:
        self.version = version
        self.trainable = True
        self.float_spellings: dict[
            str, str
        ] = {}  # Python's digits -> the file's, where they differ
        self.block = Block()
        self.block.program = self
        self.op_count = 0
        self.op_names: set[str] = set()
        self.revision = 0
        self.journal: list[Edit] | None = None
        self.listeners: list[Callable[[Op], None]] = []
        self.analyses: dict[type, Any] = {}
        self.builder: OperatorBuilder | None = None
        self.latest_comparison: tuple[Value, int] | None = None  # with the revision after it
        self._store: GraphStore | None = None  # the list of nodes, once `graph` is asked for
        self._walked: tuple[int, list[Op]] = (0, [])  # a revision, and its ops
        self._named: dict[Op, None] = {}
        self._name_counts: dict[str, int] = {}

    # Reading

    @functools.cached_property
    def graph(self) -> nx.MultiDiGraph[Any]:
        """The live, read-only graph. An edge's key is the operand position, its data the value."""
        self._store = GraphStore()
        for op in self.walk():
            self._store.add(op)
        return self._store.as_networkx()

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """A detached copy of the dependence graph, of strings and numbers, to annotate or save."""
        graph: nx.MultiDiGraph[str] = load_entry_point("pirw.display", "networkx")(self)
        return graph

    def walk(self) -> list[Op]:
        """Every op in order, nested ones included; a new list, so edits do not disturb a loop."""
        if self._walked[0] != self.revision:
            self._walked = self.revision, self.block.walk()
        return self._walked[1].copy()

    @property
    def named_ops(self) -> list[Op]:
        """The inputs, parameters and fetches of the top block, in order, without a walk."""
        return sorted((op for op in self._named if op.block is self.block), key=Op.position)

    @property
    def inputs(self) -> dict[str, Value]:
        """The values to feed, by name, in file order."""
        ops = self.named_ops
        return {
            op.attrs["name"]: op.result for op in ops if op.name in INPUTS and not is_stored(op)
        }

    @property
    def fetches(self) -> list[Op]:
        """The fetch ops, in the order of the outputs."""
        fetches = [op for op in self.named_ops if op.name == FETCH]
        return sorted(fetches, key=lambda op: op.attrs.get("col", 0))

    @property
    def outputs(self) -> list[Value]:
        return [op.operand(0) for op in self.fetches]

    @property
    def parameters(self) -> dict[str, Value]:
        """The values that the weights file holds, by name; the data is `value.op.weight`."""
        stored = filter(is_stored, self.named_ops)
        return {op.attrs[_NAME_ATTRIBUTES[op.name]]: op.result for op in stored}

    def get_weight(self, name: str) -> NDArray[Any]:
        """The contents of a parameter, read-only."""
        if (weight := self._parameter(name).weight) is None:
            raise UsageError(f"parameter {name!r} has no weights")
        return weight.array()

    def set_weight(self, name: str, array: NDArray[Any]) -> None:
        """Give a parameter a copy of an array, which must have its dtype and shape."""
        self._parameter(name).weight = np.asarray(array)

    def _parameter(self, name: str) -> Op:
        for op in self._named:
            if op.attrs.get(_NAME_ATTRIBUTES[op.name]) == name and is_stored(op):
                return op
        hint = suggestion(name, self.parameters) or "; `pirw weights` lists them"
        raise UsageError(f"the program has no weight {name!r}{hint}")

    def unique_name(self, base: str) -> str:
        """Reserve a name that no parameter, input or output has had."""
        name = base
        while name in self._name_counts:
            self._name_counts[base] += 1
            name = f"{base}_{self._name_counts[base]}"
        self._name_counts[name] = 0
        return name

    def clone(self) -> Program:
        """Return an independent copy, which shares the (immutable) weights."""
        copy = Program.__new__(Program)
        copy.__setstate__(self.__getstate__())
        return copy

    # Editing ops

    def insert(self, op: Op, where: Op | Block) -> Op:
        """Put a new op before the op `where`, or at the end of the block `where`."""
        if op.program is not None or where.program is not self:
            raise StructureError(f"{op.name} is in a program already, or its place is not")
        for value in op.operands:
            if value is not None and value.owner.program is not self:
                raise StructureError(f"an operand of {op.name} is erased or of another program")
        if isinstance(where, Op):
            link(op, where.block, where)
        else:
            link(op, where, None)
        self._attach(op)
        self.revision += 1
        if self.journal is not None:
            self.journal.append((op, (), self.erase, (op,)))
        return op

    def erase(self, op: Op) -> None:
        """Remove an op whose results are unused, with all that is nested in it."""
        if op.program is not self:
            raise StructureError(f"{op.name} is not in this program")
        for result in op.results:
            if result.use_count:
                user = result.users[0].name
                raise StructureError(f"cannot erase {op.name}: {user} uses its result")
        if self.journal is not None:
            read = (*op.operands, *op.captures()) if op.regions else op.operands
            self.journal.append((op, read, self.insert, (op, op.next or op.block)))
        else:
            op._weight = None  # free it now: an op sits in cycles, which are collected late
        self._detach(op)
        unlink(op)
        self.revision += 1

    def move(self, op: Op, where: Op | Block) -> None:
        """Put an op before the op `where`, or at the end of the block `where`."""
        block, following = (where.block, where) if isinstance(where, Op) else (where, None)
        if op.program is not self or where.program is not self:
            raise StructureError(
                f"cannot move {op.name}: it or its new place is not in the program"
            )
        if op.regions and block.owner and op in (block.owner, *block.owner.ancestors()):
            raise StructureError(f"cannot move {op.name} into itself")
        if following is op:
            return
        self._record(op, op.operands, self.move, op, op.next or op.block)
        disconnect(op)
        unlink(op)
        link(op, block, following)
        connect(op)
        for moved in op.walk():
            self._tell(moved)

    def set_operands(self, op: Op, operands: Iterable[Value | None]) -> None:
        """Give an op other operands; their number may change."""
        operands = tuple(operands)
        for value in operands:
            if value is not None and value.owner.program is not self:
                raise StructureError(f"an operand of {op.name} is erased or of another program")
        if op.program is not self:
            raise StructureError(f"{op.name} is not in this program")
        self.revision += 1
        if self.journal is not None:
            self.journal.append((op, op.operands, self.set_operands, (op, op.operands)))
        disconnect(op)
        op.operands = operands
        connect(op)
        for listener in self.listeners:
            listener(op)

    def set_operand(self, op: Op, position: int, value: Value | None) -> None:
        operands = list(op.operands)
        operands[position] = value
        self.set_operands(op, operands)

    def replace_uses(self, old: Value, new: Value, users: Iterable[Op] | None = None) -> None:
        """Make `users`, by default all of them, read `new` in place of `old`."""
        for user in old.users if users is None else users:
            before = user.operands
            if user.program is not self or new.owner.program is not self or user.regions:
                self.set_operands(user, replaced(before, old, new))
                continue
            self.revision += 1
            if self.journal is not None:
                self.journal.append((user, before, self.set_operands, (user, before)))
            redirect(user, old, new)
            for listener in self.listeners:
                listener(user)

    def set_attrs(self, op: Op, attrs: Mapping[str, Any]) -> None:
        """Give an op other attributes. Those whose value changes lose the file's encoding."""
        kept = (name for name, value in attrs.items() if op.attrs.get(name) is value)
        tags = op.tags and {name: op.tags[name] for name in kept if name in op.tags}
        self._assign(op, op, attrs=dict(attrs), tags=tags)
        self._note_name(op)

    # Editing values

    def set_type(self, value: Value, type: Type, *, reshaped: bool = False) -> None:
        """With `reshaped`, type inference leaves the dynamic dimensions of `type` dynamic."""
        self._assign(value.owner, value, type=type, reshaped=reshaped or value.reshaped)

    def mark(self, value: Value, **marks: bool) -> None:
        """Set a value's `trusted` or `reshaped`. It is no edit if they are so already."""
        if any(getattr(value, name) != flag for name, flag in marks.items()):
            self._assign(value.owner, value, **marks)

    def set_flag(self, value: Value, name: str, flag: bool) -> None:
        """Set a result's `stop_gradient` or `persistable`."""
        if (op := value.op) is None:
            raise StructureError(f"a block argument has no {name}")
        row = tuple(flag if result is value else result._flag(name) for result in op.results)
        self._assign(op, op, flags={**(op.flags or {}), name: row})

    def add_argument(self, block: Block, type: Type) -> Value:
        argument = Value(block, len(block.arguments), type)
        self._assign(block, block, arguments=(*block.arguments, argument))
        return argument

    def erase_argument(self, argument: Value) -> None:
        """Remove an unused block argument; those after it move up."""
        block = argument.block
        self._assign(block, block, arguments=self._without(argument, block.arguments))

    def add_result(self, op: Op, type: Type) -> Value:
        result = Value(op, len(op.results), type)
        flags = op.flags and {name: (*row, False) for name, row in op.flags.items()}
        self._assign(op, op, results=(*op.results, result), flags=flags)
        return result

    def erase_result(self, result: Value) -> None:
        """Remove an unused result; those after it move up."""
        op, i = result.op, result.index
        if op is None:
            raise StructureError("a block argument is no result; use erase_argument")
        flags = op.flags and {name: row[:i] + row[i + 1 :] for name, row in op.flags.items()}
        self._assign(op, op, results=self._without(result, op.results), flags=flags)

    # Undoing

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Undo every edit of the `with` block if it raises. Transactions nest."""
        outer = self.journal
        journal = self.journal = [] if outer is None else outer
        mark = len(journal)
        try:
            yield
        except BaseException:
            self.undo(mark)
            raise
        finally:
            self.journal = outer

    def undo(self, mark: int = 0) -> None:
        """Take back the edits in the journal from `mark` on."""
        journal = self.journal or []
        revision = self.revision - (len(journal) - mark)
        outer, self.journal = self.journal, None
        while len(journal) > mark:
            _, _, reverse, arguments = journal.pop()
            reverse(*arguments)
        self.journal, self.revision = outer, revision
        if self._walked[0] > revision:  # other edits will get that revision
            self._walked = (-1, [])

    # Internals

    def _attach(self, op: Op) -> None:
        op.program = self
        self.op_count += 1
        self.op_names.add(op.name)
        if self._store is not None:
            self._store.add(op)
        connect(op)
        if op.name in _NAME_ATTRIBUTES:
            self._named[op] = None
            self._note_name(op)
        if op.regions:
            for block in op.blocks:
                block.program = self
                for nested in block.ops:
                    self._attach(nested)
        for listener in self.listeners:
            listener(op)

    def _detach(self, op: Op) -> None:
        disconnect(op)
        if op.regions:
            for block in op.blocks:
                for nested in reversed(block.ops):
                    self._detach(nested)
                block.program = None
        if op.name in _NAME_ATTRIBUTES:
            del self._named[op]
        op.program = None
        self.op_count -= 1
        if self._store is not None:
            self._store.remove(op)
        for listener in self.listeners:
            listener(op)

    def _assign(self, node: Op | Block, holder: object, **fields: Any) -> None:
        """Set fields of `holder`, which is `node` or one of its values."""
        before = {name: getattr(holder, name) for name in fields}
        self._record(node, (), functools.partial(self._assign, node, holder, **before))
        for name, value in fields.items():
            setattr(holder, name, value)
        if (op := node if isinstance(node, Op) else node.owner) is not None:
            self._tell(op)

    def _without(self, erased: Value, values: tuple[Value, ...]) -> tuple[Value, ...]:
        if erased not in values or erased.use_count:
            raise StructureError(f"cannot erase {erased!r}: it is in use, or is not there")
        for later in values[erased.index + 1 :]:
            self._record(later.owner, (), setattr, later, "index", later.index)
            later.index -= 1
        return tuple(value for value in values if value is not erased)

    def _record(
        self,
        node: Op | Block,
        operands: Sequence[Value | None],
        reverse: Callable[..., object],
        *arguments: Any,
    ) -> None:
        self.revision += 1
        if self.journal is not None:
            self.journal.append((node, operands, reverse, arguments))

    def _tell(self, op: Op) -> None:
        for listener in self.listeners:
            listener(op)

    def _note_name(self, op: Op) -> None:
        if isinstance(name := op.attrs.get(_NAME_ATTRIBUTES.get(op.name, "")), str):
            self._name_counts.setdefault(name, 0)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.version, self.trainable, dict(self.float_spellings), flatten(self.block.ops)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Program.__init__(self)
        self.version, self.trainable, self.float_spellings, records = state
        unflatten(records, self, self.block)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        return load_entry_point("pirw.display", "notebook")(self)

    def __repr__(self) -> str:
        return f"<Program of {self.op_count} ops, format version {self.version}>"


def is_stored(op: Op) -> bool:
    """Whether the weights file has a record for this op of the top block."""
    if op.name == PARAMETER:
        return op.flags is None or op.result.persistable
    return op.name == "pd_op.data" and op.result.persistable
