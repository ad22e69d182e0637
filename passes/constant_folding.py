"""Constant folding."""

from typing import Any

import numpy as np

from passes.weight_growth import (
    MAX_GROWTH,
    NEGLIGIBLE_BYTES,
    OVER_BUDGET,
    folded_name,
    has_grown,
    may_grow,
)
from rewrite import Builder, Op, Value, any_op, rule, rule_pass
from rewrite.analysis import Memory, constant_value, effects_of, is_constant
from rewrite.ir import COMBINE, UNPACK, TensorType, Type, VectorType, compatible, numpy_dtype
from rewrite.ops import DEFINITIONS, Tensor
from rewrite.ops.definition import ops_where
from rewrite.patterns.language import op_among

_MOST_WORK_BYTES = 1 << 30
_LONGEST_LITERAL = 256
_LITERAL_DTYPES = ("bool", "int32", "int64", "float32", "float64")
_WRITES = ops_where(lambda d: (d.scatters and d.pure_twin) or d.name == "pd_op.fill_")


def _has_constant_operands(value: Value) -> bool:
    op = value.op
    if op is None or op.regions or op.name in (COMBINE, UNPACK) or not any(op.operands):
        return False
    return all(is_constant(operand, op) for operand in _inputs(op))


def _inputs(op: Op) -> list[Value]:
    """The operands, with lists taken apart."""
    inputs: list[Value] = []
    for value in filter(None, op.operands):
        is_list = value.op is not None and value.op.name == COMBINE
        inputs += filter(None, value.op.operands) if value.op and is_list else [value]
    return inputs


@rule(
    any_op().where(_has_constant_operands),
    example="""
        %x = data(name="x") : f32[2,3]
        %w = parameter(name="w") : f32[4,3]
        %t = transpose(%w, perm=[1,0])
        %y = matmul(%x, %t)
        fetch(%y)
    """,
)
def fold_constant_op(b: Builder, root: Op, *, max_growth: int = MAX_GROWTH) -> Any:
    """An op on constants gives a constant, taken if that adds at most `max_growth` bytes."""
    effects = effects_of(root)
    if effects is None or effects.random or effects.interface:
        return b.decline("it is unknown, random or an output")
    if effects.writes and not (effects.stores and len(root.results) == 1):
        return b.decline("it changes more than its result")
    if root.name == "pd_op.assign" and Memory.of(b.program).is_fetched(root.result):
        return b.decline("the copy may be there to keep two outputs apart")
    used = [result for result in root.results if result.use_count]
    sizes = [_bytes(result.type) for result in used]
    if not used or None in sizes:
        return b.decline("its results are unused, or their sizes are not known beforehand")
    size, inputs = sum(filter(None, sizes)), _inputs(root)
    growth = size - sum(_bytes(value.type) or 0 for value in _freed_weights(root))
    if reason := _weight_to_keep(root, size, growth) or _too_much_growth(b, growth, max_growth):
        return b.decline(reason)
    if size + sum(_bytes(value.type) or 0 for value in inputs) > _MOST_WORK_BYTES:
        return b.decline("folding it would need too much memory")
    if _has_open_order(root):
        return b.decline("Paddle may put unsorted or equal elements in another order")
    try:
        results = DEFINITIONS[root.name].run(
            [_contents(v, root) for v in root.operands], root.attrs
        )
    except Exception as error:  # it may sit in a branch that never runs, so it is not ours to raise
        return b.decline(f"it fails: {error}")

    name = folded_name(*inputs, growth=growth)
    folded = {old: _materialize(b, old, results[old.index], name) for old in used}
    if not all(new is not None and compatible(new.type, old.type) for old, new in folded.items()):
        return b.decline("its result must stay a fresh tensor, and is too large for a literal")
    return [folded.get(result) for result in root.results]


