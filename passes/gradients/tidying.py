"""Clearing up after a sweep: rules give every gradient, and ask for more than those need."""

from collections.abc import Collection, Mapping

from passes.gradients.gradient_arrays import set_element
from passes.gradients.sharing import is_read_later
from passes.gradients.variables import Variables, is_inside
from rewrite import Builder
from rewrite.analysis import Memory, is_pure
from rewrite.ir import NULL, WHILE, Block, Op, TensorArrayType, Value

# Paddle's kernels of these skip a result that is declared absent.
_SKIP_RESULTS = {
    f"pd_op.{name}_grad"
    for name in ("add", "multiply", "divide", "matmul", "conv2d", "depthwise_conv2d")
}


def erase_unused(b: Builder, original: Collection[Op], pushes: Mapping[Op, Op]) -> None:
    """Erase the new ops, results and stack entries that no gradient needs."""
    program = b.program
    for op in reversed(program.walk()):
        if op in original or op.program is None or op.regions:
            continue
        unused = [result for result in op.results if not result.use_count]
        if op in pushes:
            _shorten_tuple(b, pushes[op], op)
        elif len(unused) == len(op.results) and is_pure(op):
            program.erase(op)
        elif op.name in _SKIP_RESULTS:
            for result in unused:
                program.set_type(result, NULL)


def _shorten_tuple(b: Builder, push: Op, pop: Op) -> None:
    program, (inlet, *values) = b.program, push.operands
    kept = [value for value, result in zip(values, pop.results, strict=True) if result.use_count]
    for result in reversed(pop.results):
        if not result.use_count:
            program.erase_result(result)
    creation = pop.operand(0).op
    if not kept and creation is not None and creation.result.use_count:
        with b.at(push):  # `has_elements` needs an entry for each iteration
            mark = b.full(shape=[1], value=0, dtype="int64")
        kept = [mark]
        program.add_result(pop, mark.type)
    program.set_operands(push, [inlet, *kept])
    if not kept:
        program.erase(pop)
        program.erase(push)


def announce_array_writes(b: Builder, original: Collection[Op]) -> None:
    """Make each new block rewrite an element of the outer arrays that blocks nested in it write.

    Paddle orders a branch or a loop only by the writes that stand directly in its blocks.
    """
    for op in reversed(b.program.walk()):
        for block in op.blocks if op not in original else ():
            nested = (inner for each in block.ops for inner in each.blocks)
            unseen = dict.fromkeys(array for inner in nested for array in _arrays_written(inner))
            for array in unseen:
                if not is_inside(array, op) and array not in _arrays_written(block):
                    with b.at(block.terminator or block):
                        first = b.full(shape=[1], value=0, dtype="int64")
                        set_element(b, array, first, b.array_read(array, first))


def _arrays_written(block: Block) -> list[Value]:
    return [op.operand(0) for op in block.ops if op.name == "pd_op.array_write_"]


def protect_initial_values(b: Builder, variables: Variables) -> None:
    """Give a loop a copy of each initial value that has got a new reader, since Paddle frees it."""
    original, memory = set(variables.ops), Memory.of(b.program)
    for loop in (op for op in variables.ops if op.name == WHILE):
        for position in range(1, len(loop.operands)):
            init = loop.operand(position)
            if original.issuperset(init.users):
                continue
            if memory.is_written(init) and is_read_later(variables, variables[init], loop):
                continue  # the program may count on seeing the loop's writes there
            name = "assign_array" if isinstance(init.type, TensorArrayType) else "assign"
            with b.at(loop):
                b.program.set_operand(
                    loop, position, b.create(name, [init], {}, [init.type]).result
                )
