"""Faults of the passes by which the predictor of Paddle 3.3 fuses ops for oneDNN.

Each pass takes in an op only if nothing else reads the value between the two.
"""

from passes.targets.onednn_layouts import (
    ACTIVATIONS,
    CONVOLUTIONS,
    FLOATS,
    REACH,
    before_run,
    made_by,
    read_copy,
    taken_in,
)
from passes.targets.predictor import depends_on_no_input
from rewrite import Builder, Op, Value, const, maybe, one_of, op, var
from rewrite.analysis import constant_value
from rewrite.patterns import fault

NO_BIAS = 1e-6  # what `matmul_scale_fuse_pass` takes for zero

_CONVOLUTION = """
    %x = data(name="x") : f32[2,4,4,4]
    %w = parameter(name="w") : f32[4,4,1,1]
    %row = parameter(name="row", values=[0.5,1.0,2.0,4.0]) : f32[4]
    {}
    fetch(%y)
"""
_LINEAR = """
    %x = data(name="x") : f32[2,2]
    %w = parameter(name="w", values=[1.0,-2.0,0.5,3.0]) : f32[2,2]
    %row = parameter(name="row", values=[0.5,1.0]) : f32[2]
    %product = matmul(%x, %w)
    {}
    fetch(%y)
"""


# After a convolution


def ends_convolution(x: Value | None) -> bool:
    """Whether `x` is of one kernel: a convolution, then any of bias, norm and residual."""
    if _is_biased_convolution(x):
        return True
    if x is None or x.op is None or made_by(x) != "add":
        return False
    is_residual = x.op.operand(0).shape == x.op.operand(1).shape
    return is_residual and any(_is_biased_convolution(taken_in(x, i)) for i in (0, 1))


def _is_taken_for_bias(addend: Value, image: Value) -> bool:
    by_channel = addend.rank > 1 and addend.shape[1] == addend.size == image.shape[1]
    return (addend.rank == 1 or by_channel) and depends_on_no_input(addend)


def _is_biased_convolution(x: Value | None) -> bool:
    if x and made_by(x) in ("batch_norm", "affine_channel"):
        x = taken_in(x)
    if x and x.op and made_by(x) == "add" and _is_taken_for_bias(x.op.operand(1), x):
        x = taken_in(x)
    return made_by(x) in CONVOLUTIONS and made_by(x) != "conv2d_transpose"


def is_fc(total: Value | None) -> bool:
    """Whether this is a product with a weight plus a bias, of which the predictor makes an `fc`."""
    if total is None or total.op is None or made_by(total) != "add":
        return False
    product = taken_in(total)
    if product is None or product.op is None or made_by(product) != "matmul":
        return False
    return bool(product.op.operand(1).size and total.op.operand(1).size)


def _ends_fused_product(x: Value) -> bool:
    """Whether `x` comes from a product that takes in a factor, an addend or a reshaped operand."""
    if x.op and made_by(x) == "matmul":
        inputs = [taken_in(x, position) for position in (0, 1)]
        turned = (taken_in(each) for each in inputs if each and made_by(each) == "transpose")
        return "scale" in map(made_by, inputs) or "reshape" in map(made_by, turned)
    if made_by(x) == "add":
        has_product = any(_is_product(taken_in(x, position)) for position in (0, 1))
        return has_product and not (is_fc(x) and x.op and x.op.operand(1).rank == 1)
    return bool(x.op and _is_product(x) and not x.op.attrs["bias"])


def _follows_fused_layer(x: Value) -> bool:
    """An activation after a concat goes into each convolution before that."""
    pack = x.op.operand(0).op if x.op and made_by(x) == "concat" else None
    parts = pack.operands if pack else [x]
    return x.use_count == 1 and (all(map(ends_convolution, parts)) or _ends_fused_product(x))


@fault(
    "onednn-leaky-relu",
    op(
        ("leaky_relu", "leaky_relu_"),
        var("x", dtype=FLOATS, test=_follows_fused_layer),
        negative_slope=const("slope"),
    ),
    "with oneDNN on, its default, paddle.inference 3.3 crashes on a leaky_relu after a layer",
    needs=(*CONVOLUTIONS, "matmul"),
    reach=REACH,
    example=_CONVOLUTION.format("%c = conv2d(%x, %w) %y = leaky_relu(%c, negative_slope=0.1)"),
)
def leaky_relu_as_prelu(b: Builder, x: Value, slope: float) -> Value:
    """A prelu with one slope is the same, and the predictor does not fuse it into a convolution."""
    alpha = b.parameter([slope], x.dtype, name="slope", stop_gradient=True)
    return b.prelu(x, alpha, mode="all")


def _is_fused_convolution(x: Value | None) -> bool:
    if x is None or x.use_count > 1 or made_by(x) in CONVOLUTIONS:
        return False
    return ends_convolution(taken_in(x) if made_by(x) in ACTIVATIONS else x)