@rule(
    op_among(_WRITES, "a write"),
    example="""
        %x = data(name="x") : f32[20,20]
        %zeros = full(shape=[20,20], value=0)
        %mask = set_value_(%zeros, [0], [2], [1], axes=[1], values=[5.0], shape=[1])
        %y = add(%x, %mask)
        fetch(%y)
    """,
)
def fold_constant_writes(b: Builder, root: Op, *, max_growth: int = MAX_GROWTH) -> bool | None:
    """A literal that is filled in by writes of constants, and only then read, is a constant."""
    memory, result = Memory.of(b.program), root.result
    if memory.writer_after(result, root) or memory.loop_freeing(result) or not result.use_count:
        return b.decline("it is written again, a loop frees it, or nothing reads it")
    if memory.yields(result) or memory.is_fetched(result):
        return b.decline("it is handed on, so it must stay a fresh tensor")
    writes, value = list[Op](), result
    while (write := value.op) is not None and write.name in _WRITES:
        writes.append(write)
        value = write.operand(0)
        if value.use_count > 1 or value.block is not root.block:
            return b.decline("the tensor is read before it is complete, or in another block")
    if write is None or write.weight is not None or not is_constant(value, writes[-1]):
        return b.decline("the tensor does not start as a literal")
    if not all(is_constant(v, each) for each in writes for v in _inputs(each)[1:]):
        return b.decline("something that is written is not constant")
    growth = _bytes(value.type) or 0
    if reason := _too_much_growth(b, growth, max_growth):
        return b.decline(reason)
    contents = _contents(value, writes[-1])
    try:
        for each in reversed(writes):
            others = [_contents(v, each) for v in each.operands[1:]]
            contents = DEFINITIONS[each.name].run([np.array(contents), *others], each.attrs)[0]
    except Exception as error:  # as in fold_constant_op
        return b.decline(f"it fails: {error}")
    b.program.replace_uses(result, b.constant(contents, name=folded_name(growth=growth)))
    for each in writes:
        b.program.erase(each)
    return True


def _too_much_growth(b: Builder, growth: int, max_growth: int) -> str | None:
    if growth > max_growth:
        return f"the weights would grow by more than {max_growth} bytes"
    return None if may_grow(b.program, growth, max_growth) else OVER_BUDGET


def _weight_to_keep(op: Op, size: int, growth: int) -> str | None:
    """Why a result of `size` bytes should not be stored, though the budget might allow it."""
    freed = _freed_weights(op)
    types = [result.type for result in op.results if result.use_count]
    widths = [numpy_dtype(type.dtype).itemsize for type in types if isinstance(type, TensorType)]
    for value in _inputs(op):
        if value.op is None or value.op.weight is None:
            continue
        stored, width = value.op.weight.nbytes, numpy_dtype(value.dtype).itemsize
        is_compact = width < 4 and value.dtype != "bool" and stored > width
        if is_compact and size > stored and max(widths, default=0) > width:
            return f"a weight that is stored as {value.dtype} stays so"
        is_shared = value not in freed and not has_grown(value)  # those are within the budget
        if is_shared and stored > NEGLIGIBLE_BYTES and growth > stored / 2:
            return "a weight that other ops read would be stored twice"
    return None


def _has_open_order(op: Op) -> bool:
    if DEFINITIONS[op.name].decides != "unstable_rank" or op.attrs.get("stable"):
        return False
    arrays = (np.asarray(constant_value(value, op)) for value in _inputs(op))
    are_distinct = (np.unique(a).size == a.size and not np.isnan(a).any() for a in arrays)
    return not (op.attrs.get("sorted", True) and all(are_distinct))


def _bytes(type: Type) -> int | None:
    if isinstance(type, VectorType):
        sizes = [_bytes(member) for member in type.members]
        return None if None in sizes else sum(filter(None, sizes))
    if not isinstance(type, TensorType) or type.size is None:
        return None
    return type.size * numpy_dtype(type.dtype).itemsize


def _freed_weights(op: Op) -> set[Value]:
    """The weights that only this op needs."""
    own = {op, *(value.op for value in op.operands if value and value.users == [op])}
    return {v for v in _inputs(op) if v.op and v.op.weight and own.issuperset(v.users)}


def _contents(value: Value | None, at: Op) -> Any:
    if value is not None and value.op is not None and value.op.name == COMBINE:
        return [_contents(member, at) for member in value.op.operands]
    return None if value is None else constant_value(value, at)


def _materialize(b: Builder, old: Value, contents: Any, name: str) -> Value | None:
    """Make the constant. One that is written, or that a loop frees, cannot be a parameter."""
    memory = Memory.of(b.program)
    if isinstance(contents, list):
        return b.create(COMBINE, [b.constant(member, name=name) for member in contents]).result
    if not isinstance(contents, np.ndarray):
        return None
    if memory.is_written(old) or memory.loop_freeing(old):
        return _literal(b, contents)
    return b.constant(contents, name=name)


def _literal(b: Builder, array: Tensor) -> Value | None:
    """An op that makes the tensor afresh in each run, where attributes can hold it exactly."""
    dtype, shape = array.dtype.name, array.shape
    if dtype not in _LITERAL_DTYPES or np.isnan(array).any() or np.signbit(array[array == 0]).any():
        return None
    if array.size and (array == array.flat[0]).all():
        return b.emit("full", shape=shape, value=array.flat[0], dtype=dtype).result
    if 0 < array.size <= _LONGEST_LITERAL:
        return b.emit("assign_value", shape=shape, dtype=dtype, values=array.ravel()).result
    return None


fold_constants = rule_pass(
    "fold-constants",
    fold_constant_op,
    fold_constant_writes,
    summary="Compute now what depends on no input.",
)
