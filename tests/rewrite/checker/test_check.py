import json

import numpy as np
import pytest

import rewrite
from rewrite import parse
from rewrite.checker import Checker
from rewrite.checker.comparison import compare
from rewrite.errors import UsageError
from tests.support.corpus import cases


def check(text, old="", new="", **options):
    """Check the program against itself, with `old` replaced by `new`."""
    assert old in text
    return Checker(parse(text), **options).check(parse(text.replace(old, new)))


def unary(body, type="f32[-1,4]"):
    return f'%x = data(name="x") : {type}\n{body}\nfetch(%y)'


def branching(inputs, condition):
    return f"""
        %x = data(name="x") : f32[-1,4]
        {inputs}
        {condition}
        %y = if(%c) {{
            %a = sin(%x)
            yield(%a)
        }} else {{
            %b = cos(%x)
            yield(%b)
        }}
        fetch(%y)
    """


@pytest.mark.parametrize("folder", cases("control_flow", "views"))
def test_the_corpus_is_checked_and_all_its_live_blocks_are_reached(folder):
    program = rewrite.load(folder)
    result = Checker(program).check(program.clone())
    assert result.status == "checked"
    assert result.unreached_blocks == (folder.name in ("if_constant_true", "while_never_entered"))


def test_the_original_may_be_edited_after_the_checker_is_made():
    program = parse(unary("%y = sin(%x)"))
    checker = Checker(program)
    program.replace_uses(program.outputs[0], program.inputs["x"])
    result = checker.check(program)
    assert result.status == "differs" and result.feeds["x"].shape == (2, 4)
    assert checker.check(parse(unary("%y = sin(%x)"))).status == "checked"
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["status"] == "differs"


@pytest.mark.parametrize(
    ("factor", "tolerance", "status"),
    [(2.00002, 1e-4, "checked"), (2.002, 1e-4, "differs"), (2.002, 1e-2, "checked")],
)
def test_floats_may_differ_by_the_tolerance(factor, tolerance, status):
    text = unary("%y = scale(%x, scale=2.0)")
    assert check(text, "2.0", str(factor), tolerance=tolerance).status == status


@pytest.mark.parametrize(
    ("got", "expected", "differs"),
    [
        ([np.nan, np.inf, 1.0], [np.nan, np.inf, 1.00001], False),
        ([np.nan, 1.0], [1.0, np.nan], True),
        ([-np.inf, 1.0], [np.inf, 1.0], True),
        ([np.inf, 1.0], [np.inf, 2.0], True),
        ([1e-9], [2e-9], True),
        ([1_000_001], [1_000_000], True),
        ([1 + 1j], [1 - 1j], True),
        ([1], [1.0], True),
        ([[1.0]], [1.0], True),
    ],
)
def test_comparison(got, expected, differs):
    assert bool(compare([np.array(got)], [np.array(expected)], 1e-4).difference) == differs


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_folded_batch_size_is_found(size):
    text = unary("%y = reshape(%x, shape=[-1,2,2])")
    result = check(text, "[-1,2,2]", f"[{size},2,2]")
    assert result.status == "differs" and "the new program fails" in result.summary


def test_large_inputs_are_tried():
    assert check(unary("%y = relu6(%x)"), "relu6", "relu").status == "differs"


def test_inputs_are_found_on_which_the_outputs_are_finite():
    text = unary("%l = log(%x)\n%y = sum(%l, axis=[0,1])", "f32[9,9]")
    assert check(text, "log(", "sqrt(").status == "differs"


def test_a_size_is_taken_from_the_ops_that_read_the_input():
    text = unary("%w = full(value=1) : f32[37,2]\n%y = matmul(%x, %w)", "f32[-1,-1]")
    assert "x=[2,37]" in check(text).summary


def test_indices_are_narrowed_until_they_fit():
    text = unary('%t = data(name="t") : f32[2,3]\n%y = embedding(%x, %t)', "i64[-1,-1]")
    assert check(text).status == "checked"


BRANCHES = {
    "bool": ('%c = data(name="p") : bool[1]', ""),
    "int": ('%k = data(name="k") : i64[]\n%v = full(value=41) : i64[]', "%c = equal(%k, %v)"),
    "float": ('%t = data(name="t") : f32[]\n%v = full(value=90) : f32[]', "%c = less_than(%t, %v)"),
    "data": ("%m = mean(%x)\n%v = full(value=50) : f32[]", "%c = less_than(%m, %v)"),
    "size": ("%m = numel(%x)\n%v = full(value=40) : i64[]", "%c = less_than(%m, %v)"),
}


