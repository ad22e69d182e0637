"""Results of branches, and carried values, on which nothing depends."""

from passes.control_flow.deep_writes import fence_deep_writes
from rewrite import Op, PassContext, Program, program_pass
from rewrite.analysis import Memory
from rewrite.analysis.liveness import live_ops_and_values
from rewrite.ir import IF, WHILE, YIELD


@program_pass("drop-unused-results")
def drop_unused_results(program: Program, context: PassContext) -> None:
    """Drop the unused results of each `if`, and the carried values that feed only each other."""
    ops = program.walk()
    regions = [op for op in ops if op.name in (IF, WHILE)]
    needed = live_ops_and_values(ops) if regions else set()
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
    fence_deep_writes(program, context)


def _stop_handing_on(program: Program, op: Op, unused: set[int]) -> None:
    first = op.name == WHILE  # a loop's operands and yields start with the condition
    holders = [block.terminator for block in op.blocks] + [op] * first
    for holder in filter(None, holders):
        kept = (value for i, value in enumerate(holder.operands) if i - first not in unused)
        program.set_operands(holder, kept)
