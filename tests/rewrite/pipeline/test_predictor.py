"""Whichever passes run, `paddle.inference` accepts the result if it accepted the input."""

import numpy as np

import passes
from rewrite import op, parse, rule, var
from rewrite.testing import assert_unchanged
from tests.support.loaders import assert_runs
from tests.support.oracle import needs_paddle

X = '%x = data(name="x") : f32[2,3]\n'
FEEDS = {"x": np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)}


@needs_paddle
def test_outputs_that_become_equal_ops_are_kept_apart():
    program = parse(X + "%a = relu(%x) %b = relu(%a) %c = relu(%x) fetch(%b, %c)")
    passes.optimize(program, [rule(op("relu", op("relu", var("x"))))(lambda b, x: b.relu(x))])
    assert_runs(program, FEEDS, [np.maximum(FEEDS["x"], 0)] * 2)


def test_the_copy_that_keeps_them_apart_stays():
    text = X + "%a = relu(%x) %b = relu(%x) %c = assign(%b) fetch(%a, %c)"
    assert_unchanged("remove-identities", text, because="paddle.inference rejects")


@needs_paddle
def test_a_placeholder_keeps_the_type_of_its_loop():
    program = parse(f"""{X}
        %unset = full(shape=[], value=0) : f32[2,3]
        %go = full(value=1) : bool[]
        %y = while(%go, %unset) : f32[2,3] {{
            ^(%old : f32[2,3])
            %new = sin(%x)
            %stop = full(value=0) : bool[]
            yield(%stop, %new)
        }}
        fetch(%y)
    """)
    passes.optimize(program, ["dead-code"])
    assert_runs(program, FEEDS, [np.sin(FEEDS["x"])])
