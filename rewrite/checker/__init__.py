"""The check: finding inputs for a program, and comparing its results with another's."""

from rewrite.checker.check import Checker, CheckResult

__all__ = ["CheckResult", "Checker"]
