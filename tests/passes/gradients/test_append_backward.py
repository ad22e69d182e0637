"""What `append_backward` differentiates by, what it refuses, and rules of a user's own."""

import subprocess
import sys

import numpy as np
import pytest

import passes
import rewrite
import viz
from passes.gradients import UnusedValueWarning, registry
from rewrite.errors import RefusedError, RuleError, UsageError
from tests.support.regions import branch, find, loop, text, value

X = np.float32([[1, 2, 3], [4, 5, 6]])
FEEDS = {"x": X, "p": np.array([True]), "q": np.array([False]), "n": np.array([2])}


def parsed(*lines):
    return rewrite.parse(text(*lines))


def gradients(program, *wrt, loss=None):
    """The new outputs by name. Values go by their labels."""
    count, chosen = len(program.outputs), [value(program, label) for label in wrt]
    target = program.outputs[0] if loss is None else value(program, loss)
    passes.append_backward(program, target, chosen or None)
    names = [op.attrs["name"] for op in program.fetches]
    outputs = rewrite.evaluate(program, FEEDS)
    return {
        name: output.tolist() for name, output in zip(names[count:], outputs[count:], strict=True)
    }


def assert_refused(program, error, message):
    before = rewrite.format_program(program)
    with pytest.raises(error, match=message):
        gradients(program, "x")
    assert rewrite.format_program(program) == before


def test_a_loss_is_summed_and_an_intermediate_value_has_a_gradient():
    program = parsed("%h = multiply(%x, %x); %y = multiply(%h, %x); fetch(%y)")
    assert gradients(program, "h", "x", "y") == {
        "h@GRAD": X.tolist(),
        "x@GRAD": (3 * X * X).tolist(),
        "y@GRAD": np.ones_like(X).tolist(),
    }


def test_equal_gradients_are_two_values():
    program = parsed("%h = tanh(%x); %g = sin(%x); %y = add(%h, %g); fetch(%y)")
    gradients(program, "h", "g")
    assert len(set(program.outputs)) == 3


def test_gradients_can_be_added_before_the_program_is_finished():
    b = rewrite.Builder()
    x = b.input("x", [2, 3])
    ((_, gradient),) = passes.append_backward(b.program, b.sum(x * x), x)
    outputs = rewrite.evaluate(b.finish(x - gradient), {"x": X})
    np.testing.assert_array_equal(outputs, [2 * X, -X])


@pytest.mark.parametrize(
    ("lines", "factor"),
    [
        ("%h = scale(%x, scale=2.0)", 0),
        ("%a = scale(%x, scale=2.0); %h = relu_(%a)", 0),
        (branch("%h", "%p", "%a = tanh(%x); yield(%a)", "%b = sin(%x); yield(%b)"), 0),
        (loop("%h", "%x", "%a", "%b = tanh(%a)", "%b"), 0),
        ("%h = scale(%x, scale=2.0); %written = add_(%h, %x)", 1),
    ],
)
def test_stop_gradient_cuts_the_way_that_a_value_was_made(lines, factor):
    program = parsed(lines, "%y = add(%h, %x); fetch(%y)")
    value(program, "h").stop_gradient = True
    assert gradients(program) == {"x@GRAD": np.full((2, 3), 1.0 + factor).tolist()}


def test_stop_gradient_picks_the_sources_unless_wrt_does():
    def program():
        made = parsed(
            '%w = parameter(name="w", values=[2.0]) : f32[1]',
            '%unused = parameter(name="unused", values=[2.0]) : f32[1]',
            "%y = multiply(%x, %w); fetch(%y)",
        )
        value(made, "x").stop_gradient, value(made, "w").stop_gradient = True, False
        return made

    assert gradients(program()) == {"w@GRAD": [21]}
    assert gradients(program(), "x") == {"x@GRAD": np.full((2, 3), 2).tolist()}


def test_nothing_to_differentiate_by_is_an_error():
    program = parsed("%y = tanh(%x); fetch(%y)")
    value(program, "y").stop_gradient = True
    with pytest.raises(UsageError, match="nothing to differentiate %y by"):
        gradients(program)


def test_a_zero_for_want_of_a_path_comes_with_a_warning():
    program = parsed('%i = argmax(%x, axis=0); %y = cast(%i, dtype="float32"); fetch(%y)')
    with pytest.warns(UnusedValueWarning, match="does not depend on x"):
        assert gradients(program, "x") == {"x@GRAD": np.zeros((2, 3)).tolist()}


@pytest.mark.parametrize(
    ("loss", "wrt", "message"),
    [
        ("n", "x", "the loss must be a float tensor, but %n is i64"),
        ("y", "p", "wrt must be a float tensor, but %p is bool"),
        ("y", "a", "outside every branch and loop, but %a"),
    ],
)
def test_a_value_that_has_no_gradient_is_an_error(loss, wrt, message):
    program = parsed(loop("%y", "%x", "%a", "%b = tanh(%a)", "%b"), "fetch(%y)")
    with pytest.raises(UsageError, match=message):
        gradients(program, wrt, loss=loss)


