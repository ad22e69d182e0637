import numpy as np
import pytest

import rewrite
from passes import optimize
from passes.targets import scalars
from tests.support.oracle import needs_paddle

pytestmark = needs_paddle


@pytest.mark.parametrize(
    ("dtype", "call", "expected"),
    [
        ("float32", "scale(%x, 2.0, bias=0.25:f64)", [2.25, 8.25]),
        ("float32", "pow(%x, y=0.5:f64)", [1, 2]),
        ("float64", "scale(%x, 2.0, bias=0.1)", [2.1, 8.1]),
        ("float64", "scale(%x, 2.0, bias=0.1, bias_after_scale=false)", [2.2, 8.2]),
        ("float64", "pow(%x, y=0.1)", [1, 4**0.1]),
        ("int64", "scale(%x, 2.0, bias=16777217)", [16777219, 16777225]),
    ],
)
def test_an_unusual_tag_is_mended_for_onnx(runtimes, tmp_path, dtype, call, expected):
    program = rewrite.parse(f'%x = data(name="x") : {dtype}[2]\n%y = {call}\nfetch(%y)')
    assert scalars.in_onnx.find(program)
    optimize(program, target="generic", check=False)
    rewrite.save(program, tmp_path / "m.json")
    [[y]] = runtimes.run(tmp_path / "m.json", "onnx", [{"x": np.array([1, 4], dtype)}], rounds=1)
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-6)  # paddle2onnx scales in float32


def test_an_unusual_tag_is_mended_for_onednn(runtimes, tmp_path):
    program = rewrite.parse("""
        %x = data(name="x") : f32[2,2]
        %product = matmul(%x, %x)
        %y = scale(%product, 2.0, bias=0.0:f64)
        fetch(%y)
    """)
    optimize(program, ["suit-onednn"], target="onednn", check=False)
    assert not scalars.in_onednn.find(program)
    rewrite.save(program, tmp_path / "m.json")
    [[y]] = runtimes.run(tmp_path / "m.json", "onednn", [{"x": np.ones((2, 2), "f4")}], rounds=1)
    np.testing.assert_array_equal(y, np.full((2, 2), 4))
