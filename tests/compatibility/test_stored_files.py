"""The files in e4db95f/ are as that release wrote them. Never write them again.

`in` has a program, `program.txt` its text form, and `optimized` the result of a batch.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import passes
from passes.batch import digests
from rewrite import evaluate, load, parse

STORED = Path(__file__).parent / "e4db95f"
OPENERS = {
    "text": lambda: parse((STORED / "program.txt").read_text("utf-8")),
    "program": lambda: load(STORED / "in"),
    "result": lambda: load(STORED / "optimized"),
}


@pytest.mark.parametrize("kind", OPENERS)
@pytest.mark.parametrize("x", [[[1, 2], [3, 0]], [[4, -5]]])
def test_a_stored_program_computes_what_it_did(kind, x):
    x = np.array(x, "float32")
    z = np.maximum(x @ [[1, 2], [3, -4]], 0) * 2**3
    (got,) = evaluate(OPENERS[kind](), {"x": x, "n": np.array(3, "int64")})
    np.testing.assert_array_equal(got, z + 1 if x.sum() > 0 else -z)


def test_the_record_of_a_batch_is_honoured(tmp_path, monkeypatch):
    # Another version, or an installed plug-in, is meant to have all done again.
    monkeypatch.setattr(digests, "_versions", lambda: [("pir-rewrite", "0.1.0")])
    output = shutil.copytree(STORED / "optimized", tmp_path / "optimized")
    report = passes.optimize_tree(STORED / "in", output)
    assert ([each.status for each in report.outcomes], report.notes) == (["up to date"], [])
    for file in (STORED / "optimized").iterdir():
        assert (output / file.name).read_bytes() == file.read_bytes()
