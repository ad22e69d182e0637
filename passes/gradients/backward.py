"""Appending the backward pass to a program."""

import warnings
from collections.abc import Iterable, Mapping

from passes.gradients import arrays, regions
from passes.gradients.lists import is_list, made_by, name_members
from passes.gradients.recurrent import can_expand, expand_rnn
from passes.gradients.registry import load_rules
from passes.gradients.sharing import find_parting_write, find_shared_write
from passes.gradients.sweep import Sweep
from passes.gradients.tape import Moment, Tape, after
from passes.gradients.tensors import zeros
from passes.gradients.tidying import erase_unused, fence_gradient_arrays, protect_newly_read
from passes.gradients.variables import Variables
from rewrite import Builder
from rewrite.analysis import Memory, settle_types, verify
from rewrite.compat import redeclare_placeholders
from rewrite.errors import RefusedError, UsageError
from rewrite.ir import DYNAMIC, FETCH, IF, Names, Op, Program, TensorType, Value
from rewrite.ops import FLOATS


class UnusedValueWarning(UserWarning):
    """The loss does not depend on a value in `wrt`, whose gradient is therefore zero."""


def append_backward(
    program: Program, loss: Value, wrt: Value | Iterable[Value] | None = None
) -> list[tuple[Value, Value]]:
    """Add the gradients of `loss` as the last outputs, and return each value with its gradient.

    `loss` is summed if it is not a scalar. Without `wrt`, the gradients are those of the inputs and
    parameters that reach the loss, and `stop_gradient` is honoured. The output for the value NAME
    is called NAME@GRAD. Raises `RefusedError`, naming the op, rather than give a wrong gradient;
    after any error the program is as it was.
    """
    load_rules()
    verify(program)
    names, users_builder = Names(program), program.builder
    chosen = None if wrt is None else list(dict.fromkeys([wrt] if isinstance(wrt, Value) else wrt))
    try:
        with program.transaction():
            settle_types(program)
            loss = _checked(program, names, loss, "the loss")
            chosen = chosen and [_checked(program, names, v, "a value in wrt") for v in chosen]
            pairs = _differentiate(Builder(program, _end_of(program)), names, loss, chosen)
            Memory.forget(program)
            settle_types(program)
            redeclare_placeholders(program)
            verify(program)
    finally:
        program.builder = users_builder or program.builder
        Memory.forget(program)
    return pairs


def _differentiate(
    b: Builder, names: Names, loss: Value, wrt: list[Value] | None
) -> list[tuple[Value, Value]]:
    program = b.program
    asked = wrt
    loss, wrt = _renamed(name_members(b), loss, wrt)
    variables = _traced(program, names, loss, wrt)
    for op in filter(can_expand, variables.ops):
        if any(map(variables.is_active, variables.outputs(op))):
            loss, wrt = _renamed(expand_rnn(b, op), loss, wrt)
    if any(op.program is None for op in variables.ops):
        settle_types(program)
        variables = _traced(program, names, loss, wrt)
    if wrt is None:
        wrt = [value for value in _trainable(program) if variables.is_active(value)]
    if not wrt:
        raise UsageError(
            f"there is nothing to differentiate {names[loss]} by: name some values, or clear "
            "stop_gradient on an input or a parameter and on the way from there to the loss"
        )
    ops, tape = program.block.ops, Tape(b, variables)
    reversers = regions.REVERSERS | arrays.REVERSERS
    sweep = Sweep(b, variables, tape, reversers, lambda op: _describe(names, op))
    sweep.add(loss, b.full_like(loss, 1, dtype=loss.dtype))
    wanted = set(wrt)
    found: dict[Value, Value] = {}
    for op in reversed(ops):
        for value in filter(wanted.__contains__, made_by(op)):
            if not sweep.has(value):
                message = f"the loss does not depend on {_name(names, value)}: its gradient is zero"
                warnings.warn(message, UnusedValueWarning, stacklevel=3)
            found[value] = _final_gradient(sweep, value, after(op))
        sweep.reverse(op)
    pairs = [(v, _output(b, names, v, found[w])) for v, w in zip(asked or wrt, wrt, strict=True)]
    erase_unused(b, set(variables.ops), tape.pushes)
    fence_gradient_arrays(b, set(variables.ops))
    protect_newly_read(variables)
    return pairs


def _renamed(
    renamed: Mapping[Value, Value], loss: Value, wrt: list[Value] | None
) -> tuple[Value, list[Value] | None]:
    return renamed.get(loss, loss), wrt and [renamed.get(value, value) for value in wrt]


def _final_gradient(sweep: Sweep, value: Value, moment: Moment) -> Value:
    """Paddle hands no empty tensor out of a branch, and a list as a condition expects some."""
    b, gradient = sweep.b, sweep.get(value, moment)
    op = gradient.op
    if op is None or op.name != IF or not is_list(op.operand(0)) or DYNAMIC not in value.shape:
        return gradient
    whole = zeros(b, sweep.tape.shape(value, moment), value.dtype)
    with b.ConditionalBlock([whole]).block():
        b.assign_out_(gradient, whole)
    return whole


def _traced(program: Program, names: Names, loss: Value, wrt: list[Value] | None) -> Variables:
    variables = Variables(program)
    variables.trace(loss, _trainable(program) if wrt is None else wrt, honour_stops=wrt is None)
    if shared := find_shared_write(variables, loss) or find_parting_write(variables):
        writer, other = shared
        raise RefusedError(
            f"cannot differentiate {_describe(names, writer)}: it may also overwrite "
            f"{names[other]}, which shares its memory and is read later; "
            "write to a copy, made with `assign`"
        )
    return variables


def _trainable(program: Program) -> list[Value]:
    sources = (*program.inputs.values(), *program.parameters.values())
    return [value for value in sources if _is_real_tensor(value) and not value.stop_gradient]


def _is_real_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.dtype in FLOATS


def _checked(program: Program, names: Names, value: object, role: str) -> Value:
    if not isinstance(value, Value) or value.owner.program is not program:
        raise UsageError(f"{role} must be a value of this program, not {value!r}")
    if value.op is not None and value.op.name == FETCH:
        value = value.op.operand(0)
    if value.block is not program.block:
        raise UsageError(f"{role} must be outside every branch and loop, but {names[value]} is not")
    if not _is_real_tensor(value):
        raise UsageError(f"{role} must be a float tensor, but {names[value]} is {value.type}")
    if not value.trusted:
        raise RefusedError(f"not even the rank of {names[value]} is certain, and it is {role}")
    return value


def _end_of(program: Program) -> Moment:
    """The place before the closing fetches."""
    end: Moment = program.block
    op = program.block.last
    while op is not None and op.name == FETCH:
        end, op = op, op.previous
    return end


def _output(b: Builder, names: Names, value: Value, gradient: Value) -> Value:
    if any(user.name == FETCH for user in gradient.users):
        gradient = b.assign(gradient)  # paddle.inference rejects two outputs that are one value
    b.output(gradient, f"{_name(names, value)}@GRAD")
    return gradient


def _name(names: Names, value: Value) -> str:
    op = value.op
    if op is not None and not op.operands:
        name = op.attrs.get("parameter_name") or op.attrs.get("name")
        if name:
            return str(name)
    for fetch in value.users:
        if fetch.name == FETCH and value.label is None:
            return str(fetch.attrs["name"])
    return names[value].removeprefix("%")


def _describe(names: Names, op: Op) -> str:
    return f"{op.short_name} (op {names.number(op)} {names.location(op)}".rstrip() + ")"
