"""The edits of loops that rules share."""

from collections.abc import Callable, Iterator

from rewrite.analysis.aliasing import Memory, after, loops_around
from rewrite.analysis.traversal import is_inside, reachable
from rewrite.builder.branches import either_type, one_edit, set_yielded
from rewrite.builder.copies import copy_before
from rewrite.builder.fences import order_readers_after
from rewrite.errors import StructureError
from rewrite.ir import (
    IF,
    INPUTS,
    PARAMETER,
    WHILE,
    YIELD,
    Op,
    TensorArrayType,
    TensorType,
    Value,
    is_stored,
)
from rewrite.ops.arrays import UNKNOWN_DIMS


def add_carried(loop: Op, init: Value, following: Value | None = None) -> tuple[Value, Value]:
    """Make a loop carry another value, and return the body's new argument and the new result.

    The body yields `following` for it; by default the argument, until `set_yielded` changes that.
    """
    program, (body,) = init.program, loop.blocks
    type = init.type if following is None else either_type(init, following)
    argument, result = program.add_argument(body, type), program.add_result(loop, type)
    for value in (argument, result):
        program.mark(value, trusted=init.trusted and (following is None or following.trusted))
    program.set_operands(loop, [*loop.operands, init])
    set_yielded(body, [*body.yielded, argument if following is None else following])
    return argument, result


def erase_carried(loop: Op, index: int) -> None:
    """Remove carried value number `index`: its initial value, argument, yield and result.

    The result must be unused, and the argument too, but for being yielded at its own place.
    """
    (body,) = loop.blocks
    argument, result, yielded = body.arguments[index], loop.results[index], body.yielded
    if result.use_count or argument.use_count > (yielded[index + 1] is argument):
        raise StructureError(f"cannot erase carried value {index} of a while: it is in use")
    program = result.program
    with one_edit(program):
        set_yielded(body, yielded[: index + 1] + yielded[index + 2 :])
        program.set_operands(loop, loop.operands[: index + 1] + loop.operands[index + 2 :])
        program.erase_argument(argument)
        program.erase_result(result)


def drop_unchanged_arguments(loop: Op) -> int:
    """Stop carrying each value that the body yields as it got it; return how many went.

    The outer value takes the argument's type, and replaces the argument and the result. Nested
    loops go first, since that may leave an argument of this one unchanged, and are counted too.
    """
    return len(drop_unchanged(loop))


def drop_unchanged(loop: Op) -> dict[Value, Value]:
    """Like `drop_unchanged_arguments`, but return each dropped result with what replaced it."""
    loops = [op for op in reversed(loop.walk()) if op.name == WHILE]
    replaced: dict[Value, Value] = {}
    while dropped := [pair for inner in loops for pair in _drop_from(inner)]:
        replaced.update(dropped)
    return replaced


def _outlives(loop: Op, position: int) -> bool:
    init, around = loop.operand(position), next(loops_around(loop), None)
    last_safe = after(loop) if position else loop.position()
    return (
        (init.op is not None and is_stored(init.op))
        or (around is not None and not is_inside(init, around))
        or any(user.position() > last_safe for user in init.users)
    )


def protect_initial_values(loop: Op, outlives: Callable[[Op, int], bool] = _outlives) -> None:
    """Give a loop copies of the operands that must outlive it.

    Paddle frees a loop's initial values, and stores each next condition in the first.
    """
    for position in range(len(loop.operands)):
        if outlives(loop, position):
            init = loop.operand(position)
            init.program.set_operand(loop, position, copy_before(loop, init))


