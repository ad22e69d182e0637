import sys

import pytest

import rewrite


@pytest.fixture
def saved(tmp_path):
    """Save a program, or its text, in a folder of its own, and return the `.json`."""

    def save(program, folder="model"):
        path = tmp_path / folder / "inference.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        rewrite.save(rewrite.parse(program) if isinstance(program, str) else program, path)
        return path

    return save


@pytest.fixture
def no_dot(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


@pytest.fixture
def no_graphviz(no_dot, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
