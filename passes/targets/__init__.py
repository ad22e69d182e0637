"""The targets: for each place where a result is deployed, its passes and the faults to avoid."""

from passes import pipelines
from passes.fix_ups import FIX_UPS
from passes.targets import converter, onednn, predictor, resizes
from passes.views import detect_views
from rewrite import Program
from rewrite.pipeline import Target

__all__ = ["GENERIC", "ONEDNN", "PADDLE"]

_PADDLE_RUNTIMES = ("executor", "predictor", "onednn")

PADDLE = Target(
    "paddle",
    "Paddle on a CPU, with or without oneDNN. A conversion to ONNX is right, or fails.",
    passes=(detect_views, pipelines.fuse_for_speed, resizes.hide_bilinear),
    faults=(*predictor.FAULTS, *onednn.FUSIONS),
    tolerated=(resizes.rename_any_resize, *onednn.KERNELS, *converter.MISREAD),
    fix_ups=FIX_UPS,
    runtimes=_PADDLE_RUNTIMES,
)


def _for_paddle_alone(program: Program) -> str | None:
    for each in converter.MISREAD:
        if each.find(program):
            return f"the result is for Paddle alone: {each.effect}; for ONNX, use --target generic"
    return None


ONEDNN = Target(
    "onednn",
    "Paddle's predictor with oneDNN on, as PaddleOCR runs it. Not for converters.",
    passes=(detect_views, pipelines.fuse_for_speed),
    faults=(resizes.rename_any_resize, *onednn.KERNELS, *predictor.FAULTS, *onednn.FUSIONS),
    fix_ups=FIX_UPS,
    runtimes=_PADDLE_RUNTIMES,
    promised=("onednn",),
    note=_for_paddle_alone,
)

GENERIC = Target(
    "generic",
    "paddle2onnx and ONNX Runtime, or another converter. Paddle runs the result too.",
    passes=(detect_views, resizes.restore_resizes, pipelines.fuse_for_size),
    faults=(*converter.MISREAD, *converter.UNSUPPORTED),
    tolerated=(*onednn.KERNELS, *predictor.FAULTS, *onednn.FUSIONS),
    fix_ups=FIX_UPS,
    runtimes=(*_PADDLE_RUNTIMES, "onnx"),
)

TARGETS = (PADDLE, ONEDNN, GENERIC)
DEFAULT_TARGET = PADDLE.name
