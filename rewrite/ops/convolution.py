"""Convolutions, transposed convolutions, and their gradients."""

from collections.abc import Sequence
from typing import Any

from rewrite.ir import DYNAMIC, Shape, TensorType
from rewrite.ops.common import FLOATS, common_dtype
from rewrite.ops.correlation import Sweep, correlate, filter_gradient, leading, spread
from rewrite.ops.definition import Family
from rewrite.ops.elementwise import widened
from rewrite.ops.images import (
    filter_products,
    from_channels_first,
    image_dims,
    image_type,
    require_equal,
    require_rank,
    resolve_margins,
    to_channels_first,
    window_count,
)
from rewrite.ops.schema import Ints, IntsOperand, Tensor

define = Family(
    "convolution", dtypes=FLOATS, costly=True, passes_sizes=True, accumulates="products"
)


def _sweep(
    sizes: Shape,
    window: Shape,
    strides: Ints,
    paddings: Ints,
    algorithm: str,
    dilations: Ints,
    groups: int,
) -> Sweep:
    """How a convolution's filter moves over its input."""
    margins = resolve_margins(sizes, window, strides, paddings, algorithm)
    if algorithm == "SAME":
        dilations = (1,) * len(sizes)  # Paddle drops them
    counts = tuple(
        DYNAMIC if taps < 0 else window_count(size, (taps - 1) * dilation + 1, stride, sum(margin))
        for size, taps, stride, dilation, margin in zip(
            sizes, window, strides, dilations, margins, strict=True
        )
    )
    return Sweep(sizes, counts, window, strides, dilations, leading(margins), groups)


def _transposed_sweep(
    counts: Shape,
    window: Shape,
    strides: Ints,
    paddings: Ints,
    algorithm: str,
    dilations: Ints,
    groups: int,
    output_padding: Ints,
    output_size: Sequence[int | None],
) -> Sweep:
    """How a transposed convolution's filter moves over its result."""
    margins = resolve_margins(counts, window, strides, paddings, algorithm)
    if algorithm == "SAME":
        dilations = (1,) * len(counts)
    sizes = []
    for axis, (count, taps) in enumerate(zip(counts, window, strict=True)):
        if output_size:
            size = output_size[axis]
        elif min(count, taps) < 0:
            size = None
        else:
            size = (count - 1) * strides[axis] + (taps - 1) * dilations[axis] + 1
            size += (output_padding[axis] if output_padding else 0) - sum(margins[axis])
        if size is not None and size < 0:
            raise ValueError(f"the result would have a size of {size}")
        sizes.append(DYNAMIC if size is None else size)
    return Sweep(tuple(sizes), counts, window, strides, dilations, leading(margins), groups)


def _movement(attrs: dict[str, Any]) -> tuple[Ints, Ints, str, Ints, int]:
    if attrs["groups"] < 1:
        raise ValueError(f"groups must be positive, not {attrs['groups']}")
    names = ("strides", "paddings", "padding_algorithm", "dilations", "groups")
    return tuple(attrs[name] for name in names)


def _infer_conv(input: TensorType, filter: TensorType, **attrs: Any) -> TensorType:
    common_dtype(input, filter)
    require_rank(filter, input.rank)
    channels, sizes = image_dims(input, attrs["data_format"], len(attrs["strides"]))
    sweep = _sweep(sizes, filter.shape[2:], *_movement(attrs))
    require_equal(channels, filter.shape[1] * sweep.groups, "the number of input channels")
    if max(filter.shape[0], 0) % sweep.groups:
        raise ValueError(f"{filter.shape[0]} filters do not make {sweep.groups} groups")
    return image_type(input, attrs["data_format"], filter.shape[0], sweep.counts)


def _transposed_layout(data_format: str) -> str:
    """Paddle's transposed convolutions know the channels as last by this one name, in 3-d too."""
    return "NHWC" if data_format == "NHWC" else "NCHW"


