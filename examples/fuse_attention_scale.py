"""A fusion for the attention of transformers, as in PP-DocLayout (RT-DETR).

pirw optimize IN.json -o OUT.json --plugin examples/fuse_attention_scale.py
"""

from rewrite import const, op, rule, var

q, k = var("q", dtype=["float32", "float64"]), var("k")
scores = op("matmul", q, k).named("product").where(uses=1)

EXAMPLE = """
    %q = data(name="q") : f32[2,64,8]
    %k = data(name="k") : f32[2,8,64]
    %scores = matmul(%q, %k)
    %scaled = scale(%scores, scale=0.35)
    %weights = softmax(%scaled)
    fetch(%weights)
"""


@rule(op("scale", scores, const("factor"), bias=0), example=EXAMPLE)
def scale_queries(b, q, product, factor):
    """(Q K) c = (Q c) K, and Q has fewer elements than the scores once the sequence is long."""
    width = q.shape[-2] if product.attrs["transpose_x"] and q.rank > 1 else q.shape[-1]
    keys = product.result.shape[-1] if product.result.rank else 1
    if 0 <= keys <= width:
        return b.decline("the scores are no larger than the queries")
    return b.rebuild(product, x=b.scale(q, factor))
