"""What a tensor array holds at one op, where straight-line code has filled it."""

from rewrite.analysis.aliasing import Memory, after
from rewrite.analysis.constants import known_scalar
from rewrite.analysis.traversal import ancestor_in
from rewrite.errors import TypeCheckError
from rewrite.ir import Op, TensorType, Type, Value, compatible, join
from rewrite.ops.arrays import joined_types

CREATE_ARRAY = "pd_op.create_array"
ARRAY_WRITE = "pd_op.array_write_"
ARRAY_POP = "pd_op.array_pop"
ARRAY_LENGTH = "pd_op.array_length"
ARRAY_TO_TENSOR = "pd_op.array_to_tensor"


def exact_joined_types(op: Op) -> tuple[Type, ...] | None:
    """The results of an `array_to_tensor` whose elements can be counted, else None."""
    elements = known_elements(op.operand(0), op)
    if not elements or not all(element.trusted for element in elements):
        return None
    common: Type | None = elements[0].type
    for element in elements:
        if not compatible(elements[0].type, element.type):
            raise TypeCheckError(
                f"array_to_tensor: the elements must have one shape, "
                f"but are {elements[0].type} and {element.type}"
            )
        common = common and join(common, element.type)
    if not isinstance(common, TensorType):
        return None
    axis, use_stack = op.attrs.get("axis", 0), op.attrs.get("use_stack", False)
    return joined_types(common, len(elements), axis, use_stack)


def known_elements(array: Value, at: Op) -> list[Value] | None:
    """The values that were written into an array when `at` runs; None if that depends on data."""
    maker = array.op
    while maker is not None and maker.name in (ARRAY_WRITE, ARRAY_POP):
        maker = maker.operand(0).op
    if maker is None or maker.name != CREATE_ARRAY:
        return None
    # Writers that follow `at` in a loop around it run before it too.
    end = after(ancestor_in(maker.block, at) or at)
    elements: dict[int, Value] = {}
    names, previous = {maker.result}, maker
    for writer in sorted(Memory.of(array.program).writers(array), key=Op.position):
        if writer.position() > end:
            break
        is_plain = writer.name == ARRAY_WRITE and writer.block is maker.block
        if not is_plain or writer.operands[0] not in names:
            return None
        index = known_scalar(writer.operand(2), writer)
        if index is None and _is_length(writer.operand(2), names, previous):
            index = max(elements, default=-1) + 1
        if index is None:
            return None
        elements[index] = writer.operand(1)
        names.add(writer.result)
        previous = writer
    in_order = [elements[i] for i in range(len(elements)) if i in elements]
    return in_order if len(in_order) == len(elements) else None


def _is_length(index: Value, names: set[Value], since: Op) -> bool:
    """Whether `index` is the length that the array of these names has had since an op."""
    op = index.op
    if op is None or op.name != ARRAY_LENGTH or op.operands[0] not in names:
        return False
    return since.comes_before(op) and not Memory.of(index.program).is_written(index)
