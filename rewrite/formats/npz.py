"""numpy's .npz files, in which commands take and give arrays."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from rewrite.errors import FormatError, failing_to
from rewrite.formats.atomic import write_file
from rewrite.ops import Tensor

_HOW_TO_MAKE = "make one with numpy.savez(FILE, NAME=array, ...)"


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """Read an .npz file. Nothing in it is ever unpickled."""
    try:
        with failing_to("read it", path), zipfile.ZipFile(path) as archive:
            return {
                member.removesuffix(".npy"): _read_member(archive, member, path)
                for member in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, RuntimeError, UnicodeDecodeError) as error:
        raise FormatError(f"it is no .npz file, or is damaged; {_HOW_TO_MAKE}", path) from error


def _read_member(archive: zipfile.ZipFile, member: str, path: str | os.PathLike[str]) -> Tensor:
    try:
        with archive.open(member) as file:
            array: Tensor = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError, OverflowError) as error:
        cause = "it holds Python objects" if "allow_pickle" in str(error) else error
        raise FormatError(f"{member!r} is no array of numbers: {cause}", path) from error
    return array


def holds_arrays(path: Path) -> bool:
    """Whether it is an .npz file, whatever its name."""
    if not path.is_file():
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return all(member.endswith(".npy") for member in archive.namelist())
    return False


def write_arrays(path: str | os.PathLike[str], arrays: Mapping[str, Tensor]) -> None:
    """Write an .npz file. It has no bfloat16 or float8, so those are kept as unsigned bits."""

    def write(file: BinaryIO) -> None:
        with zipfile.ZipFile(file, "w") as archive:  # `savez` reserves some names for itself
            for name, array in arrays.items():
                is_native = array.dtype.isbuiltin != 2
                stored = array if is_native else array.view(f"u{array.itemsize}")
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, stored, allow_pickle=False)

    write_file(path, write)
