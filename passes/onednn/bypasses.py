"""Channels that bypass a branch, as in ShuffleNet, carried through its layers instead."""

import math
from dataclasses import dataclass

import numpy as np

from passes.fusion.affine import (
    IMPRECISE,
    Chain,
    Numbers,
    emit_affine,
    private_chain,
    same_axis,
    sole_user,
    weight,
)
from passes.fusion.layers import Layer, private_layer
from passes.tuning.choices import is_faster, usual_shape
from passes.weight_growth import OVER_BUDGET, folded_name, may_grow
from rewrite import Builder, Op, Value, const, op, rule, rule_pass, var
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive

_MOST_LAYERS = 3


@dataclass(frozen=True)
class _Stage:
    """A layer that keeps the size of the image, its bias, and perhaps a relu."""

    layer: Layer
    chain: Chain
    has_relu: bool


def _is_depthwise(layer: Layer) -> bool:
    """Whether it filters each channel alone, with a window that is centred on each pixel."""
    steps = {*layer.op.attrs["strides"], *layer.op.attrs["dilations"]}
    is_centred = layer.margins == [((size - 1) / 2,) * 2 for size in layer.window]
    return layer.groups == layer.inputs == layer.outputs and steps == {1} and is_centred


def _branch(value: Value, source: Value) -> list[_Stage] | None:
    """The stages that lead from `source` to `value`, the first of them a 1x1 convolution."""
    stages: list[_Stage] = []
    while len(stages) < _MOST_LAYERS and value.op is not None and sole_user(value):
        has_relu = value.op.short_name == "relu"
        chain = private_chain(value.op.operand(0) if has_relu else value)
        layer = private_layer(chain.source)
        if layer is None or layer.is_matmul or layer.axis != 1 or not same_axis(chain.axis, 1):
            return None
        if not layer.may_change_weight or not (layer.is_pointwise or _is_depthwise(layer)):
            return None
        stages.insert(0, _Stage(layer, chain, has_relu))
        if (value := layer.input) is source:
            return stages if layer.is_pointwise else None
    return None


def _is_rectified(value: Value) -> bool:
    """Whether all of it comes from a relu."""
    joined = value.op.operand(0).op if value.op and value.op.short_name == "concat" else None
    parts = joined.operands if joined and joined.short_name == "combine" else [value]
    return all(part and part.op and part.op.short_name == "relu" for part in parts)


@rule(
    op("concat", [var("kept", rank=4), var("mixed")], axis=const(test=lambda a: a in (1, -3))),
    example="""
        %input = data(name="x") : f32[2,2,4,4]
        %pick = parameter(name="pick", values=[0.0,1.0]) : f32[1,2,1,1]
        %v = parameter(name="v") : f32[3,2,1,1]
        %each = parameter(name="each") : f32[3,1,3,3]
        %w = parameter(name="w") : f32[2,3,1,1]
        %bias = parameter(name="bias") : f32[1,2,1,1]
        %x = relu(%input)
        %kept = conv2d(%x, %pick)
        %wide = conv2d(%x, %v)
        %active = relu(%wide)
        %filtered = depthwise_conv2d(%active, %each, paddings=[1,1], groups=3)
        %narrow = conv2d(%filtered, %w)
        %shifted = add(%narrow, %bias)
        %mixed = relu(%shifted)
        %y = concat([%kept, %mixed], axis=1)
        fetch(%y)
    """,
)
def carry_bypass(b: Builder, root: Op, kept: Value, mixed: Value) -> Value | None:
    """Numbers that are not negative pass a relu unchanged, and a layer with unit weights too."""
    bypass = private_layer(kept)
    stages = bypass and _branch(mixed, bypass.input)
    if not (bypass and stages and bypass.is_pointwise and bypass.axis == 1):
        return b.decline("it does not join a 1x1 convolution and a short branch on one input")
    picks = bypass.kernel()[0]
    if not _is_rectified(bypass.input) or not (picks >= 0).all():
        return b.decline("the bypass may be negative, and would not pass a relu")
    kernels, shifts = list[Numbers](), list[Numbers]()
    for stage in stages:
        if (terms := stage.chain.terms()) is None:
            return b.decline(IMPRECISE)
        own = np.concatenate(stage.layer.kernel() * stage.layer.by_channel(terms[0], 1))
        kernels.append(
            _widened(stage.layer, own, len(picks)) if kernels else np.vstack([picks, own])
        )
        shifts.append(np.pad(np.broadcast_to(terms[1], len(own)), (len(picks), 0)))
    added = sum(k.size - (s.layer.weight.size or 0) for k, s in zip(kernels, stages, strict=True))
    added -= picks.size
    pixels = math.prod(usual_shape(kept)) // len(picks)
    if not is_faster(root, "bypass", ops=2, multiply_adds=-added * pixels):
        return b.decline("with so many channels, the products cost more than the two ops")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    if not may_grow(b.program, 4 * added):
        return b.decline(OVER_BUDGET)
    x = bypass.input
    for stage, kernel, shift in zip(stages, kernels, shifts, strict=True):
        taps = weight(b, kernel, folded_name(stage.layer.weight, growth=4 * added))
        groups = 1 if stage.layer.is_pointwise else len(kernel)
        x = b.rebuild(stage.layer.op, input=x, filter=taps, groups=groups)
        x = emit_affine(b, x, np.ones(1), shift, 1)
        x = b.relu(x) if stage.has_relu else x
    return x


def _widened(layer: Layer, kernel: Numbers, count: int) -> Numbers:
    """The kernel with `count` channels before its own, which it passes on as they are."""
    wide = np.pad(kernel, [(count, 0), (count * layer.is_pointwise, 0), (0, 0), (0, 0)])
    rows = np.arange(count)
    wide[rows, rows * layer.is_pointwise, layer.window[0] // 2, layer.window[1] // 2] = 1
    return wide


carry_bypasses = rule_pass("carry-bypasses", carry_bypass)
