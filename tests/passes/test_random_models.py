"""A seeded minute of `benchmarks/parity.py`."""

import pytest

import passes
import rewrite
from tests.support.oracle import needs_paddle
from tests.support.parity import Trial, reduced, write_report

pytestmark = needs_paddle


@pytest.fixture
def random_model():
    from tests.support.random_models import Model  # it imports Paddle

    return Model.random


@pytest.mark.parametrize("seed", range(40))
def test_a_model_is_right_wherever_it_was(seed, random_model, runtimes, tmp_path):
    trial = Trial(random_model(seed), runtimes, tmp_path / "trial")
    assert trial.expected
    assert list(trial.failures()) == []


def test_a_wrong_rule_is_found_and_reduced(random_model, runtimes, tmp_path, monkeypatch):
    @rewrite.rule(rewrite.op("batch_norm_", rewrite.var("x")))
    def forget_norm(b, x):
        return x

    optimize = passes.optimize
    monkeypatch.setattr(passes, "optimize", lambda p, **_: optimize(p, [forget_norm], False))
    model = random_model(6)
    (failure,) = Trial(model, runtimes, tmp_path / "trial").failures(["paddle"], ["executor"])
    assert failure.runtime == "executor" and len(model.steps) > 3
    trial, failure = reduced(model, failure, runtimes, tmp_path / "reduced")
    write_report(trial, failure)
    assert trial.layers == ["batch_norm"]
    assert (trial.folder / "report.txt").read_text().count("= batch_norm_(") == 1
