"""Facts about a program. An analysis edits nothing but the types that it infers.

`aliasing` is alias analysis, `liveness` finds what is still needed, and `equivalence` which ops are
the same, for CSE. `symbolic_dims` proves dynamic sizes equal, and `scheduling` finds the writes
that need a fence. `safety` puts them together, to say whether an edit keeps the results.
"""

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.constants import (
    constant_value,
    is_constant,
    known_ints,
    known_literals,
    known_scalar,
)
from rewrite.analysis.cost import Cost, cost_of, shapes_at
from rewrite.analysis.dependence import dependence_graph
from rewrite.analysis.effects import effects_of, is_pure
from rewrite.analysis.liveness import is_read_after
from rewrite.analysis.safety import (
    Obstacle,
    Verdict,
    can_copy,
    can_erase,
    can_forward,
    can_merge,
    can_move,
    can_read_after,
    can_read_later,
    can_swap,
    is_private,
    keeps_views,
    writer_inside,
)
from rewrite.analysis.types import TypeProblem, check_types, settle_types
from rewrite.analysis.verifier import verify

__all__ = [
    "Cost",
    "Memory",
    "Obstacle",
    "TypeProblem",
    "Verdict",
    "can_copy",
    "can_erase",
    "can_forward",
    "can_merge",
    "can_move",
    "can_read_after",
    "can_read_later",
    "can_swap",
    "check_types",
    "constant_value",
    "cost_of",
    "dependence_graph",
    "effects_of",
    "is_constant",
    "is_private",
    "is_pure",
    "is_read_after",
    "keeps_views",
    "known_ints",
    "known_literals",
    "known_scalar",
    "settle_types",
    "shapes_at",
    "verify",
    "writer_inside",
]
