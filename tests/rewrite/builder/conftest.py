import pytest

import rewrite


@pytest.fixture(params=[1, 4], ids=["version 1", "version 4"])
def b(request):
    return rewrite.Builder(rewrite.Program(request.param))


@pytest.fixture
def x(b):
    return b.input("x", [2, 3])
