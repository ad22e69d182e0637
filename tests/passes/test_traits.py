"""An op that a plug-in defines after the passes were imported gets what its traits promise."""

import numpy as np
import pytest

import passes
import rewrite
from passes.constant_folding import fold_constants
from passes.control_flow.failure import may_fail
from passes.fusion import absorb_transposes
from passes.identities import remove_identities
from passes.rearrangements import merge_rearrangements
from rewrite.analysis.symbolic_dims import Axis, have_one_size
from rewrite.checker.ties import is_decision
from rewrite.ops import DEFINITIONS, RANDOM, Tensor, same_as
from rewrite.testing import assert_rewrites, assert_unchanged

X = '%x = data(name="x") : f32[2,3,4]\n'
THERE = X + "%t = transpose(%x, perm=[1,2,0])\n"
BACK = "\n%y = transpose(%r, perm=[2,0,1])\nfetch(%y)"
SAME = same_as("x")


def negate(x: Tensor) -> Tensor:
    return -x


def ravel(x: Tensor) -> Tensor:
    return x.ravel()


def clear_first(x: Tensor) -> Tensor:
    return np.concatenate([np.zeros_like(x[:1]), x[1:]])


@pytest.fixture
def plug_in():
    def define(kernel=negate, infer=SAME, **traits):
        rewrite.define("custom_op.mine", infer=infer, **traits)(kernel)

    yield define
    for name in ("custom_op.mine", "custom_op.mine_"):
        DEFINITIONS.pop(name, None)


def test_transposes_cancel_through_an_elementwise_op(plug_in):
    plug_in(elementwise=True)
    before = THERE + "%r = custom_op.mine(%t)" + BACK
    assert_rewrites(absorb_transposes, before, X + "%y = custom_op.mine(%x)\nfetch(%y)")


@pytest.mark.parametrize("traits", [{}, {"elementwise": True, "effects": RANDOM}])
def test_but_not_through_another(plug_in, traits):
    plug_in(**traits)
    assert_unchanged(absorb_transposes, THERE + "%r = custom_op.mine(%t)" + BACK)


def test_every_tensor_operand_is_moved():
    select = "%c = less_than({0}, %k)\n%r = where(%c, {0}, {0})"
    start = X + "%k = full(shape=[1], value=0.25)\n"
    before = start + "%t = transpose(%x, perm=[1,2,0])\n" + select.format("%t") + BACK
    assert_rewrites(absorb_transposes, before, start + select.format("%x") + "\nfetch(%r)")


def test_a_reshaping_op_merges_with_a_reshape(plug_in):
    plug_in(ravel, lambda x: x.with_shape([x.size]), reshapes=True)
    end = "%y = reshape({}, shape=[6,4])\nfetch(%y)"
    before = X + "%r = custom_op.mine(%x)\n" + end.format("%r")
    assert_rewrites(merge_rearrangements, before, X + end.format("%x"))


def test_a_reshaping_op_may_swap_dynamic_sizes(plug_in):
    plug_in(reshapes=True)
    text = '%x = data(name="x") : f32[-1,-1]\n%r = custom_op.mine(%x)\n%y = sin(%r)\nfetch(%y)'
    assert_unchanged(remove_identities, text)


def test_a_scatter_into_a_literal_is_folded(plug_in):
    plug_in(clear_first, scatters=True, inplace=True)
    lines = "%k = full(shape=[300,1,1,1], value=2)\n%m = custom_op.mine_(%k)\n%y = add(%x, %m)"
    program = rewrite.parse(X + lines + "\nfetch(%y)")
    passes.optimize(program, [fold_constants], check=False)
    (weight,) = program.parameters.values()
    assert rewrite.analysis.constant_value(weight).ravel().tolist() == [0] + [2] * 299


@pytest.mark.parametrize("declared", [False, True])
def test_analyses_ask_the_definition(plug_in, declared):
    traits = {"succeeds": "any_sizes", "passes_sizes": True, "decides": "rank"}
    plug_in(**traits if declared else {})
    program = rewrite.parse('%x = data(name="x") : f32[-1]\n%y = custom_op.mine(%x)\nfetch(%y)')
    (y,) = program.outputs
    assert may_fail(y.op) is not declared
    assert is_decision(y.op) is declared
    assert have_one_size(Axis(y, -1), Axis(program.inputs["x"], -1)) is declared


def test_the_family_is_declared(plug_in):
    plug_in()
    assert DEFINITIONS["custom_op.mine"].family == "custom"
    plug_in(family="activations")
    assert DEFINITIONS["custom_op.mine"].family == "activations"
