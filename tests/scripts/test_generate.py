import subprocess
import sys

import pytest

from scripts.generate import ROOT, generated_files

USER_CODE = """\
from rewrite import Builder, Value

b = Builder()
x = b.input("x", [2, 3])
y: Value = b.reshape(b.transpose(x, perm=[1, 0]), [x.shape[0], -1]) + 1
pieces: tuple[Value, ...] = b.split(y, [1, 1], 0)
b.transposed(x, perm=[1, 0])
b.transpose(x, permutation=[1, 0])
"""


def test_the_generated_files_are_up_to_date():
    stale = [p.name for p, text in generated_files().items() if p.read_text("utf-8") != text]
    assert not stale, "run `python scripts/generate.py`"


def test_mypy_flags_a_misspelled_method_and_attribute(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER_CODE)
    options = ["--follow-imports=silent", f"--cache-dir={tmp_path}", str(tmp_path / "user.py")]
    command = [sys.executable, "-m", "mypy", *options]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    errors = [line.partition("user.py:")[2] for line in output.splitlines() if "error:" in line]
    assert {error.partition(":")[0] for error in errors} == {"7", "8"}, output
    assert 'no attribute "transposed"' in output
    assert 'Unexpected keyword argument "permutation"' in output
