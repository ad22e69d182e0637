"""Activations and norms that are spelled out in several ops."""

import math
from typing import Any, NamedTuple

import numpy as np

from passes.fusion.affine import Numbers, chain_ending_in, emit_affine, is_plain, sole_user, weight
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, const, one_of, op, rule, rule_pass, var
from rewrite.analysis import is_constant, known_scalar
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ops import Ints

_LARGEST_EPSILON = float(np.float32(1e-3))  # Paddle's layer_norm rejects more
_DEEPEST_POLYNOMIAL = 6
_GELU = tuple(math.sqrt(2 / math.pi) * c for c in (0.044715, 0, 1, 0))  # the cubic in its tanh

x = var("x", dtype=("float32", "float64"))


class _Line(NamedTuple):
    """A value as `source * factor + shift`, with single numbers."""

    source: Value
    factor: float = 1.0
    shift: float = 0.0


class _Activation(NamedTuple):
    """An op, and the factor after it."""

    name: str
    factor: float
    attrs: tuple[tuple[str, Any], ...] = ()


def _line(value: Value) -> _Line:
    chain = chain_ending_in(value)
    terms = chain.terms() if chain.ops and chain.axis is None else None
    return _Line(chain.source, terms[0].item(), terms[1].item()) if terms else _Line(value)


def _relative(value: Value, base: Value) -> tuple[float, float] | None:
    """The factor and the shift that make `value` of `base`."""
    line = _Line(value) if value is base else _line(value)
    return line[1:] if line.source is base else None


def _near(found: tuple[float, ...], *wanted: float) -> bool:
    return all(math.isclose(f, w, rel_tol=1e-6) for f, w in zip(found, wanted, strict=True))


def _polynomial(value: Value, x: Value, depth: int = _DEEPEST_POLYNOMIAL) -> Numbers | None:
    """The coefficients, from the highest power down, by which `value` is made of `x`."""
    if value is x:
        return np.array([1.0, 0.0])
    producer, line = value.op, _line(value)
    if producer is None or not depth or not is_plain(value):
        return None
    name, terms = producer.short_name, [line.source]
    if line.source is value:
        if name == "square" or (name == "pow" and producer.attrs["y"] in (2, 3)):
            terms = [producer.operand(0)] * int(producer.attrs.get("y", 2))
        elif name in ("add", "multiply"):
            terms = [producer.operand(0), producer.operand(1)]
        else:
            return None
    parts = [part for term in terms if (part := _polynomial(term, x, depth - 1)) is not None]
    if len(parts) < len(terms):
        return None
    whole: Any = parts[0]
    for part in parts[1:]:
        whole = np.polyadd(whole, part) if name == "add" else np.convolve(whole, part)
    return np.asarray(np.polyadd(whole * line.factor, [line.shift]), np.float64)


def _gated_activation(x: Value, gate: _Line) -> _Activation | None:
    """What equals `x` times this gate."""
    squash = gate.source.op
    if squash is None or not squash.operands or not sole_user(gate.source):
        return None
    name, argument = squash.short_name, squash.operands[0]
    if argument is None or not is_plain(argument):
        return None
    if name == "tanh" and not gate.shift and (inner := argument.op) is not None:
        is_softplus = inner.short_name == "softplus" and inner.operand(0) is x
        is_usual = is_softplus and (inner.attrs["beta"], inner.attrs["threshold"]) == (1, 20)
        return _Activation("mish", gate.factor) if is_usual else None
    if name == "tanh":
        cubic = _polynomial(argument, x)
        if cubic is None or len(cubic) != 4 or not _near((*cubic, gate.shift), *_GELU, gate.factor):
            return None
        return _Activation("gelu", 2 * gate.factor, (("approximate", True),))
    if (line := _relative(argument, x)) is None:
        return None
    if name == "erf" and _near((*line, gate.shift), math.sqrt(0.5), 0, gate.factor):
        return _Activation("gelu", 2 * gate.factor)
    if gate.shift:
        return None
    if name == "sigmoid" and line == (1, 0):
        return _Activation("swish", gate.factor)
    if name == "relu6" and _near(line, 1, 3):
        return _Activation("hardswish", 6 * gate.factor)
    if name == "hardsigmoid":
        slope, offset = squash.attrs["slope"], squash.attrs["offset"]
        if _near((line[0] * slope, line[1] * slope + offset), 1 / 6, 0.5):
            return _Activation("hardswish", gate.factor)
    return None


