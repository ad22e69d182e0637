"""Clearing up after a sweep: rules give every gradient, and ask for more than those need."""

from collections.abc import Collection, Mapping

from passes.gradients.gradient_arrays import set_element
from passes.gradients.sharing import is_read_later
from passes.gradients.variables import Variables
from rewrite import Builder
from rewrite.analysis import Memory, is_pure
from rewrite.analysis.array_contents import ARRAY_WRITE
from rewrite.analysis.scheduling import hidden_from
from rewrite.builder.loops import protect_initial_values
from rewrite.ir import NULL, WHILE, Op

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


def fence_gradient_arrays(b: Builder, original: Collection[Op]) -> None:
    """Fence the new nested writes to arrays. None is empty, so a fence rewrites its element 0."""
    for write in reversed(b.program.walk()):
        for outer, inner, array in hidden_from(write) if write.name == ARRAY_WRITE else ():
            if outer not in original:
                with b.at(inner.block.terminator or inner.block):
                    first = b.full(shape=[1], value=0, dtype="int64")
                    set_element(b, array, first, b.array_read(array, first))


def protect_newly_read(variables: Variables) -> None:
    """Give each loop a copy of the initial values that have got a new reader."""
    original = set(variables.ops)

    def has_new_reader(loop: Op, position: int) -> bool:
        init = loop.operand(position)
        if not position or original.issuperset(init.users):
            return False
        is_written = Memory.of(init.program).is_written(init)
        # The program may count on seeing the loop's writes in it.
        return not (is_written and is_read_later(variables, variables[init], loop))

    for loop in (op for op in variables.ops if op.name == WHILE):
        protect_initial_values(loop, has_new_reader)
