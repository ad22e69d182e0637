"""oneDNN tensors that leave a branch or go round a loop.

The predictor takes the result of a branch for a plain tensor, and a loop variable for whatever its
first value is. It converts nothing that is yielded.
"""

from collections.abc import Iterator

from passes.targets.onednn_layouts import (
    CONVOLUTIONS,
    IN_ONEDNN,
    KEEP_LAYOUT,
    NO_COPY,
    holds_floats,
    made_by,
    read_copy,
    upstream,
)
from rewrite import Builder, Op, Value, op
from rewrite.analysis import Memory
from rewrite.analysis.traversal import reachable, receivers
from rewrite.ir import WHILE
from rewrite.patterns import fault

_LOOP = """
    %first = {first}
    %count = full(value=0) : i64[]
    %n, %r = while(%go, %count, %first) {{ ^(%i, %a)
        %one = full(value=1) : i64[]
        %j = add(%i, %one)
        %more = less_than(%i, %one)
        %h = conv2d(%a, %w)
        %b = {next}
        yield(%more, %j, %b)
    }}
    %y = {last}
"""


def _misreads(reader: Op, is_reordered: bool) -> bool:
    """Whether an op goes wrong on a oneDNN tensor that the predictor takes for a plain one."""
    if reader.short_name in ("fetch", "shape", "shape64", "yield", "while"):
        return False
    # A result inherits the mark of oneDNN, without a layout to go with it.
    inherits = reader.name not in NO_COPY and any(map(holds_floats, reader.results))
    return is_reordered or inherits


def _handed_on(x: Value) -> list[Value]:
    return [each for use in x.uses for each in receivers(*use)]


def _is_in_onednn(x: Value | None) -> bool:
    return x is not None and made_by(x) in IN_ONEDNN and holds_floats(x)


def _is_reordered(x: Value) -> bool:
    return any(made_by(each) in (*CONVOLUTIONS, "transpose") for each in upstream(x, KEEP_LAYOUT))


def _is_misread(end: Op, position: int) -> bool:
    x = end.operands[position]
    if x is None or not _is_in_onednn(x):
        return False
    is_reordered = _is_reordered(x)
    holders = reachable(receivers(end, position), _handed_on)
    return any(_misreads(user, is_reordered) for y in holders for user in y.users)


def _unsafe_operands(owner: Op) -> Iterator[tuple[Op, int]]:
    """The operands of a loop, or of a yield, that must be plain tensors but are not."""
    for block in owner.blocks:
        for i, x in enumerate(block.yielded):
            assert block.last is not None
            if is_copied := _is_misread(block.last, i):
                yield block.last, i
            first = (
                owner.operands[i] if owner.name == WHILE and 0 < i < len(owner.operands) else None
            )
            if first is None or not _is_in_onednn(first) or x in block.arguments[i - 1 : i]:
                continue
            # A plain tensor is read by the first value's layout, which may not fit it.
            turns_plain = is_copied or not _is_in_onednn(x)
            if turns_plain and (_is_reordered(first) or not first.size):
                yield owner, i


@fault(
    "onednn-yield-layout",
    op(("if", "while")).when(lambda owner: any(_unsafe_operands(owner))),
    "with oneDNN on, what a branch or a loop yields is read as if it were in the plain layout",
    warns=False,  # many loops have one, and most are right by luck
    transient=True,  # or no branch could be made
    example=[
        f"""
        %x = data(name="x") : f32[1,4,4,4]
        %w = parameter(name="w") : f32[4,4,1,1]
        %squares = square(%w)
        %total = sum(%squares, axis=[])
        %zero = full(value=0.0) : f32[]
        %go = greater_than(%total, %zero)
        {rest}
        fetch(%y)
        """
        for rest in (
            """%r = if(%go) { %a = conv2d(%x, %w) yield(%a) } else { %b = sin(%x) yield(%b) }
            %y = flip(%r, axis=[1])""",
            """%r = if(%go) { %a = relu(%x) yield(%a) } else { %b = sin(%x) yield(%b) }
            %y = sin(%r)""",
            """%r = if(%go) { %a = relu(%x) yield(%a) } else { %b = sin(%x) yield(%b) }
            %rows = full_int_array(value=[0,2]) %y = index_select(%r, %rows, axis=2)""",
            _LOOP.format(first="sin(%x)", next="relu(%h)", last="matmul(%r, %x)"),
            _LOOP.format(first="sin(%x)", next="tanh(%a)", last="hardsigmoid(%r)"),
            _LOOP.format(first="conv2d(%x, %w)", next="sin(%h)", last="relu(%r)"),
            _LOOP.format(first="conv2d(%x, %w)", next="relu(%h)", last="matmul(%r, %x)"),
        )
    ],
)
def yield_plain_layout(b: Builder, root: Op) -> bool | None:
    """A copy inside the block is in the plain layout. One after it would come too late."""
    places, memory = list(_unsafe_operands(root)), Memory.of(b.program)
    for reader, position in places:
        x = reader.operand(position)
        if memory.writer_inside(x, reader) or memory.writer_after(x, reader):
            return b.decline("the tensor is written in place later, and a copy would not see that")
    return all(read_copy(b, *place) for place in places)
