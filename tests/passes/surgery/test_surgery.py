import json

import numpy as np
import pytest

import passes
import rewrite
from rewrite.analysis import check_types, verify
from rewrite.compat import find_traps
from rewrite.errors import UsageError
from tests.support.loaders import assert_runs, random_feeds
from tests.support.oracle import needs_paddle

NET = """
    %x = data(name="x") : f32[-1,3]
    %z = data(name="z") : f32[-1,2]
    %u = parameter(name="u", values=0.5) : f32[3,2]
    %w = parameter(name="w", values=[2,3]) : f32[2]
    %a = matmul(%x, %u)
    %b = multiply(%a, %w)
    %c = tanh(%b)
    %d = add(%c, %z)
    fetch(%d, name="y")
"""
X = '%x = data(name="x") : f32[2,3] '
A = np.float32([[1, -2], [3, 0.5]])
V = np.float32([[1, -2, 3], [-4, 5, -6]])


def interface(program):
    verify(program)
    assert (check_types(program), find_traps(program)) == ([], [])
    outputs = [op.attrs["name"] for op in program.fetches]
    return list(program.inputs), list(program.parameters), outputs


def assert_refused(text, edit, message):
    program = rewrite.parse(text)
    before = rewrite.format_program(program)
    with pytest.raises(UsageError, match=message):
        edit(program)
    assert rewrite.format_program(program) == before


@needs_paddle
def test_a_cut_drops_the_inputs_and_weights_that_it_does_not_need():
    program = rewrite.parse(NET)
    passes.cut(program, {"x": "%a"}, {"y": "%c", "before": "%b"})
    assert interface(program) == (["x"], ["w"], ["y", "before"])
    b = A * np.float32([2, 3])
    assert_runs(program, {"x": A}, [np.tanh(b), b], ["executor", "predictor", "jit"])


@needs_paddle
def test_an_input_that_is_still_needed_stays_and_a_weight_can_be_fed():
    program = rewrite.parse(NET)
    passes.cut(program, ["%a", program.parameters["w"]])
    assert interface(program) == (["value_a", "value_w", "z"], [], ["y"])
    assert_runs(program, {"value_a": A, "value_w": A[0], "z": A}, [np.tanh(A * A[0]) + A])


@needs_paddle
def test_outputs_come_in_the_order_given_and_may_repeat():
    program = rewrite.parse(X + "%s = sin(%x) %c = cos(%x) fetch(%s, %c)")
    passes.cut(program, outputs=["fetch_name_1", "x", "%s", "%s"])
    assert interface(program)[2][::2] == ["fetch_name_1", "fetch_name_0"]
    assert_runs(program, {"x": V}, [np.cos(V), V, np.sin(V), np.sin(V)])


@needs_paddle
def test_a_cut_keeps_the_writes_that_its_outputs_see_and_no_others():
    program = rewrite.parse(f"""{X}
        %p = parameter(name="p", values=1) : f32[2,3]
        %v = add(%x, %p) relu_(%v) %y = sin(%v)
        add_(%p, %y) %n = uniform([2], 0.0, 1.0) %k = "custom_op.f"(%y) : f32[2]
        fetch(%k, %n)
    """)
    passes.cut(program, outputs=["%y"])
    assert not {"add_", "uniform", "custom_op.f"} & {op.short_name for op in program.walk()}
    assert_runs(program, {"x": V}, [np.sin(np.maximum(V + 1, 0))])


def test_what_only_an_unused_result_of_a_branch_needs_goes():
    program = rewrite.parse(f"""{X}
        %z = data(name="z") : f32[2] %w = parameter(name="w") : f32[2]
        %s = sum(%x) %c = less_than(%s, 0.0)
        %a, %b = if(%c) {{ %t = sin(%x) %u = add(%z, %w) yield(%t, %u) }}
        else {{ %t2 = cos(%x) %u2 = sin(%z) yield(%t2, %u2) }}
        fetch(%a, %b)
    """)
    passes.cut(program, outputs=["%a"])
    assert interface(program) == (["x"], [], ["fetch_name_0"])


@needs_paddle
def test_numbered_feeds_survive_the_loss_of_one():
    program = rewrite.parse("""
        %b = feed(name="b", col=1) : f32[2,3] %a = feed(name="a", col=0) : f32[2,3]
        %s = sin(%b) %y = add(%a, %s) fetch(%y)
    """)
    passes.cut(program, outputs="%s")
    assert interface(program)[0] == ["b"]
    assert_runs(program, {"b": V}, [np.sin(V)])


BRANCH = X + "%s = sum(%x) %c = equal(%s, %s) if(%c) { %in = relu_(%x) } %l = combine(%x) fetch(%x)"
SHARED = X + "%v = sin(%x) %r = relu_(%v) %e = exp_(%r) %y = add(%v, %x) fetch(%y)"


