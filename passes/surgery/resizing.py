"""Fixing and freeing the dimensions of inputs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import networkx as nx

from passes.surgery.editing import editing
from rewrite import Op, Program, Value
from rewrite.analysis import check_types, known_ints, settle_types
from rewrite.errors import UsageError, suggestion
from rewrite.formats import format_op
from rewrite.ir import DYNAMIC, FETCH, Names, Shape, TensorType, Type, VectorType

_TRIAL_SIZE = (
    192  # for the dimensions that are free before and after; strides and windows divide it
)


def set_input_shapes(program: Program, shapes: Mapping[str, Sequence[int]]) -> list[str]:
    """Give inputs other dimensions, -1 for a free one, and infer all later types again.

    Raises if an op cannot take them. Returns warnings, such as of an op that has the old size of
    a changed dimension built in.
    """
    wanted = dict(_accept(program, name, shape) for name, shape in shapes.items())
    with editing(program):
        before, known = {value: value.shape for value in wanted}, _errors(program)
        _declare(wanted)
        for value, shape in wanted.items():
            if _is_looser(before[value], shape):
                _forget_later_sizes(value)
        for op, message in _errors(program).items():
            if op not in known:
                raise UsageError(f"the program cannot take these shapes: {_show(op, message)}")
        settle_types(program)
        while sum(map(_size_resize, program.walk())):
            settle_types(program)
        _update_target_shapes(program)
        return _built_in_sizes(program, before, known) or _mixed_items(program, before)


def _accept(program: Program, name: str, shape: Sequence[int]) -> tuple[Value, Shape]:
    inputs = program.inputs
    if name not in inputs:
        hint = suggestion(name, inputs) or f"; it has {', '.join(inputs) or 'none'}"
        raise UsageError(f"the program has no input {name!r}{hint}")
    value = inputs[name]
    if len(shape) != value.rank:
        raise UsageError(
            f"{name!r} is {value.type}: give {value.rank} dimensions, not {len(shape)}"
        )
    if not all(DYNAMIC <= size < 2**31 for size in shape):
        raise UsageError(f"a dimension is -1 or a size below 2^31, but the shape is {list(shape)}")
    return value, tuple(map(int, shape))


def _declare(shapes: Mapping[Value, Shape]) -> None:
    for value, shape in shapes.items():
        assert value.op is not None and isinstance(value.type, TensorType)
        value.program.set_type(value, value.type.with_shape(shape))
        if "shape" in value.op.attrs:
            value.program.set_attrs(value.op, {**value.op.attrs, "shape": shape})


def _errors(program: Program) -> dict[Op, str]:
    """The ops that reject their operands. Declared types are about to be replaced."""
    with _trial(program):
        settle_types(program)
        return {problem.op: problem.message for problem in check_types(program) if problem.is_error}


@contextmanager
def _trial(program: Program) -> Iterator[None]:
    """Take back what is done to the types inside."""
    mark = len(program.journal or ())
    yield
    program.undo(mark)


def _is_looser(old: Shape, new: Shape) -> bool:
    return any(was not in (size, DYNAMIC) for was, size in zip(old, new, strict=True))


def _forget_later_sizes(start: Value) -> None:
    """An op without a type rule keeps its declared types, which came from the old shape."""
    program = start.program
    for node in nx.descendants(program.graph, start.owner):
        for value in node.results if isinstance(node, Op) else node.arguments:
            program.set_type(value, _without_sizes(value.type))


def _size_resize(op: Op) -> bool:
    """Declare the sizes that a resize reads from a tensor, which its type rule cannot look into."""
    if not op.name.endswith("_interp") or len(op.operands) != 4 or not op.result.trusted:
        return False
    listed, x = op.operands[2] or op.operands[1], op.operand(0).shape
    sizes = known_ints(listed) if listed else None
    if sizes is None or len(sizes) != len(x) - 2:
        return False
    first = 2 if op.attrs["data_format"] == "NCHW" else 1
    shape = [*x[:first], *(size or DYNAMIC for size in sizes), *x[first + len(sizes) :]]
    is_news = any(was < 0 <= size for was, size in zip(op.result.shape, shape, strict=True))
    if is_news:
        op.result.set_shape(shape)
    return is_news


def _update_target_shapes(program: Program) -> None:
    """An `expand_as` repeats the shape of `y` in an attribute, and Paddle 3.0 goes by that."""
    for op in program.walk():
        if op.name == "pd_op.expand_as" and len(op.operands) == 2 and (y := op.operands[1]):
            program.set_attrs(op, {**op.attrs, "target_shape": y.shape})


def _without_sizes(type: Type) -> Type:
    if isinstance(type, VectorType):
        return VectorType(tuple(map(_without_sizes, type.members)))
    return type.with_shape([DYNAMIC] * type.rank) if isinstance(type, TensorType) else type


def _built_in_sizes(
    program: Program, before: dict[Value, Shape], known: dict[Op, str]
) -> list[str]:
    """Try twice the old size in each freed dimension, and name the first op that rejects it."""
    doubled = {
        value: tuple(
            2 * was if size < 0 < was else size for was, size in zip(old, value.shape, strict=True)
        )
        for value, old in before.items()
    }
    if all(shape == value.shape for value, shape in doubled.items()):
        return []
    with _trial(program):
        _declare(doubled)
        errors = _errors(program)
    return [
        f"an op has the old size built in, and rejects twice that size: {_show(op, message)}"
        for op, message in errors.items()
        if op not in known
    ][:1]


def _mixed_items(program: Program, before: dict[Value, Shape]) -> list[str]:
    """Name the first op that takes another batch size, but does not keep the items apart."""
    axes = {v: axis for v in before if (axis := _batch_axis(before[v], v.shape)) is not None}
    if not axes:
        return []
    inputs = [value for value in program.inputs.values() if isinstance(value.type, TensorType)]
    shapes = {v: tuple(_TRIAL_SIZE if size < 0 else size for size in v.shape) for v in inputs}

    def with_batches(sizes: dict[Value, int]) -> dict[Value, Shape]:
        changed = {v: (*shapes[v][:i], sizes[v], *shapes[v][i + 1 :]) for v, i in axes.items()}
        return _shapes_given(program, shapes | changed)

    batches = {value: before[value][axis] for value, axis in axes.items()}
    old = with_batches(batches)
    new = with_batches(
        {v: v.shape[i] if v.shape[i] > 0 else 2 * batches[v] for v, i in axes.items()}
    )
    known = old.keys() & new.keys()
    later = {node for value in axes for node in nx.descendants(program.graph, value.owner)}
    for op in program.walk():
        if op not in later or not op.operands or (x := op.operands[0]) not in known:
            continue
        if op.name == FETCH and old[x] == new[x] and set(old[x][:1]) & {*batches.values()}:
            return [_show(op, "an output keeps the old batch size, whatever that of the input")]
        if not op.results or (y := op.results[0]) not in known:
            continue
        if len(old[y]) != len(new[y]):
            return [_show(op, "the rank of a result depends on the batch size")]
        is_reshape = op.short_name in ("reshape", "reshape_")
        if is_reshape and not _follows_batch(old[x], new[x], old[y], new[y]):
            return [_show(op, "a reshape has the old batch size built in, and mixes the items")]
    return []


def _batch_axis(old: Shape, new: Shape) -> int | None:
    """The changed dimension that may be a batch: the first, or one that was 1."""
    changed = (i for i, was in enumerate(old) if was > 0 and new[i] not in (0, was))
    return next((i for i in changed if i == 0 or old[i] == 1), None)


def _shapes_given(program: Program, inputs: Mapping[Value, Shape]) -> dict[Value, Shape]:
    """The shapes that would be known in full, if the inputs had these."""
    with _trial(program):
        _declare(inputs)
        settle_types(program)
        tensors = (v for v in _values(program) if v.trusted and isinstance(v.type, TensorType))
        return {value: value.shape for value in tensors if value.size}


def _follows_batch(old_x: Shape, x: Shape, old_y: Shape, y: Shape) -> bool:
    """Whether a reshape of x to y has the batch where x has it, alone or in rows of one item."""
    axis, at = (
        next((i for i, (was, size) in enumerate(zip(*pair, strict=False)) if was != size), None)
        for pair in ((old_x, x), (old_y, y))
    )
    if axis is None or at is None:
        return True
    if math.prod(x[:axis]) % math.prod(y[:at]):
        return False
    # The old batch size, 1, stands before the axis that grows; or that axis holds the features.
    return at == 0 or y[at] == x[axis] or (y[at - 1] != 1 and at < len(y) - 1)


def _values(program: Program) -> list[Value]:
    return [
        value
        for op in program.walk()
        for value in (*op.results, *(a for block in op.blocks for a in block.arguments))
    ]


def _show(op: Op, message: str) -> str:
    assert op.program is not None
    names = Names(op.program)
    return f"{message}\n    op {names.number(op)}   {format_op(op, names)}"
