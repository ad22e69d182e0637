"""Which attributes and operands are axes, so that a pattern's 3 matches -1 at rank 4."""

from typing import Any

from rewrite.ir import Op, TensorType, VectorType

_AXES = {"axis", "axes", "axis1", "axis2", "perm", "start_axis", "stop_axis", "begin_norm_axis"}
_NEW_AXIS = {"stack", "unsqueeze", "unsqueeze_"}  # counted in the result
_NO_AXIS = {"frame", "overlap_add", "box_coder"}  # here `axis` chooses between two layouts


def are_same_axes(op: Op, name: str, found: Any, wanted: Any) -> bool:
    """Whether two spellings of the op's attribute or operand `name` mean the same axes."""
    if name not in _AXES or op.short_name in _NO_AXIS or not op.operands:
        return False
    first, second = ([*x] if isinstance(x, tuple | list) else [x] for x in (found, wanted))
    is_new = op.short_name in _NEW_AXIS
    value = op.result if is_new else op.operands[0]
    if value is None or not value.trusted or (is_new and len(first) > 1):
        return False  # new axes are put in one by one, each at another rank
    type = value.type
    type = type.members[0] if isinstance(type, VectorType) and type.members else type
    if not isinstance(type, TensorType) or len(first) != len(second):
        return False
    rank = type.rank
    return all(
        isinstance(b, int) and -rank <= min(a, b) and max(a, b) < rank and (a - b) % rank == 0
        for a, b in zip(first, second, strict=True)
    )
