"""What import-linter cannot see of the layout."""

import ast
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("package", ["passes", "viz"])
def test_only_the_engines_public_names_are_imported(package):
    private = [
        f"{path.name}: {node.module}.{alias.name}"
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "rewrite"
        for alias in node.names
        if alias.name not in getattr(importlib.import_module(node.module), "__all__", ())
    ]
    assert private == []
