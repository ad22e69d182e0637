"""How the predictor of Paddle 3.3 fails on an empty batch or image with oneDNN on.

A oneDNN kernel finds its operand's sizes in a memory descriptor. The predictor makes one for a
tensor only if that holds memory, as an input does from the call before. So the kernel that writes
an empty tensor has to leave one, but many return early, and ops outside oneDNN never do.
"""

from passes.targets.onednn_fusions import ends_convolution, is_fc
from passes.targets.onednn_layouts import (
    ACTIVATIONS,
    ARITHMETIC,
    CONVOLUTIONS,
    SHUFFLE,
    TAKE_IN_UNSQUEEZE,
    before_run,
    has_channels_last,
    holds_floats,
    in_own_layout,
    made_by,
    taken_in,
)
from rewrite import Builder, Op, Program, Value, op
from rewrite.analysis import Memory, known_ints, known_scalar
from rewrite.analysis.symbolic_dims import may_be_cropped_away
from rewrite.ir import COMBINE, UNPACK
from rewrite.patterns import Fault

# These read a descriptor, and leave one.
_DESCRIBED = (
    *CONVOLUTIONS,
    *("scale", "clip", "softplus", "softmax", "log_softmax", "batch_norm", "layer_norm", "pool2d"),
    *("reshape", "flatten", "squeeze", "transpose", "pad3d"),
)
_REDUCTIONS = ("mean", "sum")  # these leave one without reading one
_SPLITS = ("split", "split_with_num")
_ALWAYS_FAIL = ("concat", "add_n")
_FUSED_EPSILON = 1e-3  # a batch norm takes in a relu only below it


def _may_be_empty(x: Value | None) -> bool:
    return x is not None and holds_floats(x) and not x.size


def _sole_reader(x: Value) -> Op | None:
    return x.users[0] if x.use_count == 1 else None


def _is_matrix(y: Value) -> bool:
    """To an `fc`, a batch of single rows is one too."""
    return y.rank < 3 or y.shape[1:-1] == (1,)


def _feeds_layer(product: Value) -> bool:
    reader = _sole_reader(product)
    return reader is not None and any(map(is_fc, reader.results))


def _ends_in_kernel(total: Value) -> bool:
    """Whether a convolution or a product takes in this addition, as a bias or a residual."""
    terms = [taken_in(total, position) for position in (0, 1)] if made_by(total) == "add" else []
    return ends_convolution(total) or "matmul" in map(made_by, terms)


def _fusible_source(y: Value) -> Value | None:
    """The operand whose maker may take in the op of `y`, as it does only with unshared literals."""
    settings = y.op.operands[1:] if y.op else ()
    return taken_in(y) if all(each is None or each.use_count == 1 for each in settings) else None


def _takes_in_reader(x: Value) -> bool:
    """Whether arithmetic is fused with the op after it. A fused kernel never returns early."""
    reader = _sole_reader(x)
    if reader is None or not reader.results or _fusible_source(reader.results[0]) is not x:
        return False
    name = made_by(reader.results[0])
    if name == "unsqueeze":
        return made_by(x) in TAKE_IN_UNSQUEEZE
    return name in ACTIVATIONS or (name == "scale" and not reader.attrs["bias"])


def _is_fused_activation(y: Value) -> bool:
    if is_fc(before_run(y, ACTIVATIONS)):  # it takes in any number of them
        return _is_matrix(y)
    source = taken_in(y)
    if ends_convolution(source) or made_by(source) in ("softplus", "matmul", *ARITHMETIC):
        return True
    if (
        source is None
        or source.op is None
        or (made_by(source), made_by(y)) != ("batch_norm", "relu")
    ):
        return False
    return bool(source.op.attrs["is_test"] and source.op.attrs["epsilon"] < _FUSED_EPSILON)


def _has_descriptor(x: Value | None) -> bool:
    if x is None or not _may_be_empty(x):
        return True
    if x.op is None:  # a loop variable
        loop, i = x.block.owner, x.index + 1
        sources = (*loop.operands[i : i + 1], *x.block.yielded[i : i + 1]) if loop else ()
        return all(_has_descriptor(each) for each in sources if each and each.op)
    name = made_by(x)
    if name in ARITHMETIC:
        if is_fc(x):
            return _is_matrix(x)  # over more axes, an `fc` returns early
        return _ends_in_kernel(x) or _takes_in_reader(x)
    if name == "unsqueeze":
        return made_by(_fusible_source(x)) in TAKE_IN_UNSQUEEZE
    if name in ACTIVATIONS and name not in _DESCRIBED:
        return _is_fused_activation(x)
    return name in (*_REDUCTIONS, "matmul", "data", UNPACK) or _is_described(x.op, name)


def _is_described(each: Op, name: str) -> bool:
    """oneDNN pads only with a constant, and has an adaptive pool only for equal windows."""
    if name == "pool2d" and each.attrs["adaptive"]:
        pairs = zip(each.operand(0).shape[2:], known_ints(each.operand(1)) or (0, 0), strict=False)
        return all(count and size % count == 0 for size, count in pairs)
    return name in _DESCRIBED and (name != "pad3d" or each.attrs["mode"] == "constant")


def _lacking_descriptor(reader: Op) -> list[int]:
    """The positions of the operands whose descriptor is read, but absent."""
    y = reader.results[0]
    name = made_by(y)
    if name in ARITHMETIC:
        if _ends_in_kernel(y):  # only a convolution reads the descriptor of what it adds
            terms = enumerate(reader.operands if ends_convolution(y) else ())
            return [i for i, x in terms if not _has_descriptor(x)]
        count = 2 * _takes_in_reader(y)
    elif name == "matmul":
        count = _is_matrix(y) and _feeds_layer(y)
    else:
        count = name in _SPLITS or _is_described(reader, name)
    return [i for i in range(count) if not _has_descriptor(reader.operands[i])]


