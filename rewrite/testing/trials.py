"""Trying a rule on its examples, and on all that can be derived from them."""

from dataclasses import dataclass, field

from rewrite.errors import PirwError
from rewrite.formats import format_program, parse
from rewrite.ir import Program
from rewrite.patterns import Rule
from rewrite.pipeline import Pass, rule_pass, run_checked
from rewrite.testing.assertions import assert_rewrites, changes
from rewrite.testing.variants import variants


@dataclass
class Trial:
    """How a rule fared: on how many programs it was checked, on how many it fired, what failed."""

    rule: Rule
    programs: int = 0
    fired: int = 0
    failures: list[str] = field(default_factory=list)


def try_rule(rule: Rule) -> Trial:
    """The rule must rewrite each example, and may decline a variant but not get it wrong."""
    trial, alone = Trial(rule), rule_pass(rule.name, rule)
    if not rule.examples:
        trial.failures.append('it has no example; give one as @rule(pattern, example="""...""")')
    for text in rule.examples:
        try:
            example = parse(text)
            assert_rewrites(alone, example)
        except (AssertionError, PirwError) as error:
            trial.failures.append(f"on its example: {error}")
            continue
        trial.programs += 1
        trial.fired += 1
        for description, program in variants(example):
            _try_variant(trial, alone, description, program)
    return trial


def _try_variant(trial: Trial, alone: Pass, description: str, program: Program) -> None:
    rewritten = program.clone()
    try:
        report = run_checked(rewritten, [alone])
        problem = "a second run rewrites more" if changes(rewritten, [alone]) else None
    except PirwError as error:
        problem = error.message
    else:
        trial.programs += report.checked
        trial.fired += report.checked and bool(report.rewrites)
    if problem is not None and _can_run(program):
        text = format_program(program, exact=False).strip().replace("\n", "\n    ")
        trial.failures.append(f"{description}: {problem}\n  the program:\n    {text}")


def _can_run(program: Program) -> bool:
    return run_checked(program.clone(), []).checked