def _joins_fused_convolutions(x: Value) -> bool:
    pack = x.op.operand(0).op if x.op and made_by(x) == "concat" and x.use_count == 1 else None
    return pack is not None and all(map(_is_fused_convolution, pack.operands))


@fault(
    "onednn-concat-activation",
    op(ACTIVATIONS, var(dtype=FLOATS, test=_joins_fused_convolutions)),
    "with oneDNN on, paddle.inference fails on an activation after a concat of biased convolutions",
    needs=("concat",),
    reach=REACH,
    example=_CONVOLUTION.format(
        """%k = parameter(name="k") : f32[4,4,1,1] %bias = parameter(name="bias") : f32[1,4,1,1]
        %c = conv2d(%x, %k) %a = add(%c, %bias) %d = conv2d(%x, %w) %b = tanh(%d)
        %both = concat([%a, %b], axis=1) %y = relu(%both)"""
    ),
)
def keep_activation_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


def _is_mistaken_for_bias(addition: Op) -> bool:
    total, addend = addition.result, addition.operand(1)
    source = before_run(taken_in(total), ["batch_norm"])
    if source is None or made_by(source) not in CONVOLUTIONS or not 0 < addend.rank < total.rank:
        return False
    return not addend.size == source.shape[1] == 1 and _is_taken_for_bias(addend, source)


@fault(
    "onednn-conv-addend",
    op("add", y=var("addend")).where(dtype=FLOATS).when(_is_mistaken_for_bias),
    "with oneDNN on, a constant of a low rank that is added to a convolution is taken for its bias",
    needs=CONVOLUTIONS,
    reach=3,
    example=[
        _CONVOLUTION.format("%c = conv2d(%x, %w) %y = add(%c, %row)"),
        _CONVOLUTION.format("%c = conv2d(%x, %w) %k = reshape(%row, [1,4,1]) %y = add(%c, %k)"),
        _CONVOLUTION.format(
            """%taps = parameter(name="taps") : f32[4,4,1,1] %c = conv2d_transpose(%x, %taps)
            %n = batch_norm_(%c, %row, %row, %row, %row) %y = add(%n, %row)"""
        ),
    ],
)
def give_addend_full_rank(b: Builder, root: Op, addend: Value) -> bool:
    """With leading ones it broadcasts as before, and shows along which axis it lies."""
    shape = [1] * (root.result.rank - addend.rank) + list(addend.shape)
    known = constant_value(addend)
    new = b.reshape(addend, shape) if known is None else b.constant(known.reshape(shape))
    b.program.set_operand(root, 1, new)
    return True


_GROUPED = op("conv2d_transpose", groups=const(test=lambda groups: groups > 1))


@fault(
    "onednn-grouped-norm",
    op("batch_norm_", maybe("add", _GROUPED.where(dtype=FLOATS, uses=1)).where(uses=1)),
    "with oneDNN on, a batch norm is folded wrongly into a transposed convolution with groups",
    example=_CONVOLUTION.format(
        """%half = parameter(name="half") : f32[4,2,1,1]
        %c = conv2d_transpose(%x, %half, groups=2)
        %y = batch_norm_(%c, %row, %row, %row, %row)"""
    ),
)
def keep_norm_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


_OF_ANY_WIDTH = op("conv2d_transpose", var(dtype=FLOATS, test=lambda x: x.shape[1] < 0))


@fault(
    "onednn-unknown-channels",
    op(("batch_norm_", "add"), _OF_ANY_WIDTH.where(uses=1).bind("product")),
    "with oneDNN on, a transposed convolution of unknown channels fails to take in its bias",
    example="""
        %x = data(name="x") : f32[2,-1,4,4]
        %w = parameter(name="w") : f32[5,2,1,1]
        %v = parameter(name="v", values=[0.5,2.0]) : f32[2]
        %c = conv2d_transpose(%x, %w)
        %y = batch_norm_(%c, %v, %v, %v, %v)
        fetch(%y)
    """,
)
def keep_bias_apart(b: Builder, root: Op, product: Value) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root, root.operands.index(product))


# After a matrix product


def _is_linear_layer(value: Value) -> bool:
    """Whether the predictor may make one `fc` op of a product and this addition."""
    if value.op is None or made_by(value) != "add":
        return False
    for position in (0, 1):
        source = before_run(taken_in(value, position), ["scale", "reshape"])
        if source and source.op and made_by(source) == "matmul":
            ranks = source.op.operand(1).rank, value.op.operand(1 - position).rank
            if ranks in ((2, 1), (2, 2)):
                return True
    return False


def _is_fused_into_layer(value: Value | None) -> bool:
    """Whether `value` comes from a linear layer and any activations."""
    source = before_run(value, ACTIVATIONS)
    return source is not None and _is_linear_layer(source)


