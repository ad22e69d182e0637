"""The edits of branches and blocks that rules share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rewrite.errors import StructureError, TypeCheckError
from rewrite.ir import YIELD, Block, Op, Program, TensorArrayType, Type, Value, join
from rewrite.ops.arrays import UNKNOWN_DIMS


def set_yielded(block: Block, values: Sequence[Value]) -> None:
    """Make a block yield these values. It gets a yield if it has none."""
    program = block.program
    if program is None:
        raise StructureError("the block is not in a program")
    if block.terminator is None:
        program.insert(Op(YIELD, values), block)
    else:
        program.set_operands(block.terminator, values)


def add_branch_result(branch: Op, if_true: Value, if_false: Value) -> Value:
    """Give an `if` another result, for which its two blocks yield these values."""
    type = either_type(if_true, if_false)
    for block, value in zip(branch.blocks, (if_true, if_false), strict=True):
        set_yielded(block, [*block.yielded, value])
    result = if_true.program.add_result(branch, type)
    result.program.mark(result, trusted=if_true.trusted and if_false.trusted)
    return result


def erase_branch_result(result: Value) -> None:
    """Remove an unused result of an `if`, and its place in both yields."""
    branch, program, i = result.op, result.program, result.index
    if branch is None:
        raise StructureError("a block argument is no result of an if")
    with one_edit(program):
        program.erase_result(result)
        for block in branch.blocks:
            set_yielded(block, block.yielded[:i] + block.yielded[i + 1 :])


def inline_block(block: Block, before: Op, arguments: Sequence[Value] = ()) -> list[Value]:
    """Move a block's ops before another op, and return the values that it yields.

    `arguments` stand in for the block's. An empty yield stays behind, to be erased with its owner.
    """
    program = block.program
    if program is None or len(arguments) != len(block.arguments):
        raise StructureError("the block is not in a program, or takes other arguments")
    for argument, value in zip(block.arguments, arguments, strict=True):
        program.replace_uses(argument, value)
    for op in block.ops:
        if op is not block.terminator:
            program.move(op, before)
    yielded = block.yielded
    if block.terminator is not None:
        program.set_operands(block.terminator, ())
    return yielded


def either_type(first: Value, second: Value) -> Type:
    """The type of a value that is one or the other, as a branch's result or a carried value is."""
    a, b = first.type, second.type
    for empty, other in ((a, b), (b, a)):
        is_empty = isinstance(empty, TensorArrayType) and empty.shape == UNKNOWN_DIMS
        if is_empty and isinstance(other, TensorArrayType):
            return other
    type = join(a, b)
    if type is None and first.trusted and second.trusted:
        raise TypeCheckError(f"one value cannot be both {a} and {b}: dtype and rank must agree")
    return type or a


@contextmanager
def one_edit(program: Program) -> Iterator[None]:
    """Tell the listeners only at the end, when operands, yields and results line up again."""
    touched: list[Op] = []
    listeners, program.listeners = program.listeners, [touched.append]
    try:
        yield
    finally:
        program.listeners = listeners
        for op in dict.fromkeys(touched):
            for listener in listeners:
                listener(op)