def _drop_from(loop: Op) -> Iterator[tuple[Value, Value]]:
    (body,) = loop.blocks
    yielded = body.yielded[1:]
    unchanged = [a for a in body.arguments if yielded[a.index] is a and _is_separable(loop, a)]
    for argument in unchanged:
        init, result = loop.operand(argument.index + 1), loop.results[argument.index]
        program = init.program
        if _needs_copy(loop, argument, unchanged):
            # The loop itself puts a new tensor under its condition's name, and writes no old one.
            is_written = any(op is not loop for op in Memory.of(program).writers(init))
            if not isinstance(init.type, TensorType) or is_written:
                continue  # a copy would miss the writes
            init = copy_before(loop, init)
        _take_type(init, argument)
        is_read = result.use_count > 0
        program.replace_uses(result, init)
        with one_edit(program):
            program.replace_uses(argument, init)
            erase_carried(loop, argument.index)
        if is_read:  # its readers waited for the loop because they read a result
            order_readers_after(loop, init)
        yield result, init


def _is_separable(loop: Op, argument: Value) -> bool:
    """Whether nobody could tell the argument and the result from the initial value.

    They share memory with it, but each has a shape, or a length, of its own. That shows only
    when one of them is written in place and the initial value has another reader.
    """
    init = loop.operand(argument.index + 1)
    memory = Memory.of(init.program)
    if not memory.is_written(init):
        return True
    outer = reachable([init], _other_names)
    names = outer | reachable([argument, loop.results[argument.index]], _other_names)
    around = list(loops_around(loop))
    start = (around[-1] if around else loop).position()
    writers = (op for op in memory.writers(init) if op is not loop and op.position() >= start)
    if all(names.isdisjoint(memory.written_by(op)) for op in writers):
        return True
    for name in outer:
        if name.op is not None and is_stored(name.op):
            return False  # the next run reads it
        if around and not is_inside(name, around[0]):
            return False  # the next iteration of the outer loop does
        for user, position in name.uses:
            is_this_use = user is loop and position == argument.index + 1
            if not is_this_use and not user.comes_before(loop):
                return False
    return True


def _other_names(value: Value) -> Iterator[Value]:
    """The names that are one in-place op, or one result of a branch, away from a value."""
    memory = Memory.of(value.program)
    if (op := value.op) is not None and op.name == IF:
        yield from (block.yielded[value.index] for block in op.blocks)
    elif op is not None and value in memory.groups:
        yield from (v for v in memory.written_by(op) if _share(memory, v, value))
    for user, position in value.uses:
        if user.name == YIELD and (owner := user.parent) and owner.name == IF:
            yield from owner.results[position : position + 1]
        elif value in memory.written_by(user):
            yield from (result for result in user.results if _share(memory, result, value))


def _share(memory: Memory, a: Value, b: Value) -> bool:
    return memory.groups.get(a) is memory.groups.get(b)


def _needs_copy(loop: Op, argument: Value, leaving: list[Value]) -> bool:
    """Whether Paddle would free or change the initial value while it is still to be read."""
    init, result = loop.operand(argument.index + 1), loop.results[argument.index]
    if init is loop.operands[0]:  # Paddle stores each next condition in it
        return argument.use_count > 1 or result.use_count > 0
    if not result.use_count:
        return False
    memory = Memory.of(init.program)
    if memory.is_fetched(result) and memory.is_fetched(init):
        return True  # paddle.inference rejects two outputs that are one value
    for end in memory.yields(result) if isinstance(init.type, TensorType) else ():
        if end.block is not init.block or end in memory.yields(init):
            return True  # Paddle may reuse the buffer of a region's result
    for user, position in init.uses:
        if user.name != WHILE or position == 0:
            continue
        if user is not loop or loop.blocks[0].arguments[position - 1] not in leaving:
            return True
        if position != argument.index + 1 and memory.loop_freeing(result):
            return True
    later = memory.loop_freeing(result)
    return later is not None and any(user.position() > after(later) for user in init.users)


def _take_type(outer: Value, argument: Value) -> None:
    """The body may know more: the dimensions of an array's elements, or a `set_shape`."""
    type = argument.type
    is_source = outer.op is not None and outer.op.name in (PARAMETER, *INPUTS)
    says_nothing = isinstance(type, TensorArrayType) and type.shape == UNKNOWN_DIMS
    if type is not outer.type and argument.trusted and not (is_source or says_nothing):
        outer.program.set_type(outer, type, reshaped=argument.reshaped)