@pytest.mark.parametrize("case", BRANCHES)
@pytest.mark.parametrize("side", ["sin", "cos"])
def test_a_fault_on_either_side_of_an_if_is_found(case, side):
    assert check(branching(*BRANCHES[case]), side, "tanh").status == "differs"


@pytest.mark.parametrize("side", ["sin", "cos"])
def test_both_sides_of_a_where_are_tried(side):
    body = '%p = data(name="p") : bool[1]\n%a = sin(%x)\n%b = cos(%x)\n%y = where(%p, %a, %b)'
    assert check(unary(body, "f32[1]"), side, "tanh").status == "differs"


def test_blocks_that_no_input_reaches_are_counted():
    result = check(branching("", "%c = full(value=1) : bool[1]"))
    assert result.unreached_blocks == 1
    assert result.notes == ["no input reached 1 of 2 blocks: the false branch of op 2"]


def test_outputs_that_ignore_the_inputs_are_noted():
    assert check(unary("%y = sin(%x)")).notes == []
    (note,) = check(unary("%y = scale(%x, scale=1e-7, bias=1.0)")).notes
    assert "output 0 hardly depends on the inputs" in note


def counting_to(limit):
    return unary(f"""
        %i0 = full(value=0) : i64[]
        %n = full(value={limit}) : i64[]
        %go = not_equal(%i0, %n)
        %last = while(%go, %i0) {{
            ^(%i)
            %next = scale(%i, bias=1.0)
            %again = not_equal(%next, %n)
            yield(%again, %next)
        }}
        %y = assign(%last)
    """, "i64[]")  # fmt: skip


def test_a_long_loop_is_given_more_iterations():
    assert check(counting_to(2500)).status == "checked"


def test_an_endless_original_is_not_checked(monkeypatch):
    monkeypatch.setattr("rewrite.checker.search.ITERATION_LIMITS", (10, 100))
    result = check(counting_to(-1))
    assert result.status == "not checked" and "has not ended after 100" in result.summary


def test_an_endless_candidate_differs():
    assert "has not ended" in check(counting_to(4), "bias=1.0", "bias=3.0").summary


def test_random_ops_draw_alike():
    assert check(unary("%y = dropout(%x, p=0.5, is_test=false)")).status == "checked"


def test_an_unknown_op_is_not_checked_unless_it_is_new():
    unknown = "custom_op.mystery(%x) : f32[-1,4]"
    result = check(unary(f"%y = {unknown}"))
    assert (result.status, result.summary) == ("not checked", "no kernel for custom_op.mystery")
    assert check(unary("%y = sin(%x)"), "sin(%x)", unknown).status == "differs"


@pytest.mark.parametrize(
    "text",
    [
        unary("%big = full(value=1) : f32[100000,100000]\n%y = sum(%big)"),
        unary("%t = transpose(%x, perm=[1,0])\n%y = add(%x, %t)", "f32[200000,1]"),
        unary("%y = sin(%x)", "f32[100000,100000]"),
    ],
)
def test_too_much_memory_is_refused_before_it_is_taken(text):
    result = check(text)
    assert result.status == "not checked" and "the check's limit is 2,000 MB" in result.summary


def test_the_memory_limit_is_on_what_is_held_at_once():
    chain = "".join(f"%v{i + 1} = sin(%v{i})\n" for i in range(10))
    start, type = f"%v0 = sin(%x)\n{chain}", "f32[10000]"
    kept = ", ".join(f"%v{i}" for i in range(11))
    assert check(unary(f"{start}%y = sin(%v10)", type), memory_limit=200_000).status == "checked"
    hoarding = unary(f"{start}%y = add_n([{kept}])", type)
    assert check(hoarding, memory_limit=200_000).status == "not checked"


def test_the_interface_may_only_gain_outputs_at_the_end():
    text = unary("%y = sin(%x)")
    assert check(text, "fetch(%y)", "fetch(%y, %x)").status == "checked"
    assert "the outputs are []" in check(text, "fetch(%y)", "").summary
    assert "the inputs are ['z']" in check(text, 'name="x"', 'name="z"').summary


