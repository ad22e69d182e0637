"""Making a saved program compute what its eager code did.

Only stores keep contents. A view is taken anew wherever it is read; a write to one is done on a
copy, which is then put back into the store. A result of control flow that may be part of an earlier
store gets a companion: for each element its position in that store, or 0.
"""

from collections import ChainMap

from passes.views.isolate import insert_copies
from passes.views.plan import Plan
from passes.views.steps import Step, gather, positions, scatter
from rewrite import Block, Builder, Op, PassContext, Program, Value, program_pass
from rewrite.analysis import Memory, is_pure
from rewrite.analysis.views import exact_hazards
from rewrite.builder import add_branch_result, add_carried, set_yielded
from rewrite.builder.copies import copy_of
from rewrite.builder.fences import fence_unordered_writes
from rewrite.errors import TypeCheckError
from rewrite.ir import COMBINE, FETCH, IF, UNPACK, WHILE, YIELD, TensorType

_NAME = "propagate-view-writes"


@program_pass(_NAME, eager_reference=True)
def propagate_view_writes(program: Program, context: PassContext) -> None:
    """Make writes show through views, so that the program computes what the eager code did."""
    if not exact_hazards(program):
        return
    plan = Plan(program)
    _Rewriter(program, plan).run()
    Memory.forget(program)
    context.count("writes propagated", len(plan.targets))
    context.count("copies inserted", insert_copies(program))
    fence_unordered_writes(program)


