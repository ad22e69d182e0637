"""Running programs with numpy, and looking inside a run."""

from typing import TYPE_CHECKING

from rewrite.evaluator.listing import describe_plan
from rewrite.evaluator.running import Evaluator, evaluate
from rewrite.lazy import lazy_names

__all__ = ["CheckResult", "Checker", "Evaluator", "describe_plan", "evaluate"]

# Released here, before the check had a package of its own.
if TYPE_CHECKING:
    from rewrite.checker import Checker, CheckResult
else:
    __getattr__, __dir__ = lazy_names(
        __name__, dict.fromkeys(("Checker", "CheckResult"), "rewrite.checker")
    )
