"""The targets: for each place where a result is deployed, its passes and the faults to avoid."""

from passes import onednn, pipelines
from passes.fix_ups import FIX_UPS
from passes.targets import (
    converter,
    onednn_buffers,
    onednn_costly,
    onednn_dtypes,
    onednn_empty,
    onednn_fusions,
    onednn_kernels,
    onednn_layouts,
    onednn_ranks,
    onednn_regions,
    predictor,
    resizes,
    scalars,
)
from passes.targets.onednn_fusions import leaky_relu_as_prelu
from passes.targets.onednn_layouts import channels_first
from passes.views import detect_views
from rewrite import Program
from rewrite.pipeline import Target

__all__ = ["GENERIC", "ONEDNN", "PADDLE"]

_PADDLE_RUNTIMES = ("executor", "predictor", "onednn")
# Any target may be run in Paddle, so all of them mend these.
_IN_PADDLE = (
    *onednn_layouts.FAULTS,
    *onednn_buffers.FAULTS,
    onednn_regions.yield_plain_layout,
    *onednn_kernels.FAULTS,
    *onednn_fusions.FAULTS,
    *onednn_ranks.FAULTS,
    onednn_dtypes.dropped_step,
    *predictor.FAULTS,
    scalars.in_onednn,
)

# The remedies of these cost time where oneDNN is off, so only its own target applies them.
_COSTLY = (*onednn_costly.FAULTS, onednn_dtypes.unknown_fusion)

# These have no remedy for all cases, so a rewrite is only kept from adding them.
_INCURABLE = (
    *(predictor.empty_branch, predictor.dropped_branch, predictor.exclusive_cumsum),
    *onednn_empty.FAULTS,
)


def _for_paddle_alone(program: Program) -> str | None:
    for each in converter.MISREAD:
        if each.warns and each.find(program):
            return f"the result is for Paddle alone: {each.effect}; for ONNX, use --target generic"
    return None


PADDLE = Target(
    "paddle",
    "Paddle on a CPU, with or without oneDNN. A conversion to ONNX is right, or fails.",
    passes=(detect_views, channels_first, pipelines.fuse_for_speed, resizes.hide_bilinear),
    faults=(*_IN_PADDLE, leaky_relu_as_prelu, *converter.READ_STRAY_MEMORY),
    tolerated=(
        resizes.rename_any_resize,
        *_COSTLY,
        *_INCURABLE,
        *(each for each in converter.MISREAD if each not in converter.READ_STRAY_MEMORY),
    ),
    fix_ups=FIX_UPS,
    runtimes=_PADDLE_RUNTIMES,
    note=_for_paddle_alone,
)


ONEDNN = Target(
    "onednn",
    "Paddle's predictor with oneDNN on, as PaddleOCR runs it. Not for converters.",
    passes=(
        *(detect_views, channels_first, pipelines.fuse_for_onednn),
        pipelines.finish_for_onednn,
        *onednn.LAST_PASSES,
    ),
    faults=(*_IN_PADDLE, leaky_relu_as_prelu, resizes.rename_any_resize, *_COSTLY),
    tolerated=_INCURABLE,
    fix_ups=FIX_UPS,
    runtimes=_PADDLE_RUNTIMES,
    promised=("onednn",),
    note=_for_paddle_alone,
)

GENERIC = Target(
    "generic",
    "paddle2onnx and ONNX Runtime, or another converter. Paddle runs the result too.",
    passes=(detect_views, resizes.restore_resizes, channels_first, pipelines.fuse_for_size),
    faults=(*_IN_PADDLE, *converter.MISREAD, *converter.UNSUPPORTED),
    tolerated=(leaky_relu_as_prelu, *_COSTLY, *_INCURABLE),
    fix_ups=FIX_UPS,
    runtimes=(*_PADDLE_RUNTIMES, "onnx"),
)

TARGETS = (PADDLE, ONEDNN, GENERIC)
DEFAULT_TARGET = PADDLE.name

# What `--skip` took in a released pipeline, and the passes that do that work now.
FORMER_PASSES: dict[str, dict[str, tuple[str, ...]]] = {
    ONEDNN.name: {
        "fuse-for-speed": (pipelines.fuse_for_onednn.name, pipelines.finish_for_onednn.name),
        "merge-siblings": (),
        "merge_sibling_matmuls": (),
    }
}
