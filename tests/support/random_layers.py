"""The layers of random models, spelled as people spell them. Most are what some pass rewrites."""

import math

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as F

from tests.support.dice import Dice

LAYERS = []


def layer(weight, ranks=(2, 3, 4)):
    """Offer a layer for tensors of these ranks. A larger weight makes it more frequent."""

    def register(function):
        LAYERS.append((function, weight, ranks))
        return function

    return register


class Net:
    """A model while it is built. The number of channels is always known."""

    def __init__(self, x, channels_last):
        self.last = channels_last
        self.earlier = [x]
        self.outputs = []

    def step(self, x, seed):
        self.dice = Dice(seed)
        self.pick, self.flag = self.dice.pick, self.dice.flag
        suitable = [f for f, weight, ranks in LAYERS if x.ndim in ranks for _ in range(weight)]
        function, last = self.pick(*suitable), self.last
        try:
            y = function(self, x)
        except ValueError:  # Paddle refuses these sizes
            y = None
        if y is None or self.channels(y) < 1 or min(y.shape) < -1 or 0 in y.shape:
            self.last = last
            return x, "nothing"
        self.earlier.append(y)
        if self.dice.rng.random() < 0.1:  # a later reader shows whether the layer overwrote x
            self.outputs.append(self.pick(F.relu, paddle.sin)(x))
        return y, function.__name__

    def axis(self, x):
        return x.ndim - 1 if self.last else 1

    def channels(self, x):
        return x.shape[self.axis(x)]

    def image_axes(self, x):
        return [axis for axis in range(1, x.ndim) if axis != self.axis(x)]

    def layout(self, x):
        axes = {2: "", 3: "L", 4: "HW"}[x.ndim]
        return f"N{axes}C" if self.last else f"NC{axes}"

    def size(self, x, axis):
        return x.shape[axis] if x.shape[axis] > 0 else paddle.shape(x)[axis]

    def filled(self, module):
        """The module in evaluation mode, with weights such as training leaves."""
        module.eval()
        for name, parameter in module.named_parameters():
            values = self.dice.rng.standard_normal(parameter.shape)
            if parameter.ndim > 1:
                values /= math.sqrt(values.size / values.shape[-1 if values.ndim == 2 else 0])
            else:
                values = np.exp(values / 2) if "variance" in name else values / 2 + 0.2
            _store(parameter, values)
        return module

    def weight(self, *shape):
        """Numbers well away from zero, as a parameter or as a constant in the code."""
        rng = self.dice.rng
        values = rng.uniform(0.4, 1.6, shape) * rng.choice([1, 1, -1], shape)
        if rng.random() < 0.2 and values.size < 50:
            return paddle.to_tensor(values.astype("float32"))
        return _store(paddle.create_parameter(list(shape), "float32"), values)

    def conv(self, x, outputs, size=1, **options):
        """A convolution that keeps the image's size, unless `options` differ; or a linear layer."""
        inputs, bias = self.channels(x), self.pick(None, False)
        if x.ndim == 2 or (self.last and size == 1 and not options and self.flag()):
            return self.filled(nn.Linear(inputs, outputs, bias_attr=bias))(x)
        options = {"padding": size // 2, "data_format": self.layout(x), "bias_attr": bias} | options
        kind = nn.Conv1D if x.ndim == 3 else nn.Conv2D
        return self.filled(kind(inputs, outputs, size, **options))(x)

    def width(self, x):
        return self.pick(self.channels(x), self.channels(x), 1, 2, 4, 6, 8, 16)

    def branch(self, x):
        """One or two layers that keep the shape."""
        for _ in range(self.pick(1, 2)):
            x = self.pick(_same, _same, batch_norm, activation, scalar, broadcast)(self, x)
        return x


def _store(parameter, values):
    block, op = paddle.static.default_main_program().global_block(), parameter.get_defining_op()
    if op.id() not in [each.id() for each in block.ops]:
        op.move_before(block.ops[0])  # Paddle does not save a parameter that is inside a branch
    tensor = paddle.static.global_scope().var(parameter.name).get_tensor()
    tensor.set(np.asarray(values, "float32"), paddle.CPUPlace())
    return parameter


def _same(n, x):
    return n.conv(x, n.channels(x), n.pick(1, 1, 3))


# Layers with weights


@layer(14, (3, 4))
def conv(n, x):
    channels, size = n.channels(x), n.pick(1, 1, 1, 3, 3, 3, 3, 2, 5, 7)
    groups = n.pick(1, 1, 1, channels, math.gcd(channels, 2))
    outputs = n.width(x) if groups == 1 else channels * n.pick(1, 1, 2)
    options = n.pick(
        *({}, {}, {}, {"stride": 2}, {"padding": 0}, {"padding": "SAME", "stride": n.pick(1, 2)}),
        {"dilation": 2, "padding": size - 1},
        {"padding": [0, 1, 1, 2][: 2 * x.ndim - 4]},
        {"padding_mode": n.pick("reflect", "replicate")},
    )
    return n.conv(x, outputs, size, groups=groups, **options)


@layer(3, (3, 4))
def conv_transpose(n, x):
    channels, groups = n.channels(x), n.pick(1, 1, n.channels(x))
    size, stride, padding, extra = n.pick((2, 2, 0, 0), (4, 2, 1, 0), (3, 2, 1, 1), (3, 1, 1, 0))
    kind = nn.Conv1DTranspose if x.ndim == 3 else nn.Conv2DTranspose
    sizes = channels, n.width(x) if groups == 1 else channels, size, stride, padding, extra
    options = {"groups": groups, "bias_attr": n.pick(None, False), "data_format": n.layout(x)}
    return n.filled(kind(*sizes, **options))(x)


@layer(1, (4,))
def detection_head(n, x):
    """As in DB."""
    for outputs in (n.width(x), 1):
        doubling = nn.Conv2DTranspose(n.channels(x), outputs, 2, 2, data_format=n.layout(x))
        x = n.branch(n.filled(doubling)(x))
    return x


@layer(10)
def linear(n, x):
    if x.shape[-1] < 0:
        return _same(n, x)
    outputs = n.pick(x.shape[-1], 1, 4, 8)
    if n.pick(True, True, False):
        return n.filled(nn.Linear(x.shape[-1], outputs, bias_attr=n.pick(None, None, False)))(x)
    w = n.weight(outputs, x.shape[-1])
    return paddle.matmul(x, w, transpose_y=True) if n.flag() else x @ w.T


@layer(3)
def conv_block(n, x):
    return activation(n, batch_norm(n, n.conv(x, n.width(x), n.pick(1, 3))))


@layer(3)
def parallel_layers(n, x):
    """As in RepVGG."""
    terms = [n.conv(x, n.channels(x), size) for size in n.pick((3, 1), (1, 1), (3, 3, 1))]
    terms = [batch_norm(n, term) if n.flag() else term for term in terms + [x] * n.flag()]
    return sum(terms[1:], terms[0]) if n.pick(True, True, False) else paddle.add_n(terms)


@layer(1)
def shared_layer(n, x):
    if x.shape[-1] < 0:
        return None
    shared = n.filled(nn.Linear(x.shape[-1], x.shape[-1]))
    return shared(n.branch(shared(x)))


# Norms


@layer(7)
def batch_norm(n, x):
    kind = nn.BatchNorm2D if x.ndim == 4 else nn.BatchNorm1D
    layout = "NC" if x.ndim == 2 else n.layout(x)
    return n.filled(kind(n.channels(x), epsilon=n.pick(1e-5, 1e-3), data_format=layout))(x)


@layer(5)
def layer_norm(n, x):
    count = n.pick(1, 1, 1, min(2, x.ndim - 1), x.ndim - 1)
    shape, axes, epsilon = x.shape[-count:], [*range(-count, 0)], n.pick(1e-5, 1e-6, 1e-2)
    if min(shape) > 0 and math.prod(shape) < 4:  # of so few numbers, only rounding errors are left
        return None
    if min(shape) > 0 and n.pick(True, False, False):
        return n.filled(nn.LayerNorm(shape, bias_attr=n.pick(None, None, False)))(x)
    centred = x - x.mean(axes, keepdim=True)
    squares = n.pick(paddle.square, lambda c: c**2, lambda c: c * c)(centred)
    variance = squares.mean(axes, keepdim=True) + epsilon
    y = centred / variance.sqrt() if n.flag() else centred * variance.rsqrt()
    return y * n.weight(*shape) + n.weight(*shape) if min(shape) > 0 and n.flag() else y


@layer(2, (3, 4))
def other_norm(n, x):
    channels, instance = n.channels(x), nn.InstanceNorm2D if x.ndim == 4 else nn.InstanceNorm1D
    return n.pick(
        lambda: n.filled(nn.GroupNorm(math.gcd(channels, 2), channels, data_format=n.layout(x)))(x),
        lambda: None if n.last else n.filled(instance(channels))(x),
        lambda: F.normalize(x, axis=n.axis(x)),
        lambda: x * paddle.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6),
    )()


