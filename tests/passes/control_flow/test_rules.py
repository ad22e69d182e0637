import pytest

from passes.control_flow import PASSES
from rewrite.testing.trials import try_rule


@pytest.mark.parametrize("rule", [r for each in PASSES for r in each.rules], ids=lambda r: r.name)
def test_a_rule_passes_its_trial(rule):
    trial = try_rule(rule)
    assert trial.failures == []
    assert trial.fired
