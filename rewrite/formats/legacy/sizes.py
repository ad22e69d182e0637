"""Opening the sizes that a legacy file declares for its inputs.

Paddle's predictor never checked them, and people rely on that: an OCR model that declares 32x100
is run on 48x320. A pass that trusted the declaration would break such a model silently.
"""

from rewrite.analysis.type_flow import infer_program
from rewrite.analysis.types import settle_types
from rewrite.ir import DYNAMIC, Program, TensorType, Value

_MOST_CHANNELS = 4  # a size up to this counts colours or coordinates, unless it is the batch's
_MOST_TRIALS = 16  # each takes a few sweeps over the program; further sizes are opened untried


def open_input_sizes(program: Program) -> None:
    """Make each size dynamic for which the ops accept another one too, and infer all types."""
    groups: dict[tuple[int, int], list[Value]] = {}  # inputs that agree may have to change together
    for value in program.inputs.values():
        for axis, size in enumerate(value.shape):
            if size > _MOST_CHANNELS or (axis == 0 and size > 0 and value.rank > 1):
                groups.setdefault((axis, size), []).append(value)
    faults = _count_faults(program) if groups else 0

    def accepts(values: list[Value], axis: int, size: int, other: int) -> bool:
        _resize(values, axis, other)
        is_accepted = _count_faults(program) <= faults
        _resize(values, axis, size)
        return is_accepted

    opened = [
        (values, axis)
        for number, ((axis, size), values) in enumerate(groups.items())
        if number >= _MOST_TRIALS
        or any(
            accepts(values, axis, size, other)
            for other in (2 * size, size + (size + 1) // 2, size // 2 or 3)
        )
    ]
    for values, axis in opened:
        _resize(values, axis, DYNAMIC)
    settle_types(program)
    for op in program.walk() if opened else ():
        for value in op.results:  # where inference gives up, the declared sizes have stayed
            if not value.trusted and isinstance(value.type, TensorType):
                program.set_type(value, value.type.with_shape([DYNAMIC] * value.rank))


def _count_faults(program: Program) -> int:
    """How many ops reject their operands."""
    return len(infer_program(program)[1])


def _resize(inputs: list[Value], axis: int, size: int) -> None:
    for value in inputs:
        assert value.op is not None
        shape = (*value.shape[:axis], size, *value.shape[axis + 1 :])
        value.program.set_attrs(value.op, {**value.op.attrs, "shape": shape})
        value.program.set_type(value, TensorType(value.dtype, shape))
