"""The default pipeline."""

from passes.common_subexpressions import common_subexpressions
from passes.constant_folding import fold_constants
from passes.dead_code import dead_code
from passes.identities import remove_identities
from passes.rearrangements import merge_rearrangements
from passes.type_inference import infer_types
from rewrite import Pass, repeat

simplify = repeat(
    "simplify",
    dead_code,
    fold_constants,
    merge_rearrangements,
    remove_identities,
    common_subexpressions,
    infer_types,
    summary="The rewrites that help every runtime, repeated until they find nothing.",
)

DEFAULT_TARGET = "paddle"

# The default passes for each runtime that the result may be meant for.
TARGETS: dict[str, tuple[Pass, ...]] = {
    DEFAULT_TARGET: (simplify,),
}
