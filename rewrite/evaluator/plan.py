"""Lowering a program, once, to steps that read and write numbered slots.

Sharing memory is sharing a numpy array. A value that some op may write is *mutable*: it gets an
array of its own, and what is computed from it is copied. All other values are never changed, so
kernels may hand views of them around freely.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.analysis import Memory, verify
from rewrite.errors import EvaluationError
from rewrite.evaluator import steps
from rewrite.evaluator.probes import Probe
from rewrite.evaluator.steps import Body, Kernel, Slots, Step
from rewrite.ir import (
    COMBINE,
    FETCH,
    IF,
    INPUTS,
    PARAMETER,
    UNPACK,
    WHILE,
    YIELD,
    Block,
    Op,
    Program,
    TensorArrayType,
    TensorType,
    Value,
    is_stored,
)
from rewrite.ops import DEFINITIONS, Kind
from rewrite.ops.definition import as_literal
from rewrite.ops.namespaces import on_host
from rewrite.ops.schema import REQUIRED

ABSENT = 0  # the slot that always holds None

_LITERALS = ("pd_op.full", "pd_op.full_int_array", "pd_op.assign_value")
_HANDLES = (COMBINE, UNPACK, "cf.stack_create")  # their results are their operands, or each other
# Their result is their target by another name, and both take the new shape. Other in-place results
# only share their operand's memory.
_CONDITIONS = (TensorType("bool", ()), TensorType("bool", (1,)))
_RESIZING = ("pd_op.assign_out_", "pd_op.assign_value_")
_TWO_TENSORS = [Kind.TENSOR, Kind.TENSOR]
_LARGEST_KEPT_LITERAL = 4096
_LARGEST_UNFREED = 64  # elements; to free less costs more than it gains


class Plan:
    """The steps of a program, and where they keep its values.

    `template` is the slots before a run, with the constants in place. `outputs` are the slots
    that hold a private copy of each fetched value after it.
    """

    def __init__(
        self,
        program: Program,
        fetch: Sequence[Value] | None,
        eager: bool,
        max_iterations: int,
        probes: Sequence[Probe],
        keep_state: bool = False,
    ) -> None:
        verify(program)
        self.fetched = _fetched_values(program, fetch)
        top = program.block.ops if fetch is None else _ops_needed_for(program, self.fetched)
        self.ops = [inner for op in top for inner in (op.walk() if op.regions else (op,))]
        _require_kernels(self.ops)
        self.template: Slots = [None]
        self.slots: dict[Value, int] = {}
        self.inputs: dict[str, int] = {}
        self.constants: set[Value] = set()
        self.freed: dict[Op, list[int]] = {}
        self.mutable = _mutable_values(program, self.ops, eager)
        self.outputs = [self._new_slot() for _ in self.fetched]
        self._copies_for: dict[Value, list[int]] = {}
        for value, slot in zip(self.fetched, self.outputs, strict=True):
            self._copies_for.setdefault(value, []).append(slot)
        self._conditions = {op.operand(0) for op in self.ops if op.name == WHILE}
        self._eager, self._keep_state = eager, keep_state
        self._max_iterations = max_iterations
        self._probes = probes
        self.body = self._lower_block(program.block, top, ABSENT)

    # Slots

    def _new_slot(self, contents: Any = None) -> int:
        self.template.append(contents)
        return len(self.template) - 1

    def _allot(self, values: Sequence[Value]) -> int:
        """Give values neighbouring slots, and return the first."""
        start = len(self.template)
        for value in values:
            self.slots[value] = self._new_slot()
        return start

    def _sources(self, op: Op) -> list[int]:
        return [ABSENT if value is None else self.slots[value] for value in op.operands]

    # Blocks

    def _lower_block(self, block: Block, ops: Sequence[Op], destination: int) -> Body:
        """`destination` is the first of the slots that the block's yield writes."""
        first_local = len(self.template)
        prologue = self._snapshots(block.arguments)
        if block.owner is not None:
            prologue += [_entering(probe, block) for probe in self._probes]
        lowered = {op: self._lower_op(op, destination) + self._epilogue(op) for op in ops}
        self._plan_frees(ops, first_local)
        body: Body = dict.fromkeys(prologue, block.owner) if block.owner else {}
        for op, own_steps in lowered.items():
            for step in own_steps:
                body[step] = op
            if op in self.freed:
                body[steps.free(self.freed[op])] = op
        return body

    def _plan_frees(self, ops: Sequence[Op], first_local: int) -> None:
        """Free each of a block's own values after the last op that uses it, at any depth."""
        last_use: dict[int, Op] = {}
        own: dict[int, None] = {}
        for op in ops:
            for inner in op.walk() if op.regions else (op,):
                members = (v for combine in self._stale_lists(inner) for v in combine.operands)
                for value in (*inner.operands, *inner.results, *(members if self.mutable else ())):
                    if value is not None:
                        last_use[self.slots[value]] = op
            for value in op.results:
                if self.slots[value] >= first_local and self._is_worth_freeing(value):
                    own[self.slots[value]] = None
        self._free_after(ops, own, last_use)

    def _free_after(self, ops: Sequence[Op], own: dict[int, None], last_use: dict[int, Op]) -> None:
        for slot in own:
            self.freed.setdefault(last_use[slot], []).append(slot)

    def _is_worth_freeing(self, value: Value) -> bool:
        size = value.type.size if isinstance(value.type, TensorType) else None
        return value not in self.constants and (size is None or size > _LARGEST_UNFREED)

    def _epilogue(self, op: Op) -> list[Step]:
        added = self._snapshots(op.results)
        for probe in self._probes:
            if probe.watches(op):
                added.append(_watching(probe, op, [self.slots[value] for value in op.results]))
        return added

    def _snapshots(self, values: Sequence[Value]) -> list[Step]:
        return [
            steps.snapshot(self.slots[value], target)
            for value in values
            for target in self._copies_for.get(value, ())
        ]

    # Ops

    def _lower_op(self, op: Op, destination: int) -> list[Step]:
        if op.name == YIELD:
            return (
                [self._hand_on(op.operands, self._sources(op), destination)] if op.operands else []
            )
        if op.name == IF:
            start = self._allot(op.results)
            bodies = [self._lower_block(block, block.ops, start) for block in op.blocks]
            return [steps.branch(self._sources(op)[0], *bodies)]
        if op.name == WHILE:
            return self._lower_loop(op)
        if op.name == FETCH:
            self.slots[op.result] = self._sources(op)[0]
            return []
        if op.name == PARAMETER or op.name in INPUTS:
            return self._lower_source(op)
        if self._keep_as_constant(op):
            return []
        return [*map(self._lower_call, self._stale_lists(op)), self._lower_call(op)]

    def _stale_lists(self, op: Op) -> list[Op]:
        """The combines to run again for an op: a member may have been resized since."""
        makers = (value.op for value in op.operands if value in self.mutable)
        return [maker for maker in makers if maker is not None and maker.name == COMBINE]

    def _lower_loop(self, op: Op) -> list[Step]:
        block = op.blocks[0]
        first = self._sources(op)
        self._allot(op.results)
        condition = self._new_slot()
        self._allot(block.arguments)  # right after the condition, as the yield lists them
        body = self._lower_block(block, block.ops, condition)
        if self._is_read_again(op):  # Paddle leaves each next condition in the first one's variable
            body[steps.replace(condition, self.slots[op.operand(0)])] = op
        lowered = [
            self._hand_on(op.operands, first, condition),
            *self._repeat(op, condition, body),
        ]
        if op.results:
            last = [self.slots[value] for value in block.arguments]
            lowered.append(self._hand_on(block.arguments, last, self.slots[op.result]))
            lowered.append(steps.free(last))
        return lowered

    def _repeat(self, loop: Op, condition: int, body: Body) -> list[Step]:
        return [steps.loop(condition, body, self._max_iterations)]

    def _is_read_again(self, loop: Op) -> bool:
        """Whether anything can see what becomes of a loop's first condition."""
        first = loop.operand(0)
        if self.slots[first] == self.slots[loop.blocks[0].yielded[0]]:
            return False
        is_renamed = first.op is not None and first.op.name in _RESIZING
        return first.use_count > 1 or first.block is not loop.block or is_renamed

    def _hand_on(self, values: Sequence[Value | None], sources: Sequence[int], start: int) -> Step:
        arrays = [
            target
            for target, (value, source) in enumerate(zip(values, sources, strict=True), start)
            if value is not None and isinstance(value.type, TensorArrayType) and source != target
        ]
        return steps.hand_on(sources, start, arrays)

    def _lower_source(self, op: Op) -> list[Step]:
        slot = self._allot(op.results)
        if op.name in INPUTS and not is_stored(op):
            name = op.attrs["name"]
            fed = self.inputs[name] = self.inputs.get(name) or self._new_slot()
            if op.result in self.mutable:
                return [steps.snapshot(fed, slot)]
            return [steps.hand_on([fed], slot, ())]
        # A parameter that is not stored is scratch space, such as the dropout state of an rnn.
        data = np.zeros(0, np.uint8) if op.weight is None else op.weight.array()
        if self._keep_state and op.result in self.mutable:
            self.template[slot] = steps.private_copy(data)  # all runs write this one array
            return []
        if op.result in self.mutable or op.result in self._conditions:
            return [steps.snapshot(self._new_slot(data), slot)]
        self.template[slot] = data
        self.constants.add(op.result)
        return []

    def _keep_as_constant(self, op: Op) -> bool:
        """Compute a small literal, or a list of constants, now if nothing writes it."""
        if op.name in _LITERALS:
            shape = op.attrs.get("shape", ())
            if min(shape, default=0) < 0 or math.prod(shape) > _LARGEST_KEPT_LITERAL:
                return False
        elif op.name != COMBINE or not self.constants.issuperset(op.operands):
            return False
        if op.result in self.mutable or op.result in self._conditions:
            return False
        try:
            operands = [self.template[self.slots[op.operand(i)]] for i in range(len(op.operands))]
            (contents,) = DEFINITIONS[op.name].run(operands, op.attrs)
        except (ValueError, TypeError, OverflowError):
            return False  # it fails again, with a full message, if it is ever reached
        if isinstance(contents, np.ndarray):
            contents.flags.writeable = False
        self.slots[op.result] = self._new_slot(contents)
        self.constants.add(op.result)
        return True

    def _lower_call(self, op: Op) -> Step:
        definition = DEFINITIONS[op.name]
        effects = definition.effects_for(op.attrs)
        kernel, sources = self._bind(op)
        shared = {
            index: sources[definition.positions[name]]
            for index, name in enumerate(effects.shares[: len(op.results)])
            if name is not None and sources[definition.positions[name]] != ABSENT
        }
        is_view = self._eager and definition.view
        stored = shared if effects.stores and not is_view else {}
        for index, result in enumerate(op.results):
            if index in stored and op.name in _RESIZING:
                self.slots[result] = stored[index]
            elif result not in self.slots:
                self.slots[result] = self._new_slot()
        targets = [self.slots[result] for result in op.results]
        copied = []
        if self.mutable and not is_view and op.name not in _HANDLES:
            reads_mutable = not self.mutable.isdisjoint(op.operands)
            copied = [
                index
                for index, result in enumerate(op.results)
                if index not in shared and (reads_mutable or result in self.mutable)
            ]
        if len(targets) == 1 and not stored:
            takes_two = [operand.kind for operand in definition.operands] == _TWO_TENSORS
            # A written value must be laid out in order, as a loop's condition always is.
            is_condition = op.result.type in _CONDITIONS
            if copied and takes_two and (is_condition or op.result not in self.mutable):
                return steps.call_on_mutable(kernel, sources, targets[0])
            return (steps.call_and_copy if copied else steps.call)(kernel, sources, targets[0])
        if len(targets) == 1 and isinstance(op.result.type, TensorType):
            return steps.call_and_store(kernel, sources, stored[0], targets[0])
        return steps.call_for_many(kernel, sources, targets, copied, stored)

    def _keywords(self, op: Op) -> dict[str, Any]:
        return DEFINITIONS[op.name].keywords(op.attrs)

    def _bind(self, op: Op) -> tuple[Kernel, list[int]]:
        """The op's kernel with its attributes, and the slots of its arguments."""
        definition = DEFINITIONS[op.name]
        kernel = steps.bind(definition.kernel, self._keywords(op))
        for probe in self._probes:
            kernel = probe.wrap(op, kernel)
        sources = self._sources(op)
        computed = {}
        for position in definition.literal_positions:
            if (value := op.operands[position]) is None:
                continue
            kind = definition.operands[position].kind
            if value not in self.constants:
                computed[position] = kind
                continue
            try:
                literal = as_literal(kind, self.template[sources[position]])
            except (ValueError, TypeError, OverflowError, AttributeError):
                computed[position] = kind  # to fail when, and if, the op is reached
            else:
                sources[position] = self._new_slot(literal)
        return steps.reading_literals(kernel, computed) if computed else kernel, sources


