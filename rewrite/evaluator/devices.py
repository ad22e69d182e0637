"""The GPU: whether it can be used, sending arrays to it, and what to say when it fails."""

import importlib
import os
from typing import Any

from rewrite.errors import DeviceError, UsageError
from rewrite.ops.namespaces import DEVICE, namespace

CPU, CUDA = "cpu", "cuda"


def check_device_name(device: str) -> None:
    if device not in (CPU, CUDA):
        raise UsageError(f"the device must be {CPU!r} or {CUDA!r}, not {device!r}")


def require_device(device: str) -> None:
    """Raise an error that says what to do, unless programs can run on this device."""
    check_device_name(device)
    if device == CPU:
        return
    if os.environ.get("CUPY_TF32", "0") != "0":
        raise DeviceError("CUPY_TF32 makes matrix products too inexact for a check; unset it")
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise DeviceError(
            f"device cuda needs CuPy, which cannot be imported ({_first_line(error)}); "
            "run `pip install 'pir-rewrite[cuda]'`, or use device cpu"
        ) from error
    try:  # this needs the driver, a GPU, CUDA's compiler and cuBLAS
        ones = cupy.ones((2, 2), "float32")
        (ones @ ones).get()
    except (RuntimeError, ImportError, OSError, MemoryError) as error:
        raise DeviceError(
            f"CuPy finds no GPU that it can use ({_first_line(error)}); "
            "see that `nvidia-smi` lists one with free memory, or use device cpu"
        ) from error


def to_device(x: Any) -> Any:
    """A copy on the device of an array, or of a list of arrays."""
    if isinstance(x, list | tuple):
        return type(x)(map(to_device, x))
    return None if x is None else namespace(DEVICE).array(x, order="C")


def raise_if_device_failed(error: Exception) -> None:
    """A fault of the GPU must not pass for one of the program, which the check would report."""
    if not type(error).__module__.startswith("cupy"):
        return
    if isinstance(error, MemoryError):
        raise DeviceError(
            f"the GPU is out of memory ({_first_line(error)}); "
            "use smaller inputs, free some of its memory, or use device cpu"
        ) from error
    raise DeviceError(f"the GPU has failed ({_first_line(error)}); use device cpu") from error


def _first_line(error: Exception) -> str:
    return next((line.strip() for line in str(error).splitlines() if line.strip("= ")), "")