def _infer_transposed(x: TensorType, filter: TensorType, **attrs: Any) -> TensorType:
    common_dtype(x, filter)
    require_rank(filter, x.rank)
    data_format = _transposed_layout(attrs["data_format"])
    channels, counts = image_dims(x, data_format, len(attrs["strides"]))
    require_equal(channels, filter.shape[0], "the number of input channels")
    wanted = (None,) * len(counts) if attrs["output_size"] is None else attrs["output_size"]
    window = filter.shape[2:]
    sweep = _transposed_sweep(counts, window, *_movement(attrs), attrs["output_padding"], wanted)
    outputs = max(filter.shape[1] * sweep.groups, DYNAMIC)
    return image_type(x, data_format, outputs, sweep.sizes)


def _convolve(input: Tensor, filter: Tensor, data_format: str, *movement: Any) -> Tensor:
    x = to_channels_first(input, data_format)
    sweep = _sweep(x.shape[2:], filter.shape[2:], *movement)
    require_equal(x.shape[1], filter.shape[1] * sweep.groups, "the number of input channels")
    if 0 in x.shape[2:] and 0 not in sweep.counts:
        raise ValueError("the image has no pixels, so what Paddle gives for it means nothing")
    return from_channels_first(correlate(x, widened(filter), sweep), data_format, input)


def _convolve_transposed(x: Tensor, filter: Tensor, data_format: str, *movement: Any) -> Tensor:
    data_format = _transposed_layout(data_format)
    y = to_channels_first(x, data_format)
    sweep = _transposed_sweep(y.shape[2:], filter.shape[2:], *movement)
    require_equal(y.shape[1], len(filter), "the number of input channels")
    return from_channels_first(spread(y, widened(filter), sweep), data_format, x)


def _gradients(
    input: Tensor, filter: Tensor, out_grad: Tensor, data_format: str, *movement: Any
) -> tuple[Tensor, Tensor]:
    x, dy = to_channels_first(input, data_format), to_channels_first(out_grad, data_format)
    sweep = _sweep(x.shape[2:], filter.shape[2:], *movement)
    dx = from_channels_first(spread(dy, widened(filter), sweep), data_format, input)
    return dx, filter_gradient(x, dy, sweep).astype(filter.dtype, copy=False)


def _transposed_gradients(
    x: Tensor, filter: Tensor, out_grad: Tensor, data_format: str, *movement: Any
) -> tuple[Tensor, Tensor]:
    data_format = _transposed_layout(data_format)
    y, dz = to_channels_first(x, data_format), to_channels_first(out_grad, data_format)
    sweep = _transposed_sweep(y.shape[2:], filter.shape[2:], *movement)
    dx = from_channels_first(correlate(dz, widened(filter), sweep), data_format, x)
    return dx, filter_gradient(dz, y, sweep).astype(filter.dtype, copy=False)


def _transposed_products(x: TensorType, filter: TensorType) -> int:
    return filter_products(filter, x)


@define(
    "conv2d", infer=_infer_conv, succeeds="any_batch", multiply_adds=filter_products, device=True
)
def conv2d(
    input: Tensor,
    filter: Tensor,
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Ints = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """Correlate images with a filter [outputs, channels / groups, height, width]."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _convolve(input, filter, data_format, *movement)


@define(
    "depthwise_conv2d",
    infer=_infer_conv,
    succeeds="any_batch",
    multiply_adds=filter_products,
    device=True,
)
def depthwise_conv2d(
    input: Tensor,
    filter: Tensor,
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1),
    data_format: str = "NCHW",
) -> Tensor:
    """As `conv2d`, which Paddle saves under this name when each channel is a group."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _convolve(input, filter, data_format, *movement)


@define("conv3d", infer=_infer_conv, multiply_adds=filter_products, device=True)
def conv3d(
    input: Tensor,
    filter: Tensor,
    *,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1, 1),
    data_format: str = "NCDHW",
) -> Tensor:
    """Correlate volumes with a filter [outputs, channels / groups, depth, height, width]."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _convolve(input, filter, data_format, *movement)


@define(
    "conv2d_transpose", infer=_infer_transposed, multiply_adds=_transposed_products, device=True
)
@define(
    "depthwise_conv2d_transpose",
    infer=_infer_transposed,
    multiply_adds=_transposed_products,
    device=True,
)
def conv2d_transpose(
    x: Tensor,
    filter: Tensor,
    output_size: IntsOperand = (),
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    output_padding: Ints = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1),
    data_format: str = "NCHW",
) -> Tensor:
    """The transpose of `conv2d`; the filter is [channels, outputs / groups, height, width]."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _convolve_transposed(x, filter, data_format, *movement, output_padding, output_size)


