"""Reversing branches and loops: an `if` gives an `if`, and a `while` a `while`.

The gradients of the outer variables that a region touches pass through its reverse, which adds
to those that it reads and resets those that it overwrites.
"""

from collections.abc import Sequence

from passes.gradients.gradient_arrays import gradient_array_type
from passes.gradients.sweep import Reverser, Sweep, is_array
from passes.gradients.tape import after, start_of
from rewrite import Builder
from rewrite.builder import add_carried, set_yielded
from rewrite.ir import IF, WHILE, Block, Op, Type, Value


def _reverse_branch(sweep: Sweep, op: Op) -> None:
    b, tape, outer = sweep.b, sweep.tape, sweep.variables.active_around(op)
    if not _is_on_path(sweep, op, outer):
        return
    arrays, tensors = _split_off_arrays(sweep, op, outer)
    before = {v: sweep.gradients[v] for v in tensors if sweep.has(v)}
    given = {r.index: sweep.take(r, after(op)) for r in op.results if sweep.has(r)}
    types = [variable.type for variable in tensors]
    reverse = b.create(IF, [tape.recall(op.operand(0), op)], {}, types, [[Block()], [Block()]])
    for block, reverse_block in zip(op.blocks, reverse.blocks, strict=True):
        ops, inner = block.ops, sweep.nested(arrays | before)
        with tape.replaying(block, reverse_block, tape.new_stack()):
            for index, gradient in given.items():
                inner.add(block.yielded[index], gradient)
            for each in reversed(ops):
                inner.reverse(each)
            b.yield_(_own(b, reverse_block, [inner.get(v, op) for v in tensors]))
    sweep.gradients.update(zip(tensors, reverse.results, strict=True))


def _reverse_loop(sweep: Sweep, op: Op) -> None:
    b, tape, variables = sweep.b, sweep.tape, sweep.variables
    (body,), outer = op.blocks, variables.active_around(op)
    if not _is_on_path(sweep, op, outer):
        return
    arrays, tensors = _split_off_arrays(sweep, op, outer)
    pairs = zip(body.arguments, op.results, strict=True)
    carried = [a.index for a, r in pairs if variables.is_active(a) or variables.is_active(r)]
    inits = [sweep.take(op.results[i], after(op)) for i in carried]
    inits += [sweep.take(variable, after(op)) for variable in tensors]
    inits = [init if is_array(init) else b.assign(init) for init in inits]  # Paddle frees them
    starting = [*(body.arguments[i] for i in carried), *tensors]
    ops, types, stack = body.ops, [_gradient_type(v) for v in starting], tape.new_stack()
    # The stack of a loop inside a loop holds the iterations of all its runs, so that one counts.
    is_nested = any(around.name == WHILE for around in op.ancestors())
    count = tape.carry(_count_iterations(b, op)) if is_nested else None
    condition = b.has_elements(stack[0]) if count is None else count > 0
    counter = [] if count is None else [b.assign(count)]
    reverse_body = Block([*types, *(value.type for value in counter)])
    arguments = reverse_body.arguments
    types = [argument.type for argument in arguments]
    reverse = b.create(WHILE, [condition, *inits, *counter], {}, types, [[reverse_body]])
    inner = sweep.nested(arrays | dict(zip(tensors, arguments[len(carried) :], strict=False)))
    with tape.replaying(body, reverse_body, stack):
        for i, argument in zip(carried, arguments, strict=False):
            inner.add(body.yielded[i + 1], argument)
        for each in reversed(ops):
            inner.reverse(each)
        following = _own(b, reverse_body, [inner.get(v, start_of(body)) for v in starting])
        if count is None:
            b.yield_(b.has_elements(stack[0]), following)
        else:
            remaining = arguments[-1] - 1
            b.yield_(remaining > 0, following, remaining)
    sweep.gradients.update(zip(tensors, reverse.results[len(carried) :], strict=False))
    for i, result in zip(carried, reverse.results, strict=False):
        sweep.add(op.operand(i + 1), result)


def _is_on_path(sweep: Sweep, op: Op, outer: Sequence[Value]) -> bool:
    written = {v for inner in op.walk() for v in sweep.variables.written.get(inner, ())}
    return any(map(sweep.has, (*op.results, *written.intersection(outer))))


def _split_off_arrays(
    sweep: Sweep, op: Op, outer: Sequence[Value]
) -> tuple[dict[Value, Value], list[Value]]:
    """The gradients of the arrays, which the reverse changes in place; and the other variables."""
    arrays = {variable: sweep.get(variable, after(op)) for variable in filter(is_array, outer)}
    return arrays, [variable for variable in outer if variable not in arrays]


def _gradient_type(value: Value) -> Type:
    return gradient_array_type(value) if is_array(value) else value.type


def _own(b: Builder, block: Block, values: Sequence[Value]) -> list[Value]:
    """Copy what a block would yield twice or from outside: Paddle reuses a result's memory."""
    owned: dict[Value, None] = {}
    for value in values:
        is_shared = value in owned or value.block is not block
        owned[b.assign(value) if is_shared and not is_array(value) else value] = None
    return list(owned)


def _count_iterations(b: Builder, loop: Op) -> Value:
    (body,) = loop.blocks
    with b.at(loop):
        argument, count = add_carried(loop, b.full(shape=[1], value=0, dtype="int64"))
    with b.at(body.terminator or body):
        set_yielded(body, [*body.yielded[:-1], argument + 1])
    return count


REVERSERS: dict[str, Reverser] = {IF: _reverse_branch, WHILE: _reverse_loop}
