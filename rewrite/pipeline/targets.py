"""What a result is meant for. The engine knows no runtime: all that it learns of one is here."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from rewrite.compat import Trap
from rewrite.ir import Program
from rewrite.patterns import Fault
from rewrite.pipeline.passes import Pass, rule_pass


@dataclass(frozen=True)
class FixUp:
    """A last step of every pipeline. It runs if `applies` was true of the input."""

    run: Callable[[Program], object]
    applies: Callable[[Program], bool] = lambda program: True


@dataclass(frozen=True)
class CostModel:
    """What work costs in a runtime. The defaults are those of oneDNN on one core."""

    seconds_per_op: float = 100e-6
    multiply_adds_per_second: float = 40e9
    bytes_per_second: float = 5e9  # of tensors written or read

    def seconds(self, ops: float = 0, multiply_adds: float = 0, bytes: float = 0) -> float:
        """The time that this much work takes."""
        computing = multiply_adds / self.multiply_adds_per_second
        return ops * self.seconds_per_op + computing + bytes / self.bytes_per_second


@dataclass(frozen=True, eq=False)
class Target:
    """A place where results are deployed. A plug-in registers one by making it.

    passes: the default pipeline, before its last pass.
    faults: what the runtimes get wrong. No rewrite may add one, and the last pass mends them.
    tolerated: faults that no rewrite may add either, but that stay where the input has them.
    fix_ups: what must hold of a program whichever passes ran.
    runtimes: the names of those in which `--verify` runs the result. `--tune` times it in the last.
    promised: those of the runtimes in which the result is right even where the input is not.
    note: given the result, what its user should be warned of, if anything.
    costs: what decides between forms that compute the same.
    """

    name: str
    summary: str = ""
    passes: tuple[Pass, ...] = ()
    faults: tuple[Fault, ...] = ()
    tolerated: tuple[Fault, ...] = ()
    fix_ups: tuple[FixUp, ...] = ()
    runtimes: tuple[str, ...] = ()
    note: Callable[[Program], str | None] = lambda program: None
    promised: tuple[str, ...] = ()
    costs: CostModel = CostModel()

    @property
    def avoided(self) -> tuple[Fault, ...]:
        return (*self.faults, *self.tolerated)

    @functools.cached_property
    def pipeline(self) -> tuple[Pass, ...]:
        """The passes, and then the remedies of the faults."""
        last = self.mending(self.faults)
        return (*self.passes, last) if last.rules else self.passes

    def mending(self, faults: tuple[Fault, ...]) -> Pass:
        """The pass that applies the remedies of these faults."""
        remedies = (each.remedy for each in faults if each.remedy is not None)
        summary = f"Replace what the runtimes of the target {self.name} get wrong."
        return rule_pass(f"suit-{self.name}", *remedies, summary=summary)

    def __repr__(self) -> str:
        return f"<Target {self.name}>"


def runtime_traps(program: Program, targets: Collection[Target]) -> list[Trap]:
    """The faults of any target that the program has, each with the command that mends it."""
    strictest_last = sorted(targets, key=lambda target: -len(target.tolerated))
    commands = {each: None for target in targets for each in target.avoided} | {
        each: f"optimize --target {target.name}"
        for target in strictest_last
        for each in target.faults
        if each.remedy is not None
    }
    found = ((each, each.find(program)) for each in commands if each.warns)
    return [Trap(each.name, each.effect, ops, commands[each]) for each, ops in found if ops]