@pytest.mark.parametrize(
    ("text", "inputs", "outputs", "message"),
    [
        (NET, ["%c"], ["%b"], "no output of the cut depends on its input %c"),
        (NET, ["%a", "%a"], [], "twice"),
        (NET, ["%nope"], [], "no value '%nope'"),
        (NET, {"z": "%a"}, [], "'z' is taken"),
        (NET, [], {"w": "%c"}, "'w' is taken"),
        (BRANCH, [], ["%in"], "only inside the if at op 4"),
        (BRANCH, ["%l"], [], "only a tensor"),
        (SHARED, ["%r"], [], "shares memory with %v"),
        (X, ["x"], [], "has no output"),
    ],
)
def test_an_impossible_cut_changes_nothing(text, inputs, outputs, message):
    assert_refused(text, lambda program: passes.cut(program, inputs, outputs), message)


@needs_paddle
def test_an_added_output_is_the_value_as_it_was_made():
    program = rewrite.parse(f"""{X}
        %v = sin(%x) %r = relu_(%v)
        %start = cos(%x) %go = full(value=1) : bool[]
        %end = while(%go, %start) {{
            ^(%old) %new = scale(%old, scale=2) %stop = full(value=0) : bool[] yield(%stop, %new)
        }}
        fetch(%r, %end)
    """)
    for value in ("%v", "%start", "%go", "fetch_name_1", "x"):
        passes.add_output(program, value)
    assert len(interface(program)[2]) == 7
    sin, cos = np.sin(V), np.cos(V)
    expected = [np.maximum(sin, 0), 2 * cos, sin, cos, np.array(True), 2 * cos, V]
    assert_runs(program, {"x": V}, expected)


@needs_paddle
def test_a_loops_placeholder_keeps_the_type_that_the_predictor_wants():
    program = rewrite.parse(f"""{X}
        %unset = full(shape=[], value=0.0) : f32[2,3] %s = sum(%x) %go = less_than(%s, 9.0)
        %end = while(%go, %unset) : f32[2,3] {{
            ^(%old : f32[2,3]) %new = sin(%x) %stop = greater_than(%s, 9.0) yield(%stop, %new)
        }}
        fetch(%end)
    """)
    passes.add_output(program, "%s")
    assert_runs(program, {"x": V}, [np.sin(V), V.sum()])


def test_a_value_of_another_program_is_refused():
    stranger = rewrite.parse(NET).outputs[0]
    assert_refused(NET, lambda program: passes.add_output(program, stranger), "another program")


@needs_paddle
def test_names_may_be_swapped():
    program = rewrite.parse(NET)
    feeds = random_feeds(program)
    expected = rewrite.evaluate(program, feeds)
    passes.rename(program, {"x": "z", "z": "y", "y": "x"})
    assert interface(program) == (["z", "y"], ["u", "w"], ["x"])
    assert_runs(program, {"z": feeds["x"], "y": feeds["z"]}, expected)


@pytest.mark.parametrize(
    ("names", "message"),
    [({"x": "w"}, "taken"), ({"y": "z"}, "taken"), ({"x": ""}, "cannot be"), ({"w": "v"}, "no in")],
)
def test_a_bad_name_changes_nothing(names, message):
    assert_refused(NET, lambda program: passes.rename(program, names), message)


@needs_paddle
def test_fixing_and_freeing_a_dimension_reaches_every_later_type():
    program = rewrite.parse(NET)
    assert passes.set_input_shapes(program, {"x": [4, 3], "z": [4, 2]}) == []
    assert program.fetches[0].result.shape == (4, 2)
    assert passes.set_input_shapes(program, {"x": [-1, 3], "z": [-1, 2]}) == []
    assert rewrite.format_program(program) == rewrite.format_program(rewrite.parse(NET))
    feeds = random_feeds(program)
    assert_runs(
        program, feeds, [np.tanh(feeds["x"].sum(1)[:, None] * A.dtype.type([1, 1.5])) + feeds["z"]]
    )


def test_types_after_an_unknown_op_lose_the_old_size():
    program = rewrite.parse(
        X + '%k = "custom_op.f"(%x) : f32[2,3] %y = sum(%k, [1], keepdim=true) fetch(%y)'
    )
    passes.set_input_shapes(program, {"x": [5, 3]})
    assert program.outputs[0].shape == (-1, 1)


def test_sizes_pass_through_a_resize_that_reads_them_from_a_tensor():
    program = rewrite.parse("""
        %x = data(name="x") : f32[-1,3,-1,-1]
        %shape = shape(%x) %size = slice(%shape, [2], [4], axes=[0], infer_flags=[1])
        %small = pool2d(%x, [2,2], strides=[2,2]) %big = bilinear_interp(%small, %size)
        %y = relu(%big) fetch(%y)
    """)
    for shape in ((1, 3, 8, 6), (2, 3, 4, 10), (2, 3, -1, 10), (2, 3, 6, 10)):
        passes.set_input_shapes(program, {"x": shape})
        assert program.outputs[0].shape == shape


