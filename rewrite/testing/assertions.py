"""Assertions for the tests of rules and passes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from rewrite.analysis import verify
from rewrite.errors import ResultsDifferError, RuleError
from rewrite.formats import format_program, parse
from rewrite.ir import Names, Program
from rewrite.patterns import Miss, Observer, Rule
from rewrite.pipeline import Pass, PassLike, Registry, run_checked, run_passes
from rewrite.testing.structural_equality import structurally_equal


class _Witness(Observer):
    """Notes whether the passes changed anything, and every reason why a rule did not fire."""

    def __init__(self) -> None:
        self.changed = False
        self.reasons: dict[str, int] = {}
        self._revision = 0

    def explains(self, rule: Rule) -> bool:
        return True

    def missed(self, miss: Miss) -> None:
        assert miss.root.program is not None
        reason = miss.reason.describe(Names(miss.root.program))
        self.reasons[f"{miss.rule.name}: {reason}"] = miss.progress

    def before_pass(self, name: str, program: Program) -> None:
        self._revision = program.revision

    def after_pass(self, name: str, program: Program) -> None:
        self.changed |= program.revision != self._revision

    def nearest_misses(self) -> str:
        nearest = sorted(self.reasons, key=lambda reason: -self.reasons[reason])[:8]
        return "".join(f"\n  {reason}" for reason in nearest) or "\n  no rule was tried"


def assert_rewrites(
    passes: PassLike | Iterable[PassLike],
    before: str | Program,
    after: str | Program | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    inputs: Mapping[str, NDArray[Any]] | None = None,
) -> Program:
    """Assert that the passes change `before` (into `after`, if given), and return the result.

    The result must verify and give the same outputs, and a second run must change nothing.
    In `after`, names and the order of pure ops are free, and a parameter stands for any constant.
    """
    __tracebackhide__ = True
    resolved, program, witness = Registry().resolve(passes), _fresh(before), _Witness()
    try:
        report = run_checked(program, resolved, observers=[witness], shapes=shapes, inputs=inputs)
    except (ResultsDifferError, RuleError) as error:
        raise AssertionError(error.message) from error
    if not witness.changed:
        raise AssertionError(f"nothing was rewritten{witness.nearest_misses()}")
    if not report.checked:
        raise AssertionError(report.check_summary)
    if after is not None and not structurally_equal(program, expected := _fresh(after)):
        raise AssertionError(f"the result is\n{_show(program)}\nbut should be\n{_show(expected)}")
    again = program.clone()
    if changes(again, resolved):
        raise AssertionError(f"a second run changed\n{_show(program)}\ninto\n{_show(again)}")
    return program


def assert_unchanged(
    passes: PassLike | Iterable[PassLike], program: str | Program, *, because: str | None = None
) -> None:
    """Assert that the passes leave a program alone; `because` must be part of a rule's reason."""
    __tracebackhide__ = True
    copy, witness = _fresh(program), _Witness()
    run_passes(copy, Registry().resolve(passes), observers=[witness])
    verify(copy)
    if witness.changed:
        raise AssertionError(f"the program was rewritten, into\n{_show(copy)}")
    if because is not None and not any(because in reason for reason in witness.reasons):
        raise AssertionError(
            f"it is unchanged, but not because {because!r}{witness.nearest_misses()}"
        )


def changes(program: Program, passes: Sequence[Pass]) -> bool:
    """Run the passes, and say whether they changed the program."""
    witness = _Witness()
    run_passes(program, passes, observers=[witness])
    return witness.changed


def _fresh(program: str | Program) -> Program:
    return parse(program) if isinstance(program, str) else program.clone()


def _show(program: Program) -> str:
    return format_program(program, exact=False)
