"""Converting a program to the format version of another release of Paddle."""

from collections import Counter
from dataclasses import dataclass

from rewrite import Builder, Program
from rewrite.compat import (
    RELEASES,
    Mismatch,
    convert_op,
    missing_counterparts,
    result_doubts,
)
from rewrite.errors import UsageError
from rewrite.formats import format_op
from rewrite.ir import Names


@dataclass(frozen=True)
class Conversion:
    """What `retarget` did. `converted` counts, by name, the ops whose attributes changed."""

    version_before: int
    version_after: int
    converted: dict[str, int]
    warnings: list[str]


def retarget(program: Program, paddle: str) -> Conversion:
    """Make the program, in place, one that the release `paddle` ("3.0", "3.2.2") could have saved.

    If that release has no counterpart of some ops, they are named in a `UsageError`.
    """
    before, version = program.version, _version_of(paddle)
    if missing := missing_counterparts(program, version):
        listed = "".join(f"\n  {text}" for text in _describe(program, missing))
        raise UsageError(f"Paddle {RELEASES[version]} has no counterpart of all its ops:{listed}")
    warnings = _describe(program, result_doubts(program, version))
    converted = Counter(op.short_name for op in program.walk() if convert_op(program, op, version))
    program.version = version
    if version == 1 < before and not program.parameters:
        # The predictor of 3.0 opens the weights file even if there is nothing to read.
        Builder(program).parameter([0.0], name="unused", stop_gradient=True)
    return Conversion(before, version, dict(converted), warnings)


def _version_of(paddle: str) -> int:
    for version, release in RELEASES.items():
        if f"{paddle}.".startswith(f"{release}."):
            return version
    raise UsageError(f"Paddle {paddle!r} is not known; choose from {', '.join(RELEASES.values())}")


def _describe(program: Program, mismatches: list[Mismatch]) -> list[str]:
    """Each reason once, with the first op that it holds for."""
    names, counts = Names(program), Counter(each.reason for each in mismatches)
    first = {each.reason: each.op for each in reversed(mismatches)}
    return [
        f"{reason}{f' ({count} ops)' if count > 1 else ''}\n"
        f"    op {names.number(first[reason])}   {format_op(first[reason], names)}"
        for reason, count in counts.items()
    ]
