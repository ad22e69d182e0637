"""Loop peeling and unrolling, by cloning the body. Neither is a default pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from passes.control_flow.conditions import known_outcome
from rewrite import Builder, Op, PassContext, Program, Value, op, program_pass, rule, rule_pass
from rewrite.analysis import Memory, Obstacle, Verdict, constant_value, is_pure
from rewrite.analysis.traversal import reachable
from rewrite.builder.copies import copy_of
from rewrite.ir import WHILE, TensorType
from rewrite.ops import DEFINITIONS

_MOST_ELEMENTS = 64  # of a tensor that is computed to count the iterations


@rule(
    op("while"),
    example="""
        %x = data(name="x") : f32[2]
        %start = tanh(%x)
        %zero = full(value=0) : i64[1]
        %three = full(value=3) : i64[1]
        %go = less_than(%zero, %three)
        %n, %y = while(%go, %zero, %start) {
            ^(%i, %a)
            %b = sin(%a)
            %j = scale(%i, 1.0, bias=1.0)
            %more = less_than(%j, %three)
            yield(%more, %j, %b)
        }
        fetch(%y)
    """,
)
def unroll_loop(b: Builder, root: Op, *, max_iterations: int = 16, max_ops: int = 10_000) -> Any:
    """A loop that runs a known number of times is that many copies of its body."""
    if not (verdict := _can_clone_iterations(root)):
        return b.decline(verdict)
    count = _trip_count(root, max_iterations)
    if count is None:
        return b.decline(f"it is not known to end within {max_iterations} iterations")
    if count * len(root.walk()) > max_ops:
        return b.decline(f"its {count} iterations would take more than {max_ops} ops")
    carried = _copies(b, [root.operand(i) for i in range(1, len(root.operands))])
    for _ in range(count):
        _, *carried = _iterate(b, root, carried)
    for result, value in zip(root.results, carried, strict=True):
        b.program.replace_uses(result, value)
    b.program.erase(root)
    return True


unroll_loops = rule_pass("unroll-loops", unroll_loop)


@program_pass("peel-loops")
def peel_loops(program: Program, context: PassContext, *, iterations: int = 1) -> None:
    """Run the first iterations of each outermost loop in front of it."""
    for loop in program.walk():
        if loop.name == WHILE and all(outer.name != WHILE for outer in loop.ancestors()):
            for _ in range(iterations):
                if not (verdict := _peel(Builder(program, loop), loop)):
                    context.warn(f"a loop is not peeled: {verdict.text}")
                    break
                context.count("iterations")


def _peel(b: Builder, loop: Op) -> Verdict:
    if not (verdict := _can_clone_iterations(loop)):
        return verdict
    state = [loop.operand(i) for i in range(len(loop.operands))]
    if known_outcome(loop):
        state = _iterate(b, loop, _copies(b, state[1:]))
    elif all(is_pure(each) for each in loop.blocks[0].ops[:-1]) and all(map(_is_tensor, state)):
        if state[0].type is not loop.blocks[0].yielded[0].type:
            return Obstacle("its first condition has another type than the later ones")
        first = state
        state = b.cond(first[0], lambda: _iterate(b, loop, first[1:]), lambda: _copies(b, first))
        state = _copies(b, state)
    else:
        return Obstacle("it may not be entered, and its body does more than compute tensors")
    b.program.set_operands(loop, state)
    return True


def _iterate(b: Builder, loop: Op, carried: Sequence[Value]) -> list[Value]:
    """Clone the body once, and return the next condition and the next carried values."""
    (body,) = loop.blocks
    return _copies(b, b.clone_block(body, dict(zip(body.arguments, carried, strict=True))))


def _copies(b: Builder, values: Sequence[Value]) -> list[Value]:
    """A loop frees what it is given. `simplify` removes the copies that are not needed."""
    return [copy_of(b, value) if _is_tensor(value) else value for value in values]


def _is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def _can_clone_iterations(loop: Op) -> Verdict:
    """Whether copies can stand for the carried values, so that no write tells them apart."""
    (body,) = loop.blocks
    memory, condition = Memory.of(loop.operand(0).program), loop.operand(0)
    if condition.use_count > 1 or not _is_tensor(condition):
        return Obstacle("other ops read the condition, which the loop overwrites")
    for value in (condition, *body.arguments):
        if not _is_tensor(value):
            if body.yielded[value.index + 1] is not value:
                return Obstacle("it carries an array that it replaces")
        elif not value.trusted or any(writer is not loop for writer in memory.writers(value)):
            return Obstacle("a carried value is written in place, or its type is not known")
    return True


def _trip_count(loop: Op, limit: int) -> int | None:
    """Run just the ops that the condition depends on, if those need only small constants."""
    (body,) = loop.blocks
    memory = Memory.of(loop.operand(0).program)

    def sources(value: Value) -> list[Value]:
        if value.owner is body:
            return [loop.operand(value.index + 1), body.yielded[value.index + 1]]
        return [v for v in value.op.operands if v is not None] if value.op else []

    needed = reachable([loop.operand(0), body.yielded[0]], sources)
    for value in needed:
        is_small = _is_tensor(value) and value.size is not None and value.size <= _MOST_ELEMENTS
        if not is_small or any(writer is not loop for writer in memory.writers(value)):
            return None
        if value.owner is not body and not (
            value.op and is_pure(value.op) and not value.op.regions
        ):
            return None
    ops = sorted({value.op for value in needed if value.op}, key=Op.position)
    known: dict[Value | None, Any] = {None: None}

    def run(inside: bool) -> None:
        for each in ops:
            if (each.block is body) == inside:
                arrays = [known[value] for value in each.operands]
                if each.weight is not None:
                    known[each.result] = constant_value(each.result)
                else:
                    results = DEFINITIONS[each.name].run(arrays, each.attrs)
                    known.update(zip(each.results, results, strict=False))

    try:
        run(inside=False)
        state = [known.get(value) for value in loop.operands]
        for count in range(limit + 1):
            if not np.asarray(state[0], bool).item():
                return count
            known.update(zip(body.arguments, state[1:], strict=True))
            run(inside=True)
            state = [known.get(value) for value in body.yielded]
    except (ValueError, ArithmeticError, LookupError, NotImplementedError):
        pass  # the loop fails when it runs, which is not ours to report
    return None


PASSES = (peel_loops, unroll_loops)
