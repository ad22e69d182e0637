import json

import pytest

import rewrite

ALL = ["3.0", "3.1", "3.2", "3.3"]


@pytest.fixture
def info(pirw, tmp_path):
    def run(header, text, *options):
        start = '%x = data(name="x") : f32[-1,2,4,4] %w = parameter(name="w") : f32[4]'
        program = rewrite.parse(f"pirw_text 1 ({header}) {start} {text} fetch(%y)")
        rewrite.save(program, tmp_path / "inference.json")
        result = pirw("info", tmp_path, *options)
        assert result.exit_code == 0
        return json.loads(result.stdout) if options else result.stdout

    return run


def test_the_summary(info):
    facts = info("version=3", '%s = add(%x, %w) %y = "custom_op.f"(%s) : f32[2]', "--json")
    assert (facts["version"], facts["written_by"]) == (3, "3.2")
    assert (facts["inputs"], facts["weight_bytes"]) == ({"x": "f32[-1,2,4,4]"}, 16)
    assert facts["outputs"] == [{"name": "fetch_name_0", "type": "f32[2]"}]
    assert facts["unknown_ops"] == ["custom_op.f"]


# Each row was run in Paddle 3.0.0, 3.1.1, 3.2.2 and 3.3.1.
RUNS_IN = [
    ("version=4", "%y = relu(%x)", ALL),
    ("version=4", "%y = repeat_interleave(%x, repeats=2, axis=1)", ALL),
    ("version=4", "%y = pool2d(%x, [2,2], strides=[2,2])", ALL[1:]),
    ("version=4", "%y = rint(%x)", ALL[1:]),
    ("version=4", "%y = leaky_relu(%x)", ALL[3:]),
    ("version=4", "%y = bilinear_interp(%x, out_h=3, out_w=3)", ALL),
    ("version=1", "%p = pool2d(%x, [2,2], strides=[2,2]) %y = leaky_relu(%p)", ALL),
    ("version=1", "%y = leaky_relu_(%x)", ALL[:3]),
    ("version=1", "%y, %i = kthvalue(%x, k=2)", ["3.0", "3.2", "3.3"]),
    ('spellings=["NaN"]', "%y = full(value=nan) : f32[1]", []),
]


@pytest.mark.parametrize(("header", "text", "releases"), RUNS_IN)
def test_the_releases_that_load_a_file(info, header, text, releases):
    facts = info(header, text, "--json")
    assert facts["loads_in"] == releases
    assert sorted([*releases, *facts["fails_in"]]) == ALL


def test_a_release_that_does_not_gets_a_reason_and_a_way_out(info):
    lines = info("version=4", "%r = rint(%x) %y = softplus(%r)").splitlines()
    assert lines[1].split(None, 2) == ["loads", "in", "Paddle 3.3"]
    assert lines[2].endswith("Paddle 3.0: rint came with Paddle 3.1")
    assert lines[3].endswith("as f64, not f32; `pirw retarget --paddle 3.1` converts it")


def test_costs_by_layer_and_by_op(info):
    text = """%f = parameter(name="f") : f32[5,2,3,3]
        %c = conv2d(%x, %f, struct_name="/Net/Conv2D/") %y = relu(%c, struct_name="/Net/ReLU/")"""
    costs = info("version=4", text, "--layers", "--shape", "x=3,2,4,4", "--json")
    results = 3 * 5 * 2 * 2
    assert costs["total"] == {
        "macs": results * 18,
        "parameters": 94,
        "activation_bytes": 8 * results,
    }
    convolution = {"macs": results * 18, "parameters": 90, "activation_bytes": 4 * results}
    assert costs["layers"]["Net/Conv2D"] == costs["ops"]["conv2d"] == convolution
    assert costs["layers"]["Net"]["activation_bytes"] == 8 * results
