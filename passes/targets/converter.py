"""What paddle2onnx 2.1 gets wrong. It goes by op names and attribute tags."""

from passes.targets import scalars
from passes.targets.resizes import STAND_IN
from rewrite import op
from rewrite.patterns import Fault

nearest_stand_in = Fault(
    "onnx-stand-in",
    op(STAND_IN, interp_method="nearest"),
    "paddle2onnx reads this nearest resize as a linear one",
)

channel_shuffle = Fault(
    "onnx-channel-shuffle", op("channel_shuffle"), "paddle2onnx has no channel_shuffle, and aborts"
)

# It converts these to wrong numbers, with no message.
MISREAD: tuple[Fault, ...] = (nearest_stand_in, scalars.in_onnx)
# It fails on these, or ONNX Runtime does on what it writes.
UNSUPPORTED: tuple[Fault, ...] = (channel_shuffle,)
