"""Paddle's own verdict, which goes by op names and ignores regions and later reads."""

from rewrite.analysis.views.hazards import Hazard
from rewrite.analysis.views.roles import shared_results
from rewrite.ir import Op, Program, Value

_LISTED = frozenset(
    f"pd_op.{name}"
    for name in (
        *("slice", "strided_slice", "index_select", "split", "unsqueeze", "unsqueeze2"),
        *("squeeze", "squeeze2", "transpose", "transpose2", "unbind", "diagonal", "flatten"),
        *("imag", "real", "reshape", "reshape2", "as_real"),
    )
)
_EXEMPT = frozenset({"pd_op.set_value_", "pd_op.set_value_with_tensor_", "pd_op.share_data_"})


def coarse_hazards(program: Program) -> list[Hazard]:
    """Each in-place op whose target is the result of a listed op, or was its operand before."""
    views: dict[Value, Op] = {}
    found: list[Hazard] = []
    for op in program.walk():
        if op.name in _LISTED and op.operands:
            for value in (op.operands[0], *op.results):
                if value is not None and value.block.owner is None:  # Paddle looks no deeper
                    views[value] = op
        elif op.name.endswith("_") and op.name not in _EXEMPT:
            targets = (target for _, target in shared_results(op) if target in views)
            found += (Hazard(views[target], op, None, False, target) for target in targets)
    return found
