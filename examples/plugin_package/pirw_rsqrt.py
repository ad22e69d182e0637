"""A pass that an installed package offers through the entry point group `pirw.passes`."""

from rewrite import op, rule, rule_pass, var

EXAMPLE = """
    %x = data(name="x") : f32[2,3]
    %positive = exp(%x)
    %root = sqrt(%positive)
    %y = reciprocal(%root)
    fetch(%y)
"""


@rule(op("reciprocal", op("sqrt", var("x")).where(uses=1)), example=EXAMPLE)
def reciprocal_of_sqrt(b, x):
    """1 / sqrt(x) is rsqrt(x)."""
    return b.rsqrt(x)


use_rsqrt = rule_pass("use-rsqrt", reciprocal_of_sqrt)
