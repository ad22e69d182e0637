import pytest

import passes
import rewrite
from rewrite import op, rule, var
from rewrite.errors import RuleError
from rewrite.ops import DEFINITIONS, Tensor

TEXT = '%x = data(name="x") : f32[2,3] %s = sigmoid(%x) %y = multiply(%x, %s) fetch(%y)'
x = var("x")


@pytest.fixture
def define():
    def same(x: Tensor) -> Tensor:
        return x

    yield lambda infer: rewrite.define("custom_op.same", infer=infer)(same)
    del DEFINITIONS["custom_op.same"]


@pytest.mark.parametrize("infer", [lambda x: x.shape, lambda x: None, lambda x: x.with_shape([7])])
def test_a_wrong_type_rule_is_named(define, infer):
    define(infer)
    use = rule(op("sigmoid", x))(lambda b, x: b.emit("custom_op.same", x))
    with pytest.raises(RuleError, match=r"the type rule of custom_op\.same \(.*test_own_ops"):
        passes.optimize(rewrite.parse(TEXT), [use])


def test_check_warns_that_paddle_needs_a_kernel(define, pirw, tmp_path):
    define(lambda x: x)
    rewrite.save(rewrite.parse(TEXT.replace("sigmoid", "custom_op.same")), tmp_path / "a.json")
    assert "Paddle needs a kernel for custom_op.same" in pirw("check", tmp_path / "a.json").stdout


def test_a_rule_that_comes_too_late_is_told_how_to_run_earlier():
    @rule(op("multiply", x, op("sigmoid", x)))
    def mine(b, x):
        return b.silu(x)

    assert "--passes mine,default" in str(passes.optimize(rewrite.parse(TEXT), ["default", mine]))
    assert not passes.optimize(rewrite.parse(TEXT), [mine, "default"]).warnings
