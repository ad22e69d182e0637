"""What each kind of pattern matches, and the mistakes that are caught when one is made."""

import re

import numpy as np
import pytest

import passes
from rewrite import any_op, chain, const, maybe, one_of, op, parse, rule, var
from rewrite.errors import PatternError
from rewrite.ir import Names, Op, Value
from rewrite.patterns.pattern import bound_names

x, y = var("x"), var("y")
INPUTS = '%a = data(name="a") : f32[2,3]\n%b = data(name="b") : f32[2,3]\n'


def matches(pattern, body, *more):
    """Everything that the pattern binds, for each way in which it matches."""
    program, found = parse(f"{INPUTS}{body}\nfetch(%r)"), []
    names = Names(program)

    def show(thing):
        if isinstance(thing, Value | Op):
            return names[thing] if isinstance(thing, Value) else thing.short_name
        return tuple(map(show, thing)) if isinstance(thing, tuple) else np.array(thing).tolist()

    spy = rule(pattern, *more)(lambda b: None)
    spy.parameters = list(dict.fromkeys(n for p in (pattern, *more) for n in bound_names(p)))
    spy.function = lambda b, *bound: found.append(
        dict(zip(spy.parameters, map(show, bound), strict=True))
    )
    passes.optimize(program, [spy], check=False)
    return found


def test_a_commutative_op_is_tried_both_ways_round():
    assert matches(op("add", x, y), "%r = add(%a, %b)") == [
        {"x": "%a", "y": "%b"},
        {"x": "%b", "y": "%a"},
    ]
    assert matches(op("subtract", x, y), "%r = subtract(%a, %b)") == [{"x": "%a", "y": "%b"}]


def test_operands_of_two_dtypes_are_not_swapped():
    body = '%c = cast(%b, dtype="float64")\n%r = multiply(%a, %c)'
    assert matches(op("multiply", x, y), body) == [{"x": "%a", "y": "%c"}]


def test_a_variable_used_twice_is_one_value():
    pattern = op("multiply", x, op("sigmoid", x))
    assert matches(pattern, "%s = sigmoid(%a)\n%r = multiply(%s, %a)") == [{"x": "%a"}]
    assert not matches(pattern, "%s = sigmoid(%a)\n%r = multiply(%s, %b)")


def test_an_op_pattern_used_twice_is_one_op():
    inner = op("relu", x)
    pattern = op("subtract", inner, inner)
    assert matches(pattern, "%p = relu(%a)\n%r = subtract(%p, %p)")
    assert not matches(pattern, "%p = relu(%a)\n%q = relu(%a)\n%r = subtract(%p, %q)")


def test_alternatives_leave_the_other_names_none():
    pattern = op("exp", one_of(op("relu", x), op("tanh", y)))
    assert matches(pattern, "%t = tanh(%a)\n%r = exp(%t)") == [{"x": None, "y": "%a"}]


def test_an_optional_op_is_tried_present_first():
    pattern = op("exp", maybe("relu", x).named("clip"))
    found = matches(pattern, "%t = relu(%a)\n%r = exp(%t)")
    assert found == [{"clip": "relu", "x": "%a"}, {"clip": None, "x": "%t"}]


def test_absent_operands():
    body = "%r = layer_norm(%a, _, _, begin_norm_axis=1)"
    assert matches(op("layer_norm", x, None), body)
    assert not matches(op("layer_norm", x, y), body)
    assert matches(op("layer_norm", x, var("y", optional=True)), body) == [{"x": "%a", "y": None}]


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ({"dtype": "f32"}, {"dtype": ["int32", "float64"]}),
        ({"rank": 2}, {"rank": 1}),
        ({"shape": [None, 3]}, {"shape": [None, 2]}),
        ({"uses": 1}, {"uses": 2}),
        ({"test": lambda value: value.size == 6}, {"test": lambda value: value.size == 5}),
    ],
)
def test_constraints(holds, fails):
    for make in (lambda c: op("exp", var("x", **c)), lambda c: op("exp", x).where(**c)):
        assert matches(make(holds), "%r = exp(%a)")
        assert not matches(make(fails), "%r = exp(%a)")


def test_const_sees_through_the_encoding():
    stacked = """
        %three = full(shape=[], value=3, dtype="int64")
        %two = full(shape=[], value=2, dtype="int64")
        %shape = stack([%three, %two])
        %r = reshape(%a, %shape)"""
    for body in ("%r = reshape(%a, shape=[3,2])", stacked):
        assert matches(op("reshape", shape=const("s")), body) == [{"s": (3, 2)}]
    assert matches(op("transpose", perm=const("s")), "%r = transpose(%a, perm=[1,0])") == [
        {"s": (1, 0)}
    ]


