"""An approximate rule: store each matrix as int8, with one scale. `store-int8` does this better.

pirw optimize IN.json -o OUT.json --plugin examples/int8_weights.py
"""

import numpy as np

from rewrite import const, op, rule, var

EXAMPLE = """
    %x = data(name="x") : f32[2,64]
    %w = parameter(name="w") : f32[64,32]
    %y = matmul(%x, %w)
    fetch(%y)
"""


@rule(op("matmul", var(), const("w", dtype="float32", rank=2)), tolerance=0.05, example=EXAMPLE)
def int8_matrix(b, root, w):
    """Round the matrix to 255 levels, which a cast and a scale turn back into floats."""
    step = float(np.abs(w).max(initial=0)) / 127
    if w.size < 1024 or not 0 < step < np.inf:
        return b.decline("the matrix is small, all zeros, or not finite")
    stored = b.parameter(np.rint(w / step).astype(np.int8), name="int8")
    return b.rebuild(root, y=b.scale(b.cast(stored, dtype="float32"), step))