def _ends_layer_with_activation(x: Value) -> bool:
    if x.use_count != 1 or made_by(x) not in ACTIVATIONS or not _is_fused_into_layer(x):
        return False
    before = taken_in(x)  # `fc` has a place of its own for a first relu
    return not (made_by(x) == "relu" and before and _is_linear_layer(before))


def _scales_layer(x: Value) -> bool:
    is_factor = x.op is not None and made_by(x) == "scale" and x.op.attrs["bias"] == 0
    return is_factor and x.use_count == 1 and _is_fused_into_layer(taken_in(x))


@fault(
    "onednn-two-activations",
    one_of(
        op(ACTIVATIONS, var(dtype=FLOATS, test=_ends_layer_with_activation)),
        op("scale", var(dtype=FLOATS, test=_scales_layer), bias=0),
    ),
    "with oneDNN on, a linear layer takes in two activations, or two factors, and applies one",
    needs=("matmul",),
    reach=REACH,
    example=[
        _LINEAR.format("%sum = add(%product, %row) %s = swish(%sum) %y = sigmoid(%s)"),
        _LINEAR.format("%sum = add(%product, %row) %s = scale(%sum, 2.0) %y = scale(%s, 3.0)"),
    ],
)
def keep_second_step_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


def _misfit_product(total: Value) -> int | None:
    """Which operand of an addition is a product that would take the other in wrongly."""
    for position in (0, 1):
        source = taken_in(total, position)
        if source and made_by(source) == "reshape" and source.rank == 3:
            turned = taken_in(source)
            is_heads = turned and turned.op and turned.op.attrs.get("perm") == (0, 2, 1, 3)
            if turned and is_heads and _is_product(taken_in(turned)):
                return position
        elif source and total.op and _is_product(source):
            is_taken_for_image = total.rank > total.op.operand(1 - position).rank == 4
            if source.shape != total.shape or is_taken_for_image:
                return position
    return None


def _is_product(value: Value | None) -> bool:
    return made_by(before_run(value, ["scale"])) == "matmul"


@fault(
    "onednn-matmul-addend",
    op("add").where(lambda total: _misfit_product(total) is not None, dtype=FLOATS),
    "with oneDNN on, a matmul takes in an addend wrongly if that is larger, or follows a transpose",
    needs=("matmul",),
    reach=5,
    example=[
        _LINEAR.format("%k = reshape(%w, shape=[2,1,2]) %y = add(%product, %k)"),
        """%x = data(name="x") : f32[3,1,4,2,2] %k = parameter(name="k") : f32[1,4,2,2]
        %p = matmul(%x, %x) %y = add(%p, %k) fetch(%y)""",
        _CONVOLUTION.format(
            """%p = matmul(%x, %x) %t = transpose(%p, perm=[0,2,1,3])
            %r = reshape(%t, shape=[2,4,16]) %z = reshape(%x, shape=[2,4,16]) %y = add(%r, %z)"""
        ),
    ],
)
def keep_addend_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root, _misfit_product(root.result) or 0)


def _computed_layer(total: Value) -> int | None:
    """Which operand of an addition is a product that becomes an `fc` with weights that vary."""
    for position in (0, 1):
        product = before_run(taken_in(total, position), ["scale"])
        if total.op and product and product.op and made_by(product) == "matmul":
            weight, bias = product.op.operand(1), total.op.operand(1 - position)
            is_layer = weight.rank == 2 and bias.shape in (weight.shape[1:], (1, weight.shape[1]))
            if is_layer and not (depends_on_no_input(weight) and depends_on_no_input(bias)):
                return position
    return None


@fault(
    "onednn-computed-layer",
    op("add").where(lambda total: _computed_layer(total) is not None, dtype=FLOATS),
    "with oneDNN on, a product plus one row is taken for a layer, which keeps its first weights",
    needs=("matmul",),
    reach=3,
    example=[
        _LINEAR.format("%p = matmul(%w, %x) %y = add(%p, %row)"),
        _LINEAR.format("%s = sum(%x, axis=[0], keepdim=true) %y = add(%product, %s)"),
    ],
)
def keep_row_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root, _computed_layer(root.result) or 0)


@fault(
    "onednn-small-bias",
    op(
        "scale",
        op("matmul", y=var(test=depends_on_no_input)).where(dtype=FLOATS, uses=1),
        bias=const(test=lambda bias: 0 < abs(bias) <= NO_BIAS),
    ),
    "with oneDNN on, a matmul takes in the scale after it, and drops a bias as small as an epsilon",
    example=_LINEAR.format("%s = scale(%product, 1e-7, bias=5e-7) %y = scale(%s, 1e7, bias=1.0)"),
)
def keep_epsilon_apart(b: Builder, root: Op) -> bool:
    """The predictor does not look through a copy."""
    return read_copy(b, root)


FAULTS = (
    keep_activation_apart,
    *(give_addend_full_rank, keep_norm_apart, keep_bias_apart),
    *(keep_second_step_apart, keep_addend_apart, keep_row_apart, keep_epsilon_apart),
)
