"""The limits of a run of the check: its memory, its work, and the least size of an image."""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewrite.errors import EvaluationError, PirwError
from rewrite.evaluator.failures import LimitError
from rewrite.evaluator.probes import Probe, tensors_in
from rewrite.evaluator.steps import Kernel, Slots
from rewrite.ir import (
    COMBINE,
    UNPACK,
    Op,
    Shape,
    TensorType,
    Type,
    Value,
    VectorType,
    numpy_dtype,
)
from rewrite.ops import DEFINITIONS, OpDefinition
from rewrite.ops.namespaces import is_tensor

_WORK_PER_OP = 4000  # a call takes about as long as it takes to write so many bytes
_SIZES_KEPT = 4096

_Attributes = tuple[tuple[str, Any], ...]


class Budget(Probe):
    """Refuses an op before its results would take the run's tensors past `limit` bytes.

    `work` stands in for time, so that what the check tries never depends on the machine.
    """

    def __init__(self, limit: int) -> None:
        self.work = 0
        self._limit = limit
        self._slots: Slots = []
        self._given: Slots = []
        self._room = 0

    def start(self, slots: Slots) -> None:
        self.work, self._room, self._slots = 0, self._limit, slots
        self._given = slots.copy()  # weights and feeds

    def release(self) -> None:
        """Let go of what the last run held."""
        self._slots, self._given = [], []

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        if op.name in (COMBINE, UNPACK):
            return kernel
        definition = DEFINITIONS[op.name]
        keywords = definition.keywords(op.attrs).items()
        attrs = tuple((name, tuple(x) if isinstance(x, list) else x) for name, x in keywords)
        last_key: Any = None
        size = 0

        def budgeted(*operands: Any) -> Any:
            nonlocal last_key, size
            key = [x.shape if is_tensor(x) else _outline(x) for x in operands]
            if key != last_key:
                last_key, size = key, _expected_bytes(definition, op, attrs, operands)
            self.work += size + _WORK_PER_OP
            self._room -= size
            if self._room < 0:
                self._recount(size)
            return kernel(*operands)

        return budgeted

    def _recount(self, wanted: int) -> None:
        """Frees are not followed, so see what is really held before refusing."""
        owners = {id(owner): owner for owner in map(owner_of, tensors_in(self._slots))}
        given = {id(owner_of(tensor)) for tensor in tensors_in(self._given)}
        held = sum(owner.nbytes for key, owner in owners.items() if key not in given)
        self._room = self._limit - held - wanted
        if self._room < 0:
            raise too_large(held + wanted, self._limit)


def too_large(needed: int, limit: int) -> LimitError:
    return LimitError(
        f"it needs {needed / 1e6:,.0f} MB of memory, and the check's limit is {limit / 1e6:,.0f} MB"
    )


def owner_of(tensor: Any) -> Any:
    return tensor.base if is_tensor(tensor.base) else tensor


def _outline(operand: Any) -> Any:
    if isinstance(operand, list):  # a long one is a tensor array, whose ends tell enough
        return len(operand), [getattr(x, "shape", None) for x in operand[:8] + operand[-8:]]
    return operand


def _expected_bytes(
    definition: OpDefinition, op: Op, attrs: _Attributes, operands: Sequence[Any]
) -> int:
    """The size of an op's results, by its type rule; else that of its tensor operands."""
    tensors = [x for x in operands if is_tensor(x)]
    if definition.view or (definition.elementwise and len({x.shape for x in tensors}) == 1):
        return tensors[0].nbytes if tensors else 0
    if definition.elementwise and tensors:  # far quicker than the type rule
        with contextlib.suppress(ValueError):  # prelu has its own way to broadcast
            size = _broadcast_size(*(x.shape for x in tensors))
            return size * int(max(x.itemsize for x in tensors))
    types = tuple(map(_type_of, operands, op.operands))
    literals = tuple(operands[position] for position in definition.literal_positions)
    return _inferred_bytes(definition, attrs, types, literals) or sum(x.nbytes for x in tensors)


# Layers repeat within a program, and most stand in the original and the candidate alike.
@functools.lru_cache(_SIZES_KEPT)
def _inferred_bytes(
    definition: OpDefinition,
    attrs: _Attributes,
    types: tuple[Type | None, ...],
    literals: tuple[Any, ...],
) -> int:
    known = dict(zip(definition.literal_positions, literals, strict=True))
    try:
        return sum(map(_bytes_in, definition.infer_types(types, dict(attrs), known)))
    except PirwError:
        return 0


@functools.lru_cache(_SIZES_KEPT)
def _broadcast_size(*shapes: Shape) -> int:
    return math.prod(np.broadcast_shapes(*shapes))


@functools.lru_cache(_SIZES_KEPT)
def _tensor_type(dtype: np.dtype[Any], shape: Shape) -> TensorType:
    return TensorType(dtype.name, shape)


def _type_of(operand: Any, value: Value | None) -> Type | None:
    if value is None:
        return None
    if is_tensor(operand):
        return _tensor_type(operand.dtype, operand.shape)
    if isinstance(value.type, VectorType) and isinstance(operand, list):
        return VectorType(tuple(_tensor_type(x.dtype, x.shape) for x in tensors_in(operand)))
    return value.type


def _bytes_in(type: Type) -> int:
    if isinstance(type, VectorType):
        return sum(map(_bytes_in, type.members))
    if not isinstance(type, TensorType) or type.dtype == "undefined":
        return 0
    return math.prod(map(abs, type.shape)) * numpy_dtype(type.dtype).itemsize  # -1 counts as 1


class WindowWatch(Probe):
    """Fails a run on an image so small that a convolution or a pool leaves nothing of it.

    Paddle then gives an empty tensor or crashes, so no rewrite need agree. Off until `is_on`.
    """

    is_on = False

    def wrap(self, op: Op, kernel: Kernel) -> Kernel:
        def watching(image: Any, *others: Any) -> Any:
            results = kernel(image, *others)
            if self.is_on and image.size and not next(tensors_in(results)).size:
                raise EvaluationError("no window fits in the image")
            return results

        return watching if DEFINITIONS[op.name].family in ("convolution", "pooling") else kernel
