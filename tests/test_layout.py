"""What import-linter cannot see of the layout."""

import ast
import importlib
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("rewrite", "passes", "viz")

# The modules of the engine whose other names `passes` and `viz` may use too. Users may not.
SHARED = (
    "rewrite.analysis.*",
    "rewrite.builder.copies",
    "rewrite.builder.fences",
    "rewrite.builder.loops",
    "rewrite.checker.check",
    "rewrite.checker.comparison",
    "rewrite.checker.guesses",
    "rewrite.cli.info",
    "rewrite.cli.options",
    "rewrite.compat.traps",
    "rewrite.errors",
    "rewrite.formats.arrays",
    "rewrite.formats.atomic",
    "rewrite.formats.files",
    "rewrite.formats.legacy.deviations",
    "rewrite.formats.legacy.paths",
    "rewrite.formats.legacy.translation",
    "rewrite.formats.legacy.untranslated",
    "rewrite.formats.npz",
    "rewrite.formats.origins",
    "rewrite.formats.outputs",
    "rewrite.formats.overwriting",
    "rewrite.formats.pir.writer",
    "rewrite.lazy",
    "rewrite.ops.definition",
    "rewrite.ops.padding",
    "rewrite.patterns.language",
    "rewrite.pipeline.blame",
    "rewrite.pipeline.checked",
    "rewrite.pipeline.stages",
    "rewrite.pipeline.tables",
    "rewrite.pipeline.targets",
)

WITHOUT_CLICK = """
import pkgutil, sys
import passes, viz
from rewrite import load

for module in pkgutil.walk_packages([*passes.__path__], "passes."):
    if not module.name.startswith("passes.commands"):
        __import__(module.name)
import viz.files, viz.notebook, viz.report

viz.to_dot(load("examples/demo"))
assert passes.optimize(load("examples/demo")).checked
passes.optimize_file("examples/demo", sys.argv[1] + "/one.json")
passes.optimize_tree("examples/demo", sys.argv[1] + "/tree", jobs=1)
assert "click" not in sys.modules
"""


def private_imports(source, packages, shared=()):
    """The names that the source imports from these packages, and should not."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in packages:
            public = getattr(importlib.import_module(node.module), "__all__", ())
            is_shared = any(fnmatch(node.module, pattern) for pattern in shared)
            found += [
                f"{node.module}.{alias.name}"
                for alias in node.names
                if alias.name.startswith("_") or not (is_shared or alias.name in public)
            ]
    return found


def test_private_imports_are_found():
    source = (
        "from rewrite import load; from rewrite.lazy import lazy_names, _x; "
        "from rewrite.patterns.driver import apply_rules"
    )
    found = private_imports(source, PACKAGES, SHARED)
    assert found == ["rewrite.lazy._x", "rewrite.patterns.driver.apply_rules"]


@pytest.mark.parametrize("package", ["passes", "viz"])
def test_our_packages_import_only_public_and_shared_names(package):
    files = (ROOT / package).rglob("*.py")
    found = {path: private_imports(path.read_bytes(), ["rewrite"], SHARED) for path in files}
    assert {path: names for path, names in found.items() if names} == {}


def test_the_examples_and_the_manual_import_only_public_names():
    sources = [path.read_bytes() for path in ROOT.glob("examples/**/*.py")]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        sources += re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)
    assert [name for source in sources for name in private_imports(source, PACKAGES)] == []


def test_the_libraries_do_not_load_click(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_CLICK, tmp_path], cwd=ROOT, check=True)
