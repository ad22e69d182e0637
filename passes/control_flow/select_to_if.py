"""A `where` on a one-element condition computes both sides, where an `if` computes one."""

from typing import Any

from passes.control_flow.exclusive_work import DEEPEST_NESTING, exclusive_work
from rewrite import Block, Builder, Op, Value, op, rule
from rewrite.analysis import Memory, can_read_later, constant_value, known_scalar
from rewrite.analysis.symbolic_dims import Axis, size_sources
from rewrite.ir import IF, MAX_NESTING, YIELD, TensorType
from rewrite.ops import DEFINITIONS

_REPEATS = ("pd_op.expand", "pd_op.expand_as", "pd_op.tile")
_LONGEST_CHAIN = 8
# Entering a branch costs about as much as a few small ops.
_OPS_WORTH_SKIPPING = 4
_ELEMENTS_WORTH_SKIPPING = 1 << 14

Sizes = list[int | Axis]


@rule(
    op("where"),
    example="""
        %x = data(name="x") : f32[2,3]
        %w = data(name="w") : f32[3,4]
        %v = data(name="v") : f32[3,4]
        %p = data(name="p") : bool[1]
        %a = matmul(%x, %w)
        %b = matmul(%x, %v)
        %mask = expand(%p, shape=[2,4])
        %y = where(%mask, %a, %b)
        fetch(%y)
    """,
)
def where_to_if(b: Builder, root: Op) -> Any:
    """When one element decides for all, the side that is not chosen need not be computed."""
    condition = _single_condition(root.operand(0), root)
    if condition is None:
        return b.decline("the condition may differ from element to element")
    if sum(1 for _ in root.ancestors()) >= MAX_NESTING - DEEPEST_NESTING:
        return b.decline("regions are nested too deeply already")
    sides = [_unbroadcast(root.operand(i), root) for i in (1, 2)]
    measured = [size.value for _, sizes in sides for size in sizes or () if isinstance(size, Axis)]
    work = exclusive_work(root, [value for value, _ in sides], [condition, *measured])
    if not _is_worth_skipping([each for each, side in work.items() if side is not None]):
        return b.decline("neither side has work of its own that is worth skipping")

    branch = b.create(IF, [condition], {}, [root.result.type], [[Block()], [Block()]])
    for each, side in reversed(work.items()):
        if side is not None:
            b.program.move(each, branch.blocks[side])
    for block, (value, sizes) in zip(branch.blocks, sides, strict=True):
        with b.at(block):
            b.create(YIELD, [_fresh(b, value, sizes, block)])
    b.program.replace_uses(root.result, branch.result)
    b.program.erase(root)
    for each, side in work.items():  # they may read what has moved
        if side is None:
            b.program.erase(each)
    return True


def _single_condition(mask: Value, root: Op) -> Value | None:
    """The one bool of which `mask` is a broadcast."""
    value = mask
    for _ in range(_LONGEST_CHAIN):
        if not value.trusted or not isinstance(value.type, TensorType):
            break
        if value.dtype == "bool" and value.size == 1:
            return value
        maker = _unchanged_maker(value, root)
        if maker is None:
            break
        # From a bool, casts and added zeros give only 0 and 1, which every dtype holds.
        if maker.name in ("pd_op.cast", *_REPEATS):
            value = maker.operand(0)
        elif (other := _added_to_zeros(value, root)) is not None:
            value = other
        else:
            break
    return None


def _unchanged_maker(value: Value, root: Op) -> Op | None:
    """The op that gave `value`, if its result and its operands are still the same at `root`."""
    maker = value.op
    if maker is None or not Memory.of(value.program).is_plain(maker):
        return None
    values = filter(None, (value, *maker.operands))
    return maker if all(can_read_later(each, maker, root) for each in values) else None


def _added_to_zeros(value: Value, root: Op) -> Value | None:
    """The `x` of `x + zeros`, which is how `paddle.where` broadcasts."""
    maker = _unchanged_maker(value, root)
    if maker is None or maker.name != "pd_op.add":
        return None
    x, y = maker.operand(0), maker.operand(1)
    other = x if _is_zeros(y) else y if _is_zeros(x) else None
    return other if other and other.trusted and other.dtype == value.dtype else None


def _is_zeros(value: Value, depth: int = 4) -> bool:
    maker = value.op
    if maker is None or not depth or Memory.of(value.program).is_written(value):
        return False
    if maker.name == "pd_op.full_like":
        return bool(known_scalar(maker.operand(1), maker) == 0)
    if maker.name in ("pd_op.add", "pd_op.cast"):
        return all(_is_zeros(each, depth - 1) for each in filter(None, maker.operands))
    contents = constant_value(value)
    return contents is not None and not contents.any()


def _unbroadcast(operand: Value, root: Op) -> tuple[Value, Sizes | None]:
    """What an operand is a broadcast of, with the sizes to expand that to, if they differ."""
    source = _added_to_zeros(operand, root)
    if source is None:
        return operand, None
    sizes: Sizes = []
    is_whole = source.rank == operand.rank
    for number in range(-operand.rank, 0):
        wanted, own = Axis(operand, number), Axis(source, number)
        if wanted.size > 0:
            sizes.append(wanted.size)
            is_whole &= wanted.size == own.size
            continue
        if (sources := size_sources(wanted, own)) is None:
            return operand, None
        if sources[0] == sources[1]:
            sizes.append(-1)
        elif len(sources[0]) == 1 and _is_readable(*sources[0]):
            sizes += sources[0]
            is_whole = False
        else:
            return operand, None
    return source, None if is_whole else sizes


def _is_readable(axis: Axis) -> bool:
    """Whether the value is still there at the `where`: no loop frees it, and no block lends it."""
    memory = Memory.of(axis.value.program)
    lenders = (end for end in memory.yields(axis.value) if end.block is not axis.value.block)
    return memory.loop_freeing(axis.value) is None and not any(lenders)


def _is_worth_skipping(ops: list[Op]) -> bool:
    working = [op for op in ops if op.regions or any(op.operands)]
    return len(working) >= _OPS_WORTH_SKIPPING or any(map(_is_costly, working))


def _is_costly(op: Op) -> bool:
    if op.regions or DEFINITIONS[op.name].costly:
        return True
    read = (value.type for value in op.operands if value and isinstance(value.type, TensorType))
    return any((type.size or 0) >= _ELEMENTS_WORTH_SKIPPING for type in read)


def _fresh(b: Builder, value: Value, sizes: Sizes | None, block: Block) -> Value:
    """The chosen side at its full size, in memory of its own as the result of a `where` is."""
    if sizes is not None:
        shape = [
            s if isinstance(s, int) else b.shape(s.value)[s.number + s.value.rank] for s in sizes
        ]
        return b.expand(value, shape)
    maker = value.op
    if maker is None or maker.block is not block or not Memory.of(b.program).is_plain(maker):
        return b.assign(value)
    return b.assign(value) if DEFINITIONS[maker.name].view else value
