"""Timing programs against each other: their inputs, and what the times prove."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from passes.runtimes.client import Timing
from passes.tuning.sizes import usual_input_shapes
from rewrite import Program
from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.checker.check import accept_choices, show_shapes
from rewrite.checker.guesses import Range, draw, ranges_for
from rewrite.errors import UsageError
from rewrite.ir import TensorType
from rewrite.ops import Tensor

_MOST_ELEMENTS = 1 << 28  # in all inputs that are drawn


class SpeedUp(NamedTuple):
    """How many times as fast one program is as another, and the 95% confidence interval."""

    ratio: float
    low: float
    high: float


def speed_up(before: Timing, after: Timing) -> SpeedUp:
    """The median of the rounds' ratios, which a machine that changes its pace does not bias.

    Each ratio is as likely to fall below the true median as above it. So the interval comes from
    the binomial distribution, and assumes nothing about the noise.
    """
    ratios = np.sort(np.divide(before.seconds, after.seconds))
    outside = max(0, int(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1)
    return SpeedUp(float(np.median(ratios)), float(ratios[outside]), float(ratios[-1 - outside]))


def timing_inputs(
    program: Program, usual: InputShapes, shapes: InputShapes, inputs: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """Seeded inputs. The user's `inputs` and `shapes` must fit, and overrule the `usual` shapes."""
    sized, feeds = accept_choices(program, shapes, inputs)
    sized |= {name: feed.shape for name, feed in feeds.items()}
    sized = usual_input_shapes(program, {**usual, **sized})
    if sum(math.prod(shape) for name, shape in sized.items() if name not in feeds) > _MOST_ELEMENTS:
        raise UsageError(f"the inputs are too large to time: {show_shapes(sized)}")
    rng = np.random.default_rng(0)
    for name, value in program.inputs.items():
        if not isinstance(value.type, TensorType):
            raise UsageError(f"input {name!r} is a {value.type}, which cannot be fed")
        if name not in feeds:
            range = ranges_for(name, value.type, sized)[0]
            if range.low == 0:  # they may be indices into a table of two rows
                range = Range(0, 1)
            feeds[name] = draw(rng, sized[name], value.dtype, range)
    return feeds
