"""The small ops of a loop, in forms for which oneDNN has no kernel.

On a few hundred numbers, a oneDNN op spends ten times as long getting ready as Paddle's plain
kernel needs in all. A linear layer stays plain as `addmm`, and any other op in float64.
"""

import math

from passes.fusion.affine import is_plain
from passes.tuning.choices import is_faster, usual_shape
from rewrite import Builder, Op, Value, op, rule, rule_pass, var
from rewrite.analysis.aliasing import loops_around
from rewrite.analysis.sensitivity import SENSITIVE, is_sensitive
from rewrite.ir import COMBINE, UNPACK, TensorType

_ARITHMETIC = ("add", "subtract", "multiply", "divide")
_ACTIVATIONS = ("relu", "sigmoid", "tanh")
_COPIES = ("reshape", "squeeze", "unsqueeze", "concat", "split", "split_with_num")
# What a plain op in float64 takes for each element, with its casts, in bytes of the cost model.
_BYTES_OF_ELEMENT = 128


@rule(
    op(
        "add",
        op("matmul", var("x", rank=2), var("w", rank=2), transpose_x=False, transpose_y=False)
        .where(uses=1, dtype="float32")
        .bind("product"),
        var("bias", rank=1),
    ),
    example="""
        %x = data(name="x") : f32[-1,4]
        %w = parameter(name="w") : f32[4,4]
        %bias = parameter(name="bias") : f32[4]
        %zero = full(value=0.0) : i64[]
        %go = full(value=1.0) : bool[]
        %y, %steps = while(%go, %x, %zero) {
            ^(%h : f32[-1,4], %i : i64[])
            %product = matmul(%h, %w)
            %next = add(%product, %bias)
            %j = scale(%i, 1.0, bias=1.0)
            %three = full(value=3.0) : i64[]
            %more = less_than(%j, %three)
            yield(%more, %next, %j)
        }
        fetch(%y)
    """,
)
def linear_as_addmm(
    b: Builder, root: Op, product: Value, x: Value, w: Value, bias: Value
) -> Value | None:
    """`addmm` is a product and an addition."""
    if not any(loops_around(root)) or product.block is not root.block:
        return b.decline("the two ops are not in the body of one loop")
    if min(w.shape) < 1 or bias.shape != w.shape[1:]:
        return b.decline("the weight may be empty, or the bias is not as long as a row")
    if is_sensitive(root.result):
        return b.decline(SENSITIVE)
    if not is_faster(root, "addmm", ops=1, multiply_adds=-usual_shape(x)[0] * math.prod(w.shape)):
        return b.decline("oneDNN is faster on so large a product")
    return b.addmm(bias, x, w)


def _tensors(step: Op) -> tuple[list[Value], list[Value]]:
    """The tensors of numbers that an op reads and gives, seen through lists; none if not known."""
    read, given = [step.operand(0)], [step.result]
    if step.short_name in _ARITHMETIC:
        read.append(step.operand(1))
    elif step.short_name == "concat":
        pack = step.operand(0).op
        read = [*filter(None, pack.operands)] if pack and pack.name == COMBINE else []
    elif step.short_name.startswith("split"):
        users = step.result.users
        given = [*users[0].results] if [user.name for user in users] == [UNPACK] else []
    return read, given


def _is_worth_widening(step: Op) -> bool:
    if step.short_name not in (*_ARITHMETIC, *_ACTIVATIONS, *_COPIES):
        return False
    read, given = _tensors(step)
    if not (read and given and all(map(is_plain, given))):
        return False
    if not any(each.use_count for each in given):  # nothing would take its place
        return False
    if not all(isinstance(x.type, TensorType) and x.trusted and x.dtype == "float32" for x in read):
        return False
    if step.short_name == "concat" and not all(map(is_plain, read)):  # the list was made earlier
        return False
    if step.short_name == "add" and any(x.op and x.op.short_name == "matmul" for x in read):
        return False  # the predictor makes it part of the product
    elements = sum(math.prod(usual_shape(each)) for each in given)
    return is_faster(step, "float64", ops=1, bytes=-_BYTES_OF_ELEMENT * elements)


def _widen(b: Builder, step: Op, wide: dict[Value, Value]) -> None:
    """Replace an op by its float64 form between casts. `wide` has the values that need no cast."""
    read, given = _tensors(step)
    inputs = [wide.get(x) or b.cast(x, dtype="float64") for x in read]
    wide |= {x: new for x, new in zip(read, inputs, strict=True) if is_plain(x)}
    if step.short_name == "concat":
        results = [b.concat(inputs, step.operand(1))]
    else:
        made = b.create(step.name, [*inputs, *step.operands[len(inputs) :]], step.attrs)
        is_list = step.short_name.startswith("split")
        results = [*b.create(UNPACK, [made.result]).results] if is_list else [made.result]
    for old, new in zip(given, results, strict=True):
        narrow = b.cast(new, dtype="float32")
        # Casts keep the predictor from fusing the two, which is a fault in float64.
        is_fused = step.short_name in _ARITHMETIC and any(
            user.short_name in (*_ACTIVATIONS, "unsqueeze") for user in old.users
        )
        if step.short_name in _COPIES or not (is_fused or is_sensitive(old)):
            wide[narrow] = new
        b.program.replace_uses(old, narrow)


@rule(
    op("while"),
    example="""
        %x = data(name="x") : f32[-1,4]
        %zero = full(value=0.0) : i64[]
        %go = full(value=1.0) : bool[]
        %y, %steps = while(%go, %x, %zero) {
            ^(%h : f32[-1,4], %i : i64[])
            %halves = split(%h, sections=[2,2], axis=1)
            %left, %right = builtin.split(%halves)
            %sum = add(%left, %right)
            %gate = sigmoid(%sum)
            %gated = multiply(%gate, %left)
            %next = concat([%gated, %gate], axis=1)
            %j = scale(%i, 1.0, bias=1.0)
            %three = full(value=3.0) : i64[]
            %more = less_than(%j, %three)
            yield(%more, %next, %j)
        }
        fetch(%y)
    """,
)
def small_ops_in_float64(b: Builder, root: Op) -> bool | None:
    """float64 holds every float32. Results are rounded last, or where the last digit counts."""
    steps = [step for step in root.blocks[0].ops if _is_worth_widening(step)]
    if not steps:
        return b.decline("its body has no small float32 op that oneDNN would run")
    wide: dict[Value, Value] = {}
    for step in steps:
        with b.at(step):
            _widen(b, step, wide)
    return True


plain_layers = rule_pass("plain-layers", linear_as_addmm)
widen_small_ops = rule_pass("widen-small-ops", small_ops_in_float64)
