"""Adding outputs, and renaming inputs and outputs."""

from collections.abc import Mapping

from passes.surgery.editing import editing
from rewrite import Op, Program, Value
from rewrite.analysis import Memory
from rewrite.builder import Builder
from rewrite.compat import copy_before, order_outputs, separate_outputs
from rewrite.errors import UsageError, suggestion
from rewrite.ir import Names, TensorType


def add_output(program: Program, value: Value | str, name: str | None = None) -> None:
    """Make a value the last output, with the contents that it has when it is made."""
    with editing(program):
        chosen, earlier = find_tensor(program, value), program.fetches
        order_outputs(program, [*earlier, new_fetch(chosen, name)])
        separate_outputs(program)


def rename(program: Program, names: Mapping[str, str]) -> None:
    """Rename inputs and outputs all at once. A name that both have stands for the input."""
    ops = {op.attrs["name"]: op for op in reversed(program.fetches)}
    ops |= {name: value.op for name, value in program.inputs.items() if value.op}
    for old in names:
        if old not in ops:
            hint = suggestion(old, ops) or f"; it has {', '.join(ops) or 'none'}"
            raise UsageError(f"the program has no input or output {old!r}{hint}")
    with program.transaction():
        for old, new in names.items():
            set_name(ops[old], new)
        for new in names.values():
            require_unique(program, new)


def find_tensor(program: Program, value: Value | str) -> Value:
    """The value, or the one of this name, if it can be an input or an output."""
    found = Names(program).find(value) if isinstance(value, str) else value
    if found.owner.program is not program:
        raise UsageError(f"{found!r} is erased, or of another program")
    if found.block is program.block and isinstance(found.type, TensorType):
        return found
    names, owner = Names(program), found.block.owner
    if owner is not None:
        raise UsageError(
            f"{names[found]} exists only inside the {owner.short_name} at op "
            f"{names.number(owner)}; choose a value of the top block, such as a result of that op"
        )
    raise UsageError(f"{names[found]} is of type {found.type}, but only a tensor is fed or fetched")


def new_fetch(value: Value, name: str | None) -> Op:
    program, memory = value.program, Memory.of(value.program)
    assert value.op is not None
    if value.op.next and (value in memory.groups or memory.loop_freeing(value)):
        value = copy_before(value.op.next, value)  # it may be overwritten or freed before the end
    col = len(program.fetches)
    name = program.unique_name(f"fetch_name_{col}") if name is None else name
    fetch = Builder(program).create("fetch", [value], {"name": name, "col": col}, [value.type])
    require_unique(program, name)
    return fetch


def set_name(op: Op, name: str) -> None:
    assert op.program is not None
    op.program.set_attrs(op, {**op.attrs, "name": name})


def require_unique(program: Program, name: str) -> None:
    """Paddle keeps inputs, outputs and parameters in one scope, and does not notice a clash."""
    if not name or "\0" in name:
        raise UsageError(f"{name!r} cannot be the name of an input or an output")
    holders = [
        op
        for op in program.named_ops
        if op.attrs.get("parameter_name", op.attrs.get("name")) == name
    ]
    if len(holders) > 1:
        raise UsageError(f"the name {name!r} is taken by another input, output or parameter")