@rule(
    op("multiply", var("left", test=is_plain), var("right", test=is_plain)),
    example="""
        %x = data(name="x") : f32[2,3]
        %s = sigmoid(%x)
        %y = multiply(%x, %s)
        fetch(%y)
    """,
)
def fuse_gated_activation(b: Builder, root: Op, left: Value, right: Value) -> Value | None:
    """Swish, hardswish, gelu and mish are each x times a function of x."""
    if sole_user(right) and not is_constant(left):
        gate = _line(right)
        for x, factor, shift in (_Line(left), _line(left)):
            if not shift and (found := _gated_activation(x, gate)):
                if is_sensitive(root.result):
                    return b.decline(SENSITIVE)
                y = b.emit(found.name, x, **dict(found.attrs)).result
                return emit_affine(b, y, np.array([factor * found.factor]), np.zeros(1), None)
    return b.decline("it is not x times a known function of x that nothing else reads")


@rule(
    op("clip", x, 0, 6),
    example="""
        %x = data(name="x") : f32[2,3]
        %y = clip(%x, 0.0, 6.0)
        fetch(%y)
    """,
)
def clip_as_relu6(b: Builder, x: Value) -> Value:
    """Clipping to between 0 and 6 has an op of its own, which oneDNN fuses."""
    return b.relu6(x)


def _mean(of: object, axes: str) -> object:
    return op("mean", of, const(axes), keepdim=True)


_centred = op("subtract", x, _mean(x, "axes")).bind("centred")
_again = one_of(var("centred"), op("subtract", x, _mean(x, "axes")))
_squared = one_of(op("square", _again), op("pow", _again, y=2), op("multiply", _again, _again))
_variance = _mean(_squared, "variance_axes")
_padded_variance = one_of(
    op("add", _variance, var("added")),
    op("scale", _variance, 1, bias=const("epsilon")),
)


@rule(
    one_of(
        op("divide", _centred, op("sqrt", _padded_variance)),
        op("multiply", _centred, op("rsqrt", _padded_variance)),
    ),
    example="""
        %x = data(name="x") : f32[2,3,8]
        %mean = mean(%x, axis=[-1], keepdim=true)
        %centred = subtract(%x, %mean)
        %squares = square(%centred)
        %variance = mean(%squares, axis=[-1], keepdim=true)
        %padded = scale(%variance, scale=1.0, bias=0.00001)
        %deviation = sqrt(%padded)
        %y = divide(%centred, %deviation)
        fetch(%y)
    """,
)
def fuse_layer_norm(
    b: Builder,
    x: Value,
    axes: Ints,
    variance_axes: Ints,
    added: Value | None,
    epsilon: float | None,
) -> Value | None:
    """Less the mean and over the deviation, both along the last axes, is a layer norm."""
    first = x.rank - len(axes)
    last_axes = [*range(first, x.rank)]
    if first < 1 or any(sorted(a % x.rank for a in s) != last_axes for s in (axes, variance_axes)):
        return b.decline("the statistics are not both over the last axes")
    if not axes or not is_plain(x) or min(x.shape[first:]) < 1:
        return b.decline("the normalized axes are not of a fixed size, in a float32 tensor")
    if added is not None:
        epsilon = known_scalar(added) if is_plain(added) and added.rank <= x.rank else None
    if epsilon is None or not 0 <= epsilon <= _LARGEST_EPSILON:
        return b.decline(f"epsilon is not a constant from 0 to {_LARGEST_EPSILON:g}")
    size = math.prod(x.shape[first:])
    if not may_grow(b.program, growth := 8 * size):
        return b.decline(OVER_BUDGET)
    scale, bias = (weight(b, np.full(size, n), folded_name(growth=growth)) for n in (1, 0))
    return b.emit("layer_norm", x, scale, bias, epsilon=epsilon, begin_norm_axis=first).result


fuse_activations = rule_pass(
    "fuse-activations",
    *(clip_as_relu6, fuse_gated_activation, fuse_layer_norm),
    summary="Write a spelled-out swish, hardswish, gelu, mish or layer norm as the one op.",
)