def _entering(probe: Probe, block: Block) -> Step:
    return lambda slots: probe.enter(block)


def _watching(probe: Probe, op: Op, results: Sequence[int]) -> Step:
    return lambda slots: probe.after(op, [on_host(slots[slot]) for slot in results])


def _fetched_values(program: Program, fetch: Sequence[Value] | None) -> list[Value]:
    """An output is read where its fetch op stands, and any other value where it is made."""
    if fetch is None:
        return [op.result for op in program.fetches]
    for value in fetch:
        if not isinstance(value, Value) or value.owner.program is not program:
            raise EvaluationError(f"cannot fetch {value!r}: it is no value of this program")
    outputs = {op.operand(0): op.result for op in program.fetches}
    return [outputs.get(value, value) for value in fetch]


def _ops_needed_for(program: Program, fetched: Sequence[Value]) -> list[Op]:
    """The top block, up to the op that makes the last of the values."""
    makers = {value.op or value.block.owner for value in fetched}
    outermost = {[op, *op.ancestors()][-1] for op in makers if op is not None}
    ops = program.block.ops
    while ops and ops[-1] not in outermost:
        ops.pop()
    return ops


def _require_kernels(ops: Sequence[Op]) -> None:
    """Raise an error that lists all that cannot run."""
    missing: Counter[str] = Counter()
    unloaded = []
    for op in ops:
        definition = DEFINITIONS.get(op.name)
        if definition is None:
            missing[op.name] += 1
        elif not definition.accepts_count(len(op.operands)):
            missing[f"{op.name} with {len(op.operands)} operands"] += 1
        elif op.weight is None and is_stored(op):
            unloaded.append(op.attrs.get("parameter_name") or op.attrs["name"])
        elif absent := [
            name
            for name, attribute in definition.attributes.items()
            if attribute.default is REQUIRED and name not in op.attrs
        ]:
            missing[f"{op.name} without its attribute {absent[0]}"] += 1
    if missing:
        listed = (name if n == 1 else f"{name} ({n} ops)" for name, n in sorted(missing.items()))
        raise EvaluationError(f"no kernel for {', '.join(listed)}")
    if unloaded:
        others = f" and {len(unloaded) - 1} more" if len(unloaded) > 1 else ""
        raise EvaluationError(f"there are no weights for parameter {unloaded[0]!r}{others}")


def writes_parameters(program: Program) -> bool:
    """Whether a run may leave something behind for the next one."""
    memory = Memory.of(program)
    return memory.has_writers and any(
        is_stored(op) and memory.is_written(op.result) for op in program.block.ops
    )


def _mutable_values(program: Program, ops: Sequence[Op], eager: bool) -> set[Value]:
    """The values whose memory some op may write; in eager mode, through views too."""
    memory = Memory.of(program)
    if not memory.has_writers:
        return set()
    views: dict[Value, list[Value]] = {}
    for op in ops if eager else ():
        if DEFINITIONS[op.name].view:
            views.setdefault(op.operand(0), []).extend(op.results)
            for result in op.results:
                views.setdefault(result, []).append(op.operand(0))
    mutable: set[Value] = set()
    pending = [value for op in ops for value in memory.written_by(op)]
    while pending:
        if (value := pending.pop()) not in mutable:
            aliases = memory.aliases(value)
            mutable.update(aliases)
            pending += (other for alias in aliases for other in views.get(alias, ()))
    return mutable
