"""Results of branches, and carried values, on which nothing depends."""

from collections.abc import Iterator

from passes.control_flow.deep_writes import order_deep_writes
from rewrite import Op, PassContext, Program, Value, program_pass
from rewrite.analysis import Memory, is_pure
from rewrite.ir import IF, WHILE, YIELD


@program_pass("drop-unused-results")
def drop_unused_results(program: Program, context: PassContext) -> None:
    """Drop the unused results of each `if`, and the carried values that feed only each other."""
    ops = program.walk()
    regions = [op for op in ops if op.name in (IF, WHILE)]
    needed = _needed(ops) if regions else set()
    unused = {op: [r.index for r in op.results if r not in needed] for op in regions}
    if not any(unused.values()):
        return
    Memory.forget(program)  # it would join the wrong values while yields and results differ
    for op, indices in unused.items():
        if indices:
            _stop_handing_on(program, op, set(indices))
    for op in reversed(ops):
        if op not in needed and op.name != YIELD:
            context.count("unused op")
            program.erase(op)
    for op, indices in unused.items():
        for index in reversed(indices) if op in needed else ():
            context.count("carried value" if op.name == WHILE else "result of an if")
            if op.name == WHILE:
                program.erase_argument(op.blocks[0].arguments[index])
            program.erase_result(op.results[index])
    order_deep_writes(program, context)


def _needed(ops: list[Op]) -> set[Op | Value]:
    """All that the outputs and the other effects depend on.

    Everything counts as unused until it is reached, so a cycle through a loop needs itself in vain.
    """
    needed: set[Op | Value] = set()
    pending: list[Op | Value] = [op for op in ops if _has_effect(op)]
    while pending:
        if (item := pending.pop()) not in needed:
            needed.add(item)
            pending += _needs_of_op(item) if isinstance(item, Op) else _needs_of_value(item)
    return needed


def _has_effect(op: Op) -> bool:
    if op.name == YIELD:  # an unknown op may do anything with what its regions yield
        return op.parent is None or op.parent.name not in (IF, WHILE)
    return op.name != IF and (op.name == WHILE or not is_pure(op))


def _needs_of_op(op: Op) -> Iterator[Op | Value]:
    if op.parent is not None:
        yield op.parent
    if op.name == WHILE:
        yield from (op.operand(0), op.blocks[0].yielded[0])
    else:
        yield from filter(None, op.operands)


def _needs_of_value(value: Value) -> Iterator[Op | Value]:
    op, i = value.op or value.block.owner, value.index
    assert op is not None
    yield op
    ends = (block.terminator for block in op.blocks)
    if op.name == IF:
        yield from (end.operand(i) for end in ends if end)
    elif op.name == WHILE:
        yield from (op.results[i], op.operand(i + 1), *(end.operand(i + 1) for end in ends if end))


def _stop_handing_on(program: Program, op: Op, unused: set[int]) -> None:
    first = op.name == WHILE  # a loop's operands and yields start with the condition
    holders = [block.terminator for block in op.blocks] + [op] * first
    for holder in filter(None, holders):
        kept = (value for i, value in enumerate(holder.operands) if i - first not in unused)
        program.set_operands(holder, kept)
