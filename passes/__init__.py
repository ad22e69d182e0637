"""The rewrites, the default pipeline, gradients, surgery, and optimizing files and trees."""

from typing import TYPE_CHECKING

from rewrite.lazy import lazy_names

__all__ = [
    "Settings",
    "add_output",
    "append_backward",
    "cut",
    "gradient_rule",
    "join",
    "optimize",
    "optimize_file",
    "optimize_tree",
    "rename",
    "retarget",
    "set_input_shapes",
]

# These load on first use, so that each command starts with only what it needs.
_HOMES = {
    "Settings": "passes.settings",
    "append_backward": "passes.gradients",
    "gradient_rule": "passes.gradients",
    "optimize": "passes.optimizer",
    "optimize_file": "passes.files",
    "optimize_tree": "passes.batch",
    "retarget": "passes.retargeting",
    **dict.fromkeys(("add_output", "cut", "join", "rename", "set_input_shapes"), "passes.surgery"),
}

if TYPE_CHECKING:
    from passes.batch import optimize_tree
    from passes.files import optimize_file
    from passes.gradients import append_backward, gradient_rule
    from passes.optimizer import optimize
    from passes.retargeting import retarget
    from passes.settings import Settings
    from passes.surgery import add_output, cut, join, rename, set_input_shapes
else:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
