"""A stand-in for CuPy that computes with numpy, and raises on a mix of places or an implicit copy.

It offers a part of what CuPy 14 has, under CuPy's signatures, and dispatches as CuPy does. It is
stricter in three ways: `bool`, `int` and `float` of an array raise, so does a 0-d array of the
host as an operand, and so does an index that CuPy would wrap around.
"""

import collections
import contextlib
import inspect
import sys
import types
from unittest import mock

import numpy as np

cupy = types.ModuleType("cupy")
copies = collections.Counter()  # "h2d" and "d2h"


class Misuse(BaseException):
    """No handler of the product may take this for a failure of the program."""


class OutOfMemoryError(MemoryError):
    __module__ = "cupy.cuda.memory"


@contextlib.contextmanager
def installed():
    """Be what `import cupy` gives. Yields the counts of transfers."""
    copies.clear()
    earlier = sys.modules.get("cupy")
    sys.modules["cupy"] = cupy
    try:
        with mock.patch.dict("os.environ", CUPY_TF32="0"):
            yield copies
    finally:
        del sys.modules["cupy"]
        if earlier is not None:
            sys.modules["cupy"] = earlier


def _bare(x):
    if isinstance(x, np.ndarray):
        raise Misuse("an array of the host meets the device")
    if isinstance(x, list | tuple):
        return type(x)(map(_bare, x))
    return x._array if isinstance(x, Array) else x


def _wrapped(x):
    if isinstance(x, list | tuple):
        return type(x)(map(_wrapped, x))
    return Array(np.asarray(x)) if isinstance(x, np.ndarray | np.generic) else x


def _offered(function, parameters):
    """numpy's `function` on the device, with no other parameters than these."""
    signature = inspect.Signature([_parameter(text) for text in parameters.split()])

    def call(*args, **kwargs):
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise Misuse(f"CuPy's {function.__name__}: {error}") from None
        result = function(*_bare(args), **{name: _bare(x) for name, x in kwargs.items()})
        return given["out"] if given.get("out") is not None else _wrapped(result)

    return call


def _parameter(text):
    name, kinds = text.strip("*="), inspect.Parameter
    if text.startswith("*"):
        return kinds(name, kinds.VAR_POSITIONAL)
    kind = kinds.KEYWORD_ONLY if text.startswith("=") else kinds.POSITIONAL_OR_KEYWORD
    return kinds(name, kind, default=None)


@contextlib.contextmanager
def _no_wrapping(index):
    try:
        yield
    except IndexError as error:
        if any(isinstance(i, Array) for i in (index if isinstance(index, tuple) else [index])):
            raise Misuse(f"CuPy would wrap around: {error}") from None
        raise


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    __module__ = "cupy"

    def __init__(self, array):
        if array.dtype.kind not in "biuf":
            raise Misuse(f"{array.dtype} is to stay on the host")
        self._array = array

    def get(self):
        copies["d2h"] += 1
        return np.array(self._array, order="C")

    def take(self, indices, axis=None):
        with _no_wrapping(indices):
            return _wrapped(self._array.take(_bare(indices), axis))

    @property
    def base(self):
        return None  # CuPy's is the owner of a view; only the estimate of memory reads it

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        if not any(part is ... for part in parts):
            parts += (...,)  # one element is a view too
        with _no_wrapping(index):
            return _wrapped(self._array[_bare(parts)])

    def __setitem__(self, index, value):
        with _no_wrapping(index):
            self._array[_bare(index)] = _bare(value)

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        is_sum_or_product = method in ("reduce", "accumulate") and ufunc in (np.add, np.multiply)
        if ufunc.__name__ not in _UFUNCS or not (method in _CALLS or is_sum_or_product):
            raise Misuse(f"CuPy has no {ufunc.__name__}.{method}")
        if extra := kwargs.keys() - _CALLS.get(method, {"axis", "dtype"}):
            raise Misuse(f"CuPy's {ufunc.__name__}.{method} takes no {extra}")
        bare = {name: _bare(x) for name, x in kwargs.items()}
        result = getattr(ufunc, method)(*_bare(inputs), **bare)
        return kwargs["out"][0] if "out" in kwargs else _wrapped(result)

    def __array_function__(self, function, types, args, kwargs):
        if function.__module__ != "numpy" or not hasattr(cupy, function.__name__):
            raise Misuse(f"{function.__name__} is not known to be in CuPy")
        return getattr(cupy, function.__name__)(*args, **kwargs)

    def _refuse(self, *args, **kwargs):
        raise Misuse("an implicit copy to the host")

    __array__ = __bool__ = __int__ = __float__ = __index__ = _refuse


