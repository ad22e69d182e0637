import math

import numpy as np
import pytest

import passes
import rewrite
from rewrite import const, format_program, op, program_pass, rule, var
from rewrite.pipeline import WrongRewriteError

x = var("x")
LAYERS = 300


@rule(op("scale", op("scale", x, const("inner"), bias=const("bias")), const("outer"), bias=0))
def merge_scales(b, x, inner, outer, bias):
    return b.scale(x, inner * outer, bias=bias)  # wrong: the bias is scaled too


def model(odd_layer, layers=10):
    """Pairs of scales, of which only one has a bias."""
    b = rewrite.Builder()
    value = b.input("x", [2, 3])
    for layer in range(layers):
        value = b.scale(b.scale(value, 2.0, bias=float(layer == odd_layer)), 0.5)
        value = b.flip(value, axis=[0])
    return b.finish(value)


def failure(program, pipeline):
    with pytest.raises(WrongRewriteError) as caught:
        passes.optimize(program, pipeline)
    return caught.value


@pytest.mark.parametrize("odd_layer", [0, 173, LAYERS - 1])
def test_one_wrong_rewrite_among_hundreds_is_found_by_bisection(odd_layer):
    error = failure(model(odd_layer, LAYERS), [merge_scales])
    assert error.culprit == "merge_scales"
    assert f"number {odd_layer + 1} of {LAYERS}" in error.message
    assert "test_blame.py:" in error.message and "bias=1" in error.message
    assert error.evaluations <= math.ceil(math.log2(LAYERS))
    assert error.reproducer.program.op_count <= 10


def test_a_program_that_amplifies_rounding_is_said_to():
    text = '%x = data(name="x") : f32[2,3] %a = scale(%x, 0.3) %b = scale(%a, 1e7) %y = sin(%b)'
    error = failure(rewrite.parse(f"{text} fetch(%y)"), [merge_scales])
    assert "this may be rounding" in error.message


def test_the_program_is_left_as_it_was():
    program = model(5)
    before = format_program(program)
    failure(program, [merge_scales])
    assert format_program(program) == before


def test_the_saved_reproducer_shows_the_fault(tmp_path):
    path = failure(model(4), [merge_scales]).reproducer.save(tmp_path)
    feeds, program = dict(np.load(tmp_path / "inputs.npz")), rewrite.load(path)
    (right,) = rewrite.evaluate(program, feeds)
    passes.optimize(program, [merge_scales], check=False)
    (wrong,) = rewrite.evaluate(program, feeds)
    np.testing.assert_allclose(wrong - right, 0.5, atol=1e-5)


def test_a_wrong_rewrite_in_a_loop_is_cut_out_of_it():
    b = rewrite.Builder()
    step = lambda i, y: (i + 1, b.tanh(b.scale(b.scale(y, 2.0, bias=1.0), 0.5)))  # noqa: E731
    _, y = b.while_loop(lambda i, y: i < 3, step, [0, b.input("x", [4])])
    reproducer = failure(b.finish(y), [merge_scales]).reproducer
    assert not any(each.regions for each in reproducer.program.walk())


def test_a_function_pass_is_named_too():
    @program_pass("drop-flips")
    def drop_flips(program):
        for flip in [each for each in program.walk() if each.short_name == "flip"][:1]:
            program.replace_uses(flip.result, flip.operand(0))
            program.erase(flip)

    error = failure(model(None), [merge_scales, drop_flips, "dead-code"])
    assert error.culprit == "drop-flips"
    assert error.reproducer.program.op_count <= 10
