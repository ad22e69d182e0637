"""Testing rules and passes, for us and for users."""

from rewrite.testing.assertions import assert_rewrites, assert_unchanged
from rewrite.testing.trials import try_rule

__all__ = ["assert_rewrites", "assert_unchanged", "try_rule"]
