import json
from contextlib import nullcontext

import pytest

import rewrite
from rewrite.analysis.views import describe_hazard, find_hazards, raise_on_hazards
from rewrite.ir import Names
from tests.support.corpus import cases
from tests.support.view_programs import PROLOGUE, agree, loop, random_view_program, run_all

VIEW = "%view = transpose(%base, perm=[1,0])"


def row(i, of="%base"):
    return f"slice({of}, [{i}], [{i + 1}], axes=[0], decrease_axis=[0])"


def verdict(text):
    hazards = find_hazards(rewrite.parse(PROLOGUE + text))
    return [hazard.certain for hazard in hazards]


@pytest.mark.parametrize("folder", cases("views"))
def test_both_verdicts_on_measured_cases(folder):
    case, program = json.loads((folder / "case.json").read_text()), rewrite.load(folder)
    assert bool(find_hazards(program)) == case["diverges"]
    assert bool(find_hazards(program, like_paddle=True)) == case["paddle_check"]


@pytest.mark.parametrize("folder", cases("exported", "published", "control_flow"))
def test_models_have_no_hazard(folder):
    assert find_hazards(rewrite.load(folder, require_weights=False)) == []


@pytest.mark.parametrize("options", [{}, {"dynamic": True}], ids=["fixed", "dynamic"])
def test_whenever_the_runs_differ_there_is_a_finding(options):
    differing = 0
    for seed in range(100):
        program, feeds = random_view_program(seed, **options)
        if not agree(run_all(program, feeds), run_all(program, feeds, eager=True)):
            differing += 1
            assert find_hazards(program), f"seed {seed}"
    assert differing > 30


def test_straight_code_has_a_finding_only_when_the_runs_differ():
    for seed in range(0, 400, 4):
        program, feeds = random_view_program(seed, control_flow=False)
        same = agree(run_all(program, feeds), run_all(program, feeds, eager=True))
        assert bool(find_hazards(program)) != same, f"seed {seed}"