# Elementwise


@layer(13)
def activation(n, x):
    def prelu(x):
        count, layout = n.pick(1, n.channels(x)), "NC" if x.ndim == 2 else n.layout(x)
        return n.filled(nn.PReLU(count, data_format=layout))(x)

    return n.pick(
        *(F.relu, F.relu, F.relu, F.relu6, F.sigmoid, F.tanh, F.gelu, F.silu, F.swish, F.mish),
        *(F.hardswish, F.hardsigmoid, F.leaky_relu, F.elu, F.selu, F.softplus, F.hardtanh),
        *(F.softmax, F.log_softmax, paddle.abs, prelu),
        lambda x: F.gelu(x, approximate=True),
        lambda x: F.leaky_relu(x, 0.2),
        lambda x: F.hardsigmoid(x, 0.2, 0.5),
        lambda x: F.softplus(x, beta=2, threshold=n.pick(1, 20)),
        lambda x: F.softmax(x, axis=1),
        lambda x: x.clip(*n.pick((0, 6), (-1, 1), (0, None))),
    )(x)


@layer(7)
def spelled_out_activation(n, x):
    root = math.sqrt(2 / math.pi)
    return n.pick(
        lambda: x * F.sigmoid(x),
        lambda: x * F.sigmoid(1.702 * x),
        lambda: x * F.relu6(x + 3) / 6,
        lambda: x * ((x + 3).clip(0, 6) / 6),
        lambda: F.hardsigmoid(x) * x,
        lambda: F.relu6(x + 3) / 6,
        lambda: x * F.softplus(x).tanh(),
        lambda: 0.5 * x * (1 + paddle.erf(x / math.sqrt(2))),
        lambda: 0.5 * x * (1 + paddle.tanh(root * (x + 0.044715 * x**3))),
        lambda: paddle.maximum(x, 0.1 * x),
    )()