def test_given_shapes_and_inputs_are_used():
    text = unary('%z = data(name="z") : f32[-1,4]\n%y = add(%x, %z)')
    assert "(x=[11,4] z=[11,4])" in check(text, shapes={"x": [11, 4]}).summary
    zeros = {"z": np.zeros((5, 4), "float32")}
    assert check(text, "add", "subtract", inputs=zeros).status == "checked"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"y": [2, 4]}}, "no input 'y'"),
        ({"shapes": {"x": [2, 5]}}, r"is f32\[-1,4\], so its shape cannot be \[2,5\]"),
        ({"shapes": {"x": [-1, 4]}}, "cannot be"),
        ({"shapes": {"x": [3, 4]}}, r"fails on the given x=\[3,4\]"),
        ({"inputs": {"x": np.zeros((2, 4))}}, "but the feed is f64"),
        ({"inputs": {"x": np.zeros((2, 4), "f4")}, "shapes": {"x": [4, 4]}}, "an array of another"),
        ({"tolerance": float("nan")}, "tolerance"),
    ],
)
def test_bad_choices_are_usage_errors(options, message):
    with pytest.raises(UsageError, match=message):
        check(unary("%y = reshape(%x, shape=[-1,8])"), **options)


def test_an_eager_original_is_compared_with_a_static_candidate():
    text = unary("%y = transpose(%x, perm=[1,0])\n%r = relu_(%x)")
    assert check(text, eager=True).status == "differs"
    assert check(text, "fetch(%y)", "%z = relu(%y)\nfetch(%z)", eager=True).status == "checked"


def test_a_difference_in_a_chaotic_program_is_refused_and_explained():
    text = unary("%s = scale(%x, scale=3000000.0)\n%y = sin(%s)")
    result = check(text, "3000000.0", "3000000.25")
    assert result.status == "differs" and "may be rounding" in result.notes[0]


# Near ties: the rewrite changes %nudge, which is added to the scores.


def with_nudge(decision, scores, nudge, old="", new=""):
    scores = np.array(scores, "float32")
    text = f"""
        %x = data(name="x") : f32[{scores.size}]
        %boxes = data(name="boxes") : f32[{scores.size}]
        %first = arange(0, {scores.size}, 1, dtype="float32") : f32[{scores.size}]
        %nudge = scale(%first, scale=0.0)
        %scores = add(%x, %nudge)
        {decision}
        fetch(%y)
    """
    rewritten = text.replace("scale=0.0", f"scale={nudge}").replace(old, new)
    return Checker(parse(text), inputs={"x": scores}).check(parse(rewritten))


ARGMAX = "%y = argmax(%scores, axis=0)"
TOP_BOXES = "%v, %i = topk(%scores, k=2)\n%y = gather(%boxes, %i, axis=0)"
FLOOR = "%y = floor(%scores)"
NEAR_TIE = [0.9, 0.8999999, 0.1, 0.2]


@pytest.mark.parametrize(
    ("decision", "scores"),
    [(ARGMAX, NEAR_TIE), (TOP_BOXES, NEAR_TIE), (FLOOR, [0.5, 0.9999999, *[3.5] * 100])],
)
def test_rounding_that_flips_a_near_tie_is_forgiven_with_a_note(decision, scores):
    result = with_nudge(decision, scores, 3e-7)
    assert result.status == "checked" and any("near ties" in note for note in result.notes)


@pytest.mark.parametrize(
    ("decision", "scores", "nudge", "old", "new"),
    [
        (ARGMAX, [0.9, 0.89, 0.1, 0.2], 0.02, "", ""),
        (ARGMAX, [0.9, 0.89, -1e9, 0.2], 0.02, "", ""),
        (ARGMAX, [1000.9, 1000.89, 1000.1, 1000.2], 0.02, "", ""),
        (TOP_BOXES, NEAR_TIE, 3e-7, "k=2", "k=2, largest=false"),
        (TOP_BOXES, NEAR_TIE, 3e-7, "gather(%boxes", "gather(%x"),
        (FLOOR, [1.0, 2.0, 3.0], -3e-7, "", ""),
    ],
    ids=["no tie", "mask", "offset", "wrong attribute", "fault after the tie", "whole numbers"],
)
def test_a_wrong_rewrite_does_not_pass_as_a_near_tie(decision, scores, nudge, old, new):
    assert with_nudge(decision, scores, nudge, old, new).status == "differs"
