"""Transposes that a matrix product can do itself, or that cancel through elementwise ops."""

import numpy as np

from passes.weight_growth import NEGLIGIBLE_BYTES, folded_name, may_grow
from rewrite import Builder, Op, Value, const, one_of, op, rule, rule_pass, var
from rewrite.analysis import can_read_later, constant_value, is_constant
from rewrite.ir import TensorType
from rewrite.ops import DEFINITIONS, PURE, Ints
from rewrite.ops.definition import ops_where
from rewrite.patterns.language import op_among

_ELEMENTWISE = ops_where(lambda d: d.elementwise and d.effects == PURE and not d.view)
_DEEPEST_SEARCH = 6
_LARGEST_CONSTANT = 1 << 18  # elements


def _swaps_last_two(perm: Ints) -> bool:
    rank = len(perm)
    return rank > 1 and [i % rank for i in perm] == [*range(rank - 2), rank - 1, rank - 2]


def _swapped(name: str) -> object:
    return op("transpose", var(name), perm=const(test=_swaps_last_two))


@rule(
    one_of(op("matmul", _swapped("x")), op("matmul", y=_swapped("y"))),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %t = transpose(%x, perm=[0,2,1])
        %y = matmul(%x, %t)
        fetch(%y)
    """,
)
def transpose_in_matmul(b: Builder, root: Op, x: Value | None, y: Value | None) -> Value | None:
    """A matrix product reads an operand transposed at no cost."""
    if "float" not in root.result.dtype:
        return b.decline(
            "Paddle multiplies other dtypes by another kernel, where flags gain nothing"
        )
    if x is not None and x.rank > 2 and root.operand(1).rank == 2:
        return b.decline("one product with a matrix would become one for each item of the batch")
    name, source = ("y", y) if x is None else ("x", x)
    flag = f"transpose_{name}"
    result: Value = b.rebuild(root, **{name: source, flag: not root.attrs[flag]})
    return result


@rule(
    op("transpose", op_among(_ELEMENTWISE, "an elementwise op").bind("inner"), perm=const("perm")),
    example="""
        %x = data(name="x") : f32[2,3,4]
        %t = transpose(%x, perm=[1,2,0])
        %r = relu(%t)
        %y = transpose(%r, perm=[2,0,1])
        fetch(%y)
    """,
)
def cancel_transposes(b: Builder, root: Op, inner: Value, perm: Ints) -> Value | None:
    """Elementwise ops work in any layout, so a transpose after them undoes those before them."""
    order = [axis % len(perm) for axis in perm]
    result = None if is_constant(inner) else _transposed(b, inner, order, root, _DEEPEST_SEARCH)
    return result or b.decline("some operand is neither constant nor transposed the other way")


def _transposed(b: Builder, value: Value, order: list[int], root: Op, depth: int) -> Value | None:
    """`value` with its axes in this order, if that can be had with no transpose at run time."""
    producer, rank = value.op, len(order)
    if producer is None or not value.trusted or not isinstance(value.type, TensorType):
        return None
    if is_constant(value) and (value.size or 0) <= _LARGEST_CONSTANT:
        if value.size == 1:
            return value
        full_rank = np.array(constant_value(value), ndmin=rank)
        if producer.weight and value.use_count > 1 and full_rank.nbytes > NEGLIGIBLE_BYTES:
            return None  # it would be stored twice
        growth = 0 if producer.weight else full_rank.nbytes
        if not may_grow(b.program, growth):
            return None
        return b.constant(full_rank.transpose(order), name=folded_name(value, growth=growth))
    read = [v for v in (*producer.operands, value) if v is not None]
    if value.rank != rank or not all(can_read_later(v, producer, root) for v in read):
        return None
    if producer.short_name == "transpose":
        undone = [producer.attrs["perm"][axis] % rank for axis in order] == [*range(rank)]
        return producer.operand(0) if undone else None
    is_private = value.use_count == len(producer.results) == 1 and producer.block is root.block
    if not (depth and is_private and producer.name in _ELEMENTWISE):
        return None
    operands, literals = list(producer.operands), DEFINITIONS[producer.name].literal_positions
    for i, operand in enumerate(producer.operands):
        if operand is not None and i not in literals:
            operands[i] = _transposed(b, operand, order, root, depth - 1)
            if operands[i] is None:
                return None
    return b.create(producer.name, operands, producer.attrs).result


absorb_transposes = rule_pass(
    "absorb-transposes",
    *(transpose_in_matmul, cancel_transposes),
    summary="Turn transposes into matmul flags, and cancel them through elementwise ops.",
)
