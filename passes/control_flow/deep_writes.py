"""Writes that Paddle's scheduler would miss."""

from rewrite import Op, PassContext, Program, program_pass
from rewrite.analysis import Memory
from rewrite.builder.ordering import fence_array
from rewrite.compat import scheduling
from rewrite.ir import IF, WHILE, ShapedType, TensorArrayType, is_visible


def unordered_writes(program: Program) -> list[Op]:
    """The writes to tensors and arrays that Paddle may run before or after their turn."""
    written_by = Memory.of(program).written_by
    found = scheduling.unordered_writes(program)
    return [op for op in found if all(isinstance(v.type, ShapedType) for v in written_by(op))]


def announce_writes(program: Program, context: PassContext) -> None:
    """Keep in order the writes two regions deep, which Paddle's scheduler does not see."""
    # Any rewrite may have removed the use that held a reader of that memory back.
    writes, fences = unordered_writes(program), []
    for write in writes:
        target = write.operand(0)
        if isinstance(target.type, TensorArrayType):
            around = (op for op in list(write.ancestors())[1:] if op.name in (IF, WHILE))
            fences += [(op, target) for op in around if is_visible(target, op)]
        else:
            scheduling.announce_write(program, write)
    for region, array in dict.fromkeys(fences):
        fence_array(array, region)
        fence_array(array, region.next or region.block)
    context.count("announced write", len(writes))


announce_deep_writes = program_pass("announce-deep-writes")(announce_writes)
