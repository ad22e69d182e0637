"""An op of one's own, and the rule that fuses attention into it.

pirw optimize IN.json -o OUT.json --plugin examples/attention_op.py --passes attention_op,default

Paddle needs a kernel for `custom_op.attention` to run the result.
"""

import numpy as np

from rewrite import const, define, op, rule, var
from rewrite.ops import FLOATS, Tensor


@define(
    "custom_op.attention",
    dtypes=FLOATS,
    infer=lambda q, v: q.with_shape((*q.shape[:-1], v.shape[-1])),
    multiply_adds=lambda q, k, result: (q.size + result.size) * k.shape[-2],
)
def attention(q: Tensor, k: Tensor, v: Tensor, *, factor: float = 1.0) -> Tensor:
    """softmax(q k^T * factor) v."""
    scores = q @ k.mT * factor
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


q, k, v = (var(name, dtype="float32", rank=4) for name in "qkv")
scores = op("matmul", q, k, transpose_x=False, transpose_y=True)
weights = op("softmax", op("scale", scores, const("factor"), bias=0), axis=-1).where(uses=1)

EXAMPLE = """
    %q = data(name="q") : f32[2,4,5,8]
    %k = data(name="k") : f32[2,4,7,8]
    %v = data(name="v") : f32[2,4,7,6]
    %scores = matmul(%q, %k, transpose_y=true)
    %scaled = scale(%scores, 0.35)
    %weights = softmax(%scaled, axis=3)
    %y = matmul(%weights, %v)
    fetch(%y)
"""


@rule(op("matmul", weights, v, transpose_x=False, transpose_y=False), example=EXAMPLE)
def fuse_attention(b, q, k, v, factor):
    """Four ops become one."""
    if any(size == -1 for size in q.shape[:2]) or not q.shape[:2] == k.shape[:2] == v.shape[:2]:
        return b.decline("the batch and the heads may broadcast, which the type rule ignores")
    return b.emit("custom_op.attention", q, k, v, factor=factor)
