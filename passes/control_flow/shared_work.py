"""What both sides of a branch have in common."""

from typing import Any

from passes.cse import gives_list
from rewrite import Builder, Op, Value, op, rule, rule_pass
from rewrite.analysis import Memory, can_forward, can_merge, can_move, can_read_after, is_pure
from rewrite.analysis.equivalence import computation
from rewrite.builder import erase_branch_result, order_readers_after


@rule(
    op("if"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %s = sin(%x)
        %y, %same = if(%p) {
            %a = tanh(%x)
            yield(%a, %s)
        } else {
            %b = cos(%x)
            yield(%b, %s)
        }
        %z = add(%y, %same)
        fetch(%z)
    """,
)
def lift_shared_result(b: Builder, root: Op) -> Any:
    """A result that both blocks take from one outer value, or compute alike, needs no `if`."""
    first, second = (block.terminator for block in root.blocks)
    if first is None or second is None:
        return b.decline("it has no results")
    lifted = False
    for result in reversed(root.results):
        value, other = first.operand(result.index), second.operand(result.index)
        if (maker := _shared_maker(value, other, root)) is not None:
            value = b.create(maker.name, maker.operands, maker.attrs, [value.type]).result
        elif value is not other or not can_forward(result, first, result.index):
            continue
        elif result.use_count:
            order_readers_after(root, value)
        b.program.replace_uses(result, value)
        erase_branch_result(result)
        lifted = True
    return lifted or b.decline("no result is the same on both sides, and safe to replace")


def _shared_maker(first: Value, second: Value, branch: Op) -> Op | None:
    """One of two equal ops on outer values, which each block runs only to yield the result."""
    makers = [v.op for v in (first, second) if v.op and v.op.parent is branch and v.use_count == 1]
    memory = Memory.of(first.program)
    if len(makers) < 2 or not all(memory.is_plain(op) and len(op.results) == 1 for op in makers):
        return None
    read = filter(None, makers[0].operands)
    if computation(makers[0]) != computation(makers[1]) or not can_read_after(read, branch):
        return None
    return makers[0]


@rule(
    op("if"),
    example="""
        %x = data(name="x") : f32[2]
        %p = data(name="p") : bool[1]
        %y = if(%p) {
            %e = exp(%x)
            %a = tanh(%e)
            yield(%a)
        } else {
            %f = exp(%x)
            %b = cos(%f)
            yield(%b)
        }
        fetch(%y)
    """,
)
def lift_shared_op(b: Builder, root: Op) -> Any:
    """What both blocks compute runs in any case, so it can run once before the `if`."""
    first, second = ([op for op in block.ops if _is_candidate(op)] for block in root.blocks)
    by_key = {computation(op): op for op in reversed(first)}
    lifted = False
    for each in second:
        kept = by_key.pop(computation(each), None)
        if kept is not None and _can_lift(kept, each, root):
            b.program.move(kept, root)
            for old, new in zip(each.results, kept.results, strict=True):
                b.program.replace_uses(old, new)
            b.program.erase(each)
            lifted = True
    return lifted or b.decline("no op is the same on both sides, and safe to move")


def _is_candidate(op: Op) -> bool:
    return bool(op.results) and not (op.regions or gives_list(op)) and is_pure(op)


def _can_lift(kept: Op, other: Op, branch: Op) -> bool:
    memory = Memory.of(kept.result.program)
    return (
        all(can_move(each, branch) for each in (kept, other))
        and not any(map(memory.is_written, kept.results))
        and all(map(can_merge, other.results, kept.results))
    )


lift_shared_work = rule_pass(
    "lift-shared-work",
    *(lift_shared_result, lift_shared_op),
    summary="Move out of an `if` the results and the ops that both of its sides share.",
)
