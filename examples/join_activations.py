"""A variadic rule: its pattern takes a list of any length.

pirw optimize IN.json -o OUT.json --plugin examples/join_activations.py
"""

from rewrite import const, each, op, rule, var

EXAMPLE = """
    %x = data(name="x") : f32[2,3]
    %y = data(name="y") : f32[2,4]
    %z = data(name="z") : f32[2,5]
    %a = relu(%x)
    %b = relu(%y)
    %c = relu(%z)
    %joined = concat([%a, %b, %c], 1)
    fetch(%joined)
"""

relus = each(op("relu", var("xs")).where(uses=1), at_least=2)


@rule(op("concat", relus, axis=const("axis")), example=EXAMPLE)
def relu_after_concat(b, xs, axis):
    """One relu on the whole does what one on each part did. `xs` has a value for each part."""
    return b.relu(b.concat(xs, axis))
