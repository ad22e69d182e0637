import gc
import os

# Tests run in several processes, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

gc.set_threshold(100_000)  # a full sweep, over Paddle and all collected tests, is slow

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def pirw():
    """Run the command in this process. An exception that would be a traceback fails the test."""
    from rewrite.cli import main

    return lambda *arguments: CliRunner().invoke(
        main, [*map(str, arguments)], catch_exceptions=False
    )


@pytest.fixture(scope="session")
def runtimes():
    """Paddle and ONNX Runtime in one child process for all tests, as it takes seconds to start."""
    from passes.runtimes.client import Runtimes

    with Runtimes(timeout=120) as started:
        yield started
