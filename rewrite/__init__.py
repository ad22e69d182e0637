"""A graph-rewrite engine for the programs that PaddlePaddle 3 saves."""

from rewrite.builder import Builder, ConditionalBlock, If, cond, fc, while_loop
from rewrite.errors import PirwError, ViewHazardError
from rewrite.evaluator import Evaluator, evaluate
from rewrite.formats import format_program, load, parse, save
from rewrite.ir import Block, Op, Program, Value, create_shaped_type
from rewrite.ops import define
from rewrite.patterns import Rule, any_op, chain, const, each, maybe, one_of, op, rule, var
from rewrite.pipeline import Pass, PassContext, program_pass, repeat, rule_pass

__all__ = [
    "Block",
    "Builder",
    "ConditionalBlock",
    "Evaluator",
    "If",
    "Op",
    "Pass",
    "PassContext",
    "PirwError",
    "Program",
    "Rule",
    "Value",
    "ViewHazardError",
    "any_op",
    "chain",
    "cond",
    "const",
    "create_shaped_type",
    "define",
    "each",
    "evaluate",
    "fc",
    "format_program",
    "load",
    "maybe",
    "one_of",
    "op",
    "parse",
    "program_pass",
    "repeat",
    "rule",
    "rule_pass",
    "save",
    "var",
    "while_loop",
]
