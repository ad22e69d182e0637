"""What a pass is, the registry, running passes in sequence, and blame."""

from rewrite.pipeline.blame import WrongRewriteError
from rewrite.pipeline.checked import run_checked
from rewrite.pipeline.explain import Explainer, PrintAfter
from rewrite.pipeline.passes import Pass, PassContext, program_pass, repeat, rule_pass
from rewrite.pipeline.registry import PassLike, Registry, load_plugin
from rewrite.pipeline.report import PassReport, Report
from rewrite.pipeline.runner import VerifyEach, run_passes
from rewrite.pipeline.targets import CostModel, FixUp, Target

__all__ = [
    "CostModel",
    "Explainer",
    "FixUp",
    "Pass",
    "PassContext",
    "PassLike",
    "PassReport",
    "PrintAfter",
    "Registry",
    "Report",
    "Target",
    "VerifyEach",
    "WrongRewriteError",
    "load_plugin",
    "program_pass",
    "repeat",
    "rule_pass",
    "run_checked",
    "run_passes",
]
