"""Short spellings for programs in the text form, and a check that also asks Paddle."""

from collections import Counter

import numpy as np

from rewrite.formats import parse
from rewrite.testing import assert_rewrites, assert_unchanged
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle

_NO_WORK = {
    *("data", "parameter", "full", "full_int_array", "assign_value"),
    *("fetch", "combine", "builtin.split"),
}
_HAS_PADDLE = not needs_paddle.args[0]


def fed(name, shape, dtype="f32"):
    return f'%{name} = data(name="{name}") : {dtype}{list(shape)}'


def stored(name, shape, values=None, dtype="f32"):
    """A parameter; without `values`, it holds seeded noise."""
    contents = "" if values is None else f", values={values}"
    return f'%{name} = parameter(name="{name}"{contents}) : {dtype}{list(shape)}'


def batch_norm(result, x, channels, attributes="", variance=None, mean=None):
    """A batch norm on weights of its own."""
    variance = [0.5 + i / 4 for i in range(channels)] if variance is None else variance
    contents = {"mean": mean, "variance": variance, "scale": None, "bias": None}
    weights = [stored(f"{result}.{name}", [channels], v) for name, v in contents.items()]
    operands = [f"%{x}", *(f"%{result}.{name}" for name in contents), *filter(None, [attributes])]
    return "; ".join([*weights, f"%{result} = batch_norm({', '.join(operands)})"])


def text(*lines):
    """A semicolon ends a line too. Without a fetch, the output is %y."""
    body = "\n".join(lines).replace("; ", "\n")
    return body if "fetch(" in body else f"{body}\nfetch(%y)"


def work(program):
    """How often each op that computes something occurs."""
    return Counter(op.short_name for op in program.walk() if op.short_name not in _NO_WORK)


def rewrites(passes, *lines, into, shapes=None, in_paddle=True):
    """Assert that the ops named in `into` are left, with the same results here and in Paddle."""
    before = parse(text(*lines))
    after = assert_rewrites(passes, before, shapes=shapes)
    assert work(after) == Counter(into.split()), work(after)
    if in_paddle and _HAS_PADDLE:
        feeds = _seeded_feeds(before, shapes or {})
        assert_close(run_in_paddle(after, feeds), run_in_paddle(before, feeds), 2e-5)
    return after


def stays(passes, *lines, because=None):
    assert_unchanged(passes, text(*lines), because=because)


def _seeded_feeds(program, shapes):
    rng, feeds = np.random.default_rng(0), {}
    for name, value in program.inputs.items():
        shape = shapes.get(name, [4 if size < 0 else size for size in value.shape])
        numbers = rng.uniform(-5, 5, shape)
        feeds[name] = np.array(numbers > 0 if value.dtype == "bool" else numbers, value.dtype)
    return feeds
