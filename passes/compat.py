"""Released names whose home is now `passes.targets`."""

from passes.nearest import copy_nearest, whole_factors
from passes.targets import ONEDNN, TARGETS, onednn_costly, onednn_fusions
from passes.targets.resizes import hide_bilinear, rename_any_resize, restore_resizes
from rewrite import Program
from rewrite.compat.traps import Trap, loader_traps
from rewrite.pipeline.targets import runtime_traps

__all__ = ["copy_nearest", "hide_bilinear", "restore_resizes", "suit_onednn", "whole_factors"]

suit_onednn = ONEDNN.pipeline[-1]

is_failing_resize = rename_any_resize.is_at
is_failing_pad = onednn_costly.pad_in_float64.is_at
is_fused_leaky_relu = onednn_fusions.leaky_relu_as_prelu.is_at
is_cut_off_softplus = onednn_costly.spell_out_threshold.is_at


def find_traps(program: Program) -> list[Trap]:
    """One trap for each kind that the program has, with all the ops that it is about."""
    return [*loader_traps(program), *runtime_traps(program, TARGETS)]