@define(
    "conv3d_transpose", infer=_infer_transposed, multiply_adds=_transposed_products, device=True
)
def conv3d_transpose(
    x: Tensor,
    filter: Tensor,
    *,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    output_padding: Ints = (),
    output_size: Ints = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1, 1),
    data_format: str = "NCHW",
) -> Tensor:
    """The transpose of `conv3d`."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _convolve_transposed(x, filter, data_format, *movement, output_padding, output_size)


@define(
    "conv2d_grad",
    infer=lambda input, filter: (input, filter),
    multiply_adds=lambda filter, out_grad: 2 * filter_products(filter, out_grad),
)
def conv2d_grad(
    input: Tensor,
    filter: Tensor,
    out_grad: Tensor,
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Ints = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """The gradients of a convolution's input and filter."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _gradients(input, filter, out_grad, data_format, *movement)


@define(
    "depthwise_conv2d_grad",
    infer=lambda input, filter: (input, filter),
    multiply_adds=lambda filter, out_grad: 2 * filter_products(filter, out_grad),
)
def depthwise_conv2d_grad(
    input: Tensor,
    filter: Tensor,
    out_grad: Tensor,
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1),
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """The gradients of a depthwise convolution's input and filter."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _gradients(input, filter, out_grad, data_format, *movement)


@define(
    "conv2d_transpose_grad",
    infer=lambda x, filter: (x, filter),
    multiply_adds=lambda x, filter: 2 * _transposed_products(x, filter),
)
def conv2d_transpose_grad(
    x: Tensor,
    filter: Tensor,
    out_grad: Tensor,
    output_size: IntsOperand = (),
    *,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    output_padding: Ints = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1),
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """The gradients of a transposed convolution's input and filter."""
    movement = (strides, paddings, padding_algorithm, dilations, groups, output_padding)
    return _transposed_gradients(x, filter, out_grad, data_format, *movement, output_size)


@define(
    "conv3d_grad",
    infer=lambda input, filter: (input, filter),
    multiply_adds=lambda filter, out_grad: 2 * filter_products(filter, out_grad),
)
def conv3d_grad(
    input: Tensor,
    filter: Tensor,
    out_grad: Tensor,
    *,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1, 1),
    data_format: str = "NCDHW",
) -> tuple[Tensor, Tensor]:
    """The gradients of `conv3d`."""
    movement = (strides, paddings, padding_algorithm, dilations, groups)
    return _gradients(input, filter, out_grad, data_format, *movement)


@define(
    "conv3d_transpose_grad",
    infer=lambda x, filter: (x, filter),
    multiply_adds=lambda x, filter: 2 * _transposed_products(x, filter),
)
def conv3d_transpose_grad(
    x: Tensor,
    filter: Tensor,
    out_grad: Tensor,
    *,
    strides: Ints = (1, 1, 1),
    paddings: Ints = (0, 0, 0),
    output_padding: Ints = (),
    output_size: Ints = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1, 1),
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """The gradients of `conv3d_transpose`."""
    movement = (strides, paddings, padding_algorithm, dilations, groups, output_padding)
    return _transposed_gradients(x, filter, out_grad, data_format, *movement, output_size)
