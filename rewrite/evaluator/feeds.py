"""Checking what a program is fed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rewrite.errors import EvaluationError, suggestion
from rewrite.evaluator.failures import show_type
from rewrite.ir import Shape, TensorType, Type, numpy_dtype
from rewrite.ops import Tensor


def check_names(given: Iterable[str], types: Mapping[str, Type]) -> None:
    """Raise for a name that no input has."""
    for name in given:
        if name not in types:
            raise EvaluationError(
                f"the program has no input {name!r} ({_listing(types)})"
                f"{suggestion(str(name), types)}"
            )


def accept_feeds(feeds: Mapping[str, Any], types: Mapping[str, Type]) -> dict[str, Any]:
    """Return a read-only array for each input, or say what was expected."""
    if not isinstance(feeds, Mapping):
        raise EvaluationError(f"the feeds must map input names to arrays ({_listing(types)})")
    check_names(feeds, types)
    if missing := [f"{name!r} ({type})" for name, type in types.items() if name not in feeds]:
        raise EvaluationError(f"no feed for input {', '.join(missing)}")
    return {name: accept_feed(name, feeds[name], type) for name, type in types.items()}


def accept_feed(name: str, feed: Any, type: Type) -> Tensor:
    if not isinstance(type, TensorType):
        raise EvaluationError(f"input {name!r} is a {type}, and only dense tensors can be fed")
    try:
        array = _as_array(feed, numpy_dtype(type.dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise EvaluationError(f"input {name!r} must be {type}: {error}") from error
    if array.dtype.name != type.dtype or not fits(array.shape, type.shape):
        raise EvaluationError(f"input {name!r} must be {type}, but the feed is {show_type(array)}")
    array = np.asarray(array, numpy_dtype(type.dtype), order="C").view()
    array.flags.writeable = False
    return array


def fits(shape: Shape, declared: Shape) -> bool:
    return len(shape) == len(declared) and all(
        size == wanted or wanted < 0 for size, wanted in zip(shape, declared, strict=True)
    )


def is_extended(dtype: np.dtype[Any]) -> bool:
    """Whether this is one of the float types that numpy itself lacks."""
    return dtype.name.startswith(("bfloat", "float8"))


def _as_array(feed: Any, dtype: np.dtype[Any]) -> Tensor:
    array = np.asarray(feed)
    if not isinstance(feed, np.ndarray | np.generic):  # Python's numbers have no width
        keeps_kind = array.size == 0 or np.can_cast(array.dtype, dtype, "same_kind")
        is_whole = array.dtype.kind == "i" and dtype.kind == "u"
        return np.array(feed, dtype) if keeps_kind or is_whole or is_extended(dtype) else array
    is_bits = array.dtype.kind in "uV" and array.itemsize == dtype.itemsize
    if is_extended(dtype) and is_bits and not is_extended(array.dtype):
        return array.view(dtype)  # as Paddle and .npz files hold bfloat16
    return array


def _listing(types: Mapping[str, Type]) -> str:
    listed = ", ".join(f"{name}: {type}" for name, type in types.items())
    return f"its inputs are {listed}" if types else "it takes none"
