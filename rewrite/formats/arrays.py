"""Named arrays in a file of either kind: safetensors if the name says so, else numpy's .npz."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from rewrite.errors import FormatError, failing_to
from rewrite.formats.atomic import write_file
from rewrite.formats.npz import read_arrays, write_arrays
from rewrite.ops import Tensor

SAFETENSORS = ".safetensors"


def suffix_for(path: Path) -> str:
    return SAFETENSORS if path.suffix.lower() == SAFETENSORS else ".npz"


def read_weights(path: Path) -> dict[str, Tensor]:
    if suffix_for(path) != SAFETENSORS:
        return read_arrays(path)
    try:
        with failing_to("read it", path):
            return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise FormatError(f"it is no safetensors file that numpy reads: {error}", path) from error


def write_weights(path: Path, arrays: Mapping[str, Tensor]) -> None:
    if suffix_for(path) != SAFETENSORS:
        write_arrays(path, arrays)
        return
    try:
        data = safetensors.numpy.save({k: np.asarray(x, order="C") for k, x in arrays.items()})
    except safetensors.SafetensorError as error:
        raise FormatError(f"safetensors cannot hold these weights: {error}", path) from error
    write_file(path, lambda file: file.write(data))
