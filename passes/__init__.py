"""The rewrites, the default pipeline, gradients, surgery, and optimizing files and trees."""

import importlib
from typing import TYPE_CHECKING

from passes.files import optimize_file
from passes.optimizer import optimize
from passes.settings import Settings

__all__ = [
    "Settings",
    "add_output",
    "append_backward",
    "cut",
    "gradient_rule",
    "optimize",
    "optimize_file",
    "optimize_tree",
    "rename",
    "retarget",
    "set_input_shapes",
]

# These load on first use, so that `pirw optimize` starts without them.
_LAZY = {
    "append_backward": "passes.gradients",
    "gradient_rule": "passes.gradients",
    "optimize_tree": "passes.batch",
    "retarget": "passes.retargeting",
    **dict.fromkeys(("add_output", "cut", "rename", "set_input_shapes"), "passes.surgery"),
}

if TYPE_CHECKING:
    from passes.batch import optimize_tree
    from passes.gradients import append_backward, gradient_rule
    from passes.retargeting import retarget
    from passes.surgery import add_output, cut, rename, set_input_shapes
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
