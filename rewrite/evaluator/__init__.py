"""Running programs with numpy, looking inside a run, and comparing two programs."""

from rewrite.evaluator.checker import Checker, CheckResult
from rewrite.evaluator.listing import describe_plan
from rewrite.evaluator.running import Evaluator, evaluate

__all__ = ["CheckResult", "Checker", "Evaluator", "describe_plan", "evaluate"]
