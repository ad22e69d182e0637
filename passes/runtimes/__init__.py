"""Running saved programs in Paddle and ONNX Runtime, in a child process, since they may crash."""

from passes.runtimes.client import RUNTIMES, RuntimeFailure, Runtimes

__all__ = ["RUNTIMES", "RuntimeFailure", "Runtimes"]