def test_an_expand_as_forgets_the_old_size():
    program = rewrite.parse(X + "%s = sum(%x) %y = expand_as(%s, %x, target_shape=[2,3]) fetch(%y)")
    passes.set_input_shapes(program, {"x": [-1, 3]})
    assert program.outputs[0].op.attrs["target_shape"] == (-1, 3)


def batch_warnings(lines, shape, old="1,4,6"):
    program = rewrite.parse(f'%x = data(name="x") : f32[{old}] {lines} fetch(%y)')
    return passes.set_input_shapes(program, {"x": shape})


@pytest.mark.parametrize("batch", [-1, 3])
@pytest.mark.parametrize("shape", ["[1,4,-1]", "[1,-1]", "[4,-1]", "[1,-1,6]", "[2,-1,6]"])
def test_a_reshape_that_mixes_the_batch_is_named(shape, batch):
    (warning,) = batch_warnings(f"%y = reshape(%x, {shape})", [batch, 4, 6])
    assert "mixes the items" in warning and f"reshape(%x, shape={shape})" in warning


@pytest.mark.parametrize(
    "lines",
    ["%y = reshape(%x, [1,4,-1])", "%t = transpose(%x, perm=[1,0,2]) %y = reshape(%t, [4,-1])"],
)
def test_the_batch_is_followed_beside_free_sizes_and_through_transposes(lines):
    assert len(batch_warnings(lines, [-1, 4, -1], old="1,4,-1")) == 1


def test_a_batch_that_is_not_the_first_dimension_is_followed_too():
    (warning,) = batch_warnings("%y = reshape(%x, [4,-1])", [4, -1, 6], old="4,1,6")
    assert "mixes the items" in warning


def test_a_squeeze_of_the_batch_is_named():
    (warning,) = batch_warnings("%s = squeeze(%x, [0]) %y = softmax(%s, axis=0)", [3, 4, 6])
    assert "rank" in warning and "squeeze" in warning


def test_an_output_that_does_not_follow_the_batch_is_named():
    (warning,) = batch_warnings("%y = slice(%x, [0], [1], axes=[0])", [-1, 4, 6])
    assert "keeps the old batch size" in warning


@pytest.mark.parametrize(
    "lines",
    [
        *(f"%y = reshape(%x, {shape})" for shape in ("[-1,24]", "[0,-1]", "[-1,3]", "[1,-1,24]")),
        "%t = transpose(%x, perm=[1,0,2]) %y = reshape(%t, [4,-1,3])",
    ],
)
def test_a_reshape_that_follows_the_batch_gives_no_warning(lines):
    assert batch_warnings(lines, [-1, 4, 6]) == []


def test_freeing_a_size_that_is_built_in_gives_a_warning():
    program = rewrite.parse(X + "%y = reshape(%x, [6]) fetch(%y)")
    (warning,) = passes.set_input_shapes(program, {"x": [-1, 3]})
    assert "reshape(%x, shape=[6])" in warning
    assert program.inputs["x"].shape == program.inputs["x"].op.attrs["shape"] == (-1, 3)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"x": [4, 5]}, "cannot take these shapes: matmul"),
        ({"x": [4, 3], "z": [5, 2]}, "broadcast"),
        ({"x": [3]}, "give 2 dimensions"),
        ({"x": [-2, 3]}, "-1 or a size"),
        ({"w": [2]}, "no input 'w'"),
    ],
)
def test_a_shape_that_does_not_fit_changes_nothing(shapes, message):
    assert_refused(NET, lambda program: passes.set_input_shapes(program, shapes), message)


@pytest.fixture
def edit(pirw, tmp_path):
    rewrite.save(rewrite.parse(NET), tmp_path / "inference.json")
    return lambda options: pirw("edit", tmp_path, "-o", tmp_path / "out", *options.split())


def test_the_command_reads_all_names_as_the_input_has_them(edit, tmp_path):
    result = edit("--from a=%4 --add-output c=%6 --rename y=sum --rename a=f --shape a=7,2 --json")
    report = json.loads(result.stdout)
    assert report["inputs"] == {"f": "f32[7,2]", "z": "f32[-1,2]"}
    assert report["outputs"] == [{"name": name, "type": "f32[7,2]"} for name in ("sum", "c")]
    assert interface(rewrite.load(tmp_path / "out")) == (["f", "z"], ["w"], ["sum", "c"])


def test_the_command_adds_several_outputs(edit):
    lines = edit("--add-output y --add-output t=%6 --add-output w").stdout.splitlines()
    assert [line.split()[1] for line in lines[2:6]] == ["y", "fetch_name_1", "t", "fetch_name_3"]


@pytest.mark.parametrize(
    "options",
    ["", "--to %99", "--to a=%99", "--rename x", "--shape x=a,3", "--shape x=1 --shape x=2"],
)
def test_bad_options_write_nothing(edit, options, tmp_path):
    result = edit(options)
    assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert ": error: " in result.stderr
