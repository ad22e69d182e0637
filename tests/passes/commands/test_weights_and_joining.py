import json

import numpy as np
import pytest

import passes
import rewrite
from rewrite.errors import UsageError
from rewrite.formats.arrays import read_weights, write_weights

W1, W2, X = np.random.default_rng(0).normal(size=(3, 4, 4)).astype(np.float32)


def layer(weight, input="x"):
    b = rewrite.Builder()
    return b.finish(b.tanh(b.matmul(b.input(input, [4, 4]), b.parameter(weight))))


@pytest.fixture
def model(tmp_path):
    program = layer(W1)
    passes.join(program, layer(W2))
    rewrite.save(program, tmp_path / "a.json")
    return tmp_path / "a.json"


def test_joining_keeps_two_weights_of_one_name_apart(model):
    (y,) = rewrite.evaluate(rewrite.load(model), {"x": X})
    np.testing.assert_allclose(y, np.tanh(np.tanh(X @ W1) @ W2), atol=1e-5)


def test_outputs_go_to_inputs_by_name(pirw, tmp_path):
    first = '%x = data(name="x") : f32[2] %a = sin(%x) %b = cos(%x)'
    first += ' fetch(%a, name="p") fetch(%b, name="q", col=1)'
    second = " ".join(f'%{n} = data(name="{n}") : f32[2]' for n in "qpx")
    second += " %d = subtract(%p, %q) %y = multiply(%d, %x) fetch(%y)"
    a, b, out = (tmp_path / f"{name}.json" for name in "abc")
    rewrite.save(rewrite.parse(first), a)
    rewrite.save(rewrite.parse(second), b)
    assert pirw("edit", a, "--then", b, "-o", b).exit_code == 2
    assert pirw("edit", a, "--then", b, "-o", out).exit_code == 0
    x = X[0, :2]
    (y,) = rewrite.evaluate(rewrite.load(out), {"x": x})
    np.testing.assert_allclose(y, (np.sin(x) - np.cos(x)) * x, rtol=1e-5)
    with pytest.raises(UsageError, match=r"is f32\[4,4\], but would get f32\[2\]"):
        passes.join(rewrite.load(a), layer(W1, "z"))


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_a_changed_weight_goes_back_in_and_diff_names_it(pirw, model, tmp_path, suffix):
    file, changed = tmp_path / f"w.{suffix}", tmp_path / "b.json"
    assert pirw("weights", model, "-o", file).exit_code == 0
    np.testing.assert_equal(read_weights(file), {"w": W1, "w_1": W2})
    write_weights(file, {"w_1": W2 * 2})
    assert pirw("edit", model, "--weights", file, "-o", changed).exit_code == 0
    first = json.loads(pirw("diff", model, changed, "--first", "--json").stdout)["first"]
    assert (first["name"], list(first["weights"])) == ("matmul", ["w_1"])
    assert "weight w_1: differs" in pirw("diff", model, changed, "--first").stdout


def test_diff_finds_the_first_op_among_other_ops(pirw, tmp_path):
    start = '%x = data(name="x") : f32[4] %a = sin(%x) '
    texts = [
        "%b = add(%a, %a) %c = cos(%b)",
        "%t = scale(%a, 4.0) %b = scale(%t, 0.5) %c = exp(%b)",
    ]
    for name, text in zip("ab", texts, strict=True):
        program = rewrite.parse(f"{start} {text} %y = tanh(%c) fetch(%y)")
        rewrite.save(program, tmp_path / f"{name}.json")
    result = pirw("diff", tmp_path / "a.json", tmp_path / "b.json", "--first", "--json")
    assert json.loads(result.stdout)["first"]["name"] == "exp"


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("v", W1, "no weight 'v'"),
        ("w", W1[:2], r"shape \[2, 4\]"),
        ("w", W1.astype(float), "float64"),
    ],
)
def test_a_wrong_weight_is_refused(name, array, message):
    with pytest.raises(UsageError, match=message):
        layer(W1).set_weight(name, array)


def test_assigning_an_array_is_an_edit_that_can_be_undone():
    program = layer(W1)
    with program.transaction():
        program.parameters["w"].op.weight = W2
        np.testing.assert_allclose(
            rewrite.evaluate(program, {"x": X})[0], np.tanh(X @ W2), atol=1e-5
        )
        program.undo()
    np.testing.assert_equal(program.get_weight("w"), W1)


def test_a_trace_gets_ops_and_arrays_that_later_writes_leave_alone():
    program = rewrite.parse('%x = data(name="x") : f32[4,4] %s = sin(%x) %y = exp_(%s) fetch(%y)')
    seen = {}
    rewrite.evaluate(
        program, {"x": X}, trace=lambda op, arrays: seen.update({op.short_name: arrays})
    )
    np.testing.assert_allclose(seen["sin"][0], np.sin(X), rtol=1e-6)
