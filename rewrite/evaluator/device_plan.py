"""A plan for a GPU: the plan for the host, with a transfer wherever a value changes places."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rewrite.analysis.aliasing import EagerMemory, Memory
from rewrite.evaluator import steps
from rewrite.evaluator.devices import CPU, CUDA, raise_if_device_failed, to_device
from rewrite.evaluator.placement import Placement
from rewrite.evaluator.plan import ABSENT, Plan
from rewrite.evaluator.steps import Body, Step
from rewrite.ir import COMBINE, INPUTS, Block, Op, Value, is_stored
from rewrite.ops.namespaces import DEVICE, on_host


class Transfer(NamedTuple):
    """A copy of `value` from one slot to another, which is at `place`."""

    value: Value
    source: int
    target: int
    place: str

    def step(self) -> Step:
        return steps.memcpy(on_host if self.place == CPU else to_device, self.source, self.target)


class DevicePlan(Plan):
    """Making one needs no GPU. Before it runs, `send_constants` must be called.

    transfers: those that come right before each op.
    conditions: for each loop whose condition is on the device, the transfer before each test.
    sent: the constants and weights that the device gets once, for all runs.
    sources: the slots that each op reads.
    """

    def __init__(self, *arguments: Any) -> None:
        self.transfers: dict[Op, list[Transfer]] = {}
        self.conditions: dict[Op, Transfer] = {}
        self.sent: dict[Value, Transfer] = {}
        self.sources: dict[Op, list[int]] = {}
        self._latest: dict[tuple[Value, Block], tuple[Op, int]] = {}
        super().__init__(*arguments)

    def send_constants(self) -> None:
        try:
            for transfer in self.sent.values():
                transfer.step()(self.template)
        except Exception as error:
            raise_if_device_failed(error)
            raise

    def place(self, value: Value) -> str:
        """Constants and feeds start on the host, unless they are written on the device."""
        is_fed = value.op is not None and value.op.name in INPUTS and not is_stored(value.op)
        if value in self.constants or (is_fed and not self._memory.is_written(value)):
            return CPU
        return self.placement.of_value(value)

    def _lower_block(self, block: Block, ops: Sequence[Op], destination: int) -> Body:
        if block.owner is None:
            assert block.program is not None
            self._memory = (EagerMemory if self._eager else Memory).of(block.program)
            self.placement = Placement(self.ops, self._memory)
        return super()._lower_block(block, ops, destination)

    def _lower_op(self, op: Op, destination: int) -> list[Step]:
        lowered = super()._lower_op(op, destination)
        before = []
        for transfer in self.transfers.get(op, ()):
            maker = transfer.value.op
            if maker is not None and maker.name == COMBINE and transfer.value in self.mutable:
                before.append(self._lower_call(maker))  # a member may have been resized since
            before.append(transfer.step())
        return before + lowered

    def _lower_source(self, op: Op) -> list[Step]:
        lowered = super()._lower_source(op)
        if self.place(op.result) == CPU:
            return lowered
        if op.name in INPUTS and not is_stored(op):
            fed = self.inputs[op.attrs["name"]]
            self.transfers[op] = [Transfer(op.result, fed, self.slots[op.result], CUDA)]
            return []
        weight = len(self.template) - 1  # the newest slot: its own, or the one that a run copies
        self.sent[op.result] = Transfer(op.result, weight, weight, CUDA)
        return lowered

    def _repeat(self, loop: Op, condition: int, body: Body) -> list[Step]:
        if self.place(loop.operand(0)) == CPU:
            return super()._repeat(loop, condition, body)
        read = Transfer(loop.blocks[0].yielded[0], condition, self._new_slot(), CPU)
        self.conditions[loop] = read
        body[read.step()] = loop
        return [read.step(), *super()._repeat(loop, read.target, body)]

    def _keywords(self, op: Op) -> dict[str, Any]:
        keywords = super()._keywords(op)
        creates_on_device = "place" in keywords and self.placement.of_op(op) == CUDA
        return {**keywords, "place": DEVICE} if creates_on_device else keywords

    def _snapshots(self, values: Sequence[Value]) -> list[Step]:
        added = super()._snapshots([value for value in values if self.place(value) == CPU])
        for value in (value for value in values if self.place(value) == CUDA):
            targets = self._copies_for.get(value, ())
            added += (Transfer(value, self.slots[value], slot, CPU).step() for slot in targets)
        return added

    def _free_after(self, ops: Sequence[Op], own: dict[int, None], last_use: dict[int, Op]) -> None:
        for op in ops:
            for inner in op.walk():
                used = [self.slots[v] for v in (*inner.operands, *inner.results) if v is not None]
                for slot in (*self.sources.get(inner, ()), *used):
                    if slot not in last_use or last_use[slot].position() < op.position():
                        last_use[slot] = op
            copies = (t for t in self.transfers.get(op, ()) if self._is_worth_freeing(t.value))
            own.update(dict.fromkeys(transfer.target for transfer in copies))
        super()._free_after(ops, own, last_use)

    # Transfers

    def _sources(self, op: Op) -> list[int]:
        if op not in self.sources:
            self.sources[op] = [
                ABSENT if value is None else self._slot_at(self.placement.wanted(op, i), value, op)
                for i, value in enumerate(op.operands)
            ]
        return self.sources[op].copy()

    def _slot_at(self, place: str | None, value: Value, reader: Op) -> int:
        """The slot in which `reader` finds `value` at a place. A copy is reused until a write."""
        own = self.slots[value]
        if place is None or place == self.place(value):
            return own
        if value in self.constants:
            if value not in self.sent:
                self.sent[value] = Transfer(value, own, self._new_slot(), place)
            return self.sent[value].target
        around = [reader, *reader.ancestors()]
        for outer in around:
            if (earlier := self._latest.get((value, outer.block))) is not None:
                anchor, slot = earlier
                is_stale = self._memory.writer_inside(value, anchor) or self._memory.writer_between(
                    value, anchor, reader
                )
                if not is_stale:
                    return slot
        anchor = reader
        for outer in around[1:]:  # leave each region that neither makes nor writes the value
            if anchor.block is value.block or self._memory.writer_inside(value, outer):
                break
            anchor = outer
        transfer = Transfer(value, own, self._new_slot(), place)
        self.transfers.setdefault(anchor, []).append(transfer)
        self._latest[value, anchor.block] = anchor, transfer.target
        return transfer.target
