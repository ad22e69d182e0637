"""Running the original again from its first decision on.

To break ties another way, only the ops from the first decision on need to run again. In a detector
they are the small part after the backbone. So the first run keeps what that part reads.
"""

from typing import Any

from rewrite.analysis import Memory, is_pure
from rewrite.checker.budgets import owner_of
from rewrite.checker.ties import is_decision
from rewrite.evaluator.probes import Probe, tensors_in
from rewrite.evaluator.steps import Kernel, Slots
from rewrite.ir import INPUTS, PARAMETER, Op, Program

# The ops to skip, each with what its kernel returned; or with nothing, if only such ops read it.
Checkpoint = dict[Op, Any]


def ops_before_decisions(program: Program) -> set[Op]:
    """The ops before the first decision that a second run may skip. None without a decision."""
    memory = Memory.of(program)
    found: set[Op] = set()
    for op in program.block.ops:
        if any(map(is_decision, op.walk())):
            return found
        operands = list(filter(None, op.operands))
        if (
            (op.name == PARAMETER or op.name in INPUTS or (is_pure(op) and not op.regions))
            and all(value.op in found for value in operands)
            and not any(map(memory.is_written, (*operands, *op.results)))
        ):
            found.add(op)
    return set()


class Checkpointing(Probe):
    """Makes a checkpoint after `ops` in each run, unless it would hold more than `limit` bytes."""

    def __init__(self, ops: set[Op], limit: int) -> None:
        self.checkpoint: Checkpoint = {}
        self._ops, self._limit, self._room = ops, limit, limit

    def start(self, slots: Slots) -> None:
        self.checkpoint = {op: (None,) * len(op.results) for op in self._ops}
        self._room = self._limit

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        if op not in self._ops or all(self._ops.issuperset(value.users) for value in op.results):
            return kernel

        def keeping(*operands: Any) -> Any:
            results = kernel(*operands)
            self._room -= sum(owner_of(tensor).nbytes for tensor in tensors_in(results))
            if self._room < 0:
                self.checkpoint = {}
            else:
                self.checkpoint[op] = results
            return results

        return keeping


class Resuming(Probe):
    """Skips the ops of a checkpoint, in a run on the same inputs."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        return (lambda *_: self._checkpoint[op]) if op in self._checkpoint else kernel
