import numpy as np
import pytest

import passes
import rewrite
from passes.fix_ups import LOADABLE
from passes.views import detect_views
from passes.views.cover import smallest_cover
from rewrite.analysis import Memory
from rewrite.analysis.views import find_hazards
from rewrite.errors import RefusedError, ViewHazardError
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle
from tests.support.view_programs import (
    FEEDS,
    PROLOGUE,
    agree,
    loop,
    random_view_program,
    run_all,
)

PROPAGATE, ISOLATE = "propagate-view-writes", "isolate-views"
VIEW = "%view = transpose(%base, perm=[1,0])"
HAZARD = f"{VIEW} exp_(%view) fetch(%base)"


def after(program, pipeline):
    result = program.clone()
    passes.optimize(result, pipeline, check=False)
    return result


def copies_in(program):
    return sum(op.short_name == "assign" for op in program.walk())


@needs_paddle
@pytest.mark.parametrize("folder", cases("views"))
def test_paddle_computes_the_eager_or_the_old_results(folder):
    program = rewrite.load(folder)
    for feeds, expected in input_sets(folder, "eager"):
        assert_close(rewrite.Evaluator(program, eager=True)(feeds), expected)
    for name, outputs in ((PROPAGATE, "eager"), (ISOLATE, "expected")):
        repaired = after(program, [name])
        assert find_hazards(repaired) == find_hazards(after(repaired, None)) == []
        if not find_hazards(program):
            assert rewrite.format_program(repaired) == rewrite.format_program(program)
            continue
        for feeds, expected in input_sets(folder, outputs):
            assert_close(run_in_paddle(repaired, feeds), expected)


def test_random_programs_are_repaired_and_optimizing_adds_no_hazard():
    repaired = refused = 0
    for seed in range(60):
        program, feeds = random_view_program(seed, dynamic=seed % 4 == 3)
        isolated = after(program, [ISOLATE])
        assert agree(run_all(isolated, feeds), run_all(program, feeds)), f"seed {seed}"
        assert find_hazards(isolated) == find_hazards(after(isolated, None)) == [], f"seed {seed}"
        try:
            propagated = after(program, [PROPAGATE])
        except RefusedError:
            refused += 1
            continue
        repaired += bool(find_hazards(program))
        eager = run_all(program, feeds, eager=True)
        assert agree(run_all(propagated, feeds), eager), f"seed {seed}"
        assert find_hazards(propagated) == [], f"seed {seed}"
    assert repaired > 4 * refused


PROPAGATED = {
    "a diagonal": "%d = diagonal(%base, offset=1) exp_(%d) fetch(%base)",
    "an imaginary part": "%z = complex(%x, %base) %i = imag(%z) exp_(%i) fetch(%z)",
    "a view of a renamed tensor": (
        "%r = reshape_(%base, [2,6]) %v = transpose(%r, perm=[1,0]) exp_(%v) fetch(%base, %r)"
    ),
    "an index that changes later": (
        "%i = assign(%n) %v = slice(%base, %i, [3], axes=[0]) "
        "increment_(%i, value=-1) exp_(%v) fetch(%base, %i)"
    ),
    "index -1": (
        "%v = slice(%base, [-1], [0], axes=[0], infer_flags=[-1], decrease_axis=[0]) "
        "exp_(%v) fetch(%base)"
    ),
    "a whole list of pieces": (
        "%l = unbind(%base) : vec<f32[4], f32[4], f32[4]> exp_(%base) %y = stack(%l) fetch(%y)"
    ),
    "a dynamic batch": "%v = reshape(%open, [-1]) exp_(%v) fetch(%open)",
    "a view of either tensor": (
        "%other = sin(%x) %v = if(%c) { %a = transpose(%base, perm=[1,0]) "
        "yield(%a) } else { %b = transpose(%other, perm=[1,0]) yield(%b) } exp_(%v) "
        "fetch(%base, %other)"
    ),
    "a view that shrinks in a loop": "%flat = reshape(%open, [-1]) "
    + loop("%rest = slice(%old, [2], [99], axes=[0]) scale_(%rest, 2)", "%flat", "%rest")
    + "fetch(%open)",
    "a write two regions deep": f"{VIEW} "
    + loop("if(%c) { scale_(%view, 2) }")
    + "%y = sin(%base) fetch(%y)",
}


@needs_paddle
@pytest.mark.parametrize("text", PROPAGATED.values(), ids=PROPAGATED)
def test_paddle_gives_the_eager_results_after_propagating(text):
    program = rewrite.parse(PROLOGUE + text)
    eager = run_all(program, FEEDS, eager=True)
    assert not agree(eager, run_all(program, FEEDS))
    repaired = after(program, [PROPAGATE])
    assert_close([output for feeds in FEEDS for output in run_in_paddle(repaired, feeds)], eager)


REFUSED = {
    "only a run can tell": (
        "%t = transpose(%open, perm=[1,0]) %r = reshape(%t, [-1]) exp_(%r) fetch(%open)"
    ),
    "as_strided is unknown": '%v = "pd_op.as_strided"(%base) : f32[2] exp_(%v) fetch(%base)',
    "may change the shape": f"{VIEW} assign_out_(%open, %base) fetch(%view)",
    "share memory made inside": (
        "%a, %b = if(%c) { %t = sin(%x) %v = transpose(%t, perm=[0,1]) "
        "yield(%t, %v) } else { yield(%x, %base) } exp_(%a) fetch(%b)"
    ),
    "made by real passes through": (
        "%z = complex(%x, %x) %v = if(%c) { %r = real(%z) "
        "yield(%r) } else { yield(%base) } exp_(%v) fetch(%z)"
    ),
    "reshape_ copies in eager mode": f"{VIEW} %r = reshape_(%view, [12]) exp_(%r) fetch(%base)",
}


