"""What Paddle needs of every program, whichever passes ran."""

from rewrite.analysis import Memory
from rewrite.analysis.types import declare_copied_sizes
from rewrite.builder.fences import fence_unordered_writes
from rewrite.compat import (
    merged_outputs,
    redeclare_placeholders,
    separate_outputs,
    unordered_writes,
)
from rewrite.pipeline import FixUp, Target

FIX_UPS = (
    FixUp(declare_copied_sizes),
    FixUp(fence_unordered_writes, applies=lambda program: not unordered_writes(program)),
    FixUp(separate_outputs, applies=lambda program: not merged_outputs(program)),
    FixUp(redeclare_placeholders, applies=lambda program: Memory.of(program).has_loops),
)

# What `run_passes` goes by when it is given no target.
LOADABLE = Target("loadable", "A program that Paddle loads and runs.", fix_ups=FIX_UPS)
