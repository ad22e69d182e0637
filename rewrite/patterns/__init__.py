"""Matching, rules, and the worklist driver."""

from rewrite.patterns.faults import Fault, fault
from rewrite.patterns.language import any_op, chain, const, each, maybe, one_of, op, var
from rewrite.patterns.observer import Miss, Observer
from rewrite.patterns.pattern import Absent, Chain, Const, Members, OneOf, OpPattern, Pattern, Var
from rewrite.patterns.rule import Rule, rule

__all__ = [
    "Absent",
    "Chain",
    "Const",
    "Fault",
    "Members",
    "Miss",
    "Observer",
    "OneOf",
    "OpPattern",
    "Pattern",
    "Rule",
    "Var",
    "any_op",
    "chain",
    "const",
    "each",
    "fault",
    "maybe",
    "one_of",
    "op",
    "rule",
    "var",
]