def _sent(copy):
    def send(obj, dtype=None, order=None):
        if isinstance(obj, Array):
            return Array(np.array(obj._array, dtype, order=order, copy=copy))
        copies["h2d"] += 1
        return Array(np.array(obj, dtype, order=order))

    return send


def _empty(shape, dtype=float):
    return np.full(shape, 77, dtype)  # the device's memory is not zeroed


def _meshgrid(*xi, indexing):
    if any(x.ndim != 1 for x in xi):
        raise Misuse("CuPy's meshgrid takes only vectors")
    return np.meshgrid(*xi, indexing=indexing)


_CALLS = {"__call__": {"out", "dtype"}, "outer": set()}
_UFUNCS = """
    absolute add arccos arccosh arcsin arcsinh arctan arctanh bitwise_and bitwise_or bitwise_xor
    ceil cos cosh divide equal exp expm1 floor floor_divide fmax fmin fmod greater greater_equal
    invert isnan less less_equal log log10 log1p log2 logical_and logical_not logical_or
    logical_xor matmul maximum minimum multiply negative not_equal power reciprocal remainder rint
    sin sinh sqrt square subtract tan tanh
""".split()  # noqa: SIM905
METHODS = {
    **dict.fromkeys(["max", "min", "any", "all"], "self axis =keepdims"),
    **dict.fromkeys(["sum", "prod"], "self axis dtype =keepdims"),
    **dict.fromkeys(["copy", "ravel", "item"], "self"),
    **dict.fromkeys(["reshape", "transpose"], "self *shape"),
    "astype": "self dtype order =copy",
    "clip": "self min max out",
    "cumsum": "self axis dtype",
    "fill": "self value",
    "squeeze": "self axis",
    "swapaxes": "self axis1 axis2",
    "view": "self dtype",
}
FUNCTIONS = {
    **dict.fromkeys(["zeros", "ones", "empty"], "shape dtype"),
    **dict.fromkeys(["empty_like", "ones_like", "atleast_1d", "ascontiguousarray"], "a"),
    **dict.fromkeys(["argmax", "argmin"], "a axis =keepdims"),
    **dict.fromkeys(["concatenate", "stack"], "tup axis"),
    "arange": "start stop step dtype",
    "argsort": "a axis kind",
    "broadcast_to": "array shape",
    "expand_dims": "a axis",
    "flip": "a axis",
    "full": "shape fill_value dtype",
    "meshgrid": "*xi =indexing",
    "moveaxis": "a source destination",
    "pad": "array pad_width mode",
    "roll": "a shift axis",
    "take_along_axis": "a indices axis",
    "tile": "A reps",
    "where": "condition x y",
}

for _name in ("shape", "dtype", "ndim", "size", "itemsize", "nbytes", "strides", "T", "mT", "real"):
    setattr(Array, _name, property(lambda self, n=_name: _wrapped(getattr(self._array, n))))
for _name, _parameters in METHODS.items():
    setattr(Array, _name, _offered(getattr(np.ndarray, _name), _parameters))
for _name, _parameters in FUNCTIONS.items():
    _function = {"empty": _empty, "meshgrid": _meshgrid}.get(_name) or getattr(np, _name)
    setattr(cupy, _name, _offered(_function, _parameters))
cupy.array, cupy.asarray = _sent(copy=True), _sent(copy=None)
_as_strided = _offered(np.lib.stride_tricks.as_strided, "x shape strides")
cupy.lib = types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=_as_strided))
