"""Writes that reach the loss under another name, which no gradient can follow.

A branch's result, a loop's argument and the result of `share_data_` share memory with their
source. The sweep takes each for a copy, which is right unless one is written while the other is
still to be read.
"""

from collections import defaultdict

from passes.gradients.variables import Variables
from rewrite.analysis import Memory
from rewrite.analysis.liveness import loop_outlived
from rewrite.analysis.traversal import is_inside
from rewrite.ir import YIELD, Op, Value, is_visible

# The variable that made some memory, and whether it did so in an earlier iteration.
_Origin = tuple[Value, bool]


def find_shared_write(variables: Variables, loss: Value) -> tuple[Op, Value] | None:
    """An op that spoils the gradient, and the other variable in which its write may show."""
    if not variables.written:
        return None
    origins = _origins(variables)
    holders = defaultdict(list)
    for variable, found in origins.items():
        for origin in found:
            holders[origin].append(variable)
    for op, written in variables.written.items():
        for target in written:
            for other in (v for origin in origins.get(target, ()) for v in holders[origin]):
                matters = other in variables.useful and variables.varied & {target, other}
                if other is target or not matters or not is_visible(other, op):
                    continue
                if other is variables[loss] or is_read_later(variables, other, op):
                    return op, other
    return None


def find_parting_write(variables: Variables) -> tuple[Op, Value] | None:
    """An op that may move a variable to other memory, and a name left behind that is read later."""
    for variable in filter(variables.is_active, variables.resizers):
        for name in variables.names[variable]:
            for reader in name.users:
                if (op := _parted_by(variables, name, reader)) is not None:
                    return op, name
    return None


def written_names(variables: Variables, value: Value, at: Op) -> list[Value]:
    """The other names through which a variable is written, of those that stand for it at an op."""
    memory = Memory.of(value.program)
    return [
        name
        for name in variables.names.get(variables[value], ())
        if name is not value and is_visible(name, at) and not _parted_by(variables, name, at)
        if any(name in memory.written_by(user) for user in name.users)
    ]


def is_read_later(variables: Variables, variable: Value, op: Op) -> bool:
    """Whether the variable may be read once `op` has begun, in a later iteration too."""
    start = loop_outlived(variable, op) or op
    return any(start.comes_before(reader) for reader in variables.readers[variable])


def _parted_by(variables: Variables, name: Value, at: Op) -> Op | None:
    """An `assign_out_` to another name that may run before `at`, and outgrow their memory."""
    for op in variables.resizers.get(variables[name], ()):
        is_other = op.operand(1) is not name and is_visible(name, op)
        if is_other and (loop_outlived(name, op) or op).comes_before(at):
            return op
    return None


def _origins(variables: Variables) -> dict[Value, dict[_Origin, None]]:
    targets = {target for _, target, _ in variables.handed}
    origins: dict[Value, dict[_Origin, None]] = {target: {} for target in targets}
    origins = {v: origins.get(v, {(v, False): None}) for *pair, _ in variables.handed for v in pair}
    growing = True
    while growing:
        growing = False
        for source, target, op in variables.handed:
            loop = op.parent if op.name == YIELD and target.op is None else None
            for maker, earlier in list(origins[source]):
                origin = maker, earlier or (loop is not None and is_inside(maker, loop))
                growing |= origin not in origins[target]
                origins[target][origin] = None
    return origins
