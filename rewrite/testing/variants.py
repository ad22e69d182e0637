"""Deriving, from one example of a rule, the programs on which rules most often go wrong."""

from collections.abc import Iterator

from rewrite.analysis import is_constant, settle_types
from rewrite.builder import Builder
from rewrite.ir import (
    DYNAMIC,
    FETCH,
    INPUTS,
    PARAMETER,
    Block,
    Names,
    Op,
    Program,
    TensorType,
    Value,
    copy_ops,
)

Variant = tuple[str, Program]

_MOST_WRITES = 24
_WRITABLE = ("float32", "float64", "int32", "int64")


def variants(example: Program) -> Iterator[Variant]:
    """Yield each variant with its description. Some may not be able to run."""
    yield from _other_sizes(example)
    yield from _other_values(example)
    yield from _extra_readers(example)
    yield from _writes(example)
    yield "inside a loop", _in_a_loop(example)


def _other_sizes(example: Program) -> Iterator[Variant]:
    sizes = sorted({n for value in example.inputs.values() for n in value.shape if n > 0})
    changes = [(old, new) for old in sizes for new in (1, 2 * old + 1, DYNAMIC) if new != old]
    for old, new in changes:
        program = example.clone()
        for value in program.inputs.values():
            assert value.op is not None
            value.set_shape(new if size == old else size for size in value.shape)
            if "shape" in value.op.attrs:
                program.set_attrs(value.op, {**value.op.attrs, "shape": value.shape})
        settle_types(program)
        yield f"with size {'unknown' if new == DYNAMIC else new} for {old}", program


def _other_values(example: Program) -> Iterator[Variant]:
    for factor in (-8.0, 1e-3):
        program = example.clone()
        for value in program.inputs.values():
            if value.op and value.op.next and value.dtype in ("float32", "float64"):
                readers = value.users
                scaled = Builder(program, value.op.next).emit("scale", value, factor).result
                program.replace_uses(value, scaled, readers)
        yield f"with inputs scaled by {factor}", program


def _tensors(program: Program) -> list[Value]:
    """The tensors that the top block computes or is fed, and uses."""
    results = (result for op in program.block.ops for result in op.results if result.use_count)
    return [v for v in results if isinstance(v.type, TensorType) and not is_constant(v)]


def _extra_readers(example: Program) -> Iterator[Variant]:
    names = Names(example)
    for i, original in enumerate(_tensors(example)):
        if original not in example.outputs and original not in example.inputs.values():
            program = example.clone()
            b = Builder(program)
            b.output(b.emit("assign", _tensors(program)[i]).result)
            yield f"with another reader of {names[original]}", program


def _writes(example: Program) -> Iterator[Variant]:
    """Write each value before each op that computes something later, and read all in the end."""
    names, ops = Names(example), example.block.ops
    places = [
        (i, j)
        for i, value in enumerate(_tensors(example))
        for j, op in enumerate(ops)
        if value.dtype in _WRITABLE and op.operands and value.op and value.op.comes_before(op)
    ]
    for i, j in places[:: len(places) // _MOST_WRITES + 1]:
        program = example.clone()
        target, b = _tensors(program)[i], Builder(program, program.block.ops[j])
        b.emit("scale_", target, -2.0, bias=1.0)
        b.insertion_point = program.block
        for value in program.inputs.values():
            b.output(b.emit("assign", value).result)
        yield (
            f"with a write to {names[_tensors(example)[i]]} before op {names.number(ops[j])}",
            program,
        )


def _in_a_loop(example: Program) -> Program:
    """Run the example twice, on inputs that change, and give the outputs of the second time."""
    b, outer = Builder(Program(example.version)), dict[Value, Value]()
    sources = [op for op in example.block.ops if op.name in (PARAMETER, *INPUTS)]
    work = [op for op in example.block.ops if op not in sources and op.name != FETCH]
    copy_ops(sources, b.program.block, outer)
    first = dict(outer)
    copy_ops(work, b.program.block, first)

    fed = [value for value in example.inputs.values() if value.dtype in ("float32", "float64")]
    starts = [*(outer[value] for value in fed), *(first[value] for value in example.outputs)]
    inits = [b.constant(0, "int64"), *(b.emit("assign", value).result for value in starts)]
    body, types = Block([value.type for value in inits]), [value.type for value in inits]
    loop: Op = b.create("while", [b.constant(True), *inits], {}, types, [[body]])
    with b.at(body):
        counter, *carried = body.arguments
        moved = [b.emit("scale", value, -0.75).result for value in carried[: len(fed)]]
        inner = outer | dict(zip(fed, moved, strict=True))
        copy_ops(work, body, inner)
        results = [b.emit("assign", inner[value]).result for value in example.outputs]
        count = b.emit("scale", counter, 1.0, bias=1.0).result
        b.emit("yield", b.emit("less_than", count, 2).result, count, *moved, *results)
    for result in loop.results[1 + len(fed) :]:
        b.output(result)
    return b.program
