"""The op methods of `Builder`. Written by scripts/generate.py from the ops' definitions."""

# fmt: off
# ruff: noqa

from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray

from rewrite.ir import Place, Value

_Tensor: TypeAlias = Value | ArrayLike
_Tensors: TypeAlias = Value | Sequence[Value | ArrayLike]
_Any: TypeAlias = _Tensor | _Tensors
_Ints: TypeAlias = Sequence[SupportsIndex] | NDArray[Any]
_Sizes: TypeAlias = Value | SupportsIndex | Sequence[Value | SupportsIndex] | NDArray[Any]
_Scalar: TypeAlias = complex | SupportsFloat
_Number: TypeAlias = Value | _Scalar
_Scalars: TypeAlias = Sequence[_Scalar] | NDArray[Any]

class OpMethods:
    def abs(self, x: _Tensor) -> Value:
        """The magnitude."""
    def abs_(self, x: _Tensor) -> Value:
        """The magnitude."""
    def abs_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `abs`."""
    def acos(self, x: _Tensor) -> Value:
        """The inverse cosine."""
    def acos_(self, x: _Tensor) -> Value:
        """The inverse cosine."""
    def acos_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `acos`."""
    def acosh(self, x: _Tensor) -> Value:
        """The inverse hyperbolic cosine."""
    def acosh_(self, x: _Tensor) -> Value:
        """The inverse hyperbolic cosine."""
    def acosh_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `acosh`."""
    def add(self, x: _Tensor, y: _Tensor) -> Value:
        """x + y."""
    def add_(self, x: _Tensor, y: _Tensor) -> Value:
        """x + y."""
    def add_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor, *, axis: SupportsIndex = -1) -> tuple[Value, Value]:
        """The gradients of `add`."""
    def add_n(self, inputs: _Tensors) -> Value:
        """The sum of several tensors of one shape."""
    def add_n_array(self, inputs: _Tensors) -> Value:
        """Add arrays element by element; a missing element counts as zero."""
    def addmm(self, input: _Tensor, x: _Tensor, y: _Tensor, *, beta: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0) -> Value:
        """beta * input + alpha * (x @ y). With a beta of 0, the input is not read."""
    def addmm_(self, input: _Tensor, x: _Tensor, y: _Tensor, *, beta: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0) -> Value:
        """beta * input + alpha * (x @ y). With a beta of 0, the input is not read."""
    def addmm_grad(self, input: _Tensor, x: _Tensor, y: _Tensor, out_grad: _Tensor, *, alpha: SupportsFloat = 1.0, beta: SupportsFloat = 1.0) -> tuple[Value, Value, Value]:
        """The gradients of `addmm`."""
    def affine_channel(self, x: _Tensor, scale: _Tensor, bias: _Tensor, *, data_layout: str = 'AnyLayout') -> Value:
        """Scale and shift each channel. The channels are last in any layout but NCHW."""
    def affine_channel_(self, x: _Tensor, scale: _Tensor, bias: _Tensor, *, data_layout: str = 'AnyLayout') -> Value:
        """Scale and shift each channel. The channels are last in any layout but NCHW."""
    def affine_grid(self, input: _Tensor, output_shape: _Sizes, *, align_corners: bool = True) -> Value:
        """The grid for `grid_sample` that applies an affine matrix to each image."""
    def all(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False) -> Value:
        """Whether every element is nonzero."""
    def allclose(self, x: _Tensor, y: _Tensor, rtol: _Number = 1e-05, atol: _Number = 1e-08, *, equal_nan: bool = False) -> Value:
        """Whether `isclose` holds everywhere."""
    def amax(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False) -> Value:
        """As `max`, with the axes as an attribute."""
    def amax_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, axis: _Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `amax`."""
    def amin(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False) -> Value:
        """As `min`, with the axes as an attribute."""
    def amin_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, axis: _Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `amin`."""
    def angle(self, x: _Tensor) -> Value:
        """The angle to the positive real axis."""
    def any(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False) -> Value:
        """Whether some element is nonzero."""
    def arange(self, start: _Number, end: _Number, step: _Number = 1, *, dtype: DTypeLike = 'float64', place: Place = ...) -> Value:
        """Numbers from `start` in equal steps, short of `end`."""
    def argmax(self, x: _Tensor, axis: _Number = -1, *, keepdims: bool = False, flatten: bool = False, dtype: DTypeLike = 'int64') -> Value:
        """The position of the first greatest element."""
    def argmin(self, x: _Tensor, axis: _Number = -1, *, keepdims: bool = False, flatten: bool = False, dtype: DTypeLike = 'int64') -> Value:
        """The position of the first least element."""
    def argsort(self, x: _Tensor, *, axis: SupportsIndex = -1, descending: bool = False, stable: bool = False) -> tuple[Value, Value]:
        """The sorted elements and where they came from. Ties always keep their order."""
    def array_length(self, array: Value) -> Value:
        """The number of elements that the array has now."""
    def array_pop(self, array: Value, *, index: SupportsIndex = -1) -> tuple[Value, Value]:
        """Remove an element from the array itself, and give the array and that element."""
    def array_read(self, array: Value, i: _Tensor) -> Value:
        """A copy of element `i`."""
    def array_write_(self, array: Value, x: _Tensor, i: _Tensor) -> Value:
        """Copy `x` to position `i`; past the end, the array grows to `i + 1` elements."""
    def as_complex(self, x: _Tensor) -> Value:
        """Read the last axis, of size 2, as real and imaginary parts."""
    def as_real(self, x: _Tensor) -> Value:
        """The real and imaginary parts, along a new last axis."""
    def asin(self, x: _Tensor) -> Value:
        """The inverse sine."""
    def asin_(self, x: _Tensor) -> Value:
        """The inverse sine."""
    def asin_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `asin`."""
    def asinh(self, x: _Tensor) -> Value:
        """The inverse hyperbolic sine."""
    def asinh_(self, x: _Tensor) -> Value:
        """The inverse hyperbolic sine."""
    def asinh_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `asinh`."""
    def assign(self, x: _Any) -> Value:
        """A copy."""
    def assign_(self, x: _Any) -> Value:
        """A copy."""
    def assign_array(self, array: Value) -> Value:
        """A copy of an array and of its elements."""
    def assign_array_(self, array: Value) -> Value:
        """The same array under a new name, as a translated program yields it."""
    def assign_out_(self, x: _Tensor, output: _Tensor) -> Value:
        """Copy `x` into `output`, whose shape may change."""
    def assign_value(self, *, shape: _Ints, dtype: DTypeLike = 'float32', values: _Scalars, place: Place = ...) -> Value:
        """A tensor whose elements are listed in the program."""
    def assign_value_(self, output: _Tensor, *, shape: _Ints, dtype: DTypeLike = 'float32', values: _Scalars, place: Place = ...) -> Value:
        """Overwrite a tensor with elements that are listed in the program."""
    def atan(self, x: _Tensor) -> Value:
        """The inverse tangent."""
    def atan2(self, x: _Tensor, y: _Tensor) -> Value:
        """The angle whose sine and cosine are as x to y."""
    def atan2_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `atan2`."""
    def atan_(self, x: _Tensor) -> Value:
        """The inverse tangent."""
    def atan_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `atan`."""
    def atanh(self, x: _Tensor) -> Value:
        """The inverse hyperbolic tangent."""
    def atanh_(self, x: _Tensor) -> Value:
        """The inverse hyperbolic tangent."""
    def atanh_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `atanh`."""
    def baddbmm(self, input: _Tensor, x: _Tensor, y: _Tensor, *, beta: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0) -> Value:
        """`addmm` on batches of matrices."""
    def baddbmm_(self, input: _Tensor, x: _Tensor, y: _Tensor, *, beta: SupportsFloat = 1.0, alpha: SupportsFloat = 1.0) -> Value:
        """`addmm` on batches of matrices."""
    def batch_norm(self, x: _Tensor, mean: _Tensor, variance: _Tensor, scale: _Tensor | None = None, bias: _Tensor | None = None, *, is_test: bool = True, momentum: SupportsFloat = 0.9, epsilon: SupportsFloat = 1e-05, data_format: str = 'NCHW', use_global_stats: bool = False, trainable_statistics: bool = False) -> tuple[Value, ...]:
        """Normalize each channel by the given statistics; in training, by the batch's own."""
    def batch_norm_(self, x: _Tensor, mean: _Tensor, variance: _Tensor, scale: _Tensor | None = None, bias: _Tensor | None = None, *, is_test: bool = True, momentum: SupportsFloat = 0.9, epsilon: SupportsFloat = 1e-05, data_format: str = 'NCHW', use_global_stats: bool = False, trainable_statistics: bool = False) -> tuple[Value, ...]:
        """Normalize each channel by the given statistics; in training, by the batch's own."""
    def bce_loss(self, input: _Tensor, label: _Tensor) -> Value:
        """The cross entropy of two classes, where both operands are the chance of the second."""
    def bernoulli(self, x: _Tensor) -> Value:
        """1 with probability x, else 0."""
    def bicubic_interp(self, x: _Tensor, out_size: _Tensor | None = None, size_tensor: _Tensors | None = None, scale_tensor: _Tensor | None = None, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'bicubic', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_*` attributes."""
    def bicubic_interp_grad(self, x: _Tensor, out_size: _Tensor | None, size_tensor: _Tensors | None, scale_tensor: _Tensor | None, out_grad: _Tensor, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'bicubic', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """The gradient of a resize, which is one matrix for each axis."""
    def bilinear(self, x: _Tensor, y: _Tensor, weight: _Tensor, bias: _Tensor | None = None) -> Value:
        """x @ weight[k] @ y + bias[k], for each pair of rows and each k."""
    def bilinear_interp(self, x: _Tensor, out_size: _Tensor | None = None, size_tensor: _Tensors | None = None, scale_tensor: _Tensor | None = None, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'bilinear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_*` attributes."""
    def bilinear_interp_grad(self, x: _Tensor, out_size: _Tensor | None, size_tensor: _Tensors | None, scale_tensor: _Tensor | None, out_grad: _Tensor, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'bilinear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """The gradient of a resize, which is one matrix for each axis."""
    def bincount(self, x: _Tensor, weights: _Tensor | None = None, minlength: _Number = 0) -> Value:
        """How often each number from 0 up occurs, or the sum of its weights."""
    def bitwise_and(self, x: _Tensor, y: _Tensor) -> Value:
        """x & y."""
    def bitwise_and_(self, x: _Tensor, y: _Tensor) -> Value:
        """x & y."""
    def bitwise_left_shift(self, x: _Tensor, y: _Tensor, *, is_arithmetic: bool = True) -> Value:
        """x << y. A negative or too large y shifts all bits out."""
    def bitwise_left_shift_(self, x: _Tensor, y: _Tensor, *, is_arithmetic: bool = True) -> Value:
        """x << y. A negative or too large y shifts all bits out."""
    def bitwise_not(self, x: _Tensor) -> Value:
        """~x."""
    def bitwise_not_(self, x: _Tensor) -> Value:
        """~x."""
    def bitwise_or(self, x: _Tensor, y: _Tensor) -> Value:
        """x | y."""
    def bitwise_or_(self, x: _Tensor, y: _Tensor) -> Value:
        """x | y."""
    def bitwise_right_shift(self, x: _Tensor, y: _Tensor, *, is_arithmetic: bool = True) -> Value:
        """x >> y, filling with the sign bit if arithmetic and else with zeros."""
    def bitwise_right_shift_(self, x: _Tensor, y: _Tensor, *, is_arithmetic: bool = True) -> Value:
        """x >> y, filling with the sign bit if arithmetic and else with zeros."""
    def bitwise_xor(self, x: _Tensor, y: _Tensor) -> Value:
        """x ^ y."""
    def bitwise_xor_(self, x: _Tensor, y: _Tensor) -> Value:
        """x ^ y."""
    def bmm(self, x: _Tensor, y: _Tensor) -> Value:
        """The products of two equally long batches of matrices."""
    def bmm_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `bmm`."""
    def box_coder(self, prior_box: _Tensor, prior_box_var: _Tensor | None, target_box: _Tensor, *, code_type: str = 'encode_center_size', box_normalized: bool = True, axis: SupportsIndex = 0, variance: _Scalars = ()) -> Value:
        """Describe each target by how it differs from each prior box, or turn that back into boxes."""
    def broadcast_tensors(self, input: _Tensors) -> tuple[Value, ...]:
        """Broadcast tensors to one shape."""
    def cast(self, x: _Tensor, *, dtype: DTypeLike) -> Value:
        """Convert as C++ does: fractions are cut off, and imaginary parts dropped."""
    def ceil(self, x: _Tensor) -> Value:
        """Round up."""
    def ceil_(self, x: _Tensor) -> Value:
        """Round up."""
    def ceil_grad(self, out_grad: _Tensor) -> Value:
        """The gradient of `ceil`."""
    def celu(self, x: _Tensor, *, alpha: SupportsFloat = 1.0) -> Value:
        """x where it is positive, else alpha * (exp(x / alpha) - 1)."""
    def celu_grad(self, x: _Tensor, out_grad: _Tensor, *, alpha: SupportsFloat = 1.0) -> Value:
        """The gradient of `celu`."""
    def channel_shuffle(self, x: _Tensor, *, groups: SupportsIndex, data_format: str = 'NCHW') -> Value:
        """Interleave the channels of equal groups."""
    def clip(self, x: _Tensor, min: _Number, max: _Number) -> Value:
        """Limit each element to the range from min to max."""
    def clip_(self, x: _Tensor, min: _Number, max: _Number) -> Value:
        """Limit each element to the range from min to max."""
    def clip_grad(self, x: _Tensor, out_grad: _Tensor, min: _Number, max: _Number) -> Value:
        """The gradient of `clip`."""
    def combine(self, *members: _Any) -> Value:
        """Pack values into a list, without copying them."""
    def complex(self, real: _Tensor, imag: _Tensor) -> Value:
        """Complex numbers from their two parts."""
    def conj(self, x: _Tensor) -> Value:
        """The complex conjugate."""
    def conv2d(self, input: _Tensor, filter: _Tensor, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), padding_algorithm: str = 'EXPLICIT', dilations: _Ints = (1, 1), groups: SupportsIndex = 1, data_format: str = 'NCHW') -> Value:
        """Correlate images with a filter [outputs, channels / groups, height, width]."""
    def conv2d_grad(self, input: _Tensor, filter: _Tensor, out_grad: _Tensor, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), padding_algorithm: str = 'EXPLICIT', dilations: _Ints = (1, 1), groups: SupportsIndex = 1, data_format: str = 'NCHW') -> tuple[Value, Value]:
        """The gradients of a convolution's input and filter."""
    def conv2d_transpose(self, x: _Tensor, filter: _Tensor, output_size: _Sizes = (), *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), output_padding: _Ints = (), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1), data_format: str = 'NCHW') -> Value:
        """The transpose of `conv2d`; the filter is [channels, outputs / groups, height, width]."""
    def conv2d_transpose_grad(self, x: _Tensor, filter: _Tensor, out_grad: _Tensor, output_size: _Sizes = (), *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), output_padding: _Ints = (), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1), data_format: str = 'NCHW') -> tuple[Value, Value]:
        """The gradients of a transposed convolution's input and filter."""
    def conv3d(self, input: _Tensor, filter: _Tensor, *, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1, 1), data_format: str = 'NCDHW') -> Value:
        """Correlate volumes with a filter [outputs, channels / groups, depth, height, width]."""
    def conv3d_grad(self, input: _Tensor, filter: _Tensor, out_grad: _Tensor, *, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1, 1), data_format: str = 'NCDHW') -> tuple[Value, Value]:
        """The gradients of `conv3d`."""
    def conv3d_transpose(self, x: _Tensor, filter: _Tensor, *, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), output_padding: _Ints = (), output_size: _Ints = (), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1, 1), data_format: str = 'NCHW') -> Value:
        """The transpose of `conv3d`."""
    def conv3d_transpose_grad(self, x: _Tensor, filter: _Tensor, out_grad: _Tensor, *, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), output_padding: _Ints = (), output_size: _Ints = (), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1, 1), data_format: str = 'NCHW') -> tuple[Value, Value]:
        """The gradients of `conv3d_transpose`."""
    def copysign(self, x: _Tensor, y: _Tensor) -> Value:
        """The magnitude of x with the sign of y."""
    def copysign_(self, x: _Tensor, y: _Tensor) -> Value:
        """The magnitude of x with the sign of y."""
    def cos(self, x: _Tensor) -> Value:
        """The cosine."""
    def cos_(self, x: _Tensor) -> Value:
        """The cosine."""
    def cos_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `cos`."""
    def cosh(self, x: _Tensor) -> Value:
        """The hyperbolic cosine."""
    def cosh_(self, x: _Tensor) -> Value:
        """The hyperbolic cosine."""
    def cosh_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `cosh`."""
    def create_array_like(self, array: Value, *, val: SupportsFloat = 0.0) -> Value:
        """An array with elements of the same shapes, filled with `val`."""
    def crop(self, x: _Tensor, shape: _Sizes, offsets: _Sizes) -> Value:
        """The part of that shape which starts at the offsets; a size of -1 reaches to the end."""
    def cross(self, x: _Tensor, y: _Tensor, *, axis: SupportsIndex = 9) -> Value:
        """The cross product along an axis; the default stands for the first whose size is 3."""
    def cross_entropy_with_softmax(self, input: _Tensor, label: _Tensor, *, soft_label: bool = False, use_softmax: bool = True, numeric_stable_mode: bool = True, ignore_index: SupportsIndex = -100, axis: SupportsIndex = -1) -> tuple[Value, Value]:
        """The softmax, and minus its logarithm at each label or weighted by soft labels."""
    def cummax(self, x: _Tensor, *, axis: SupportsIndex = -1, dtype: DTypeLike = 'int64') -> tuple[Value, Value]:
        """The greatest element so far, and its last position."""
    def cummin(self, x: _Tensor, *, axis: SupportsIndex = -1, dtype: DTypeLike = 'int64') -> tuple[Value, Value]:
        """The least element so far, and its last position."""
    def cumprod(self, x: _Tensor, *, dim: SupportsIndex, exclusive: bool = False, reverse: bool = False) -> Value:
        """Running products. `exclusive` leaves each element out of its own product."""
    def cumprod_(self, x: _Tensor, *, dim: SupportsIndex, exclusive: bool = False, reverse: bool = False) -> Value:
        """Running products. `exclusive` leaves each element out of its own product."""
    def cumsum(self, x: _Tensor, axis: _Number = -1, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
        """Running sums. `exclusive` leaves each element out of its own sum."""
    def cumsum_(self, x: _Tensor, axis: _Number = -1, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
        """Running sums. `exclusive` leaves each element out of its own sum."""
    def cumsum_grad(self, x: _Tensor, out_grad: _Tensor, axis: _Number = -1, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
        """The gradient of `cumsum`."""
    def data(self, *, name: str, shape: _Ints, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """An input of the program."""
    def deformable_conv(self, x: _Tensor, offset: _Tensor, filter: _Tensor, mask: _Tensor | None = None, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), dilations: _Ints = (1, 1), deformable_groups: SupportsIndex = 1, groups: SupportsIndex = 1, im2col_step: SupportsIndex = 1) -> Value:
        """A convolution whose every tap is moved by an offset (down, right) and weighted by a mask."""
    def depthwise_conv2d(self, input: _Tensor, filter: _Tensor, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1), data_format: str = 'NCHW') -> Value:
        """As `conv2d`, which Paddle saves under this name when each channel is a group."""
    def depthwise_conv2d_grad(self, input: _Tensor, filter: _Tensor, out_grad: _Tensor, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1), data_format: str = 'NCHW') -> tuple[Value, Value]:
        """The gradients of a depthwise convolution's input and filter."""
    def depthwise_conv2d_transpose(self, x: _Tensor, filter: _Tensor, output_size: _Sizes = (), *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), output_padding: _Ints = (), padding_algorithm: str = 'EXPLICIT', groups: SupportsIndex = 1, dilations: _Ints = (1, 1), data_format: str = 'NCHW') -> Value:
        """The transpose of `conv2d`; the filter is [channels, outputs / groups, height, width]."""
    def det(self, x: _Tensor) -> Value:
        """The determinant of each matrix."""
    def diag(self, x: _Tensor, *, offset: SupportsIndex = 0, padding_value: SupportsFloat = 0.0) -> Value:
        """The diagonal of a matrix, or the matrix that has a vector as its diagonal."""
    def diag_embed(self, input: _Tensor, *, offset: SupportsIndex = 0, dim1: SupportsIndex = -2, dim2: SupportsIndex = -1) -> Value:
        """Square planes of zeros, with the last axis of the input on their diagonals."""
    def diagonal(self, x: _Tensor, *, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Value:
        """The diagonals of the planes of two axes, along a new last axis."""
    def dist(self, x: _Tensor, y: _Tensor, *, p: SupportsFloat = 2.0) -> Value:
        """The norm of order p of x - y."""
    def distribute_fpn_proposals(self, fpn_rois: _Tensor, rois_num: _Tensor | None = None, *, min_level: SupportsIndex, max_level: SupportsIndex, refer_level: SupportsIndex, refer_scale: SupportsIndex, pixel_offset: bool = False) -> tuple[Value, Value, Value]:
        """Sort boxes by size into the levels of a feature pyramid."""
    def divide(self, x: _Tensor, y: _Tensor) -> Value:
        """x / y; a quotient of integers is cut off toward zero."""
    def divide_(self, x: _Tensor, y: _Tensor) -> Value:
        """x / y; a quotient of integers is cut off toward zero."""
    def divide_grad(self, x: _Tensor, y: _Tensor, out: _Tensor, out_grad: _Tensor, *, axis: SupportsIndex = -1) -> tuple[Value, Value]:
        """The gradients of `divide`."""
    def dot(self, x: _Tensor, y: _Tensor) -> Value:
        """The inner product of two vectors, or of each pair of rows."""
    def dot_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `dot`."""
    def dropout(self, x: _Tensor, seed_tensor: _Tensor | None = None, p: _Number = 0.5, *, is_test: bool = False, mode: str = ..., seed: SupportsIndex = 0, fix_seed: bool = False) -> Value:
        """In training, zero each element with probability `p`. Also gives the mask of those kept."""
    def einsum(self, x: _Tensors, *, equation: str) -> Value:
        """A sum of products in Einstein's notation. The other results serve Paddle's gradient."""
    def elementwise_pow(self, x: _Tensor, y: _Tensor) -> Value:
        """x to the power y; for integers, a fraction is cut off."""
    def elementwise_pow_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `elementwise_pow`."""
    def elu(self, x: _Tensor, *, alpha: SupportsFloat = 1.0) -> Value:
        """x where it is positive, else alpha * (exp(x) - 1)."""
    def elu_(self, x: _Tensor, *, alpha: SupportsFloat = 1.0) -> Value:
        """x where it is positive, else alpha * (exp(x) - 1)."""
    def elu_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, alpha: SupportsFloat = 1.0) -> Value:
        """The gradient of `elu`."""
    def embedding(self, x: _Tensor, weight: _Tensor, *, padding_idx: SupportsIndex = -1, sparse: bool = False) -> Value:
        """The row of `weight` for each id in x; zeros for the id `padding_idx`, unless that is -1."""
    def empty(self, shape: _Sizes, *, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """A tensor whose contents Paddle leaves open. Ours are zeros, so that runs repeat."""
    def empty_like(self, x: _Tensor, *, dtype: DTypeLike = 'undefined', place: Place = ...) -> Value:
        """`empty` in the shape of x."""
    def equal(self, x: _Tensor, y: _Tensor) -> Value:
        """x == y."""
    def equal_(self, x: _Tensor, y: _Tensor) -> Value:
        """x == y."""
    def equal_all(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether two tensors have the same shape and elements."""
    def erf(self, x: _Tensor) -> Value:
        """The error function."""
    def erf_(self, x: _Tensor) -> Value:
        """The error function."""
    def erf_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `erf`."""
    def erfinv(self, x: _Tensor) -> Value:
        """The inverse of the error function; as in Paddle, it stays infinite beyond 1 and -1."""
    def erfinv_(self, x: _Tensor) -> Value:
        """The inverse of the error function; as in Paddle, it stays infinite beyond 1 and -1."""
    def exp(self, x: _Tensor) -> Value:
        """e to the power x."""
    def exp_(self, x: _Tensor) -> Value:
        """e to the power x."""
    def exp_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `exp`."""
    def expand(self, x: _Tensor, shape: _Sizes = ()) -> Value:
        """Broadcast to a shape, in which -1 keeps a dimension."""
    def expand_as(self, x: _Tensor, y: _Tensor | None = None, *, target_shape: _Ints = ()) -> Value:
        """Broadcast to the shape of y or, without y, to `target_shape`."""
    def expm1(self, x: _Tensor) -> Value:
        """exp(x) - 1, accurate for small x."""
    def expm1_(self, x: _Tensor) -> Value:
        """exp(x) - 1, accurate for small x."""
    def expm1_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `expm1`."""
    def eye(self, num_rows: _Number, num_columns: _Number = -1, *, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """Ones on the diagonal and zeros elsewhere; square if `num_columns` is -1."""
    def feed(self, *, name: str, col: SupportsIndex = 0) -> Value:
        """An input of a program that was translated from the old IR."""
    def fetch(self, x: _Any, *, name: str, col: SupportsIndex) -> Value:
        """Output number `col` of the program."""
    def fft_c2c(self, x: _Tensor, *, axes: _Ints, normalization: str = 'backward', forward: bool = True) -> Value:
        """The discrete Fourier transform over the axes, or its inverse."""
    def fft_c2r(self, x: _Tensor, *, axes: _Ints, normalization: str = 'backward', forward: bool = False, last_dim_size: SupportsIndex = 0) -> Value:
        """The real transform of a one-sided spectrum; its last size is even unless it is given."""
    def fft_r2c(self, x: _Tensor, *, axes: _Ints, normalization: str = 'backward', forward: bool = True, onesided: bool = True) -> Value:
        """`fft_c2c` of real numbers. `onesided` leaves out the half that mirrors the other."""
    def fill(self, x: _Tensor, value: _Number = 0) -> Value:
        """Set every element to one value."""
    def fill_(self, x: _Tensor, value: _Number = 0) -> Value:
        """Set every element to one value."""
    def fill_diagonal(self, x: _Tensor, *, value: SupportsFloat = 0.0, offset: SupportsIndex = 0, wrap: bool = False) -> Value:
        """Set a diagonal to one value; with `wrap`, a tall matrix has it again and again."""
    def fill_diagonal_(self, x: _Tensor, *, value: SupportsFloat = 0.0, offset: SupportsIndex = 0, wrap: bool = False) -> Value:
        """Set a diagonal to one value; with `wrap`, a tall matrix has it again and again."""
    def fill_diagonal_tensor(self, x: _Tensor, y: _Tensor, *, offset: SupportsIndex = 0, dim1: SupportsIndex = 0, dim2: SupportsIndex = 1) -> Value:
        """Put y on the diagonals of the planes of two axes."""
    def fill_diagonal_tensor_(self, x: _Tensor, y: _Tensor, *, offset: SupportsIndex = 0, dim1: SupportsIndex = 0, dim2: SupportsIndex = 1) -> Value:
        """Put y on the diagonals of the planes of two axes."""
    def flatten(self, x: _Tensor, *, start_axis: SupportsIndex = 1, stop_axis: SupportsIndex = 1) -> Value:
        """Merge the axes from `start_axis` to `stop_axis`, both included."""
    def flatten_(self, x: _Tensor, *, start_axis: SupportsIndex = 1, stop_axis: SupportsIndex = 1) -> Value:
        """Merge the axes from `start_axis` to `stop_axis`, both included."""
    def flip(self, x: _Tensor, *, axis: _Ints) -> Value:
        """Reverse the order along each axis."""
    def floor(self, x: _Tensor) -> Value:
        """Round down."""
    def floor_(self, x: _Tensor) -> Value:
        """Round down."""
    def floor_divide(self, x: _Tensor, y: _Tensor) -> Value:
        """x / y, rounded down."""
    def floor_divide_(self, x: _Tensor, y: _Tensor) -> Value:
        """x / y, rounded down."""
    def floor_grad(self, out_grad: _Tensor) -> Value:
        """The gradient of `floor`."""
    def fmax(self, x: _Tensor, y: _Tensor) -> Value:
        """The greater of two elements, ignoring a NaN."""
    def fmax_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `fmax`."""
    def fmin(self, x: _Tensor, y: _Tensor) -> Value:
        """The lesser of two elements, ignoring a NaN."""
    def fmin_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `fmin`."""
    def fold(self, x: _Tensor, *, output_sizes: _Ints, kernel_sizes: _Ints, strides: _Ints, paddings: _Ints, dilations: _Ints) -> Value:
        """Put each column back where `unfold` took it from, adding where patches overlap."""
    def frame(self, x: _Tensor, *, frame_length: SupportsIndex, hop_length: SupportsIndex, axis: SupportsIndex = -1) -> Value:
        """Windows `hop_length` apart on the first or the last axis, which then counts them."""
    def frobenius_norm(self, x: _Tensor, axis: _Sizes = (), *, keep_dim: bool = False, reduce_all: bool = False) -> Value:
        """The root of the sum of squares."""
    def frobenius_norm_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keep_dim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `frobenius_norm`."""
    def full(self, *, shape: _Ints, value: _Scalar, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """One value, repeated."""
    def full_batch_size_like(self, input: _Tensor, *, shape: _Ints, dtype: DTypeLike = 'float32', value: _Scalar = 0.0, input_dim_idx: SupportsIndex = 0, output_dim_idx: SupportsIndex = 0, place: Place = ...) -> Value:
        """One value in `shape`, with one size taken from the input; if that is empty, all sizes."""
    def full_int_array(self, *, value: _Ints, dtype: DTypeLike = 'int64', place: Place = ...) -> Value:
        """A list of integers, as the sizes and axes that other ops take."""
    def full_like(self, x: _Tensor, value: _Number, *, dtype: DTypeLike = 'undefined', place: Place = ...) -> Value:
        """One value in the shape of x and, unless `dtype` is given, in its dtype."""
    def full_with_tensor(self, value: _Tensor, shape: _Sizes, *, dtype: DTypeLike = 'float32') -> Value:
        """The one element of `value`, repeated."""
    def gather(self, x: _Tensor, index: _Tensor, axis: _Number = 0) -> Value:
        """The slices along an axis that `index` lists; a 0-d index drops the axis."""
    def gather_nd(self, x: _Tensor, index: _Tensor) -> Value:
        """The slices at the coordinates that lie along the last axis of `index`."""
    def gather_tree(self, ids: _Tensor, parents: _Tensor) -> Value:
        """The whole sequences [time, batch, beam] of a beam search, traced back from its last step."""
    def gaussian(self, shape: _Sizes, *, mean: SupportsFloat = 0.0, std: SupportsFloat = 1.0, seed: SupportsIndex = 0, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """Normally distributed numbers."""
    def gelu(self, x: _Tensor, *, approximate: bool = False) -> Value:
        """x times the normal distribution function of x, or times its usual estimate with tanh."""
    def gelu_grad(self, x: _Tensor, out_grad: _Tensor, *, approximate: bool = False) -> Value:
        """The gradient of `gelu`."""
    def generate_proposals(self, scores: _Tensor, bbox_deltas: _Tensor, im_shape: _Tensor, anchors: _Tensor, variances: _Tensor, *, pre_nms_top_n: SupportsIndex, post_nms_top_n: SupportsIndex, nms_thresh: SupportsFloat, min_size: SupportsFloat, eta: SupportsFloat = 1.0, pixel_offset: bool = True) -> tuple[Value, Value, Value]:
        """Shift the best anchors, clip them to the image, and drop those that are small or overlap."""
    def greater_equal(self, x: _Tensor, y: _Tensor) -> Value:
        """x >= y."""
    def greater_equal_(self, x: _Tensor, y: _Tensor) -> Value:
        """x >= y."""
    def greater_than(self, x: _Tensor, y: _Tensor) -> Value:
        """x > y."""
    def greater_than_(self, x: _Tensor, y: _Tensor) -> Value:
        """x > y."""
    def grid_sample(self, x: _Tensor, grid: _Tensor, *, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: bool = True) -> Value:
        """Read images at the points of `grid`, whose coordinates run from -1 to 1, width first."""
    def grid_sample_grad(self, x: _Tensor, grid: _Tensor, out_grad: _Tensor, *, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: bool = True) -> tuple[Value, Value]:
        """The gradients of `grid_sample`."""
    def group_norm(self, x: _Tensor, scale: _Tensor | None = None, bias: _Tensor | None = None, *, epsilon: SupportsFloat = 1e-05, groups: SupportsIndex = -1, data_format: str = 'NCHW') -> Value:
        """Normalize each group of channels of each sample. Also gives the means and variances."""
    def hardshrink(self, x: _Tensor, *, threshold: SupportsFloat = 0.5) -> Value:
        """x where its magnitude reaches the threshold, else 0."""
    def hardshrink_grad(self, x: _Tensor, out_grad: _Tensor, *, threshold: SupportsFloat = 0.5) -> Value:
        """The gradient of `hardshrink`."""
    def hardsigmoid(self, x: _Tensor, *, slope: SupportsFloat = 0.2, offset: SupportsFloat = 0.5) -> Value:
        """x * slope + offset, limited to the range from 0 to 1."""
    def hardsigmoid_grad(self, out: _Tensor, out_grad: _Tensor, *, slope: SupportsFloat = 0.2, offset: SupportsFloat = 0.5) -> Value:
        """The gradient of `hardsigmoid`."""
    def hardswish(self, x: _Tensor) -> Value:
        """x * relu6(x + 3) / 6."""
    def hardswish_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `hardswish`."""
    def hardtanh(self, x: _Tensor, *, t_min: SupportsFloat = 0.0, t_max: SupportsFloat = 24.0) -> Value:
        """x, limited to the range from t_min to t_max."""
    def hardtanh_(self, x: _Tensor, *, t_min: SupportsFloat = 0.0, t_max: SupportsFloat = 24.0) -> Value:
        """x, limited to the range from t_min to t_max."""
    def hardtanh_grad(self, x: _Tensor, out_grad: _Tensor, *, t_min: SupportsFloat = 0.0, t_max: SupportsFloat = 24.0) -> Value:
        """The gradient of `hardtanh`."""
    def has_elements(self, stack: _Any) -> Value:
        """Whether the stack is not empty."""
    def heaviside(self, x: _Tensor, y: _Tensor) -> Value:
        """0 where x is negative, y where it is zero, and 1 where it is positive."""
    def heaviside_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `heaviside`."""
    def histogram(self, input: _Tensor, weight: _Tensor | None = None, *, bins: SupportsIndex = 100, min: SupportsFloat = 0.0, max: SupportsFloat = 0.0, density: bool = False) -> Value:
        """Counts in equal bins from min to max or, if those are equal, over all the elements."""
    def huber_loss(self, input: _Tensor, label: _Tensor, *, delta: SupportsFloat) -> tuple[Value, Value]:
        """Half the squared error up to `delta`, and linear beyond. Also gives label - input."""
    def imag(self, x: _Tensor) -> Value:
        """The imaginary parts."""
    def increment(self, x: _Tensor, *, value: SupportsFloat = 1.0) -> Value:
        """Add a number to a tensor of one element."""
    def increment_(self, x: _Tensor, *, value: SupportsFloat = 1.0) -> Value:
        """Add a number to a tensor of one element."""
    def index_add(self, x: _Tensor, index: _Tensor, add_value: _Tensor, *, axis: SupportsIndex = 0) -> Value:
        """Add each slice of `add_value` along an axis to the slice of x that `index` names."""
    def index_add_(self, x: _Tensor, index: _Tensor, add_value: _Tensor, *, axis: SupportsIndex = 0) -> Value:
        """Add each slice of `add_value` along an axis to the slice of x that `index` names."""
    def index_put(self, x: _Tensor, indices: _Tensors, value: _Tensor, *, accumulate: bool = False) -> Value:
        """`x[indices] = value` as in numpy; with `accumulate`, every value is added."""
    def index_put_(self, x: _Tensor, indices: _Tensors, value: _Tensor, *, accumulate: bool = False) -> Value:
        """`x[indices] = value` as in numpy; with `accumulate`, every value is added."""
    def index_sample(self, x: _Tensor, index: _Tensor) -> Value:
        """From each row of a matrix, the elements that the same row of `index` lists."""
    def index_select(self, x: _Tensor, index: _Tensor, *, axis: SupportsIndex = 0) -> Value:
        """The slices along an axis that `index` lists."""
    def instance_norm(self, x: _Tensor, scale: _Tensor | None = None, bias: _Tensor | None = None, *, epsilon: SupportsFloat = 1e-05) -> Value:
        """Normalize each channel of each sample. Also gives the means and inverse deviations."""
    def inverse(self, x: _Tensor) -> Value:
        """The inverse of each matrix."""
    def is_empty(self, x: _Tensor) -> Value:
        """Whether there are no elements."""
    def isclose(self, x: _Tensor, y: _Tensor, rtol: _Number = 1e-05, atol: _Number = 1e-08, *, equal_nan: bool = False) -> Value:
        """Whether |x - y| <= atol + rtol * |y|."""
    def isfinite(self, x: _Tensor) -> Value:
        """Whether x is neither infinite nor NaN."""
    def isinf(self, x: _Tensor) -> Value:
        """Whether x is infinite."""
    def isnan(self, x: _Tensor) -> Value:
        """Whether x is NaN."""
    def kldiv_loss(self, x: _Tensor, label: _Tensor, *, reduction: str = 'mean', log_target: bool = False) -> Value:
        """label * (log(label) - x), the Kullback-Leibler divergence from logarithms x."""
    def kron(self, x: _Tensor, y: _Tensor) -> Value:
        """The Kronecker product: a copy of y times each element of x."""
    def kthvalue(self, x: _Tensor, *, k: SupportsIndex = 1, axis: SupportsIndex = -1, keepdim: bool = False) -> tuple[Value, Value]:
        """The k-th least element, counting from 1, and its position."""
    def label_smooth(self, label: _Tensor, prior_dist: _Tensor | None = None, *, epsilon: SupportsFloat = 0.0) -> Value:
        """Mix a share `epsilon` of the prior distribution, by default the even one, into labels."""
    def layer_norm(self, x: _Tensor, scale: _Tensor | None = None, bias: _Tensor | None = None, *, epsilon: SupportsFloat = 1e-05, begin_norm_axis: SupportsIndex = 1) -> Value:
        """Normalize over the axes from `begin_norm_axis` on. Also gives the means and variances."""
    def leaky_relu(self, x: _Tensor, *, negative_slope: SupportsFloat = 0.02) -> Value:
        """x where it is positive, else x * negative_slope."""
    def leaky_relu_(self, x: _Tensor, *, negative_slope: SupportsFloat = 0.02) -> Value:
        """x where it is positive, else x * negative_slope."""
    def leaky_relu_grad(self, x: _Tensor, out_grad: _Tensor, *, negative_slope: SupportsFloat = 0.02) -> Value:
        """The gradient of `leaky_relu`."""
    def lerp(self, x: _Tensor, y: _Tensor, weight: _Tensor) -> Value:
        """Go from x toward y by the fraction `weight`."""
    def lerp_(self, x: _Tensor, y: _Tensor, weight: _Tensor) -> Value:
        """Go from x toward y by the fraction `weight`."""
    def lerp_grad(self, x: _Tensor, y: _Tensor, weight: _Tensor, out: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `lerp` for its two ends."""
    def less_equal(self, x: _Tensor, y: _Tensor) -> Value:
        """x <= y."""
    def less_equal_(self, x: _Tensor, y: _Tensor) -> Value:
        """x <= y."""
    def less_than(self, x: _Tensor, y: _Tensor) -> Value:
        """x < y."""
    def less_than_(self, x: _Tensor, y: _Tensor) -> Value:
        """x < y."""
    def lgamma(self, x: _Tensor) -> Value:
        """The logarithm of the magnitude of the gamma function."""
    def lgamma_(self, x: _Tensor) -> Value:
        """The logarithm of the magnitude of the gamma function."""
    def linear_interp(self, x: _Tensor, out_size: _Tensor | None = None, size_tensor: _Tensors | None = None, scale_tensor: _Tensor | None = None, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'linear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_*` attributes."""
    def linear_interp_grad(self, x: _Tensor, out_size: _Tensor | None, size_tensor: _Tensors | None, scale_tensor: _Tensor | None, out_grad: _Tensor, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'linear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """The gradient of a resize, which is one matrix for each axis."""
    def linear_v2(self, input: _Tensor, weight: _Tensor, bias: _Tensor, *, transpose_weight: bool = False) -> Value:
        """input @ weight + bias."""
    def linspace(self, start: _Number, stop: _Number, number: _Number, *, dtype: DTypeLike = 'float32', place: Place = ...) -> Value:
        """So many evenly spaced numbers, with both ends."""
    def log(self, x: _Tensor) -> Value:
        """The natural logarithm."""
    def log10(self, x: _Tensor) -> Value:
        """The logarithm to base 10."""
    def log10_(self, x: _Tensor) -> Value:
        """The logarithm to base 10."""
    def log10_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `log10`."""
    def log1p(self, x: _Tensor) -> Value:
        """log(1 + x), accurate for small x."""
    def log1p_(self, x: _Tensor) -> Value:
        """log(1 + x), accurate for small x."""
    def log1p_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `log1p`."""
    def log2(self, x: _Tensor) -> Value:
        """The logarithm to base 2."""
    def log2_(self, x: _Tensor) -> Value:
        """The logarithm to base 2."""
    def log2_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `log2`."""
    def log_(self, x: _Tensor) -> Value:
        """The natural logarithm."""
    def log_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `log`."""
    def log_softmax(self, x: _Tensor, *, axis: SupportsIndex = -1) -> Value:
        """The logarithm of `softmax`."""
    def logcumsumexp(self, x: _Tensor, *, axis: SupportsIndex = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
        """log(cumsum(exp(x))), without overflow. Paddle has the least finite number for log(0)."""
    def logical_and(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether both are nonzero."""
    def logical_and_(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether both are nonzero."""
    def logical_not(self, x: _Tensor) -> Value:
        """Whether x is zero."""
    def logical_not_(self, x: _Tensor) -> Value:
        """Whether x is zero."""
    def logical_or(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether either is nonzero."""
    def logical_or_(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether either is nonzero."""
    def logical_xor(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether just one is nonzero."""
    def logical_xor_(self, x: _Tensor, y: _Tensor) -> Value:
        """Whether just one is nonzero."""
    def logit(self, x: _Tensor, *, eps: SupportsFloat = 1e-06) -> Value:
        """log(x / (1 - x)), with x kept at least `eps` away from 0 and 1 unless that is 0."""
    def logit_(self, x: _Tensor, *, eps: SupportsFloat = 1e-06) -> Value:
        """log(x / (1 - x)), with x kept at least `eps` away from 0 and 1 unless that is 0."""
    def logit_grad(self, x: _Tensor, out_grad: _Tensor, *, eps: SupportsFloat = 1e-06) -> Value:
        """The gradient of `logit`."""
    def logsigmoid(self, x: _Tensor) -> Value:
        """log(sigmoid(x))."""
    def logsigmoid_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `logsigmoid`."""
    def logsumexp(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
        """log(sum(exp(x))), without overflow."""
    def logsumexp_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, axis: _Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `logsumexp`."""
    def lp_pool2d(self, x: _Tensor, *, kernel_size: _Ints, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), ceil_mode: bool = False, exclusive: bool = True, data_format: str = 'NCHW', pooling_type: str = 'lp', global_pooling: bool = False, adaptive: bool = False, padding_algorithm: str = 'EXPLICIT', norm_type: SupportsFloat = 2.0) -> Value:
        """The root of the sum of powers in each window; `norm_type` is the exponent."""
    def masked_fill(self, x: _Tensor, mask: _Tensor, value: _Tensor) -> Value:
        """`value` where the mask holds, x elsewhere."""
    def masked_fill_(self, x: _Tensor, mask: _Tensor, value: _Tensor) -> Value:
        """`value` where the mask holds, x elsewhere."""
    def masked_select(self, x: _Tensor, mask: _Tensor) -> Value:
        """The elements where the mask holds, as a vector."""
    def matmul(self, x: _Tensor, y: _Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> Value:
        """The matrix product over the last two axes; the others broadcast. A vector is not turned."""
    def matmul_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor, *, transpose_x: bool = False, transpose_y: bool = False) -> tuple[Value, Value]:
        """The gradients of `matmul`."""
    def matrix_nms(self, bboxes: _Tensor, scores: _Tensor, *, score_threshold: SupportsFloat, nms_top_k: SupportsIndex, keep_top_k: SupportsIndex, post_threshold: SupportsFloat = 0.0, use_gaussian: bool = False, gaussian_sigma: SupportsFloat = 2.0, background_label: SupportsIndex = 0, normalized: bool = True) -> tuple[Value, Value, Value]:
        """As `multiclass_nms3` with shared boxes, but an overlap lowers a score; the best lead."""
    def max(self, x: _Tensor, axis: _Sizes = (), *, keepdim: bool = False) -> Value:
        """The greatest element."""
    def max_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `max`."""
    def max_pool2d_with_index(self, x: _Tensor, *, kernel_size: _Ints, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), global_pooling: bool = False, adaptive: bool = False, ceil_mode: bool = False) -> tuple[Value, Value]:
        """Each window's maximum, and where it first occurs in the flattened image."""
    def max_pool3d_with_index(self, x: _Tensor, *, kernel_size: _Ints, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), global_pooling: bool = False, adaptive: bool = False, ceil_mode: bool = False) -> tuple[Value, Value]:
        """As `max_pool2d_with_index`, over volumes."""
    def maximum(self, x: _Tensor, y: _Tensor) -> Value:
        """The greater of two elements, or NaN if either is."""
    def maximum_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `maximum`."""
    def maxout(self, x: _Tensor, *, groups: SupportsIndex, axis: SupportsIndex = 1) -> Value:
        """The maximum of every `groups` neighbouring channels."""
    def mean(self, x: _Tensor, axis: _Sizes = (), *, keepdim: bool = False) -> Value:
        """The mean; that of integers is cut off toward zero."""
    def mean_all(self, x: _Tensor) -> Value:
        """The mean of all elements."""
    def mean_all_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `mean_all`."""
    def mean_grad(self, x: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `mean`."""
    def median(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = True, mode: str = 'avg') -> tuple[Value, Value]:
        """The mean of the two middle elements or the lesser one, and their positions. NaN spreads."""
    def memcpy(self, x: _Tensor, *, dst_place_type: SupportsIndex) -> Value:
        """A copy on another device."""
    def memcpy_d2h(self, x: _Tensor, *, dst_place_type: SupportsIndex) -> Value:
        """A copy on another device."""
    def memcpy_h2d(self, x: _Tensor, *, dst_place_type: SupportsIndex) -> Value:
        """A copy on another device."""
    def meshgrid(self, inputs: _Tensors) -> tuple[Value, ...]:
        """Result i repeats input i along all axes but axis i."""
    def min(self, x: _Tensor, axis: _Sizes = (), *, keepdim: bool = False) -> Value:
        """The least element."""
    def min_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `min`."""
    def minimum(self, x: _Tensor, y: _Tensor) -> Value:
        """The lesser of two elements, or NaN if either is."""
    def minimum_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `minimum`."""
    def mish(self, x: _Tensor, **attrs: Any) -> Value:
        """x * tanh(softplus(x)), where `lambda` is the threshold of softplus."""
    def mish_grad(self, x: _Tensor, out_grad: _Tensor, **attrs: Any) -> Value:
        """The gradient of `mish`."""
    def mode(self, x: _Tensor, *, axis: SupportsIndex = -1, keepdim: bool = False) -> tuple[Value, Value]:
        """The least of the most frequent elements, and its last position."""
    def multi_dot(self, x: _Tensors) -> Value:
        """The product of a chain of matrices."""
    def multiclass_nms3(self, bboxes: _Tensor, scores: _Tensor, rois_num: _Tensor | None = None, *, score_threshold: SupportsFloat, nms_top_k: SupportsIndex, keep_top_k: SupportsIndex, nms_threshold: SupportsFloat = 0.3, normalized: bool = True, nms_eta: SupportsFloat = 1.0, background_label: SupportsIndex = 0) -> tuple[Value, Value, Value]:
        """Suppress boxes class by class. Gives rows (class, score, *box), their indices in the input, and their number in each image."""
    def multinomial(self, x: _Tensor, num_samples: _Number = 1, *, replacement: bool = False) -> Value:
        """Positions in each row, drawn in proportion to the weights there."""
    def multiply(self, x: _Tensor, y: _Tensor) -> Value:
        """x * y."""
    def multiply_(self, x: _Tensor, y: _Tensor) -> Value:
        """x * y."""
    def multiply_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor, *, axis: SupportsIndex = -1) -> tuple[Value, Value]:
        """The gradients of `multiply`."""
    def mv(self, x: _Tensor, vec: _Tensor) -> Value:
        """The product of a matrix and a vector."""
    def mv_grad(self, x: _Tensor, vec: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `mv`."""
    def nanmedian(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = True, mode: str = 'avg') -> tuple[Value, Value]:
        """As `median`, of the elements that are not NaN."""
    def nansum(self, x: _Tensor, *, axis: _Ints = (), dtype: DTypeLike = 'undefined', keepdim: bool = False) -> Value:
        """As `sum`, with NaN taken for 0."""
    def nearest_interp(self, x: _Tensor, out_size: _Tensor | None = None, size_tensor: _Tensors | None = None, scale_tensor: _Tensor | None = None, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'nearest', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_*` attributes."""
    def nextafter(self, x: _Tensor, y: _Tensor) -> Value:
        """The float next to x in the direction of y."""
    def nll_loss(self, input: _Tensor, label: _Tensor, weight: _Tensor | None = None, *, ignore_index: SupportsIndex = -100, reduction: str = 'mean') -> tuple[Value, Value]:
        """Minus the input at each label times its class's weight, and the sum of those weights."""
    def nms(self, x: _Tensor, *, threshold: SupportsFloat = 1.0) -> Value:
        """The indices of the boxes that overlap no earlier, kept box by more than `threshold`."""
    def nonzero(self, condition: _Tensor) -> Value:
        """The coordinates of each element that is not zero, one in a row."""
    def norm(self, x: _Tensor, *, axis: SupportsIndex, epsilon: SupportsFloat = 1e-10, is_test: bool = False) -> tuple[Value, Value]:
        """x over its Euclidean length along an axis, and that length."""
    def not_equal(self, x: _Tensor, y: _Tensor) -> Value:
        """x != y."""
    def not_equal_(self, x: _Tensor, y: _Tensor) -> Value:
        """x != y."""
    def numel(self, x: _Tensor) -> Value:
        """The number of elements."""
    def one_hot(self, x: _Tensor, num_classes: _Number) -> Value:
        """Along a new last axis, 1 at each index and 0 elsewhere."""
    def overlap_add(self, x: _Tensor, *, hop_length: SupportsIndex, axis: SupportsIndex = -1) -> Value:
        """Put each window back where `frame` took it from, adding where they overlap."""
    def p_norm(self, x: _Tensor, *, porder: SupportsFloat = 2.0, axis: SupportsIndex = -1, epsilon: SupportsFloat = 1e-12, keepdim: bool = False, asvector: bool = False) -> Value:
        """The vector norm of order `porder` along an axis or, with `asvector`, of all elements."""
    def p_norm_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, porder: SupportsFloat = 2.0, axis: SupportsIndex = -1, epsilon: SupportsFloat = 1e-12, keepdim: bool = False, asvector: bool = False) -> Value:
        """The gradient of `p_norm`."""
    def pad(self, x: _Tensor, pad_value: _Number = 0, *, paddings: _Ints) -> Value:
        """Surround with one value; `paddings` has the sizes before and after each axis in turn."""
    def pad3d(self, x: _Tensor, paddings: _Sizes, *, mode: str = 'constant', pad_value: SupportsFloat = 0.0, data_format: str = 'NCDHW') -> Value:
        """Pad left, right, top, bottom, front and back; a negative size cuts off."""
    def pixel_shuffle(self, x: _Tensor, *, upscale_factor: SupportsIndex = 1, data_format: str = 'NCHW') -> Value:
        """Spread groups of channels over squares of pixels."""
    def pixel_unshuffle(self, x: _Tensor, *, downscale_factor: SupportsIndex = 1, data_format: str = 'NCHW') -> Value:
        """Gather squares of pixels into groups of channels."""
    def pool2d(self, x: _Tensor, kernel_size: _Sizes, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), ceil_mode: bool = False, exclusive: bool = True, data_format: str = 'NCHW', pooling_type: str = 'max', global_pooling: bool = False, adaptive: bool = False, padding_algorithm: str = 'EXPLICIT') -> Value:
        """The maximum or the mean of each window. With `adaptive`, `kernel_size` is the result's."""
    def pool2d_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, kernel_size: _Sizes, *, strides: _Ints = (1, 1), paddings: _Ints = (0, 0), ceil_mode: bool = False, exclusive: bool = True, data_format: str = 'NCHW', pooling_type: str = 'max', global_pooling: bool = False, adaptive: bool = False, padding_algorithm: str = 'EXPLICIT') -> Value:
        """The gradient of `pool2d`. Of equal maxima, the first gets all of it."""
    def pool3d(self, x: _Tensor, *, kernel_size: _Ints, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), ceil_mode: bool = False, exclusive: bool = True, data_format: str = 'NCDHW', pooling_type: str = 'max', global_pooling: bool = False, adaptive: bool = False, padding_algorithm: str = 'EXPLICIT') -> Value:
        """As `pool2d`, over volumes."""
    def pool3d_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, *, kernel_size: _Ints, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), ceil_mode: bool = False, exclusive: bool = True, data_format: str = 'NCDHW', pooling_type: str = 'max', global_pooling: bool = False, adaptive: bool = False, padding_algorithm: str = 'EXPLICIT') -> Value:
        """The gradient of `pool3d`."""
    def pow(self, x: _Tensor, *, y: _Scalar = 1.0) -> Value:
        """x to a fixed power."""
    def pow_(self, x: _Tensor, *, y: _Scalar = 1.0) -> Value:
        """x to a fixed power."""
    def pow_grad(self, x: _Tensor, out_grad: _Tensor, *, y: _Scalar = 1.0) -> Value:
        """The gradient of `pow`."""
    def prelu(self, x: _Tensor, alpha: _Tensor, *, data_format: str = 'NCHW', mode: str = 'all') -> Value:
        """`leaky_relu` with learned slopes: one in all, or one for each channel or element."""
    def prelu_grad(self, x: _Tensor, alpha: _Tensor, out_grad: _Tensor, *, data_format: str = 'NCHW', mode: str = 'all') -> tuple[Value, Value]:
        """The gradients of `prelu`."""
    def print(self, x: _Tensor, *, first_n: SupportsIndex = -1, message: str = '', summarize: SupportsIndex = 20, print_tensor_name: bool = True, print_tensor_type: bool = True, print_tensor_shape: bool = True, print_tensor_layout: bool = True, print_tensor_lod: bool = True, print_phase: str = 'BOTH', is_forward: bool = True) -> Value:
        """A copy, which Paddle also prints; here `pirw run --trace` shows values instead."""
    def prior_box(self, input: _Tensor, image: _Tensor, *, min_sizes: _Scalars, max_sizes: _Scalars = (), aspect_ratios: _Scalars = (), variances: _Scalars = (), flip: bool = True, clip: bool = True, step_w: SupportsFloat = 0.0, step_h: SupportsFloat = 0.0, offset: SupportsFloat = 0.5, min_max_aspect_ratios_order: bool = False) -> tuple[Value, Value]:
        """SSD's boxes around each cell of a feature map, as shares of the image, and variances."""
    def prod(self, x: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The product."""
    def prod_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `prod`."""
    def put_along_axis(self, arr: _Tensor, indices: _Tensor, values: _Tensor, *, axis: SupportsIndex, reduce: str = 'assign', include_self: bool = True) -> Value:
        """Write where `take_along_axis` reads, or reduce all the values that meet in a place."""
    def put_along_axis_(self, arr: _Tensor, indices: _Tensor, values: _Tensor, *, axis: SupportsIndex, reduce: str = 'assign', include_self: bool = True) -> Value:
        """Write where `take_along_axis` reads, or reduce all the values that meet in a place."""
    def randint(self, shape: _Sizes, *, low: SupportsIndex = 0, high: SupportsIndex, dtype: DTypeLike = 'int64', place: Place = ...) -> Value:
        """Integers from low up to but not including high."""
    def randperm(self, *, n: SupportsIndex, dtype: DTypeLike = 'int64', place: Place = ...) -> Value:
        """The integers below n in random order."""
    def range_v2(self, start: _Number, end: _Number, step: _Number = 1, *, dtype: DTypeLike = 'float64', place: Place = ...) -> Value:
        """Numbers from `start` in equal steps, up to and with `end`."""
    def real(self, x: _Tensor) -> Value:
        """The real parts."""
    def reciprocal(self, x: _Tensor) -> Value:
        """1 / x."""
    def reciprocal_(self, x: _Tensor) -> Value:
        """1 / x."""
    def reciprocal_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `reciprocal`."""
    def relu(self, x: _Tensor) -> Value:
        """x where it is positive, else 0; as in Paddle, that goes for NaN too."""
    def relu6(self, x: _Tensor) -> Value:
        """x, limited to the range from 0 to 6."""
    def relu6_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `relu6`."""
    def relu_(self, x: _Tensor) -> Value:
        """x where it is positive, else 0; as in Paddle, that goes for NaN too."""
    def relu_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `relu`."""
    def remainder(self, x: _Tensor, y: _Tensor) -> Value:
        """What `floor_divide` leaves over; it has the sign of y."""
    def remainder_(self, x: _Tensor, y: _Tensor) -> Value:
        """What `floor_divide` leaves over; it has the sign of y."""
    def remainder_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor) -> tuple[Value, Value]:
        """The gradients of `remainder`."""
    def repeat_interleave(self, x: _Tensor, *, repeats: SupportsIndex, axis: SupportsIndex, output_size: SupportsIndex = -1) -> Value:
        """Repeat each element along an axis."""
    def repeat_interleave_with_tensor_index(self, x: _Tensor, repeats: _Tensor, *, axis: SupportsIndex, output_size: SupportsIndex = -1) -> Value:
        """Repeat each element along an axis its own number of times."""
    def reshape(self, x: _Tensor, shape: _Sizes) -> Value:
        """The same elements in order. A 0 copies the dimension at its place; one -1 takes the rest."""
    def reshape_(self, x: _Tensor, shape: _Sizes) -> Value:
        """The same elements in order. A 0 copies the dimension at its place; one -1 takes the rest."""
    def reverse(self, x: _Tensor, axis: _Sizes) -> Value:
        """As `flip`, with the axes as an operand."""
    def rint(self, x: _Tensor) -> Value:
        """Round to the nearest whole number, and a half to the even one."""
    def rint_(self, x: _Tensor) -> Value:
        """Round to the nearest whole number, and a half to the even one."""
    def rint_grad(self, out_grad: _Tensor) -> Value:
        """The gradient of `rint`."""
    def rnn(self, x: _Tensor, pre_state: _Tensors, weight_list: _Tensors, sequence_length: _Tensor | None, dropout_state_in: _Any, *, dropout_prob: SupportsFloat = 0.0, is_bidirec: bool = False, input_size: SupportsIndex = 10, hidden_size: SupportsIndex = 100, num_layers: SupportsIndex = 1, mode: str = 'RNN_TANH', seed: SupportsIndex = 0, is_test: bool = False) -> tuple[Value, Value, Value, Value]:
        """Run layers of LSTM, GRU or plain cells over `x`, which is [steps, batch, features]."""
    def rnn_(self, x: _Tensor, pre_state: _Tensors, weight_list: _Tensors, sequence_length: _Tensor | None, dropout_state_in: _Any, *, dropout_prob: SupportsFloat = 0.0, is_bidirec: bool = False, input_size: SupportsIndex = 10, hidden_size: SupportsIndex = 100, num_layers: SupportsIndex = 1, mode: str = 'RNN_TANH', seed: SupportsIndex = 0, is_test: bool = False) -> tuple[Value, Value, Value, Value]:
        """Run layers of LSTM, GRU or plain cells over `x`, which is [steps, batch, features]."""
    def roi_align(self, x: _Tensor, boxes: _Tensor, boxes_num: _Tensor | None = None, *, pooled_height: SupportsIndex = 1, pooled_width: SupportsIndex = 1, spatial_scale: SupportsFloat = 1.0, sampling_ratio: SupportsIndex = -1, aligned: bool = False) -> Value:
        """Resample boxes (left, top, right, bottom) to one size; `boxes_num` counts each image's."""
    def roi_pool(self, x: _Tensor, boxes: _Tensor, boxes_num: _Tensor | None = None, *, pooled_height: SupportsIndex = 1, pooled_width: SupportsIndex = 1, spatial_scale: SupportsFloat = 1.0) -> Value:
        """The maximum in each bin of each box, and its place in the image; 0 and -1 if it is empty."""
    def roll(self, x: _Tensor, shifts: _Sizes = (), *, axis: _Ints = ()) -> Value:
        """Shift elements around each axis; with no axis, around the flattened tensor."""
    def round(self, x: _Tensor, *, decimals: SupportsIndex = 0) -> Value:
        """Round to some decimal places, and a half to the even neighbour. Integers stay as they are."""
    def round_(self, x: _Tensor, *, decimals: SupportsIndex = 0) -> Value:
        """Round to some decimal places, and a half to the even neighbour. Integers stay as they are."""
    def round_grad(self, out_grad: _Tensor) -> Value:
        """The gradient of `round`."""
    def rrelu(self, x: _Tensor, *, lower: SupportsFloat = 0.125, upper: SupportsFloat = 0.3333333333333333, is_test: bool = False) -> Value:
        """`leaky_relu` with slopes drawn between two bounds, or their mean. Also gives the slopes."""
    def rsqrt(self, x: _Tensor) -> Value:
        """1 / sqrt(x)."""
    def rsqrt_(self, x: _Tensor) -> Value:
        """1 / sqrt(x)."""
    def rsqrt_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `rsqrt`."""
    def scale(self, x: _Tensor, scale: _Number = 1.0, *, bias: _Scalar = 0.0, bias_after_scale: bool = True) -> Value:
        """x * scale + bias, or (x + bias) * scale. Both numbers first take the dtype of x."""
    def scale_(self, x: _Tensor, scale: _Number = 1.0, *, bias: _Scalar = 0.0, bias_after_scale: bool = True) -> Value:
        """x * scale + bias, or (x + bias) * scale. Both numbers first take the dtype of x."""
    def scatter(self, x: _Tensor, index: _Tensor, updates: _Tensor, *, overwrite: bool = True) -> Value:
        """Replace the listed rows: by the last update for each, or else by the sum of its updates."""
    def scatter_(self, x: _Tensor, index: _Tensor, updates: _Tensor, *, overwrite: bool = True) -> Value:
        """Replace the listed rows: by the last update for each, or else by the sum of its updates."""
    def scatter_nd_add(self, x: _Tensor, index: _Tensor, updates: _Tensor) -> Value:
        """Add each update to the slice at its coordinates, which lie along the last axis of `index`."""
    def searchsorted(self, sorted_sequence: _Tensor, values: _Tensor, *, out_int32: bool = False, right: bool = False) -> Value:
        """Where each value would go into the sorted last axis, before its equals or after them."""
    def select_input(self, mask: _Tensor, *inputs: _Any) -> Value:
        """A copy of input number `mask`: how a translated program joins the sides of a branch."""
    def selu(self, x: _Tensor, *, scale: SupportsFloat = 1.0507009873554805, alpha: SupportsFloat = 1.6732632423543772) -> Value:
        """scale * elu(x)."""
    def selu_grad(self, out: _Tensor, out_grad: _Tensor, *, scale: SupportsFloat = 1.0507009873554805, alpha: SupportsFloat = 1.6732632423543772) -> Value:
        """The gradient of `selu`."""
    def sequence_mask(self, x: _Tensor, max_len: _Number = -1, *, out_dtype: DTypeLike = 'int64') -> Value:
        """For each length in x, that many ones and then zeros; a negative `max_len` is the longest."""
    def set_value(self, x: _Tensor, starts: _Sizes, ends: _Sizes, steps: _Sizes, *, axes: _Ints, decrease_axes: _Ints = (), none_axes: _Ints = (), shape: _Ints = (1,), values: _Scalars) -> Value:
        """Like `set_value_with_tensor`, for values that are listed in the program."""
    def set_value_(self, x: _Tensor, starts: _Sizes, ends: _Sizes, steps: _Sizes, *, axes: _Ints, decrease_axes: _Ints = (), none_axes: _Ints = (), shape: _Ints = (1,), values: _Scalars) -> Value:
        """Like `set_value_with_tensor`, for values that are listed in the program."""
    def set_value_with_tensor(self, x: _Tensor, values: _Tensor, starts: _Sizes, ends: _Sizes, steps: _Sizes, *, axes: _Ints, decrease_axes: _Ints = (), none_axes: _Ints = ()) -> Value:
        """`x[start:end:step] = values`; the region drops `decrease_axes` and gains `none_axes`."""
    def set_value_with_tensor_(self, x: _Tensor, values: _Tensor, starts: _Sizes, ends: _Sizes, steps: _Sizes, *, axes: _Ints, decrease_axes: _Ints = (), none_axes: _Ints = ()) -> Value:
        """`x[start:end:step] = values`; the region drops `decrease_axes` and gains `none_axes`."""
    def shape(self, input: _Tensor) -> Value:
        """The dimensions, as int32."""
    def shape64(self, input: _Tensor) -> Value:
        """The dimensions, as int64."""
    def share_data(self, x: _Tensor) -> Value:
        """Another name for the same memory."""
    def share_data_(self, x: _Tensor) -> Value:
        """What `detach` saves: another name for the same memory. It writes nothing."""
    def shuffle_channel(self, x: _Tensor, *, group: SupportsIndex = 1) -> Value:
        """The older name of `channel_shuffle`."""
    def sigmoid(self, x: _Tensor) -> Value:
        """1 / (1 + exp(-x))."""
    def sigmoid_(self, x: _Tensor) -> Value:
        """1 / (1 + exp(-x))."""
    def sigmoid_cross_entropy_with_logits(self, x: _Tensor, label: _Tensor, pos_weight: _Tensor | None = None, *, normalize: bool = False, ignore_index: SupportsIndex = -100) -> Value:
        """`bce_loss` of sigmoid(x). `normalize` divides by the number of labels not ignored."""
    def sigmoid_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `sigmoid`."""
    def sign(self, x: _Tensor) -> Value:
        """x divided by its magnitude, and 0 for 0."""
    def silu(self, x: _Tensor) -> Value:
        """x * sigmoid(x)."""
    def silu_(self, x: _Tensor) -> Value:
        """x * sigmoid(x)."""
    def silu_grad(self, x: _Tensor, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `silu`."""
    def sin(self, x: _Tensor) -> Value:
        """The sine."""
    def sin_(self, x: _Tensor) -> Value:
        """The sine."""
    def sin_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `sin`."""
    def sinh(self, x: _Tensor) -> Value:
        """The hyperbolic sine."""
    def sinh_(self, x: _Tensor) -> Value:
        """The hyperbolic sine."""
    def sinh_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `sinh`."""
    def slice(self, input: _Tensor, starts: _Sizes, ends: _Sizes, *, axes: _Ints, infer_flags: _Ints = (), decrease_axis: _Ints = ()) -> Value:
        """`input[start:end]` along each of the axes; those in `decrease_axis` are then dropped."""
    def slice_array(self, array: Value, starts: _Sizes, ends: _Sizes) -> Value:
        """A new array with copies of the elements from `starts` up to `ends`; at least one."""
    def slice_array_dense(self, array: Value, starts: _Sizes) -> Value:
        """A copy of one element; a negative position counts from the end."""
    def softmax(self, x: _Tensor, *, axis: SupportsIndex = -1) -> Value:
        """Exponentials that sum to 1 along an axis."""
    def softmax_(self, x: _Tensor, *, axis: SupportsIndex = -1) -> Value:
        """Exponentials that sum to 1 along an axis."""
    def softplus(self, x: _Tensor, *, beta: SupportsFloat = 1.0, threshold: SupportsFloat = 20.0) -> Value:
        """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold."""
    def softplus_grad(self, x: _Tensor, out_grad: _Tensor, *, beta: SupportsFloat = 1.0, threshold: SupportsFloat = 20.0) -> Value:
        """The gradient of `softplus`."""
    def softshrink(self, x: _Tensor, *, threshold: SupportsFloat = 0.5) -> Value:
        """x moved toward 0 by the threshold, and no further."""
    def softshrink_grad(self, x: _Tensor, out_grad: _Tensor, *, threshold: SupportsFloat = 0.5) -> Value:
        """The gradient of `softshrink`."""
    def softsign(self, x: _Tensor) -> Value:
        """x / (1 + |x|)."""
    def softsign_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `softsign`."""
    def solve(self, x: _Tensor, y: _Tensor) -> Value:
        """What x must be multiplied by to give y. A y shaped as x less its last axis holds vectors."""
    def spectral_norm(self, weight: _Tensor, u: _Tensor, v: _Tensor, *, dim: SupportsIndex = 0, power_iters: SupportsIndex = 1, eps: SupportsFloat = 1e-12) -> Value:
        """The weight over its greatest singular value, estimated from u and v, which do not change."""
    def split(self, x: _Tensor, sections: _Sizes, axis: _Number) -> tuple[Value, ...]:
        """Cut into pieces of these sizes, of which one -1 takes the rest."""
    def split_with_num(self, x: _Tensor, axis: _Number, *, num: SupportsIndex) -> tuple[Value, ...]:
        """Cut into `num` equal pieces."""
    def sqrt(self, x: _Tensor) -> Value:
        """The square root."""
    def sqrt_(self, x: _Tensor) -> Value:
        """The square root."""
    def sqrt_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `sqrt`."""
    def square(self, x: _Tensor) -> Value:
        """x * x."""
    def square_(self, x: _Tensor) -> Value:
        """x * x."""
    def square_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `square`."""
    def squared_l2_norm(self, x: _Tensor) -> Value:
        """The sum of all squares, in shape [1]."""
    def squared_l2_norm_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `squared_l2_norm`."""
    def squeeze(self, x: _Tensor, axis: _Sizes = ()) -> Value:
        """Drop those of the axes whose size is 1; with no axis, all such."""
    def squeeze_(self, x: _Tensor, axis: _Sizes = ()) -> Value:
        """Drop those of the axes whose size is 1; with no axis, all such."""
    def stack(self, x: _Tensors, *, axis: SupportsIndex = 0) -> Value:
        """Join along a new axis."""
    def stack_create(self) -> tuple[Value, Value, Value]:
        """A new, empty stack, with the inlet to push on and the outlet to pop from."""
    def stanh(self, x: _Tensor, *, scale_a: SupportsFloat = 0.67, scale_b: SupportsFloat = 1.7159) -> Value:
        """scale_b * tanh(scale_a * x)."""
    def stanh_grad(self, x: _Tensor, out_grad: _Tensor, *, scale_a: SupportsFloat = 0.67, scale_b: SupportsFloat = 1.7159) -> Value:
        """The gradient of `stanh`."""
    def std(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False, unbiased: bool = True, correction: SupportsFloat = 1.0) -> Value:
        """The root of `var`."""
    def strided_slice(self, x: _Tensor, starts: _Sizes, ends: _Sizes, strides: _Sizes, *, axes: _Ints) -> Value:
        """`x[start:end:stride]` along each of the axes."""
    def subtract(self, x: _Tensor, y: _Tensor) -> Value:
        """x - y."""
    def subtract_(self, x: _Tensor, y: _Tensor) -> Value:
        """x - y."""
    def subtract_grad(self, x: _Tensor, y: _Tensor, out_grad: _Tensor, *, axis: SupportsIndex = -1) -> tuple[Value, Value]:
        """The gradients of `subtract`."""
    def sum(self, x: _Tensor, axis: _Sizes = (), *, dtype: DTypeLike = 'undefined', keepdim: bool = False) -> Value:
        """The sum, after a cast to `dtype`. By default bool and int32 are summed as int64."""
    def sum_grad(self, x: _Tensor, out_grad: _Tensor, axis: _Sizes = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
        """The gradient of `sum`."""
    def swiglu(self, x: _Tensor, y: _Tensor | None = None) -> Value:
        """silu(x) * y. Without y, they are the halves of the last axis of x."""
    def swish(self, x: _Tensor) -> Value:
        """x * sigmoid(x), as `silu`."""
    def swish_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `swish`."""
    def take_along_axis(self, arr: _Tensor, indices: _Tensor, *, axis: SupportsIndex) -> Value:
        """For each index, the element at the index's own place but for `axis`. Nothing broadcasts."""
    def tan(self, x: _Tensor) -> Value:
        """The tangent."""
    def tan_(self, x: _Tensor) -> Value:
        """The tangent."""
    def tan_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `tan`."""
    def tanh(self, x: _Tensor) -> Value:
        """The hyperbolic tangent."""
    def tanh_(self, x: _Tensor) -> Value:
        """The hyperbolic tangent."""
    def tanh_grad(self, out: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `tanh`."""
    def tanh_shrink(self, x: _Tensor) -> Value:
        """x - tanh(x)."""
    def tanh_shrink_grad(self, x: _Tensor, out_grad: _Tensor) -> Value:
        """The gradient of `tanh_shrink`."""
    def temporal_shift(self, x: _Tensor, *, seg_num: SupportsIndex, shift_ratio: SupportsFloat = 0.25, data_format: str = 'NCHW') -> Value:
        """In clips of `seg_num` images, delay a share of the channels and advance as many by one."""
    def thresholded_relu(self, x: _Tensor, *, threshold: SupportsFloat = 1.0, value: SupportsFloat = 0.0) -> Value:
        """x where it is above the threshold, else `value`."""
    def thresholded_relu_(self, x: _Tensor, *, threshold: SupportsFloat = 1.0, value: SupportsFloat = 0.0) -> Value:
        """x where it is above the threshold, else `value`."""
    def thresholded_relu_grad(self, x: _Tensor, out_grad: _Tensor, *, threshold: SupportsFloat = 1.0, value: SupportsFloat = 0.0) -> Value:
        """The gradient of `thresholded_relu`."""
    def tile(self, x: _Tensor, repeat_times: _Sizes = ()) -> Value:
        """Repeat the whole tensor along each axis, counted from the last."""
    def topk(self, x: _Tensor, k: _Number = 1, *, axis: SupportsIndex = -1, largest: bool = True, sorted: bool = True) -> tuple[Value, Value]:
        """The k greatest or least elements, always in order, and their positions."""
    def trace(self, x: _Tensor, *, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Value:
        """The sum of each diagonal."""
    def transpose(self, x: _Tensor, *, perm: _Ints) -> Value:
        """Axis i of the result is axis `perm[i]` of x."""
    def tril(self, x: _Tensor, *, diagonal: SupportsIndex = 0) -> Value:
        """Zero what lies above a diagonal of the last two axes."""
    def tril_(self, x: _Tensor, *, diagonal: SupportsIndex = 0) -> Value:
        """Zero what lies above a diagonal of the last two axes."""
    def tril_indices(self, *, rows: SupportsIndex, cols: SupportsIndex, offset: SupportsIndex = 0, dtype: DTypeLike = 'int64', place: Place = ...) -> Value:
        """The rows and the columns of the elements that `tril` keeps."""
    def trilinear_interp(self, x: _Tensor, out_size: _Tensor | None = None, size_tensor: _Tensors | None = None, scale_tensor: _Tensor | None = None, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'trilinear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """Resize images by the first that is given of `size_tensor`, `out_size`, `scale_tensor`, `scale` and the `out_*` attributes."""
    def trilinear_interp_grad(self, x: _Tensor, out_size: _Tensor | None, size_tensor: _Tensors | None, scale_tensor: _Tensor | None, out_grad: _Tensor, *, data_format: str = 'NCHW', out_d: SupportsIndex = 0, out_h: SupportsIndex = 0, out_w: SupportsIndex = 0, scale: _Scalars = (), interp_method: str = 'trilinear', align_corners: bool = True, align_mode: SupportsIndex = 1) -> Value:
        """The gradient of a resize, which is one matrix for each axis."""
    def triu(self, x: _Tensor, *, diagonal: SupportsIndex = 0) -> Value:
        """Zero what lies below a diagonal of the last two axes."""
    def triu_(self, x: _Tensor, *, diagonal: SupportsIndex = 0) -> Value:
        """Zero what lies below a diagonal of the last two axes."""
    def triu_indices(self, *, row: SupportsIndex, col: SupportsIndex, offset: SupportsIndex = 0, dtype: DTypeLike = 'int64', place: Place = ...) -> Value:
        """The rows and the columns of the elements that `triu` keeps."""
    def trunc(self, input: _Tensor) -> Value:
        """Round toward zero."""
    def trunc_(self, input: _Tensor) -> Value:
        """Round toward zero."""
    def trunc_grad(self, out_grad: _Tensor) -> Value:
        """The gradient of `trunc`."""
    def tuple_push(self, inlet: _Any, *values: _Any) -> tuple[()]:
        """Push copies of the values as one tuple."""
    def unbind(self, input: _Tensor, *, axis: SupportsIndex = 0) -> tuple[Value, ...]:
        """Each slice along an axis, without that axis."""
    def unfold(self, x: _Tensor, *, kernel_sizes: _Ints, strides: _Ints, paddings: _Ints, dilations: _Ints) -> Value:
        """Each patch of an image as a column; `paddings` are top, left, bottom and right."""
    def uniform(self, shape: _Sizes, min: _Number = -1.0, max: _Number = 1.0, *, dtype: DTypeLike = 'float32', seed: SupportsIndex = 0, place: Place = ...) -> Value:
        """Numbers spread evenly from min up to max."""
    def unique(self, x: _Tensor, *, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, axis: _Ints = (), dtype: DTypeLike = 'int64', is_sorted: bool = True) -> tuple[Value, ...]:
        """The distinct elements or slices, where each first occurs, which each input is, and counts."""
    def unique_consecutive(self, x: _Tensor, *, return_inverse: bool = False, return_counts: bool = False, axis: _Ints = (), dtype: DTypeLike = 'int64') -> tuple[Value, Value, Value]:
        """One of each run of equal elements or slices, the run of each input, and their lengths."""
    def unpool(self, x: _Tensor, indices: _Tensor, output_size: _Sizes, *, ksize: _Ints, strides: _Ints = (1, 1), padding: _Ints = (0, 0), data_format: str = 'NCHW') -> Value:
        """Put the maxima back at the places that `max_pool2d_with_index` gave, with 0 elsewhere."""
    def unpool3d(self, x: _Tensor, indices: _Tensor, *, ksize: _Ints, strides: _Ints = (1, 1, 1), paddings: _Ints = (0, 0, 0), output_size: _Ints, data_format: str = 'NCDHW') -> Value:
        """As `unpool`, over volumes."""
    def unsqueeze(self, x: _Tensor, axis: _Sizes = ()) -> Value:
        """Insert axes of size 1, one after the other."""
    def unsqueeze_(self, x: _Tensor, axis: _Sizes = ()) -> Value:
        """Insert axes of size 1, one after the other."""
    def unstack(self, x: _Tensor, *, axis: SupportsIndex = 0, num: SupportsIndex = 0) -> tuple[Value, ...]:
        """Like `unbind`, but never a view; `num` is the size of the axis."""
    def var(self, x: _Tensor, *, axis: _Ints = (), keepdim: bool = False, unbiased: bool = True, correction: SupportsFloat = 1.0) -> Value:
        """The sum of squared deviations from the mean, over their number less `correction`."""
    def view_shape(self, input: _Tensor, *, dims: _Ints = ()) -> Value:
        """A reshape that shares memory in a saved program too."""
    def viterbi_decode(self, potentials: _Tensor, transition_params: _Tensor, lengths: _Tensor, *, include_bos_eos_tag: bool = True) -> tuple[Value, Value]:
        """The score and the tags of the best path through each sequence of [batch, steps, tags]."""
    def where(self, condition: _Tensor, x: _Tensor, y: _Tensor) -> Value:
        """x where the condition holds, y elsewhere. Nothing broadcasts."""
    def where_(self, condition: _Tensor, x: _Tensor, y: _Tensor) -> Value:
        """x where the condition holds, y elsewhere. Nothing broadcasts."""
    def yolo_box(self, x: _Tensor, img_size: _Tensor, *, anchors: _Ints = (), class_num: SupportsIndex = 1, conf_thresh: SupportsFloat = 0.01, downsample_ratio: SupportsIndex = 32, clip_bbox: bool = True, scale_x_y: SupportsFloat = 1.0, iou_aware: bool = False, iou_aware_factor: SupportsFloat = 0.5) -> tuple[Value, Value]:
        """Decode a YOLOv3 head into boxes and class scores; both are 0 below `conf_thresh`."""