def _main_tensor(reader: Op) -> Value:
    y = reader.results[0]
    return y if made_by(y) in ("concat", "add_n", "matmul") else reader.operand(0)


def _always_fails(reader: Op) -> bool:
    x, y = _main_tensor(reader), reader.results[0]
    name = made_by(y)
    if not _may_be_empty(x):
        return False
    if name == "matmul":
        left, right = reader.operand(0), reader.operand(1)
        is_layer = (y.rank > 3 or _is_matrix(y)) and _feeds_layer(y)
        return right.rank < 2 or (y.rank > 2 and bool(left.size or right.size) and not is_layer)
    if name == "reshape":
        after = _sole_reader(y)
        is_shuffle = after is not None and after.attrs.get("perm") == SHUFFLE
        is_fused = is_shuffle or made_by(_fusible_source(y)) == "transpose"
        return -1 in (known_ints(reader.operand(1)) or ()) and not is_fused
    if name in _SPLITS:  # it fails along the axis that comes after the batch in memory
        axis = known_scalar(reader.operand(len(reader.operands) - 1))
        return axis is None or axis % x.rank == (2 if x.rank == 4 and in_own_layout(x) else 1)
    return name in _ALWAYS_FAIL or (name == "slice" and made_by(x) == "data")


def _fails_on_empty_image(reader: Op) -> bool:
    if _always_fails(reader):
        suspects = [_main_tensor(reader)]
    else:
        suspects = [reader.operand(position) for position in _lacking_descriptor(reader)]
    return any(map(may_be_cropped_away, suspects))


def _is_sure(reader: Op) -> bool:
    """Not if it depends on the path through a branch or a loop, on a layout, or on a fusion.

    Nor if the operand is an output, which may hold memory from the call before.
    """
    is_unsure = reader.short_name in (*_SPLITS, *ARITHMETIC, "scale")
    if is_unsure or reader.parent or has_channels_last(reader):
        return False
    operands = [x for x in reader.operands if x is not None]
    is_output = Memory.of(operands[0].program).is_fetched
    return not any(is_output(x) or (x.op and x.op.regions) for x in operands)


def _surely_has(program: Program, *faults: Fault) -> bool:
    return any(each.is_at(op) and _is_sure(op) for op in program.walk() for each in faults)


def _fails_on_empty_batch(program: Program) -> bool:
    return _surely_has(program, empty_batch, empty_batch_kernel)


def _has_dynamic_input(program: Program, first_axis: int) -> bool:
    return any(-1 in getattr(x.type, "shape", [-1])[first_axis:] for x in program.inputs.values())


def describe_empty_operand(b: Builder, root: Op) -> bool | None:
    """A sum over a new axis is a copy that leaves a descriptor."""
    positions = _lacking_descriptor(root)
    if not positions or _always_fails(root):
        return b.decline("this op fails with a descriptor too")
    for position in positions:
        x = root.operand(position)
        stacked = b.unsqueeze(x, axis=[x.rank])
        b.program.set_operand(root, position, b.sum(stacked, axis=[x.rank]))
    return True


def join_in_float64(b: Builder, root: Op) -> Value | None:
    """oneDNN takes no float64, and there and back is exact."""
    pack = root.operand(0).op
    if root.short_name != "concat" or pack is None or pack.name != COMBINE:
        return b.decline("it is no concat of a list that is made for it")
    parts = [b.cast(x, dtype="float64") for x in pack.operands if x is not None]
    return b.cast(b.concat(parts, root.operand(1)), dtype=root.result.dtype)


_READER = op((*_DESCRIBED, *ARITHMETIC, *_ALWAYS_FAIL, *_SPLITS, "matmul", "slice"))

empty_batch: Fault = Fault(
    "onednn-empty-batch",
    _READER.when(_lacking_descriptor),
    "with oneDNN on, paddle.inference crashes here on an empty batch",
    describe_empty_operand,
    needs=lambda program, _: _has_dynamic_input(program, 0),
    reach=4,
    warns=False,  # nearly every model has one
    fatal=_fails_on_empty_batch,
    example="""
        %x = data(name="x") : f32[-1,3]
        %s = sin(%x)
        %y = softmax(%s)
        fetch(%y)
    """,
)

# It stands apart, so that no rewrite trades the other fault for this, which may have no remedy.
empty_batch_kernel: Fault = Fault(
    "onednn-empty-batch-kernel",
    op((*_ALWAYS_FAIL, *_SPLITS, "matmul", "reshape", "slice")).when(_always_fails),
    "with oneDNN on, this op crashes on an empty batch, whatever comes before it",
    join_in_float64,
    needs=lambda program, _: _has_dynamic_input(program, 0),
    reach=4,
    warns=False,
    fatal=_fails_on_empty_batch,
)

# A program that fails on an empty batch may still take an image that it crops to nothing.
empty_image: Fault = Fault(
    "onednn-empty-image",
    _READER.when(_fails_on_empty_image),
    "with oneDNN on, paddle.inference crashes here if a small input is cropped to nothing",
    describe_empty_operand,
    needs=lambda program, _: _has_dynamic_input(program, 1),
    reach=4,
    warns=False,
    fatal=lambda program: _surely_has(program, empty_image),
)

FAULTS = (empty_batch, empty_batch_kernel, empty_image)