def test_constant_values_compare_at_their_stored_precision():
    body = "%r = scale(%a, scale=0.1, bias=0.3)"
    assert matches(op("scale", x, 0.1, bias=0.3), body)
    assert not matches(op("scale", x, 0.1001), body)
    assert not matches(op("scale", x, bias=0), body)
    assert not matches(op("scale", x, const(test=lambda factor: factor > 1)), body)


def test_a_tensor_equals_a_number_only_in_every_element():
    body = '%w = parameter(name="w", values={}) : f32[3]\n%r = subtract(%a, %w)'
    assert matches(op("subtract", x, 2), body.format("[2,2,2]"))
    assert not matches(op("subtract", x, 2), body.format("[2,2,3]"))
    assert matches(op("subtract", x, [2, 2, 3]), body.format("[2,2,3]"))


def test_a_constant_that_was_written_is_no_constant():
    body = "%c = full(shape=[3], value=2)\n%d = exp_(%c)\n%r = subtract(%a, %c)"
    assert not matches(op("subtract", x, const()), body)


def test_lists_match_through_combine():
    body = "%t = tanh(%b)\n%r = concat([%a, %t], axis=0)"
    assert matches(op("concat", [x, op("tanh", y)]), body) == [{"x": "%a", "y": "%b"}]
    assert not matches(op("concat", [x]), body)
    assert matches(op("concat", var("parts")), body) == [{"parts": ("%a", "%t")}]


def test_one_result_of_several():
    body = "%values, %indices = topk(%a, k=2)\n%r = abs(%indices)"
    assert matches(op("abs", op("topk", x).result(1)), body)
    assert not matches(op("abs", op("topk", x)), body)


def test_a_member_of_a_list_result():
    body = "%p, %q = split_with_num(%a, axis=0, num=2)\n%r = exp(%q)"
    assert matches(op("exp", op("split_with_num", x).result(1)), body) == [{"x": "%a"}]
    assert not matches(op("exp", op("split_with_num", x).result(0)), body)


def test_a_chain_is_tried_longest_first():
    pattern = op("exp", chain(["relu", "tanh"], x, at_least=2).named("links"))
    found = matches(pattern, "%p = relu(%a)\n%q = tanh(%p)\n%s = relu(%q)\n%r = exp(%s)")
    assert found == [
        {"links": ("relu", "tanh", "relu"), "x": "%a"},
        {"links": ("tanh", "relu"), "x": "%p"},
    ]


def test_several_roots_are_found_from_either():
    body = "%p = sin(%a)\n%other = cos(%b)\n%q = cos(%a)\n%r = add_n([%p, %q, %other])"
    found = matches(op("sin", x).bind("s"), body, op("cos", x).bind("c"))
    assert found == [{"s": "%p", "x": "%a", "c": "%q"}] * 2


def test_an_op_with_regions():
    body = "%s = sum(%a)\n%c = isnan(%s)\n%r = if(%c) { yield(%a) } else { yield(%b) }"
    assert matches(op("if", op("isnan", x)).named("branch"), body) == [{"branch": "if", "x": "%s"}]


def test_any_op():
    assert matches(op("exp", any_op().named("f")), "%t = tanh(%a)\n%r = exp(%t)") == [{"f": "tanh"}]


def test_batch_norm_matches_its_in_place_variant_only_in_inference():
    body = """
        %m = parameter(name="m", values=1) : f32[3]
        %r = batch_norm_(%a, %m, %m, %m, %m, is_test={}, trainable_statistics=false)"""
    assert matches(op("batch_norm", x), body.format("true"))
    assert not matches(op("batch_norm", x), body.format("false"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: op("transpos", x), "did you mean 'transpose'"),
        (lambda: op("transpose", x, prem=const("p")), "did you mean 'perm'"),
        (lambda: op("transpose", x, const("p")), "attributes go by name"),
        (lambda: op("transpose", x, perm="abc"), "can never be 'abc'"),
        (lambda: op("transpose", x, perm=op("relu")), "is a constant"),
        (lambda: op("relu", "x"), "name an operand with var()"),
        (lambda: op("relu", None), "never absent"),
        (lambda: op("relu", [x]), "is not a list"),
        (lambda: op("relu", x, x=y), "twice"),
        (lambda: var("x", dtyp="f32"), "did you mean 'dtype'"),
        (lambda: var("x", dtype="flaot32"), "did you mean 'float32'"),
        (lambda: rule(x), "must be an op"),
        (lambda: rule(lambda b: None), "needs a pattern"),
        (lambda: rule(op("sin", x), op("cos", y)), "shares no variable"),
        (lambda: rule(op("relu", var("inner")))(lambda b, iner: None), "did you mean 'inner'"),
        (lambda: rule(op("relu", x))(lambda x: None), "must be the builder"),
    ],
)
def test_a_mistake_is_an_error_when_the_pattern_is_made(make, message):
    with pytest.raises(PatternError, match=re.escape(message)):
        make()