class _Rewriter:
    def __init__(self, program: Program, plan: Plan) -> None:
        self._program, self._plan = program, plan
        self._b = Builder(program)
        self._b.origin = _NAME
        self._steps: dict[Value, Step] = {}
        self._latest: ChainMap[Value, Value] = ChainMap()  # each store's newest name
        self._taken: dict[Value, Value] = {}  # what was read since the last write
        self._companions: dict[tuple[Value, Value], Value] = {}
        self._fetched: dict[Value, Value] = {}

    def run(self) -> None:
        program, plan = self._program, self._plan
        self._rewrite_block(program.block)
        for op in reversed(program.walk()):
            is_ours = op.origin == _NAME or any(map(plan.involves, op.results))
            is_unused = not any(result.use_count for result in op.results)
            if is_ours and is_unused and not op.regions and op.operands and is_pure(op):
                program.erase(op)

    def _rewrite_block(self, block: Block) -> list[Value]:
        """Return the companions of what the block yields."""
        outer, self._latest = self._latest, self._latest.new_child()
        self._taken = {}
        companions = []
        for op in block.ops:
            self._b.insertion_point = self._b.source = op
            try:
                if op.name == YIELD and op.parent is not None and op.parent.name in (IF, WHILE):
                    companions = self._hand_on(op, op.parent)
                else:
                    self._rewrite(op)
            except TypeCheckError as error:
                self._plan.refuse(op, error.message)
        self._latest, self._taken = outer, {}
        return companions

    def _rewrite(self, op: Op) -> None:
        plan = self._plan
        if op.name == WHILE:
            self._rewrite_loop(op)
        elif op.results and op.result in plan.parents:
            self._note_view(op)
        elif op in plan.targets:
            self._rewrite_write(op)
        elif op.name == FETCH and plan.involves(op.operands[0]):
            self._program.set_operand(op, 0, self._distinct(self._read(op.operand(0))))
        elif op.name not in (COMBINE, UNPACK):
            self._read_operands(op)
            yielded = [self._rewrite_block(block) for block in op.blocks]
            if op.name == IF:
                for key, *pair in zip(self._linked(op.results), *yielded, strict=True):
                    self._companions[key] = add_branch_result(op, *pair)

    # Reading

    def _note_view(self, op: Op) -> None:
        parent = self._plan.parents[op.result]
        if op.name == UNPACK:
            for piece in op.results:
                self._steps[piece] = Step(parent, self._steps[op.operand(0)].op, (), piece.index)
        else:
            arguments = tuple(value and self._snapshot(value) for value in op.operands[1:])
            self._steps[op.result] = Step(parent, op, arguments)

    def _snapshot(self, value: Value) -> Value:
        """A value that keeps what this one holds now."""
        if value.op is not None and value.op.name == COMBINE:
            members = [member and self._snapshot(member) for member in value.op.operands]
            return self._b.create(COMBINE, members).result
        may_change = self._plan.involves(value) or Memory.of(self._program).is_written(value)
        is_freed = Memory.of(self._program).loop_freeing(value) is not None
        return copy_of(self._b, self._read(value)) if may_change or is_freed else value

    def _read_operands(self, op: Op) -> None:
        if any(map(self._plan.involves, op.operands)):
            self._program.set_operands(op, [value and self._read(value) for value in op.operands])

    def _read(self, value: Value) -> Value:
        """What the eager code would find in a value now."""
        if not self._plan.involves(value):
            return value
        if value.op is not None and value.op.name == COMBINE:
            members = [member and self._read(member) for member in value.op.operands]
            return self._b.create(COMBINE, members).result
        node, missing = self._plan.node(value), []
        while node in self._steps and node not in self._taken:
            missing.append(node)
            node = self._steps[node].parent
        if node not in self._taken:
            contents = self._held(node)
            for store in self._plan.links.get(node, ()):
                at = self._companions[node, store]
                contents = gather(self._b, self._held(store), at, contents)
            self._taken[node] = contents
        for view in reversed(missing):
            self._taken[view] = self._steps[view].take(self._b, self._taken[node])
            node = view
        return self._taken[node]

    def _held(self, store: Value) -> Value:
        return self._latest.get(store, store)

    def _distinct(self, output: Value) -> Value:
        """paddle.inference rejects two outputs that are one value."""
        earlier = self._fetched.get(output)
        self._fetched[output] = output if earlier is None else copy_of(self._b, earlier)
        return self._fetched[output]

    # Writing

    def _rewrite_write(self, op: Op) -> None:
        plan = self._plan
        self._read_operands(op)
        written = []
        for position, node in plan.targets[op].items():
            is_direct = node not in self._steps and node not in plan.links
            if not is_direct:
                self._program.set_operand(op, position, copy_of(self._b, op.operand(position)))
            names = (result for result in op.results if plan.node(result) is node)
            written.append((node, next(names, op.operand(position)), is_direct))
        self._b.insertion_point = op.next or op.block
        for node, contents, is_direct in written:
            if is_direct:
                self._latest[node] = contents
            else:
                self._write_back(node, contents)
            self._taken, self._fetched = {}, {}

    def _write_back(self, node: Value, contents: Value) -> None:
        b, links = self._b, self._plan.links
        while (step := self._steps.get(node)) is not None:
            node = step.parent
            in_place = step.is_plain_slice and node not in self._steps and node not in links
            contents = step.put(b, self._read(node), contents, in_place=in_place)
            if in_place:
                self._latest[node] = contents
                return
        for store in links.get(node, ()):
            at = self._companions[node, store]
            self._store(store, scatter(b, self._held(store), at, contents))
        self._store(node, contents)

    def _store(self, store: Value, contents: Value) -> None:
        operands = [contents, self._held(store)]
        self._latest[store] = self._b.create("assign_out_", operands, {}, [store.type]).result

    # Control flow

    def _linked(self, values: tuple[Value, ...]) -> list[tuple[Value, Value]]:
        return [(value, store) for value in values for store in self._plan.links.get(value, ())]

    def _rewrite_loop(self, loop: Op) -> None:
        (body,) = loop.blocks
        keys = zip(self._linked(body.arguments), self._linked(loop.results), strict=True)
        count = len(body.arguments)
        for pair, init in zip(keys, self._hand_on(loop, loop), strict=True):
            for key, companion in zip(pair, add_carried(loop, init), strict=True):
                type = TensorType("int64", key[0].shape)
                self._program.set_type(companion, type)
                self._companions[key] = companion
        if companions := self._rewrite_block(body):
            set_yielded(body, body.yielded[: count + 1] + companions)

    def _hand_on(self, op: Op, owner: Op) -> list[Value]:
        """Make a loop or a yield pass copies on, and return their companions."""
        skipped = int(owner.name == WHILE)
        companions = [
            self._positions(op.operand(result.index + skipped), store, op)
            for result, store in self._linked(owner.results)
        ]
        for position, value in enumerate(op.operands):
            if value is not None and self._plan.involves(value):
                self._program.set_operand(op, position, copy_of(self._b, self._read(value)))
        return companions

    def _positions(self, value: Value, store: Value, user: Op) -> Value:
        """Where each element of a value lies in a store."""
        node, steps = self._plan.node(value), []
        while node in self._steps:
            steps.append(self._steps[node])
            node = steps[-1].parent
        if node is not store and (node, store) not in self._companions:
            return self._b.emit("full_like", self._read(value), 0, dtype="int64").result
        at = self._companions.get((node, store)) or positions(self._b, self._held(store))
        for step in reversed(steps):
            if not step.keeps_dtype:
                self._plan.refuse(user, f"a view made by {step.name} passes through control flow")
            at = step.take(self._b, at)
        return copy_of(self._b, at)
