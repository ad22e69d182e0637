"""Common subexpression elimination (CSE)."""

from collections.abc import Hashable

from rewrite import Block, Op, PassContext, Program, Value, program_pass
from rewrite.analysis import Memory, can_merge, can_read_later, is_pure, keeps_views
from rewrite.analysis.equivalence import computation
from rewrite.ir import PARAMETER, TensorType, VectorType

_COPY = "pd_op.assign"


@program_pass("cse", aliases=("common-subexpressions",))
def common_subexpressions(program: Program, context: PassContext) -> None:
    """Compute once what several pure ops compute alike."""
    copies = None
    while copies != context.counts["repeated output"]:  # the new copies may be alike in turn
        copies = context.counts["repeated output"]
        _merge_in(program.block, {}, context)


def _merge_in(block: Block, visible: dict[Hashable, list[Op]], context: PassContext) -> None:
    """`visible` has the earlier ops of this block and of those around it, by what they compute."""
    added = []
    copies: dict[Value, Value] = {}  # from an output to a later one in its chain of copies
    for op in block.ops:
        for nested in op.blocks:
            _merge_in(nested, visible, context)
        if op.regions or not op.results or op.name == PARAMETER or not is_pure(op):
            continue
        key = computation(op)
        alike = visible.setdefault(key, [])
        # The first usually serves; where a write rules it out, the latest may still.
        candidates = alike if len(alike) < 3 else (alike[0], alike[-1])
        if any(_copy_output(earlier, op, copies) for earlier in candidates):
            context.count("repeated output")
            continue
        earlier = next((t for t in candidates if _can_stand_for(t, op)), None)
        if earlier is None:
            if op.name == _COPY and Memory.of(op.result.program).is_fetched(op.result):
                copies.setdefault(op.operand(0), op.result)
            alike.append(op)
            added.append(key)
            continue
        assert op.program is not None
        for old, new in zip(op.results, earlier.results, strict=True):
            op.program.replace_uses(old, new)
        op.program.erase(op)
        context.count("repeated op")
    for key in added:
        visible[key].pop()


def gives_list(op: Op) -> bool:
    """A list stays in the block that reads it: from further in, Paddle may free its members."""
    return any(isinstance(result.type, VectorType) for result in op.results)


def _copy_output(earlier: Op, op: Op, copies: dict[Value, Value]) -> bool:
    """Two outputs must stay two values, so the later becomes a copy of the earlier.

    Two copies of one value would be equal ops again, so it copies the last of the earlier's copies.
    """
    old, new, program = op.results[0], earlier.results[0], op.results[0].program
    memory = Memory.of(program)
    are_outputs = memory.is_fetched(old) and memory.is_fetched(new)
    if not are_outputs or len(op.results) > 1:
        return False
    read = (value for value in (*op.operands, new) if value is not None)
    if not isinstance(old.type, TensorType) or memory.is_written(old) or memory.is_written(new):
        return False
    if not all(can_read_later(v, earlier, op) for v in read) or not keeps_views(old, new, op):
        return False
    chain = [new]
    while (later := copies.get(chain[-1])) is not None and _is_unchanged(later, op):
        chain.append(later)
    copy = program.insert(Op(_COPY, [chain[-1]], {}, [old.type]), op).result
    copies.update(dict.fromkeys(chain, copy))  # so that no one walks this chain again
    program.replace_uses(old, copy)
    program.erase(op)
    return True


def _is_unchanged(copy: Value, at: Op) -> bool:
    is_written = Memory.of(copy.program).is_written(copy)
    return copy.op is not None and not is_written and bool(can_read_later(copy, copy.op, at))


def _can_stand_for(earlier: Op, op: Op) -> bool:
    memory = Memory.of(op.result.program)
    return (
        (earlier.block is op.block or not gives_list(op))
        and all(can_read_later(value, earlier, op) for value in op.operands if value is not None)
        and all(keeps_views(value, value, earlier) for value in earlier.results)
        and not any(map(memory.is_written, earlier.results))
        and all(map(can_merge, op.results, earlier.results))
    )