@layer(3)
def stacked_activations(n, x):
    x = n.pick(activation, spelled_out_activation)(n, _same(n, x))
    return n.pick(activation, spelled_out_activation)(n, n.pick(scalar, copy)(n, x))


@layer(9)
def scalar(n, x):
    k = n.pick(2, 0.5, -1, 3, 1, 0.125, -0.7, 6.0, 255.0)
    k = n.pick(lambda: k, lambda: k, lambda: n.weight(1), lambda: paddle.full([], k, "float32"))()
    return n.pick(
        *(lambda: x * k, lambda: x + k, lambda: x - k, lambda: k - x, lambda: x / k),
        *(lambda: -x, lambda: k * x + n.weight(1), lambda: (x - 0.5) / 0.25),
        lambda: paddle.scale(x, 1.5, 0.5, bias_after_scale=n.flag()),
    )()


@layer(9)
def broadcast(n, x):
    """A constant that varies along the channels, or along any other axes."""
    axes = n.pick([n.axis(x)], [n.axis(x)], [x.ndim - 1], n.dice.ints(n.pick(1, 2), 0, x.ndim - 1))
    shape = [max(size, 1) if axis in axes else 1 for axis, size in enumerate(x.shape)]
    shape = shape[n.pick(0, min(axes)) :]
    k = n.weight(*shape) if n.flag() else n.weight(math.prod(shape)).reshape(shape)
    return n.pick(
        *(lambda: x + k, lambda: k + x, lambda: x * k, lambda: k - x, lambda: x / k),
        *(lambda: x * k + n.weight(*shape), lambda: (x - k) / n.weight(*shape)),
    )()


