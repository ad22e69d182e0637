"""Single legacy ops with their inputs. An optional attribute is in one case, and not in another."""

from dataclasses import dataclass

import numpy as np

BY_EXECUTOR, BY_NUMPY, REFUSED = [], [], []
_rng = np.random.default_rng(0)


@dataclass
class Case:
    type: str
    inputs: dict
    outputs: dict  # how many variables each slot has; one that starts with _ is not fetched
    attrs: dict  # an array, or a list of them, is fed, and the attribute names it
    declared: tuple
    dtype: str
    expected: np.ndarray | None
    like: str | None = None  # the later version that the executor runs, as it has lost this op


def case(
    types,
    inputs,
    *variants,
    out="Out",
    declared=(),
    dtype_out="float32",
    gives=None,
    like=None,
    **attrs,
):
    """One case with `attrs`, and one more for each dictionary of further attributes."""
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    slots = {slot: out.split().count(slot) for slot in out.split()}
    for type in types.split():
        for more in ({}, *variants):
            made = Case(type, inputs, slots, attrs | more, declared, dtype_out, gives, like)
            (BY_EXECUTOR if gives is None else BY_NUMPY).append(made)


def refused(types, inputs, reason, **attrs):
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    for type in types.split():
        REFUSED.append((Case(type, inputs, {"Out": 1}, attrs, (), "float32", None), reason))


def each(**attrs):
    return [{name: value} for name, value in attrs.items()]


def f(*shape):
    return _rng.standard_normal(shape, np.float32) * 2


def unit(*shape):
    return _rng.uniform(0.1, 0.9, shape).astype(np.float32)


def ids(end, *shape):
    return _rng.integers(0, end, shape)


def i32(*values):
    return np.array(values, np.int32)


def i64(*values):
    return np.array(values, np.int64)


def f32(*values):
    return np.array(values, np.float32)


def ones(*values):
    return [i32(value) for value in values]


def xy(x, y):
    return {"X": x, "Y": y}


M, CUBE, IMAGE, VOLUME = f(3, 4), f(2, 3, 4), f(2, 4, 7, 6), f(1, 2, 4, 5, 4)
WIDE, FLAGS, COUNTS = M * 10, CUBE > 0, ids(9, 3, 4) + 1
