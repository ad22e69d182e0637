"""Handing the values of the forward pass to the backward pass.

A value of the top block is simply read again. A nested block pushes what its reverse needs
as one tuple each time it runs, and the reverse pops it. What is overwritten later is copied first.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from passes.gradients.lists import is_list, members
from passes.gradients.sharing import written_names
from passes.gradients.variables import Variables
from rewrite import Builder
from rewrite.analysis import Memory, is_constant, keeps_views
from rewrite.ir import DYNAMIC, PARAMETER, WHILE, Block, Op, Value, copy_ops

Moment = Op | Block
"""A point of the forward pass: just before an op, or at the end of a block."""
Sizes = list[int | Value]


def after(op: Op) -> Moment:
    return op.next or op.block


def start_of(block: Block) -> Moment:
    return block.first or block


class Tape:
    def __init__(self, b: Builder, variables: Variables) -> None:
        self.b, self._variables = b, variables
        self.pushes: dict[Op, Op] = {}
        """The push that feeds each pop."""
        self._pops: dict[Block, Op] = {}
        self._popped: dict[Value, Value] = {}
        self._copies: dict[tuple[Value, Moment], Value] = {}

    def new_stack(self) -> tuple[Value, ...]:
        """A stack, its inlet and its outlet. One serves all runs of a block, however nested."""
        with self.b.at(start_of(self.b.program.block)):
            return self.b.emit("stack_create").results

    @contextmanager
    def replaying(self, block: Block, reverse: Block, stack: tuple[Value, ...]) -> Iterator[None]:
        """Fill the reverse of a nested block inside the `with`."""
        _, inlet, outlet = stack
        with self.b.at(block.terminator or block):
            push = self.b.create("tuple_push", [inlet], {}, [])
        with self.b.inside(reverse):
            pop = self._pops[block] = self.b.create("tuple_pop", [outlet], {}, [])
            self.pushes[pop] = push
            yield

    def recall(self, value: Value, moment: Moment) -> Value:
        """What a tensor or a list of tensors held at that moment."""
        if is_list(value):
            recalled = [self.recall(member, moment) for member in members(value)]
            return self.b.create("combine", recalled).result
        maker, reader = value.op, moment if isinstance(moment, Op) else None
        is_literal = maker is not None and maker.name != PARAMETER and is_constant(value, reader)
        if maker is not None and is_literal and not _is_condition(value):
            return copy_ops([maker], self.b.insertion_point, {})[0].result
        if _may_change(value):
            if (value, moment) not in self._copies:
                self._copies[value, moment] = self._copy(value, moment)
            value = self._copies[value, moment]
        return self.carry(value)

    def shape(self, value: Value, moment: Moment) -> Sizes:
        """The dimensions that a tensor had at that moment; its contents are not kept."""
        if DYNAMIC not in value.shape:
            return list(value.shape)
        with self.b.at(moment):
            measured = self.b.shape64(value)
        sizes = self.carry(measured)
        return [sizes[i] if size == DYNAMIC else size for i, size in enumerate(value.shape)]

    def length(self, array: Value, moment: Moment) -> Value:
        """The length that an array had at that moment."""
        with self.b.at(moment):
            measured = self.b.array_length(array)
        return self.carry(measured)

    def carry(self, value: Value) -> Value:
        """Make a value that is never overwritten visible to the backward pass."""
        pop = self._pops.get(value.block)
        if pop is None:
            return value
        if value not in self._popped:
            program, push = self.b.program, self.pushes[pop]
            program.set_operands(push, [*push.operands, value])
            self._popped[value] = program.add_result(pop, value.type)
        return self._popped[value]

    def _copy(self, value: Value, moment: Moment) -> Value:
        """Paddle orders a read only against the writes that use the same name.

        So the copy is the maximum over all such names, which hold the same numbers.
        """
        names = written_names(self._variables, value, moment) if isinstance(moment, Op) else []
        either = self.b.logical_or if value.dtype == "bool" else self.b.maximum
        with self.b.at(moment):
            return functools.reduce(either, names, value) if names else self.b.assign(value)


def _may_change(value: Value) -> bool:
    """A write through a view counts too: reading its base afterwards would be a view hazard."""
    is_written = Memory.of(value.program).is_written(value)
    return is_written or _is_condition(value) or not keeps_views(value, value, None)


def _is_condition(value: Value) -> bool:
    """Paddle overwrites a loop's first condition with each next one."""
    return value.dtype == "bool" and any(op.name == WHILE and not i for op, i in value.uses)