def test_a_value_of_another_program_is_an_error():
    first, second = (parsed("%y = tanh(%x); fetch(%y)") for _ in range(2))
    with pytest.raises(UsageError, match="a value of this program"):
        passes.append_backward(first, second.outputs[0])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("%y = lgamma(%x)", r"lgamma \(op 4\): it has no gradient rule"),
        (loop("%y", "%x", "%a", "%b = lgamma(%a)", "%b"), "lgamma .* in the body of the while"),
        ("%y = custom.thing(%x) : f32[2,3]", r"custom\.thing .* no gradient rule"),
        ("%y = tanh(%x); %z = custom.thing_(%y) : f32[2,3]", r"custom\.thing_ "),
        ("%y = tanh_grad(%x, %x)", "tanh_grad .* part of a backward pass"),
        ("%c = complex(%x, %x); %y = abs(%c)", "abs .* only real tensors"),
        (
            "%y = tanh(%x); %same = share_data_(%y); %z = exp_(%same)",
            r"exp_ \(op 6\): it may also overwrite %y",
        ),
        (
            "%h = tanh(%x); "
            + loop("%r", "%h", "%a", "%b = exp_(%a)", "%b")
            + "; %y = add(%h, %r)",
            "exp_ .* may also overwrite %h",
        ),
        (
            "%h = tanh(%x); %e = exp_(%h); %long = concat([%x, %x], axis=0); "
            "%z = assign_out_(%long, %h); %y = sin(%e)",
            "assign_out_ .* may also overwrite %e",
        ),
    ],
)
def test_what_would_be_wrong_is_refused_by_name(lines, message):
    assert_refused(parsed(lines, "fetch(%y)"), RefusedError, f"cannot differentiate {message}")


def test_an_op_off_the_path_needs_no_rule():
    program = parsed(
        "%aside = lgamma(%x); %one = full(value=1.0) : f32[1]; %zero = lgamma(%one)",
        "%y = add(%x, %zero); fetch(%y, %aside)",
    )
    assert gradients(program, "x") == {"x@GRAD": np.ones((2, 3)).tolist()}


def test_dropout_in_training_uses_the_mask_that_was_drawn():
    b = rewrite.Builder()
    x = b.input("x", [2, 3])
    program = b.finish(b.emit("dropout", x, None, 0.5, mode="upscale_in_train").result)
    passes.append_backward(program, program.outputs[0])
    y, gradient = rewrite.evaluate(program, {"x": X})
    np.testing.assert_array_equal(gradient, y / X)


def test_the_result_is_drawn_with_its_loops_and_outputs():
    program = parsed(loop("%y", "%x", "%a", "%b = tanh(%a)", "%b"), "fetch(%y)")
    gradients(program, "x")
    drawn = viz.to_dot(program).to_string()
    assert all(word in drawn for word in ("x@GRAD", "tuple_pop", "tanh_grad"))


@pytest.fixture
def own_rules(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


def test_a_users_rule_gets_each_iterations_values(own_rules):
    @passes.gradient_rule("square")
    def half_of_it(b, x, grad):
        return grad * x

    program = parsed(loop("%y", "%x", "%a", "%b = square(%a)", "%b"), "fetch(%y)")
    assert gradients(program, "x") == {"x@GRAD": (X**3).tolist()}


def test_a_users_rule_for_an_op_without_a_definition(own_rules):
    @passes.gradient_rule("custom.power")
    def power(b, forward, out, grad, exponent):
        return grad * exponent * out / forward.operand(0)

    program = parsed("%y = custom.power(%x, exponent=3) : f32[2,3]; fetch(%y)")
    passes.append_backward(program, program.outputs[0])
    (op,) = find(program, "custom.power")
    program.replace_uses(op.result, rewrite.Builder(program, op).pow(op.operand(0), y=3))
    program.erase(op)
    np.testing.assert_allclose(rewrite.evaluate(program, FEEDS)[1], 3 * X * X, rtol=1e-6)


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda b, grad: None, RefusedError, "gives no gradient for the operand x"),
        (lambda b: b.decline("too steep"), RefusedError, r"lgamma \(op 4\): too steep"),
        (lambda b, grad: b.sum(grad), RuleError, r"returned f32\[\] for an operand of f32\[2,3\]"),
        (lambda b, grad: 1.0, RuleError, "returned 1.0, which is no value"),
        (lambda b, gard: gard, RuleError, "asks for 'gard'"),
        (lambda b: 1 / 0, RuleError, r"test_append_backward\.py:\d+\) failed on lgamma"),
    ],
)
def test_a_faulty_rule_is_named_and_leaves_nothing_behind(own_rules, rule, error, message):
    passes.gradient_rule("lgamma")(rule)
    assert_refused(parsed("%y = lgamma(%x); fetch(%y)"), error, message)


def test_optimizing_does_not_load_the_gradients():
    code = "import sys, passes.commands.optimize; sys.exit('passes.gradients' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
