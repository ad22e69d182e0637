"""How an op without a oneDNN kernel overwrites a oneDNN result that other ops still read."""

import math

from passes.targets.onednn_layouts import (
    FLOATS,
    IN_ONEDNN,
    NO_COPY,
    TAKE_IN_UNSQUEEZE,
    holds_floats,
    in_own_layout,
    made_by,
    taken_in,
)
from rewrite import Builder, Op, Value, op, var
from rewrite.analysis.equivalence import equivalent_values
from rewrite.analysis.traversal import reachable
from rewrite.compat import copy_before
from rewrite.ir import TensorType, compatible, full_name
from rewrite.ops import DEFINITIONS, Effects
from rewrite.patterns import fault
from rewrite.patterns.language import op_among

_MAKERS = {full_name(name) + mark for name in (*IN_ONEDNN, "unsqueeze") for mark in ("", "_")}
_PASS_BUFFER_ON = ("pd_op.assign", "pd_op.unsqueeze", "pd_op.dropout")


def _has_in_place_variant(name: str) -> bool:
    return f"{name.removesuffix('_')}_" in DEFINITIONS


def _reused_operand(reader: Op) -> Value | None:
    """The operand in whose memory the op's in-place variant leaves its result."""
    variant = DEFINITIONS.get(f"{reader.name.removesuffix('_')}_")
    effects = variant.effects if variant else None
    if variant and isinstance(effects, Effects) and effects.writes:
        return reader.operands[variant.positions[effects.writes[0]]]
    return reader.operands[0] if reader.operands else None


def _may_overwrite(reader: Op, x: Value) -> bool:
    """Whether the predictor's `inplace_pass` may let an op without a oneDNN kernel write `x`."""
    if _reused_operand(reader) is not x:
        return False
    if reader.name.endswith("_"):
        return in_own_layout(x)  # it is meant to, but would write a reordered copy
    if reader.name not in _PASS_BUFFER_ON:
        return _may_run_in_place(reader)
    takers = reachable([reader], _passed_on_to)
    return any(_may_run_in_place(each) for each in takers if each.name not in _PASS_BUFFER_ON)


def _may_run_in_place(reader: Op) -> bool:
    """The predictor compares only the dtypes, and the products of the declared sizes.

    A size that is dynamic here may be declared in the end, if a reshape copies it.
    """
    if not _has_in_place_variant(reader.name):
        return False
    x, y = _reused_operand(reader), reader.results[0]
    if x is None or not isinstance(x.type, TensorType) or not isinstance(y.type, TensorType):
        return False
    is_alike = compatible(x.type, y.type) or made_by(y) == "reshape"
    return is_alike or (x.dtype == y.dtype and math.prod(x.shape) == math.prod(y.shape))


def _stays_in_onednn(reader: Op, x: Value) -> bool:
    return reader.name in NO_COPY and x.dtype in FLOATS


def _passed_on_to(reader: Op) -> list[Op]:
    if reader.name not in _PASS_BUFFER_ON:
        return []
    y = reader.results[0]
    return [u for u in y.users if _reused_operand(u) is y and not _stays_in_onednn(u, y)]


def _is_overwritten(x: Value) -> bool:
    users = x.users
    for user in users:
        is_alone = x.use_count == 1 or (user.name in NO_COPY and len(users) == 1)  # as in x * x
        if _stays_in_onednn(user, x) or (is_alone and user.block is x.block):
            continue
        if _may_overwrite(user, x):
            return True
    return False


def _overwritten_results(maker: Op) -> list[Value]:
    y = maker.results[0]
    if made_by(y) == "unsqueeze" and made_by(taken_in(y)) not in TAKE_IN_UNSQUEEZE:
        return []
    return [x for x in maker.results if holds_floats(x) and _is_overwritten(x)]


def _share_copy(b: Builder, x: Value) -> bool:
    assert x.op is not None and x.op.next is not None
    readers = x.users
    b.program.replace_uses(x, copy_before(x.op.next, x), readers)
    return True


@fault(
    "onednn-shared-buffer",
    op_among(_MAKERS, "an op of oneDNN").when(_overwritten_results),
    "with oneDNN on, a reader such as sin or pow may overwrite this result for the other readers",
    needs=lambda _, names: any(map(_has_in_place_variant, names - NO_COPY)),
    example=[
        f'%x = data(name="x") : f32[2,3] %r = relu(%x) {reader} %y = add(%r, %s) fetch(%y)'
        for reader in (
            "%s = sin(%r)",
            "%copy = assign(%r) %s = sin_(%copy)",
            "%t = cos(%x) %less = less_than(%t, %r) %s = where(%less, %r, %t)",
            "%p = multiply(%x, %x) %u = unsqueeze(%p, [0]) %v = sin(%u) %s = add(%u, %v)",
            "%three = full(shape=[1,1,1], value=3.0) %s = divide(%r, %three)",
        )
    ],
)
def share_plain_copy(b: Builder, root: Op) -> bool:
    """Each reader outside oneDNN gets the buffer under a new name, which it takes for its own.

    If all read one copy, there is one name, whose last use the predictor knows.
    """
    return all(_share_copy(b, x) for x in _overwritten_results(root))


def _is_copied(y: Value) -> bool:
    return y.use_count == 1 and y.users[0].name == "pd_op.assign" and y.users[0].block is y.block


def _is_overwritten_cast(y: Value) -> bool:
    """Equal casts count as one, since the predictor merges them."""
    if holds_floats(y):
        return False
    has_twin = any(each is not y for each in equivalent_values(y, None))
    is_shared = has_twin and not _is_copied(y) and any(_may_overwrite(u, y) for u in y.users)
    return is_shared or _is_overwritten(y)


@fault(
    "onednn-shared-cast",
    op(("cast", "shape"), var(dtype=FLOATS)).where(_is_overwritten_cast),
    "with oneDNN on, any reader of these integers or float64 may overwrite them for the others",
    transient=True,  # or no rule could compute in those dtypes
    example=[
        f"""%x = data(name="x") : f32[2,3] %s = scale(%x, 9.0) {steps}
        %m = scale(%n, 2.0, bias=1.0) %y = add(%m, {again}) fetch(%y)"""
        for steps, again in (
            ('%n = cast(%s, dtype="int64")', "%n"),
            ("%n = shape(%s)", "%n"),
            ('%n = cast(%s, dtype="float64") %twin = cast(%s, dtype="float64")', "%twin"),
        )
    ],
)
def share_copy_of_cast(b: Builder, root: Op) -> bool:
    """The operand's dtype makes it a oneDNN op, and the result's keeps all readers outside."""
    twins = [*equivalent_values(root.result, None)]
    return all(_share_copy(b, each) for each in twins if not _is_copied(each))


FAULTS = (share_plain_copy, share_copy_of_cast)
