"""What Paddle's releases and loaders make of a program that is sound in itself."""

from typing import TYPE_CHECKING

from rewrite.analysis.scheduling import unordered_writes
from rewrite.builder.copies import copy_before
from rewrite.builder.fences import fence_writes
from rewrite.compat.outputs import (
    feed_as_data,
    feed_ops,
    merged_outputs,
    order_outputs,
    separate_outputs,
)
from rewrite.compat.placeholders import redeclare_placeholders
from rewrite.compat.releases import (
    Mismatch,
    convert_op,
    loading_obstacles,
    missing_counterparts,
    result_doubts,
)
from rewrite.compat.traps import MEND, Trap, mend_traps
from rewrite.lazy import lazy_names
from rewrite.ops.versions import RELEASES

announce_writes = fence_writes  # its released name

__all__ = [
    "MEND",
    "RELEASES",
    "Mismatch",
    "Trap",
    "announce_writes",
    "convert_op",
    "copy_before",
    "feed_as_data",
    "feed_ops",
    "find_traps",
    "is_cut_off_softplus",
    "is_failing_pad",
    "is_failing_resize",
    "is_fused_leaky_relu",
    "loading_obstacles",
    "mend_traps",
    "merged_outputs",
    "missing_counterparts",
    "order_outputs",
    "redeclare_placeholders",
    "result_doubts",
    "separate_outputs",
    "unordered_writes",
]

# Released names that know of a runtime, and so have their home beside the targets.
if TYPE_CHECKING:
    from passes.compat import (
        find_traps,
        is_cut_off_softplus,
        is_failing_pad,
        is_failing_resize,
        is_fused_leaky_relu,
    )
else:
    __getattr__, __dir__ = lazy_names(
        __name__, {name: "passes.compat" for name in __all__ if name not in globals()}
    )
