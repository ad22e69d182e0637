"""A rule on a loop. Patterns stop at regions, so it matches the `while` and edits its body."""

from rewrite import op, rule
from rewrite.analysis import is_pure, known_scalar
from rewrite.builder import inline_block

EXAMPLE = """
    %x = data(name="x") : f32[3]
    %start = assign(%x)
    %yes = full(shape=[], value=1, dtype="bool")
    %y = while(%yes, %start) {
        ^(%old)
        %new = tanh(%old)
        %no = full(shape=[], value=0, dtype="bool")
        yield(%no, %new)
    }
    fetch(%y)
"""


@rule(op("while", True), example=EXAMPLE)
def unroll_single_iteration(b, root):
    """A loop that is entered, and whose body always says stop, is its body."""
    (body,) = root.blocks
    if known_scalar(body.yielded[0], at=body.terminator) is not False:
        return b.decline("the body may ask for another iteration")
    if not all(is_pure(each) for each in body.ops if each is not body.terminator):
        return b.decline("the body writes in place")
    _, *results = inline_block(body, root, root.operands[1:])
    return results
