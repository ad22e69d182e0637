"""A target's faults protect the result from any rule, and a plug-in can register a target."""

import json

import pytest

import passes
import rewrite
from rewrite import op, program_pass, rule, var
from rewrite.analysis import Memory
from rewrite.errors import RefusedError
from rewrite.patterns import Fault, fault
from rewrite.pipeline import Explainer, Target

X = '%x = data(name="x") : f32[3] '
SPELLED_OUT = X + "%s = multiply(%x, %x) %y = tanh(%s) fetch(%y)"
FAULTY = op("tanh", op("square", var("x")).where(uses=1))


@rule(op("multiply", var("x"), var("x")))
def use_square(b, x):
    return b.square(x)


@program_pass("use-square-by-hand")
def use_square_by_hand(program):
    for each in program.walk():
        if each.short_name == "multiply":
            program.replace_uses(
                each.result, rewrite.Builder(program, each).square(each.operand(0))
            )
            program.erase(each)


@fault("tanh-of-square", FAULTY, "the chip fuses them")
def spell_out(b, x):
    return b.tanh(b.multiply(x, x))


CHIP = Target("chip", faults=(spell_out,))


def names(program):
    return [each.short_name for each in program.walk()[1:-1]]


@pytest.mark.parametrize("check", [True, False])
def test_a_rule_that_would_add_a_fault_is_refused_and_told_why(check):
    program, explainer = rewrite.parse(SPELLED_OUT), Explainer(use_square)
    report = passes.optimize(program, [use_square], check, target=CHIP, observers=[explainer])
    assert (report.rewrites, names(program)) == ({}, ["multiply", "tanh"])
    assert "avoids the fault tanh-of-square: the chip fuses them" in str(explainer)


def test_the_same_rule_fires_where_it_adds_no_fault():
    program = rewrite.parse(SPELLED_OUT.replace("tanh", "sin"))
    assert passes.optimize(program, [use_square], target=CHIP).rewrites == {"use_square": 1}


def test_a_fault_is_seen_when_a_value_only_loses_a_reader():
    @rule(op("subtract", var("s"), var("s")))
    def cancel(b, s):
        return b.full(shape=[3], value=0.0, dtype="float32")

    text = X + "%s = square(%x) %y = tanh(%s) %z = subtract(%s, %s) fetch(%y) fetch(%z)"
    assert not passes.optimize(rewrite.parse(text), [cancel], target=CHIP).rewrites


def test_a_rule_may_rewrite_around_a_fault_that_was_there():
    @rule(op("abs", var("x")))
    def drop_abs(b, x):
        return x

    program = rewrite.parse(X + "%a = abs(%x) %s = square(%a) %y = tanh(%s) fetch(%y)")
    passes.optimize(program, [drop_abs], target=Target("chip", tolerated=(spell_out,)))
    assert names(program) == ["square", "tanh"]


def test_what_a_function_pass_adds_is_mended_at_the_end():
    program = rewrite.parse(SPELLED_OUT)
    report = passes.optimize(program, [use_square_by_hand], target=CHIP)
    assert (report.rewrites, names(program)) == ({"spell_out": 1}, ["multiply", "tanh"])


def test_without_a_remedy_it_is_a_warning_or_in_strict_mode_an_error():
    target = Target("chip", faults=(Fault("tanh-of-square", FAULTY, "the chip fuses them"),))
    report = passes.optimize(rewrite.parse(SPELLED_OUT), [use_square_by_hand], target=target)
    assert "tanh-of-square" in report.warnings[0][1]
    with pytest.raises(RefusedError, match="the chip fuses them"):
        passes.optimize(
            rewrite.parse(SPELLED_OUT), [use_square_by_hand], target=target, strict=True
        )


PLUGIN = """
from rewrite import op, var
from rewrite.patterns import fault
from rewrite.pipeline import Target

@fault("no-square", op("square", var("x")), "the chip has no square")
def multiply_instead(b, x):
    return b.multiply(x, x)

CHIP = Target("chip", faults=(multiply_instead,))
"""


