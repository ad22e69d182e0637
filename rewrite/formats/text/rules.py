"""What the text form leaves unsaid. The printer omits just what the reader puts back by these."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rewrite.builder.literals import CONVERTERS
from rewrite.errors import suggestion
from rewrite.ir import (
    COMBINE,
    DTYPES,
    FETCH,
    PARAMETER,
    PROVENANCE,
    Op,
    OpaqueAttribute,
    Place,
    ShapedType,
    Type,
)

Flags = Mapping[str, tuple[bool, ...]]

_DESCRIBED_BY_TYPE = ("pd_op.data", "pd_op.full", "pd_op.assign_value")


def implied_attributes(name: str, types: Sequence[Type], fetch_count: int) -> dict[str, Any]:
    """Defaults that come from an op's type or its place, and outrank those of its definition."""
    if name == FETCH:
        return {"name": f"fetch_name_{fetch_count}", "col": fetch_count}
    if name in _DESCRIBED_BY_TYPE and len(types) == 1 and isinstance(types[0], ShapedType):
        return {"shape": types[0].shape, "dtype": types[0].dtype}
    return {}


def usual_flags(op: Op, stop: bool) -> Flags:
    """What `!stop` and `!grad` stand for."""
    row = {"stop_gradient": (stop,) * len(op.results)}
    if op.name == PARAMETER:
        return {"persistable": (True,), **row, "trainable": (not stop,)}
    return {"persistable": (True,), **row} if op.name == FETCH else row


def inline_flags(inline: Op, user: Op) -> Flags | None:
    """The flags of a constant or a list that is written inside the op that uses it."""
    if user.flags is None:
        return None
    members = inline.operands if inline.name == COMBINE else ()
    return usual_flags(inline, all(member and member.stop_gradient for member in members))


def inline_annotations(user: Op) -> dict[str, Any]:
    return {name: value for name, value in user.attrs.items() if name in PROVENANCE}


def convert_declared(value: Any, tag: str) -> Any:
    """The value of an attribute whose tag comes from the op's definition."""
    if tag != "dtype":
        return convert_tagged(value, tag)
    dtype = CONVERTERS[tag](CONVERTERS["str"](value))
    if dtype not in DTYPES:
        raise ValueError(f"{value!r} is no dtype{suggestion(value, DTYPES)}")
    return dtype


def convert_tagged(value: Any, tag: str) -> Any:
    """The value as an attribute with this tag holds it; raises `TypeError` or `ValueError`."""
    if tag == "intarray" or tag.endswith("[]"):
        if not isinstance(value, list | tuple):
            raise TypeError(f"it takes a list, not {value!r}")
        element = "i64" if tag == "intarray" else tag[:-2]
        return tuple([convert_tagged(item, element) for item in value])
    if tag not in _CONVERTERS:
        raise ValueError(f"{tag!r} is no tag{suggestion(tag, _CONVERTERS)}")
    if isinstance(value, str) and _CONVERTERS[tag] is not CONVERTERS["str"]:
        raise TypeError(f"it takes {tag}, not a string")
    if not isinstance(value, int | float | complex | str) and tag not in ("place", "opaque"):
        raise TypeError(f"it takes one {tag}")
    return _CONVERTERS[tag](value)


def _place(value: Any) -> Place:
    place = Place(*value)
    if [type(field) for field in place] != [int, int, str]:
        raise TypeError("a place is two integers and a string")
    return place


def _opaque(value: Any) -> OpaqueAttribute:
    if not isinstance(value, OpaqueAttribute):
        raise TypeError("it takes opaque(...)")
    return value


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    **{tag: CONVERTERS[tag] for tag in ("bool", "i32", "i64", "f32", "f64", "scalar", "scalar32")},
    **dict.fromkeys(("str", "tensorname", "dtype"), CONVERTERS["str"]),
    **dict.fromkeys(("c64", "c128"), complex),
    "index": CONVERTERS["i64"],
    "place": _place,
    "opaque": _opaque,
}