CERTAIN = {
    "the base is written": f"{VIEW} exp_(%base) fetch(%view)",
    "the view is written": f"{VIEW} exp_(%view) fetch(%base)",
    "a later view of the stale base": f"%a = {row(0)} exp_(%a) %b = {row(0)} fetch(%b)",
    "index -1": f"%a = {row(-1)} %b = {row(2)} exp_(%a) fetch(%b)",
    "a piece": f"%a, %b, %d = unbind(%base) %e = {row(1)} exp_(%b) fetch(%e)",
    "a list made before the write": (
        f"{VIEW} %l = combine(%view, %view) exp_(%base) %y = concat(%l) fetch(%y)"
    ),
    "a reshape that copies reads": f"{VIEW} exp_(%base) %y = reshape(%view, [12]) fetch(%y)",
    "the read feeds a write": f"{VIEW} exp_(%view) %z = sin(%x) add_(%z, %base) fetch(%z)",
    "a shape that depends on contents": (
        f"{VIEW} exp_(%base) %i = nonzero(%view) %y = shape(%i) fetch(%y)"
    ),
    "a part is overwritten": (
        f"%a = {row(0)} exp_(%a) "
        "set_value_(%base, [1], [2], [1], axes=[0], values=[1]) fetch(%base)"
    ),
    "the next iteration": f"{VIEW} %s = sin(%view) "
    + loop("add_(%s, %view) exp_(%base)")
    + "fetch(%s)",
    "the other branch, next time": f"{VIEW} %s = sin(%view) "
    + loop("if(%c) { exp_(%base) } else { add_(%s, %view) }")
    + "fetch(%s)",
}
NONE = {
    "a later view of another row": f"%a = {row(0)} exp_(%a) %b = {row(1)} fetch(%b)",
    "another piece": f"%a, %b, %d = unbind(%base) %e = {row(0)} exp_(%b) fetch(%e)",
    "off the diagonal": (
        "%d = diagonal(%base, offset=1) %one = full(value=1) : f32[3] "
        "fill_diagonal_tensor_(%base, %one) fetch(%d)"
    ),
    "real and imaginary parts": (
        "%z = complex(%x, %x) %re = real(%z) %im = imag(%z) exp_(%re) fetch(%im)"
    ),
    "an empty view": "%e = slice(%base, [2], [2], axes=[0]) exp_(%base) fetch(%e)",
    "only the shape": f"{VIEW} exp_(%base) %y = shape(%view) fetch(%y)",
    "only a dynamic shape": (
        "%v = transpose(%open, perm=[1,0]) exp_(%open) %e = sin(%v) %y = shape(%e) fetch(%y)"
    ),
    "the read feeds a dead write": (
        f"{VIEW} exp_(%view) %z = sin(%x) %y = cos(%z) add_(%z, %base) fetch(%y)"
    ),
    "the view is put back": (
        f"%a = {row(0)} exp_(%a) "
        "set_value_with_tensor_(%base, %a, [0], [1], [1], axes=[0], decrease_axes=[0]) "
        "fetch(%base, %a)"
    ),
    "all is overwritten": f"{VIEW} exp_(%view) fill_(%base, 1) fetch(%base)",
    "a wider part is overwritten": (
        f"%a = {row(0)} exp_(%a) "
        "set_value_(%base, [0], [2], [1], axes=[0], values=[1]) fetch(%base)"
    ),
    "the output comes first": f"{VIEW} fetch(%view) exp_(%base) fetch(%base)",
    "exclusive branches": (
        f"{VIEW} %s = sin(%view) if(%c) {{ exp_(%base) }} else {{ add_(%s, %view) }} fetch(%s)"
    ),
    "a view made anew in each iteration": "%s = full(value=0) : f32[4,3] "
    + loop(f"{VIEW} add_(%s, %view) exp_(%base)")
    + "fetch(%s)",
    "a buffer made anew in each iteration": "%s = sin(%x) %first = cos(%x) "
    + loop("%b = tan(%x) %v = transpose(%b, perm=[0,1]) exp_(%v) add_(%s, %old)", "%first", "%v")
    + "fetch(%s)",
    "columns under a dynamic batch": (
        "%a = slice(%open, [0], [2], axes=[1]) %b = slice(%open, [2], [4], axes=[1]) "
        "exp_(%a) fetch(%b)"
    ),
    "an unknown index in another row": (
        f"%a = {row(0)} %b = {row(1)} %i = slice(%a, %n, [4], axes=[0]) exp_(%i) fetch(%b)"
    ),
    "an unknown op only reads": f'{VIEW} %y = "custom_op.f"(%view) : f32[3] fetch(%base, %y)',
}
POSSIBLE = {
    "an unknown index": f"%a = {row(0)} %b = slice(%base, %n, [3], axes=[0]) exp_(%a) fetch(%b)",
    "an unknown size": f"%a = {row(1, '%open')} %b = {row(-1, '%open')} exp_(%a) fetch(%b)",
    "a reshape that may copy": (
        "%t = transpose(%open, perm=[1,0]) %r = reshape(%t, [-1]) exp_(%open) fetch(%r)"
    ),
    "an unknown in-place op": f'{VIEW} %w = "pd_op.mystery_"(%view) : f32[4,3] fetch(%base)',
    "a view without a definition": '%v = "pd_op.as_strided"(%base) : f32[2] exp_(%v) fetch(%base)',
    "a view that reaches past its operand": (
        f'%a = {row(0)} %b = {row(1)} %v = "pd_op.as_strided"(%a) : f32[8] exp_(%v) fetch(%b)'
    ),
    "a scatter": (
        f"%a = {row(0)} %one = full(value=1) : f32[1,4] index_put_(%base, [%n], %one) fetch(%a)"
    ),
}


@pytest.mark.parametrize("text", CERTAIN.values(), ids=CERTAIN)
def test_a_certain_hazard(text):
    assert verdict(text) == [True]


@pytest.mark.parametrize("text", NONE.values(), ids=NONE)
def test_no_hazard(text):
    assert verdict(text) == []