def test_a_plug_ins_fault_gives_the_warning_and_the_last_pass(pirw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chip.py").write_text(PLUGIN)
    rewrite.save(rewrite.parse(X + "%y = square(%x) fetch(%y)"), "m.json")
    checked = pirw("check", "m.json", "--plugin", "chip.py", "--json")
    (finding,) = json.loads(checked.stdout)["findings"]
    assert finding["command"] == "pirw optimize --target chip m.json -o OUT"
    done = pirw("optimize", "--target", "chip", "m.json", "-o", "out.json", "--plugin", "chip.py")
    assert (done.stderr, names(rewrite.load("out.json"))) == ("", ["multiply"])


def test_a_transient_fault_is_let_in_and_mended_last():
    passing = fault("tanh-of-square", FAULTY, "the chip fuses them", transient=True)
    target = Target("chip", faults=(passing(spell_out.remedy.function),))
    report = passes.optimize(rewrite.parse(SPELLED_OUT), [use_square], target=target)
    assert report.rewrites == {"use_square": 1, "spell_out": 1}


def test_a_fatal_fault_may_be_added_only_where_there_is_one_already():
    stops = Fault("tanh-of-square", FAULTY, "it stops", fatal=lambda p: bool(stops.find(p)))
    target = Target("chip", tolerated=(stops,))
    lost = SPELLED_OUT + " %q = square(%y) %z = tanh(%q) fetch(%z)"
    for text, rewrites in ((SPELLED_OUT, {}), (lost, {"use_square": 1})):
        assert (
            passes.optimize(rewrite.parse(text), [use_square], target=target).rewrites == rewrites
        )


def test_a_fault_that_is_fatal_only_at_times_is_not_added():
    unsure = Fault("tanh-of-square", FAULTY, "it may stop", fatal=lambda _: False)
    program = rewrite.parse(SPELLED_OUT + " %q = square(%y) %z = tanh(%q) fetch(%z)")
    target = Target("chip", tolerated=(unsure,))
    assert not passes.optimize(program, [use_square], target=target).rewrites


def test_a_refused_rewrite_of_a_branch_is_not_tried_again():
    tries = []

    @rule(op("if"))
    def square_in_branch(b, root):
        tries.append(root)
        assert len(tries) < 9
        product = root.blocks[0].first
        with b.at(product):
            b.program.replace_uses(product.result, b.square(product.operand(0)))
        return True

    program = rewrite.parse(f"""{X} %p = data(name="p") : bool[1]
        %y = if(%p) {{ %s = multiply(%x, %x) %t = tanh(%s) yield(%t) }} else {{ yield(%x) }}
        fetch(%y)""")
    assert not passes.optimize(program, [square_in_branch], target=CHIP).rewrites
    assert len(tries) == 1


@pytest.mark.parametrize("needs", [("square",), lambda _, names: "pd_op.square" in names])
def test_a_fault_is_seen_when_the_op_that_it_needs_first_appears(needs):
    target = Target("chip", tolerated=(Fault("tanh-of-square", FAULTY, "it stops", needs=needs),))
    assert not passes.optimize(rewrite.parse(SPELLED_OUT), [use_square], target=target).rewrites


def test_a_fault_is_seen_when_an_edit_in_place_takes_one_of_many_readers():
    @rule(op("subtract", var("x"), op("square")))
    def read_twice(b, root, x):
        b.program.set_operand(root, 1, x)
        return True

    target = Target("chip", tolerated=(Fault("two", op("square").where(uses=2), "it stops"),))
    text = X + "%s = square(%x) %y = subtract(%x, %s) %a = sin(%s) %b = cos(%s) fetch(%y, %a, %b)"
    assert not passes.optimize(rewrite.parse(text), [read_twice], False, target=target).rewrites


def test_a_fault_that_needs_a_write_is_seen_after_a_rule_has_declined_one():
    @rule(op("sin", var("x")))
    def try_a_write(b, x):
        b.relu_(b.assign(x))
        return b.decline("it only tried")

    @rule(op("cos", var("x")))
    def copy_instead(b, x):
        return b.assign(x)

    @rule(op("relu", var("x")))
    def in_place(b, x):
        return b.relu_(b.assign(x))

    write = Fault("write", op("relu_"), "it stops", needs=lambda p, _: Memory.of(p).has_writers)
    program = rewrite.parse(X + "%s = sin(%x) %c = cos(%s) %y = relu(%c) fetch(%y)")
    target = Target("chip", tolerated=(write,))
    passes.optimize(program, [try_a_write, copy_instead, in_place], False, target=target)
    assert names(program) == ["sin", "assign", "relu"]
