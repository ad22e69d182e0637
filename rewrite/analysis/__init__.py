"""Facts about a program: memory sharing, effects, constants, types and view hazards."""

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.constants import (
    constant_value,
    is_constant,
    known_ints,
    known_literals,
    known_scalar,
)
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
    effects_of,
    is_private,
    is_pure,
    is_read_after,
    keeps_views,
    writer_inside,
)
from rewrite.analysis.types import TypeProblem, check_types, settle_types
from rewrite.analysis.verifier import verify

__all__ = [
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
    "verify",
    "writer_inside",
]
