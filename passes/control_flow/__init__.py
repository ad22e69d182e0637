"""Passes on branches, loops and stacks."""

from passes.control_flow.deep_writes import deep_write_fences
from passes.control_flow.flags import flags_to_logic
from passes.control_flow.known_branches import inline_known_branches
from passes.control_flow.licm import hoist_invariants
from passes.control_flow.merge_ifs import merge_neighbouring_ifs
from passes.control_flow.select_to_if import where_to_if
from passes.control_flow.selections import select_with_if
from passes.control_flow.shared_work import lift_shared_work
from passes.control_flow.stacks import drop_unread_stacks
from passes.control_flow.unchanged_arguments import optimize_update
from passes.control_flow.unentered_loops import drop_unentered_loops
from passes.control_flow.unused_results import drop_unused_results
from rewrite import rule_pass

construct_if = rule_pass(
    "construct-if",
    *(select_with_if, where_to_if, merge_neighbouring_ifs),
    summary="Make one `if` of one-sided ones, of neighbours, or of a `where` on one bool.",
)

PASSES = (
    inline_known_branches,
    drop_unentered_loops,
    construct_if,
    optimize_update,
    drop_unread_stacks,
    drop_unused_results,
    lift_shared_work,
    flags_to_logic,
    hoist_invariants,
    deep_write_fences,
)

__all__ = ["PASSES"]
