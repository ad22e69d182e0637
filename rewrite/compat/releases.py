"""Which releases of Paddle take an op, and how each wants it stored.

A release goes by the number of the format version that it writes.
"""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from rewrite.builder.literals import round_to_float32
from rewrite.compat.behaviour import changed_behaviour, changed_size, widened_scale
from rewrite.formats.pir.writer import attribute_tag
from rewrite.ir import Op, Program, TensorType
from rewrite.ops.versions import ADDED, ARRIVED, KERNELS, REDEFINED, RELEASES, REMOVED, WIDENED

_T = TypeVar("_T")


@dataclass(frozen=True)
class Mismatch:
    """Why a release does not take an op, or may compute otherwise. `reason` names the op."""

    op: Op
    reason: str


@dataclass(frozen=True)
class _Change:
    """From version `since` on an attribute has the tag `after`. If it is new, `before` is None."""

    attribute: str
    since: int
    before: str | None
    after: str
    default: Any = None

    def tag_in(self, version: int) -> str | None:
        return self.before if version < self.since else self.after


def loading_obstacles(program: Program, release: int) -> list[Mismatch]:
    """The ops that keep a release from loading and running the program's file as it is."""
    return [
        Mismatch(op, reason)
        for op in program.walk()
        if (reason := _absence(op, program.version, release) or _misstored(op, program, release))
    ]


def missing_counterparts(program: Program, version: int) -> list[Mismatch]:
    """The ops that cannot be converted to a format version."""
    return [
        Mismatch(op, reason)
        for op in program.walk()
        if (reason := _absence(op, program.version, version) or _lost_value(op, program, version))
    ]


def result_doubts(program: Program, version: int) -> list[Mismatch]:
    """The ops that convert to a format version, but may then give other results."""
    return [
        Mismatch(op, reason)
        for op in program.walk()
        if (reason := changed_behaviour(op, program.version, version))
    ]


def convert_op(program: Program, op: Op, version: int) -> bool:
    """Store the op's attributes as a format version does; say whether that changed any."""
    attrs, tags = dict(op.attrs), {}
    for change in _changes(op.short_name):
        name, wanted = change.attribute, change.tag_in(version)
        if _agree(_stored_tag(op, name, program), wanted):
            continue
        if wanted is None:
            del attrs[name]
        elif name in attrs or change.before is None:
            value = attrs.get(name, change.default)
            attrs[name], tags[name] = _converted(value, wanted), wanted
    if not tags and len(attrs) == len(op.attrs):
        return False
    program.set_attrs(op, attrs)
    op.tags = {**(op.tags or {}), **tags}
    return True


def is_versioned(op: Op, attribute: str) -> bool:
    return any(change.attribute == attribute for change in _changes(op.short_name))


def _family(name: str) -> str:
    """The op of which this is the in-place variant or a gradient."""
    return re.sub(r"(_double)?(_grad)?_?$", "", name)


def _look_up(table: Mapping[str, _T], name: str, default: _T) -> _T:
    return table.get(name) or table.get(_family(name)) or default


@functools.cache
def _changes(name: str) -> list[_Change]:
    family = _family(name)
    changes = [_Change(key[1], *change) for key, change in WIDENED.items() if key[0] == family]
    for (op, attribute), (since, default) in ADDED.items():
        if op == family and name != "repeat_interleave_double_grad":  # the one that gained nothing
            tag = "bool" if isinstance(default, bool) else "i64"
            changes.append(_Change(attribute, since, None, tag, default))
    return changes


@functools.cache
def _name_absence(name: str, written: int, release: int) -> str | None:
    if release < (since := _look_up(ARRIVED, name, 1)):
        return f"{name} came with Paddle {RELEASES[since]}"
    if release >= (until := _look_up(REMOVED, name, 0)) > 0:
        return f"{name} was removed in Paddle {RELEASES[until]}"
    for version in _look_up(REDEFINED, name, ()):
        if (written < version) != (release < version):
            return f"{name} has had another signature since Paddle {RELEASES[version]}"
    return None


def _absence(op: Op, written: int, release: int) -> str | None:
    """Why a release has nothing like this op of a file of the version `written`."""
    name = op.short_name
    if reason := _name_absence(name, written, release):
        return reason
    if name == "nextafter" and release == 1 and len({v.type for v in op.operands if v}) > 1:
        return f"nextafter broadcasts only from Paddle {RELEASES[2]} on"
    for value in (*op.operands[:1], *op.results[:1]):
        if value is not None and isinstance(value.type, TensorType):
            since = KERNELS.get((name.removesuffix("_"), value.dtype), 1)
            if release < since:
                return f"{name} takes {value.dtype} on a CPU only from Paddle {RELEASES[since]} on"
    return None


def _misstored(op: Op, program: Program, release: int) -> str | None:
    name = op.short_name
    for change in _changes(name):
        stored, wanted = _stored_tag(op, change.attribute, program), change.tag_in(release)
        # Paddle upgrades an older file's ops, but forgets their in-place variants and gradients.
        is_upgraded = name == _family(name) and program.version < change.since <= release
        if name == "kthvalue":  # 3.1 widened it, and 3.2 is the first to upgrade it
            is_upgraded = program.version < 3 <= release
        if wanted is not None and not is_upgraded and not _agree(stored, wanted):
            return f"{name} stores {change.attribute} as {stored or 'nothing'}, not {wanted}"
    return None


def _stored_tag(op: Op, attribute: str, program: Program) -> str | None:
    return attribute_tag(op, attribute, program.version) if attribute in op.attrs else None


def _agree(stored: str | None, wanted: str | None) -> bool:
    return stored == wanted or (stored == "[]" and wanted is not None)  # an empty list has no tag


def _lost_value(op: Op, program: Program, version: int) -> str | None:
    """Why an attribute's value has no counterpart in a version."""
    for change in _changes(op.short_name):
        tag, value = (change.tag_in(version) or "")[:3], op.attrs.get(change.attribute, ())
        for number in value if isinstance(value, tuple) else (value,):
            if not _fits(number, tag):
                return f"{op.short_name} has {number} in {change.attribute}, which is no {tag}"
    return changed_size(op, program.version, version)


def _fits(number: Any, tag: str) -> bool:
    if not isinstance(number, int | float):
        return tag not in ("i32", "i64", "f32", "f64")
    if tag == "f32":
        return math.isnan(number) or math.isclose(round_to_float32(number), number, rel_tol=1e-6)
    return tag != "i32" or -(2**31) <= number < 2**31


def _converted(value: Any, tag: str) -> Any:
    if tag == "f64[]":  # only the scales of a resize
        return tuple(map(widened_scale, value))
    return _narrowed(value) if tag.startswith("f32") else value


def _narrowed(value: Any) -> Any:
    return tuple(map(_narrowed, value)) if isinstance(value, tuple) else round_to_float32(value)