@layer(3)
def epsilon(n, x):
    tiny, p = n.pick(1e-5, 1e-8, 1e-12), n.pick(F.relu, F.relu, paddle.abs, paddle.square)(x)
    return n.pick(
        lambda: paddle.log(p + tiny),
        lambda: paddle.log(1 - (x * 100).clip(0, 1) + tiny),
        lambda: paddle.sqrt(p * 2 + tiny),
        lambda: p / (p.sum(n.axis(x), keepdim=True) + tiny),
        lambda: paddle.log(p.clip(min=tiny)),
    )()


@layer(4)
def copy(n, x):
    return n.pick(
        lambda: F.dropout(x, 0.2, training=False),
        lambda: F.dropout(x, 0.2, training=False, mode="downscale_in_infer"),
        *(x.clone, lambda: x.astype("float64").astype("float32"), lambda: x * 1.0),
        *(lambda: x + paddle.zeros_like(x), lambda: x.reshape(paddle.shape(x))),
        *(lambda: x.unsqueeze(1).squeeze(1), lambda: paddle.concat([x]), lambda: x[:, 0:]),
    )()


# Other dtypes


@layer(3)
def integers(n, x):
    """Sizes, counts and indices, as a model computes them."""
    marks = (n.earlier[0] > 0).astype(n.pick("int64", "int32"))
    a, b = n.pick(
        lambda: (paddle.shape(x)[0], paddle.shape(x)[-1]),
        lambda: (marks.sum(-1), marks.max(-1).astype("int64")),
        lambda: (marks, marks.flip(-1)),
    )()
    k = n.pick(lambda: 2, lambda: paddle.full([], 3, a.dtype))
    for _ in range(n.pick(1, 2, 3)):
        a = n.pick(
            *(lambda a: a + b, lambda a: a * b, lambda a: b - a, paddle.abs, paddle.clone),
            *(lambda a: a * k(), lambda a: a + k(), lambda a: a // k(), lambda a: a.clip(0, 2)),
        )(a)
    a = a.transpose([*range(a.ndim)][::-1]) if a.ndim > 1 and n.flag() else a
    a = n.pick(lambda: a, lambda: a.unsqueeze(0), lambda: a.reshape([-1]))()
    n.outputs.append(a.astype("float32"))
    return x


@layer(2)
def in_float64(n, x):
    y = wide = x.astype("float64")
    for _ in range(n.pick(1, 2, 3)):
        y = n.pick(
            *(lambda y: y + wide, lambda y: y * wide, lambda y: wide - y, lambda y: y * 0.5),
            *(lambda y: y + 1, lambda y: y * y, lambda y: y * paddle.full([], 3, "float64")),
            *(F.relu, F.tanh, paddle.clone, lambda y: y * F.sigmoid(y)),
        )(y)
    return y.astype("float32")


# Pools, resizes and pads


@layer(4, (3, 4))
def pool(n, x):
    size, stride, padding = n.pick((2, 2, 0), (3, 2, 1), (3, 1, 1), (5, 1, 2))
    options = {"ceil_mode": n.pick(False, False, True)}
    if x.ndim == 3:
        kind = n.pick(F.max_pool1d, F.avg_pool1d)
        return None if n.last else kind(x, size, stride, padding, **options)
    kind = n.pick(F.max_pool2d, F.avg_pool2d)
    options |= {"exclusive": n.flag()} if kind is F.avg_pool2d else {}
    return kind(x, size, stride, padding, data_format=n.layout(x), **options)


@layer(2, (3, 4))
def global_pool(n, x):
    if x.ndim == 4 and n.flag():
        return F.adaptive_avg_pool2d(x, n.pick(1, 1, 2, (1, 3)), n.layout(x))
    return n.pick(x.mean, x.mean, x.max, x.sum)(n.image_axes(x), keepdim=n.flag())


@layer(5, (4,))
def resize(n, x):
    mode = n.pick("nearest", "nearest", "nearest", "bilinear", "bilinear", "bicubic")
    other = n.pick(*(each for each in n.earlier if each.ndim == 4))
    options = n.pick(
        *({"scale_factor": factor} for factor in (2, 2, 2, 3, 0.5, 1.5, [1, 2])),
        *({"size": [6, 9]}, {"size": [16, 16]}),
        {"size": [n.size(other, axis) for axis in n.image_axes(x)]},
    )
    if mode != "nearest":
        options |= {"align_corners": n.flag(), "align_mode": n.pick(0, 0, 1)}
    y = F.interpolate(x, mode=mode, data_format=n.layout(x), **options)
    if n.pick(True, False, False):
        y = paddle.concat([y, activation(n, y)], n.axis(x)) if n.pick(True, False, False) else y
        return n.conv(y, n.width(y), 3)
    return y


@layer(3, (3, 4))
def pad(n, x):
    mode, value = n.pick("constant", "constant", "reflect", "replicate"), n.pick(0.0, 0.0, 1.0)
    sides = n.dice.ints(2 * x.ndim - 4, 0, 2)
    y = F.pad(x, sides, mode, value, data_format=n.layout(x))
    return n.conv(y, n.width(y), 3, padding=n.pick(0, 1)) if n.flag() else y


# Moving elements


@layer(5, (3, 4))
def change_layout(n, x):
    n.last, inner = not n.last, range(1, x.ndim - 1)
    return x.transpose([0, *(a + 1 for a in inner), 1] if n.last else [0, x.ndim - 1, *inner])


@layer(2, (3, 4))
def in_other_layout(n, x):
    """As in ConvNeXt."""
    return change_layout(n, n.branch(change_layout(n, x)))


@layer(3)
def reshape(n, x):
    channels = n.channels(x)
    if x.ndim == 2:
        n.last = False
        return x.unsqueeze([2, 3]) if n.flag() else x.reshape([n.pick(0, -1), channels, 1, 1])
    if n.flag() and min(x.shape[1:]) > 0:
        return x.flatten(1) if n.flag() else x.reshape([n.pick(-1, 0), math.prod(x.shape[1:])])
    if x.ndim == 3:
        return x.unsqueeze(n.pick(*n.image_axes(x)))
    if n.last:
        return x.reshape([n.pick(0, n.size(x, 0)), -1, channels])
    n.last = True
    return x.flatten(2).transpose([0, 2, 1])


@layer(2, (4,))
def shuffle(n, x):
    channels = n.channels(x)
    if channels % 4 == 0 and n.pick(True, False, False):
        return F.pixel_shuffle(x, 2, n.layout(x))
    if n.last or channels % 2:
        return None
    batch, image = n.pick(-1, 0, n.size(x, 0)), [n.size(x, 2), n.size(x, 3)]
    grouped = x.reshape([batch, 2, channels // 2, *image]).transpose([0, 2, 1, 3, 4])
    return grouped.reshape([batch, channels, *image])


@layer(3)
def cut(n, x):
    axis = n.pick(*range(1, x.ndim))
    part = n.pick(slice(1, None), slice(None, -1), slice(0, 100), slice(None, None, 2), slice(0, 2))
    return x.flip(axis) if n.pick(True, False, False, False) else x[(slice(None),) * axis + (part,)]


@layer(3)
def split(n, x):
    if n.channels(x) % 2:
        return None
    first, second = x.chunk(2, n.axis(x))
    if n.flag():
        return first * F.sigmoid(second)
    y = paddle.concat([first, n.pick(n.branch, n.branch, paddle.assign)(second)], n.axis(x))
    return shuffle(n, y) if x.ndim == 4 and n.flag() else y


# Branches


@layer(3)
def concat(n, x):
    parts = [n.pick(n.branch, n.branch, lambda x: x)(x) for _ in range(n.pick(2, 2, 3))]
    return paddle.concat(parts, n.pick(n.axis(x), n.axis(x), -1))


@layer(5)
def residual(n, x):
    y = n.branch(x)
    return n.pick(lambda: x + y, lambda: y + x, lambda: x + 0.5 * y, lambda: x * y, lambda: x - y)()


@layer(3, (3, 4))
def squeeze_and_excite(n, x):
    if x.ndim == 4 and n.flag():
        pooled = F.adaptive_avg_pool2d(x, 1, n.layout(x))
    else:
        pooled = x.mean(n.image_axes(x), keepdim=True)
    gate = n.pick(F.sigmoid, F.hardsigmoid)(n.conv(F.relu(n.conv(pooled, 2)), n.channels(x)))
    return x + x * gate if n.flag() else x * gate


@layer(5, (3,))
def attention(n, x):
    width = x.shape[-1]
    if width < 0:
        return None
    if width % 2 == 0 and n.flag():
        block = nn.TransformerEncoderLayer(width, 2, 8, activation=n.pick("relu", "gelu"))
        return n.filled(block if width > 2 and n.flag() else nn.MultiHeadAttention(width, 2))(x)
    q, k, v = (n.filled(nn.Linear(width, width))(x) for _ in range(3))
    return F.softmax(q @ k.transpose([0, 2, 1]) * width**-0.5) @ v


@layer(2, (3, 4))
def product_of_features(n, x):
    y, swap = _same(n, x), [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]
    return (y.transpose(swap) @ x if n.flag() else x @ y.transpose(swap)) * 0.125


@layer(3)
def where(n, x):
    mask = n.pick(lambda: x > 0, lambda: n.earlier[0].sum() > 0, lambda: n.size(x, 0) > 2)()
    mask = paddle.to_tensor(mask) if isinstance(mask, bool) else mask
    other = n.pick(n.branch, paddle.zeros_like, lambda x: x)(x)
    return paddle.where(mask, n.branch(x) if mask.ndim == 0 else x, other)


@layer(3)
def cond(n, x):
    flag = n.pick(
        lambda: n.earlier[0].sum() > 0,
        lambda: paddle.shape(x)[n.pick(0, -1)] > 2,
        lambda: n.weight(1).sum() > 0,
    )()
    other = n.pick(n.branch, lambda x: x)
    return paddle.static.nn.cond(flag, lambda: n.branch(x), lambda: other(x))


@layer(2)
def loop(n, x):
    def body(i, y):
        return i + 1, n.pick(lambda y: y, lambda y: y + x, paddle.tanh)(n.branch(y))

    start, turns = paddle.zeros([], "int64"), n.pick(1, 2, 3)
    first = n.pick(paddle.clone, n.branch)(x)
    return paddle.static.nn.while_loop(lambda i, _: i < turns, body, [start, first])[1]


@layer(3)
def write_in_place(n, x):
    """Static mode has these only under `_C_ops`; `paddle.jit.save` writes them for `y += x`."""
    fixed = [max(size, 1) for size in x.shape]
    y = n.pick(n.branch, paddle.zeros_like, paddle.clone, lambda x: paddle.zeros(fixed))(x)
    if y.shape != x.shape:
        return x + paddle._C_ops.add_(y, x.mean())
    return n.pick(
        lambda: paddle._C_ops.add_(y, x),
        lambda: x + paddle._C_ops.relu_(y),
        lambda: x + paddle.static.setitem(y, (slice(None), 0), 0.5),
        lambda: paddle.static.setitem(y, (slice(None), slice(0, 1)), x[:, -1:] * 2),
    )()


@layer(3)
def extra_output(n, x):
    n.outputs.append(n.pick(lambda x: x, n.branch, lambda x: x.mean(-1), paddle.shape)(x))
    return x
