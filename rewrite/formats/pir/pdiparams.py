"""The weights file: tensor records back to back, in the order of their names."""

import functools
import gc
import io
import math
import os
import shutil
import struct
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from rewrite.errors import FormatError
from rewrite.ir import DTYPES, Program, Shape, TensorType, Value, Weight, compatible, numpy_dtype

DTYPE_OF_CODE = {facts.code: dtype for dtype, facts in DTYPES.items() if facts.code is not None}
_LONGEST_HEADER = 1024
_USUAL_HEADER = 64  # read in one piece
_SMALL_FILE = 1 << 20  # read at once, so that it holds no file descriptor
_CHUNK = 4 << 20


class _WeightsFile:
    """An open weights file, which stays readable when its name is given to another.

    It is read, not mapped: records are unaligned, so numpy would copy them anyway, and a mapped
    file that is changed meanwhile gives wrong weights or a crash where we can give an error.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._file: IO[bytes] = path.open("rb")
        self._stamp: tuple[int, int] | None = self._read_stamp()
        self.size = self._stamp[0]
        if self.size <= _SMALL_FILE:
            with self._file:
                self._file, self._stamp = io.BytesIO(self._file.read()), None
        else:
            self.status = os.fstat(self._file.fileno())
            _OPEN_FILES.add(self)
        weakref.finalize(self, self._file.close)

    def move_to_copy(self, folder: Path) -> None:
        """Close the file, and read from a temporary copy from now on."""
        copy = tempfile.TemporaryFile(prefix=".pirw-", dir=folder)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with self._lock:
            self._file.seek(0)
            shutil.copyfileobj(self._file, copy, _CHUNK)
            if self._stamp != self._read_stamp():
                copy.truncate(0)  # so that `read` still reports the change
            self._file.close()
            self._file, self._stamp = copy, None
        _OPEN_FILES.discard(self)

    def _read_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def read(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(length)
            is_changed = self._stamp and self._stamp != self._read_stamp()
        if len(data) != length or is_changed:
            raise FormatError("the file was changed after it was opened", self.path)
        return data


_OPEN_FILES: weakref.WeakSet[_WeightsFile] = weakref.WeakSet()


def release_weights(path: Path) -> None:
    """Close a weights file, as Windows renames no open file. Loaded programs stay readable."""
    if not os.path.lexists(path):
        return
    status = path.lstat()
    if any(os.path.samestat(file.status, status) for file in _OPEN_FILES):
        gc.collect()  # a program is a cyclic graph, and one that is garbage needs no copy
        for file in list(_OPEN_FILES):
            if os.path.samestat(file.status, status):
                file.move_to_copy(path.parent)


class FileWeight(Weight):
    """A record of a weights file, read when asked for and kept only while someone holds it."""

    def __init__(self, dtype: str, shape: Shape, file: _WeightsFile, start: int, data: int) -> None:
        super().__init__(dtype, shape)
        self._file, self._start, self._data = file, start, data
        self._cached: weakref.ref[NDArray[Any]] | None = None
        self.end = data + self.nbytes

    def array(self) -> NDArray[Any]:
        array = self._cached() if self._cached else None
        if array is None:
            data = self._file.read(self._data, self.nbytes)
            array = np.frombuffer(data, numpy_dtype(self.dtype)).reshape(self.shape)
            self._cached = weakref.ref(array)
        return array

    def record(self) -> Iterator[bytes]:
        """The whole record as the file has it, in pieces."""
        for offset in range(self._start, self.end, _CHUNK):
            yield self._file.read(offset, min(_CHUNK, self.end - offset))


def attach_weights(program: Program, path: Path) -> None:
    """Give each stored op its weight, after checking every record against the program."""
    attach_records(program.parameters, path)


def attach_records(values: Mapping[str, Value], path: Path) -> None:
    """The same for a file that holds the weights of just these parameters."""
    file = _WeightsFile(path)
    parameters = sorted(values.items())
    offset, tensor_type = 0, functools.cache(TensorType)
    for number, (name, value) in enumerate(parameters):
        if offset == file.size:
            raise FormatError(
                f"it ends after {number} tensors, but the program has {len(parameters)}: "
                "it is cut short, or belongs to another model"
            )
        try:
            weight = _read_record(file, offset)
        except FormatError as error:
            raise FormatError(f"the tensor for {name!r} {error.message}") from None
        found = tensor_type(weight.dtype, weight.shape)
        if not compatible(found, value.type):
            raise FormatError(
                f"the tensor for {name!r} is {found}, but the program expects {value.type}: "
                "these are the weights of another model"
            )
        assert value.op is not None
        value.op.weight, offset = weight, weight.end
    if offset != file.size:
        raise FormatError(
            f"it has {file.size - offset} surplus bytes after the program's {len(parameters)} "
            "tensors: these are the weights of another model"
        )


def _read_record(file: _WeightsFile, start: int) -> FileWeight:
    offset, ahead = start, file.read(start, min(_USUAL_HEADER, file.size - start))

    def take(layout: str) -> tuple[Any, ...]:
        nonlocal offset
        length = struct.calcsize(layout)
        if offset + length > file.size:
            raise FormatError("is cut short in its header; copy the file again")
        offset += length
        if offset - start <= len(ahead):
            return struct.unpack_from(layout, ahead, offset - start - length)
        return struct.unpack(layout, file.read(offset - length, length))

    version, lod_levels = take("<IQ")
    if version or lod_levels > _LONGEST_HEADER:
        raise FormatError(
            "does not start as a tensor does: the file is damaged, or no weights file"
        )
    for _ in range(lod_levels):
        (skipped,) = take("<Q")
        offset += skipped
    version, length = take("<Ii")
    if version or not 0 < length <= _LONGEST_HEADER:
        raise FormatError("has a damaged header")
    dtype, shape = _parse_header(take(f"{length}s")[0])
    weight = FileWeight(dtype, shape, file, start, offset)
    if weight.end > file.size or math.prod(filter(None, shape)) >= 2**59:
        raise FormatError(
            f"claims {weight.nbytes} bytes, as {TensorType(dtype, shape)}, but only "
            f"{file.size - offset} are left: the file is cut short or damaged"
        )
    return weight


@functools.lru_cache(maxsize=1024)
def _parse_header(header: bytes) -> tuple[str, Shape]:
    """Decode the protobuf: field 1 (key 0x08) is the dtype, each field 2 (0x10) a dimension."""
    numbers, number, shift = [], 0, 0
    for byte in header:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    keys, fields = numbers[::2], numbers[1::2]
    if shift or keys != [0x08] + [0x10] * (len(fields) - 1) or not 0 < len(fields) <= 65:
        raise FormatError("has a damaged header")
    if fields[0] not in DTYPE_OF_CODE:
        raise FormatError(f"has the unknown dtype code {fields[0]}")
    return DTYPE_OF_CODE[fields[0]], tuple(fields[1:])


def write_weights(program: Program, out: BinaryIO) -> None:
    """Stream the records; one that came from a file is never wholly in memory."""
    for name, value in sorted(program.parameters.items()):
        weight = value.op.weight if value.op else None
        if weight is None:
            raise FormatError(f"parameter {name!r} has no weights to save")
        if not compatible(TensorType(weight.dtype, weight.shape), value.type):
            raise FormatError(f"the weights of {name!r} do not fit its type {value.type}")
        if isinstance(weight, FileWeight):
            out.writelines(weight.record())
            continue
        header = b"\x08" + _varint(DTYPES[weight.dtype].code or 0)
        header += b"".join(b"\x10" + _varint(size) for size in weight.shape)
        out.write(struct.pack("<IQIi", 0, 0, 0, len(header)) + header)
        out.write(weight.array().reshape(-1).view(np.uint8).data)


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