@pytest.mark.parametrize("text", POSSIBLE.values(), ids=POSSIBLE)
def test_a_possible_hazard(text):
    assert verdict(text) == [False]


def test_an_overwrite_that_may_not_run_mends_nothing():
    assert verdict(f"{VIEW} exp_(%view) if(%c) {{ fill_(%base, 1) }} fetch(%base)") == [True]


def test_a_view_from_the_last_iteration_is_another_copy():
    body = "%v = transpose(%base, perm=[0,1]) fill_(%v, 1) add_(%s, %old)"
    assert verdict("%s = sin(%x) %first = cos(%x) " + loop(body, "%first", "%v") + "fetch(%s)")


def test_a_view_that_shrinks_in_a_loop_is_followed_to_an_end():
    body = "%rest = slice(%old, [1], [99], axes=[0]) exp_(%rest)"
    assert verdict(
        "%long = full(value=1) : f32[50] " + loop(body, "%long", "%rest") + "fetch(%long)"
    )


def test_among_many_live_rows_only_the_written_one_is_named():
    rows = [f"%r{i} = slice(%wide, [{i}], [{i + 1}], axes=[1])" for i in range(40)]
    write = "set_value_(%wide, [17], [19], [1], axes=[1], values=[1])"
    outputs = ", ".join(f"%r{i}" for i in range(40))
    text = f"%wide = full(value=0) : f32[3,40] {' '.join(rows)} {write} fetch({outputs})"
    assert [hazard.stale.label for hazard in find_hazards(rewrite.parse(text))] == ["r17", "r18"]


def test_many_writes_past_many_views_name_each_without_listing_every_pair():
    views = " ".join(f"%v{i} = transpose(%base, perm=[1,0])" for i in range(40))
    outputs = ", ".join(f"%v{i}" for i in range(40))
    hazards = find_hazards(
        rewrite.parse(f"{PROLOGUE} {views} {'exp_(%base) ' * 40} fetch({outputs})")
    )
    assert len({h.write for h in hazards}) == len({h.view for h in hazards}) == 40
    assert len(hazards) < 400


def test_a_finding_shows_the_users_line_and_layer():
    stack = [
        '  File "/app/net.py", line 7, in forward',
        "    y = x.T",
        '  File "/lib/paddle/tensor/linalg.py", line 9, in transpose',
        "    return op(x)",
    ]
    notes = f'@{{op_callstack={json.dumps(stack)}, struct_name="/Head/"}}'
    program = rewrite.parse(f"{PROLOGUE} {VIEW} {notes} exp_(%base) fetch(%view)")
    text = describe_hazard(find_hazards(program)[0], Names(program))
    assert text.startswith("exp_ writes %base while a view of it is still to be read")
    assert "from /app/net.py:7: y = x.T, in layer /Head/" in text
    assert "linalg.py" not in text


@pytest.mark.parametrize("like_paddle", [False, True])
def test_the_error_is_a_value_error_and_the_environment_turns_it_off(like_paddle, monkeypatch):
    program = rewrite.parse(f"{PROLOGUE} {VIEW} exp_(%base) sin_(%base) fetch(%view)")
    with pytest.raises(ValueError, match=r"(?s)exp_ writes.*sin_ writes"):
        raise_on_hazards(program, like_paddle=like_paddle)
    monkeypatch.setenv("stride_in_no_check_dy2st_diff", "1")
    assert find_hazards(program, like_paddle=like_paddle) == []


@pytest.mark.parametrize("like_paddle", [False, True])
@pytest.mark.parametrize("reads_base", [False, True])
def test_the_builder_gives_either_verdict_when_it_finishes(reads_base, like_paddle):
    b = rewrite.Builder()
    base = b.sin(b.input("x", [2, 3]))
    written = b.exp_(b.transpose(base, perm=[1, 0]))
    with pytest.raises(rewrite.ViewHazardError) if reads_base or like_paddle else nullcontext():
        b.finish(base if reads_base else written, like_paddle=like_paddle)
