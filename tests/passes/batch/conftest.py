import pytest

from tests.support.zoo import Traps, make_zoo


@pytest.fixture
def zoo(tmp_path):
    return make_zoo(tmp_path / "zoo")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def traps(tmp_path, monkeypatch):
    traps = Traps(tmp_path / "traps")
    monkeypatch.setenv("TRAPS", str(traps.folder))
    return traps


@pytest.fixture
def no_workers(monkeypatch):
    """Run jobs in this process, for tests that are not about processes: it saves their start."""
    from passes.batch.pools import ThisProcess

    monkeypatch.setattr("passes.batch.run.LocalPool", lambda recipe, *_: ThisProcess(recipe, ()))
