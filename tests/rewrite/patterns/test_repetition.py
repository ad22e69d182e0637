"""Lists of any length, all readers of a value, and values that a rule reaches by hand."""

import pytest

import rewrite
from rewrite import const, each, op, rule, var
from rewrite.errors import PatternError
from rewrite.pipeline import Explainer, run_passes
from rewrite.testing import assert_rewrites, assert_unchanged

X = '%x = data(name="x") : f32[2,3] %t = tanh(%x) '
x = var("x")


@rule(op("concat", each(op("relu", var("xs")), at_least=2), const("axis")))
def one_relu(b, xs, axis):
    return b.relu(b.concat(xs, axis))


def test_every_member_must_match():
    start = X + "%s = sin(%x) %a = relu(%x) %b = relu(%t) "
    assert_rewrites(
        one_relu,
        start + "%c = relu(%s) %y = concat([%a, %b, %c], 1) fetch(%y)",
        X + "%s = sin(%x) %c = concat([%x, %t, %s], 1) %y = relu(%c) fetch(%y)",
    )
    assert_unchanged(one_relu, start + "%y = concat([%a, %b, %s], 1) fetch(%y)", because="from sin")
    assert_unchanged(one_relu, start + "%y = concat([%a], 1) fetch(%y)", because="2 or more")
    written = start + "%w = exp_(%t) %y = concat([%a, %b], 1) fetch(%y, %w)"
    assert_unchanged(one_relu, written, because="exp_ writes %t")


def test_a_name_that_is_also_outside_is_one_value_for_all_members():
    @rule(op("add", x, op("add_n", each(op("abs", x).named("terms")))))
    def count_terms(b, x, terms):
        return x + b.abs(x) * len(terms)

    text = X + "%a = abs(%x) %b = abs(%{}) %s = add_n([%a, %b]) %y = add(%x, %s) fetch(%y)"
    assert_rewrites(count_terms, text.format("x"))
    assert_unchanged(count_terms, text.format("t"), because="two different things")


@rule(op("scale", x, -1, bias=0).read_by(op(["cos", "abs"]).named("readers")))
def even_readers(b, x, readers):
    return {reader: b.rebuild(reader, x=x) for reader in readers}


def test_all_readers_are_replaced_at_once():
    start = X + "%n = scale(%t, -1) %a = cos(%n) "
    after = X + "%a = cos(%t) %b = abs(%t) fetch(%a, %b)"
    assert_rewrites(even_readers, start + "%b = abs(%n) fetch(%a, %b)", after)
    assert_unchanged(even_readers, start + "%b = sin(%n) fetch(%a, %b)", because="sin")
    written = start + "%w = exp_(%n) %b = abs(%n) fetch(%a, %b)"
    assert_unchanged(even_readers, written, because="exp_")


def test_a_readers_replacement_must_not_read_what_was_written_since_the_root():
    @rule(op("scale", x, -1, bias=0).read_by(op("cos").named("readers")))
    def at_the_reader(b, x, readers):
        with b.at(readers[0]):
            return {readers[0]: b.cos(x)}

    text = X + "%n = scale(%t, -1) %w = exp_(%t) %y = cos(%n) fetch(%y, %w)"
    assert_unchanged(at_the_reader, text, because="exp_ writes %t")


def test_a_rule_that_looks_at_readers_is_tried_again_when_one_changes():
    @rule(op("relu", x))
    def from_the_end(b, root, x):
        if all(user.short_name in ("fetch", "maximum") for user in root.result.users):
            return b.maximum(x, 0)
        return b.decline("another relu reads it")

    relus = " ".join(f"%v{i + 1} = relu(%v{i})" for i in range(80))
    result = assert_rewrites(from_the_end, f"{X} %v0 = sin(%t) {relus} fetch(%v80)")
    assert "relu" not in rewrite.format_program(result)


@rule(op("abs", var("v")))
def by_hand(b, v):
    return b.abs(v.op.operand(0)) if v.op.short_name == "scale" else None


@rule(op("scale", var("v"), -1))
def returned_by_hand(b, v):
    return v.op.operand(0) if v.op.short_name == "scale" else None


@pytest.mark.parametrize(
    ("the_rule", "root"), [(by_hand, "abs(%n)"), (returned_by_hand, "scale(%n, -1)")]
)
@pytest.mark.parametrize("written", ["t", "n"])
def test_the_write_guard_covers_what_a_rule_reaches_by_hand(the_rule, root, written):
    start, end = X + "%n = scale(%t, -1) ", f"%y = {root} fetch(%y, %w)"
    assert_unchanged(the_rule, f"{start} %w = exp_(%{written}) {end}", because=f"writes %{written}")
    assert_rewrites(the_rule, f"{start} %s = sin(%x) %w = exp_(%s) {end}")


@pytest.mark.parametrize(
    "make",
    [
        lambda: op("concat", [x, ...]),
        lambda: op("add", x, ...),
        lambda: op("transpose", x, perm=[0, ...]),
        lambda: var(shape=[..., 3]),
    ],
)
def test_an_ellipsis_is_refused(make):
    with pytest.raises(PatternError, match="is no pattern"):
        make()


@pytest.mark.parametrize(
    ("pattern", "call", "matches"),
    [
        (op("softmax", axis=1), "softmax(%t, axis=-1)", True),
        (op("softmax", axis=-2), "softmax(%t, axis=0)", True),
        (op("softmax", axis=3), "softmax(%t, axis=-1)", False),
        (op("sum", axis=[1]), "sum(%t, [-1])", True),
        (op("concat", axis=-1), "concat([%t, %x], 1)", True),
        (op("stack", axis=2), "stack([%t, %x], axis=-1)", True),
        (op("stack", axis=1), "stack([%t, %x], axis=-1)", False),
    ],
)
def test_an_axis_matches_from_either_end(pattern, call, matches):
    seen = []
    spy = rule(pattern)(lambda b, root: seen.append(root))
    assert_unchanged(spy, f"{X} %y = {call} fetch(%y)")
    assert bool(seen) == matches


def test_explain_names_the_op_the_attribute_and_both_values():
    never = rule(op("relu", op("softmax", x, axis=0)))(lambda b, x: x)
    explainer = Explainer(never)
    program = rewrite.parse(X + "%s = softmax(%t, axis=-1) %y = relu(%s) fetch(%y)")
    run_passes(program, [rewrite.rule_pass("p", never)], observers=[explainer])
    assert "stopped at op 2 (softmax): its axis is -1, but the pattern wants 0" in str(explainer)