@pytest.mark.parametrize(("reason", "text"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_propagated_is_refused_and_left_alone(reason, text):
    program = rewrite.parse(PROLOGUE + text)
    before = rewrite.format_program(program)
    with pytest.raises(RefusedError, match=reason):
        passes.optimize(program, [PROPAGATE], check=False)
    assert [op.name for op in program.walk()] == [op.name for op in rewrite.parse(before).walk()]


def test_a_refusal_exits_1_and_writes_nothing(pirw, tmp_path):
    rewrite.save(rewrite.parse(PROLOGUE + REFUSED["only a run can tell"]), tmp_path / "in.json")
    result = pirw(
        "optimize", tmp_path / "in.json", "-o", tmp_path / "out.json", "--passes", PROPAGATE
    )
    assert result.exit_code == 1
    assert "reshape is a view or a copy" in result.stderr
    assert not (tmp_path / "out.json").exists()


def rows(*numbers):
    return " ".join(f"%r{i} = slice(%base, [{i}], [{i + 1}], axes=[0])" for i in numbers)


FEWEST = {
    "one view, three writes": (1, f"{VIEW} exp_(%base) sin_(%base) cos_(%base) fetch(%view)"),
    "three views, one write": (1, f"{rows(0, 1, 2)} exp_(%base) fetch(%r0, %r1, %r2, %base)"),
    "a chain": (
        1,
        (f"{VIEW} %a = unsqueeze(%view, [0]) %b = unsqueeze(%view, [1]) exp_(%base) fetch(%a, %b)"),
    ),
    "rows written in turn": (1, f"{rows(0)} exp_(%r0) {rows(1)} exp_(%r1) fetch(%base, %r0, %r1)"),
    "a harmless write between the views": (
        1,
        (
            f"{rows(0)} set_value_(%base, [1], [2], [1], axes=[0], values=[5]) {rows(1)} "
            "exp_(%base) fetch(%r0, %r1, %base)"
        ),
    ),
    "a view before each write": (
        2,
        f"{rows(0)} exp_(%base) {rows(1)} exp_(%base) fetch(%r0, %r1, %base)",
    ),
    "pieces": (1, "%a, %b, %d = unbind(%base) exp_(%a) exp_(%b) fetch(%base, %a, %b)"),
    "two that overlap, both written": (
        2,
        f"{VIEW} {rows(0)} exp_(%view) exp_(%r0) fetch(%base, %view, %r0)",
    ),
}


@pytest.mark.parametrize(("count", "text"), FEWEST.values(), ids=FEWEST)
def test_isolating_takes_the_fewest_copies(count, text):
    program = rewrite.parse(PROLOGUE + text)
    # Without a target's faults, whose remedies may add copies of their own.
    passes.optimize(isolated := program.clone(), [ISOLATE], check=False, target=LOADABLE)
    assert copies_in(isolated) == count
    assert find_hazards(isolated) == []
    assert agree(run_all(isolated, FEEDS, eager=True), run_all(program, FEEDS))


def test_a_parameter_keeps_its_write_for_the_next_run():
    text = (
        '%base = parameter(name="w") : f32[3,4]' + FEWEST["a harmless write between the views"][1]
    )
    isolated = after(rewrite.parse(text), [ISOLATE])
    (write,) = (op for op in isolated.walk() if op.short_name == "exp_")
    assert write.operands[0] in Memory.of(isolated).aliases(isolated.parameters["w"])


def test_a_copy_cannot_race_with_a_write_through_another_name():
    text = f"%new = exp_(%base) {VIEW} sin_(%new) fetch(%view)"
    isolated = after(rewrite.parse(PROLOGUE + text), [ISOLATE])
    (view,) = (op for op in isolated.walk() if op.short_name == "transpose")
    assert view.operands[0].label == "new"


def test_the_search_beats_the_greedy_cover():
    sets = {"wide": {0, 1, 3, 4}, "left": {0, 1, 2}, "right": {3, 4, 5}}
    assert sorted(smallest_cover({k: frozenset(v) for k, v in sets.items()})) == ["left", "right"]


def test_the_default_pipeline_warns_and_strict_stops():
    program = rewrite.parse(PROLOGUE + HAZARD)
    with pytest.raises(ViewHazardError, match="exp_ writes %view"):
        passes.optimize(program, strict=True)
    ((kind, text),) = passes.optimize(program).warnings
    assert kind == "hazard" and text.startswith("exp_ writes %view")


def test_the_pass_can_give_paddles_verdict():
    program = rewrite.parse(f"{PROLOGUE} {VIEW} exp_(%view) fetch(%view)")
    assert passes.optimize(program, [detect_views], check=False).warnings == []
    with pytest.raises(ViewHazardError, match="Paddle's own check"):
        passes.optimize(program, [detect_views.with_options(like_paddle=True)], strict=True)


def test_the_repairs_work_while_detection_is_off(monkeypatch):
    monkeypatch.setenv("stride_in_no_check_dy2st_diff", "1")
    program = rewrite.parse(PROLOGUE + HAZARD)
    assert copies_in(after(program, [ISOLATE])) == 1
    (output,) = rewrite.evaluate(after(program, [PROPAGATE]), FEEDS[0])
    np.testing.assert_allclose(output, np.exp(2 * FEEDS[0]["x"]), rtol=1e-6)
