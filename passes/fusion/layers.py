"""Convolutions and matrix products with constant weights, seen as one kind of thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from passes.fusion.affine import Numbers, is_plain, numbers_of, sole_user, weight
from passes.weight_growth import NEGLIGIBLE_BYTES, folded_name
from rewrite import Builder, Op, Value
from rewrite.analysis import is_constant
from rewrite.analysis.symbolic_dims import may_be_cropped_away

CONVS = ("conv2d", "depthwise_conv2d", "conv3d")
TRANSPOSED_CONVS = ("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose")
LAYERS = (*CONVS, *TRANSPOSED_CONVS, "matmul")

SHARED = "the weight has other readers, and is too large to copy for each"

Margins = list[tuple[int, int]]


@dataclass(frozen=True)
class Layer:
    """An op that is linear in `input`, and mixes its channels by a constant weight."""

    op: Op

    @property
    def input(self) -> Value:
        return self.op.operand(0)

    @property
    def weight(self) -> Value:
        return self.op.operand(1)

    @property
    def is_matmul(self) -> bool:
        return self.op.short_name == "matmul"

    @property
    def is_transposed(self) -> bool:
        return self.op.short_name in TRANSPOSED_CONVS

    @property
    def groups(self) -> int:
        return int(self.op.attrs.get("groups", 1))

    @property
    def axis(self) -> int:
        """Where the channels are, in the input and in the result."""
        channels_first = self.op.attrs.get("data_format", "").startswith("NC")
        return 1 if channels_first else self.input.rank - 1

    @property
    def window(self) -> tuple[int, ...]:
        return self.weight.shape[2:]

    @property
    def inputs(self) -> int:
        """The number of channels that it reads."""
        rows, columns = self.weight.shape[:2]
        return rows if self._inputs_first else columns * self.groups

    @property
    def outputs(self) -> int:
        rows, columns = self.weight.shape[:2]
        return columns * self.groups if self._inputs_first else rows

    @property
    def margins(self) -> Margins | None:
        """The zeros before and after each axis; None where they depend on the input's size."""
        algorithm, paddings = self.op.attrs.get("padding_algorithm"), self.op.attrs.get("paddings")
        if self.is_transposed or (algorithm == "SAME" and max(self.window) > 1):
            return None
        if algorithm != "EXPLICIT" or not paddings:
            return [(0, 0)] * len(self.window)
        if len(paddings) == len(self.window):
            return [(size, size) for size in paddings]
        return list(zip(paddings[::2], paddings[1::2], strict=True))

    @property
    def is_unpadded(self) -> bool:
        """Whether every result sees the whole window, so that a constant input gives a constant."""
        if self.margins is None or any(map(any, self.margins)):
            return False
        if self.is_matmul:
            return True
        # With a stride, Paddle also gives one result for an image that is smaller than the window.
        sizes = self.input.shape[2:] if self.axis == 1 else self.input.shape[1:-1]
        steps = self.op.attrs["strides"], self.op.attrs["dilations"]
        if max(steps[0]) > 1 and may_be_cropped_away(self.input):
            return False
        return all(
            stride == 1 or (taps - 1) * dilation < max(size, 1)
            for size, taps, stride, dilation in zip(sizes, self.window, *steps, strict=True)
        )

    @property
    def is_pointwise(self) -> bool:
        """Whether it only mixes the channels of each position, all with all."""
        sizes = (*self.window, *self.op.attrs.get("strides", ()), self.groups)
        return self.is_unpadded and set(sizes) == {1}

    @property
    def may_change_weight(self) -> bool:
        """Whether a changed weight would replace the old one, or a copy would be tiny."""
        return self.weight.use_count == 1 or (self.weight.size or 0) * 4 <= NEGLIGIBLE_BYTES

    def kernel(self) -> Numbers:
        """The weight as [groups, outputs of a group, inputs of a group, *window]; a fresh array."""
        stored = numbers_of(self.weight)
        grouped = stored.reshape(self.groups, -1, *stored.shape[1:])
        return grouped.swapaxes(1, 2) if self._inputs_first else grouped

    def by_channel(self, numbers: Numbers, kernel_axis: int) -> Numbers:
        """Shape a vector to broadcast along the outputs (1) or the inputs (2) of `kernel`."""
        shape = [self.groups if numbers.size > 1 else 1, 1, 1, *(1 for _ in self.window)]
        shape[kernel_axis] = -1
        return numbers.reshape(shape)

    def response(self, kernel: Numbers, level: Numbers) -> Numbers:
        """What an unpadded layer gives for an input that has one `level` in each channel."""
        taps = kernel.sum(axis=tuple(range(3, kernel.ndim))) if self.window else kernel
        levels = np.broadcast_to(level, self.inputs).reshape(self.groups, -1, 1)
        return (taps @ levels).ravel()

    def emit(
        self, b: Builder, x: Value, kernel: Numbers | None = None, *merged: "Layer", **changes: Any
    ) -> Value:
        """This layer on another input, with another `kernel` or other attributes if given.

        `merged` are the layers whose weights went into the kernel too.
        """
        new = self.weight
        if kernel is not None:
            if self.is_matmul:  # the form that Paddle's own passes fuse with a bias
                changes["transpose_y"] = False
            grouped = kernel.swapaxes(1, 2) if self.is_matmul or self.is_transposed else kernel
            name = folded_name(*(layer.weight for layer in (self, *merged)))
            new = weight(b, grouped.reshape(-1, *grouped.shape[2:]), name)
        names = ("x", "y") if self.is_matmul else ("x" if self.is_transposed else "input", "filter")
        result: Value = b.rebuild(self.op, **dict(zip(names, (x, new), strict=True)), **changes)
        return result

    @property
    def _inputs_first(self) -> bool:
        return self.is_transposed or (self.is_matmul and not self.op.attrs["transpose_y"])


def layer_of(op: Op | None) -> Layer | None:
    """The op as a layer, if it is one. No weight is read."""
    if op is None or op.short_name not in LAYERS:
        return None
    x, w = op.operand(0), op.operand(1)
    if not (is_constant(w) and w.size and w.dtype == "float32" and is_plain(x)):
        return None
    if op.short_name == "matmul":
        return Layer(op) if w.rank == 2 and x.rank and not op.attrs["transpose_x"] else None
    layouts = ("NCHW", "NHWC", "NCDHW", *(("NDHWC",) if op.short_name in CONVS else ()))
    sizes_are_fixed = all(v is None or is_constant(v) for v in op.operands[2:])
    return Layer(op) if op.attrs["data_format"] in layouts and sizes_are_fixed else None


def private_layer(value: Value) -> Layer | None:
    """The layer that gives `value`, if only one op reads that."""
    return layer_of(value.op) if sole_user(value) else None


def explicit_padding(margins: Margins) -> dict[str, Any]:
    """The attributes that give a convolution these margins."""
    symmetric = all(before == after for before, after in margins)
    paddings = [size for pair in margins for size in (pair[:1] if symmetric else pair)]
    return {"paddings": paddings, "padding_algorithm": "EXPLICIT"}
