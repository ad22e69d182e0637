"""Cloning: a loop whose body does two iterations, the second only if the first asks for it.

pirw optimize IN.json -o OUT.json --plugin examples/unroll_twice.py
"""

from rewrite import op, rule
from rewrite.analysis import is_pure
from rewrite.builder import set_yielded

EXAMPLE = """
    %x = data(name="x") : f32[3]
    %n = data(name="n") : i64[1]
    %start = assign(%x)
    %zero = full(value=0) : i64[1]
    %go = less_than(%zero, %n)
    %count, %y = while(%go, %zero, %start) {
        ^(%i, %old)
        %new = sin(%old)
        %j = scale(%i, 1.0, bias=1.0)
        %more = less_than(%j, %n)
        yield(%more, %j, %new)
    }
    fetch(%y)
"""


@rule(op("while"), example=EXAMPLE)
def unroll_twice(b, root):
    """Append `if condition: body` to the body."""
    (body,) = root.blocks
    ops, state = body.ops[:-1], body.yielded
    if any(each.origin == "unroll_twice" for each in ops):
        return b.decline("it is unrolled already")
    if not all(map(is_pure, ops)) or any(value.op not in ops for value in state):
        return b.decline("the body writes in place, or yields a value that it does not compute")

    def second_iteration():
        mapping = dict(zip(body.arguments, state[1:], strict=True))
        for each in ops:
            b.clone(each, mapping)  # which adds its results to the mapping
        return [mapping[value] for value in state]

    with b.at(body.terminator):
        results = b.cond(state[0], second_iteration, lambda: [b.assign(v) for v in state])
    set_yielded(body, results)
    return True
