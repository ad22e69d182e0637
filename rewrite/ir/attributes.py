"""Attribute values are plain Python: bools, numbers, strings, tuples of those, and these two."""

from dataclasses import dataclass
from typing import NamedTuple


class Place(NamedTuple):
    """A device; kind 0 is unset and 1 is the CPU."""

    kind: int = 0
    device: int = 0
    name: str = ""


@dataclass(frozen=True)
class OpaqueAttribute:
    """An attribute of a kind that we do not know, kept as its JSON text."""

    json: str


# Where an op came from: a new op inherits these from the op that it replaces.
PROVENANCE = ("struct_name", "op_callstack")
# Attributes that any op may carry, and that do not change what it computes.
ANNOTATIONS = frozenset({*PROVENANCE, "op_role", "op_namescope", "op_device", "stop_gradient"})
