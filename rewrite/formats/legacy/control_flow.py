"""Branches and loops. A legacy block writes outer variables, where a PIR region yields values.

An array that a block appends to is yielded too, or Paddle would not make its readers wait.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rewrite.builder import Builder
from rewrite.builder.copies import copy_of
from rewrite.formats.legacy.bindings import Phi, is_like
from rewrite.formats.legacy.description import BlockDescription, OpDescription, Variable
from rewrite.formats.legacy.translation import Untranslatable
from rewrite.ir import WHILE, Block, Op, TensorArrayType, TensorType, Value, join

if TYPE_CHECKING:
    from rewrite.formats.legacy.translator import Translator


def with_else_blocks(
    ops: list[OpDescription],
) -> Iterator[tuple[OpDescription, BlockDescription | None]]:
    """Each op, with its else block: an if/else is saved as blocks on `c` and `logical_not(c)`."""
    merged = None
    for i, op in enumerate(ops):
        if op is merged:
            continue
        if op.body is not None and i + 2 < len(ops) and _is_if_else(*ops[i : i + 3]):
            merged = ops[i + 2]
            yield ops[i + 1], None
            yield op, merged.body
        elif merged is None or i + 1 == len(ops) or ops[i + 1] is not merged:
            yield op, None


def _is_if_else(first: OpDescription, negation: OpDescription, second: OpDescription) -> bool:
    condition, negated = first.inputs.get("Cond", []), second.inputs.get("Cond", [])
    return (
        first.body is not None
        and second.body is not None
        and all(block.attrs.get("is_scalar_condition") for block in (first, second))
        and negation.type == "logical_not"
        and (negation.inputs.get("X"), negation.outputs.get("Out")) == (condition, negated)
        and condition != negated
        and {*condition, *negated}.isdisjoint(first.body.written)
    )


def conditional_block(t: Translator, op: OpDescription, otherwise: BlockDescription | None) -> None:
    b, bindings = t.b, t.bindings
    conditions = [bindings.read(each) for each in op.inputs["Cond"]]
    if not op.attrs.get("is_scalar_condition"):
        conditions = [b.greater_than(b.numel(each), 0) for each in conditions]
    branch = b.If(functools.reduce(b.logical_and, conditions)).op
    bodies = [_body(op), otherwise or BlockDescription([], [])]
    replaced = [each for body in bodies for each in body.written]
    before = {each: bindings.read(each) for each in replaced if each in bindings}
    sides = []
    for block, body in zip(branch.blocks, bodies, strict=True):
        with b.at(block):
            t.block(body)
        sides.append({each: bindings.read(each) for each in replaced if each in bindings})
        for variable in replaced:
            bindings.pop(variable, None)
        bindings.update(before)
    for variable in replaced:
        if (pair := (sides[0].get(variable), sides[1].get(variable))) != (None, None):
            bindings[variable] = Phi(branch, pair)


def select_input(t: Translator, op: OpDescription) -> None:
    """Choose input number `Mask`. After an if/else, that is one more result of the `if`."""
    choices, mask = op.inputs["X"], t.bindings.read(op.inputs["Mask"][0])
    value = _result_of_branch(t, mask, *choices) if len(choices) == 2 else None
    if value is None:
        value, *others = map(t.bindings.read, choices)
        if isinstance(value.type, TensorArrayType) and set(others) <= {value}:
            value, others = copy_of(t.b, value), []
        for number, other in enumerate(others, 1):
            value = t.bindings.merge(t.b.If(_selects(t.b, mask, number)).op, other, value)
    t.bindings[op.outputs["Out"][0]] = value


def _result_of_branch(
    t: Translator, mask: Value, if_false: Variable, if_true: Variable
) -> Value | None:
    found = [t.bindings.get(if_true), t.bindings.get(if_false)]
    branch = next((each.branch for each in found if isinstance(each, Phi)), None)
    if branch is None or branch.operand(0) is not _uncast(mask):
        return None
    sides = []
    for side, each in enumerate(found):
        value = each.sides[side] if isinstance(each, Phi) and each.branch is branch else each
        if not isinstance(value, Value) or not isinstance(value.type, TensorType):
            return None
        if value is each and value.op is not None and not value.op.comes_before(branch):
            return None
        sides.append(value)
    return t.bindings.merge(branch, *sides)


def select_output(t: Translator, op: OpDescription) -> None:
    """Write output number `Mask`; the others stay as they are."""
    x, mask = (t.bindings.read(op.inputs[slot][0]) for slot in ("X", "Mask"))
    for number, variable in enumerate(op.outputs["Out"]):
        old = t.bindings.read(variable) if variable in t.bindings else None
        t.bindings[variable] = Phi(t.b.If(_selects(t.b, mask, number)).op, (x, old))


def _uncast(mask: Value) -> Value:
    return mask.op.operand(0) if mask.op is not None and mask.op.short_name == "cast" else mask


def _selects(b: Builder, mask: Value, number: int) -> Value:
    is_condition = number == 1 and _uncast(mask).dtype == "bool"
    return _uncast(mask) if is_condition else b.equal(mask, number)


def while_loop(t: Translator, op: OpDescription) -> None:
    """Carry the outer variables that the body writes.

    One that is not set before the loop needs a start of the type that the body gives it. That type
    is known only afterwards, so such a loop is translated twice.
    """
    b, bindings, carried = t.b, t.bindings, _body(op).written
    before = {each: bindings.read(each) if each in bindings else None for each in carried}
    unset = [each for each, value in before.items() if not value or bindings.is_placeholder(value)]
    first = bindings.read(op.inputs["Condition"][0])
    loop, last = _loop(t, op, first, before, unset)
    arguments = dict(zip(carried, loop.blocks[0].arguments, strict=True))
    if mistyped := [each for each in unset if not is_like(arguments[each].type, last[each].type)]:
        bindings.start_types.update({each: last[each].type for each in mistyped})
        b.program.erase(loop)
        loop, last = _loop(t, op, first, before, unset)
    (block,) = loop.blocks
    with b.at(block):
        yielded = [bindings.yieldable(bindings.read(op.inputs["Condition"][0]), block, [])]
        for argument, value in zip(block.arguments, last.values(), strict=True):
            if value is not argument:  # an array that was only appended to needs no copy
                value = bindings.yieldable(_like(b, value, argument), block, yielded)
            yielded.append(value)
        b.yield_(*yielded)
    for result, value in zip(loop.results, yielded[1:], strict=True):
        b.program.set_type(result, join(result.type, value.type) or value.type)
    bindings.update(zip(carried, loop.results, strict=True))


def _loop(
    t: Translator,
    op: OpDescription,
    condition: Value,
    before: dict[Variable, Value | None],
    unset: list[Variable],
) -> tuple[Op, dict[Variable, Value]]:
    """Make a `while` without its yield; also return the last value of each variable in the body."""
    b, bindings = t.b, t.bindings
    inits, types = [], []
    for variable, value in before.items():
        declared = bindings.start_types.get(variable) or variable.type
        assert declared is not None
        if value is None or (variable in unset and variable in bindings.start_types):
            inits.append(bindings.filler(declared))
        else:
            inits.append(copy_of(b, value))  # Paddle frees a loop's operands
        types.append(join(inits[-1].type, declared) or inits[-1].type)
    block = Block(types)
    loop = b.create(WHILE, [copy_of(b, condition), *inits], {}, types, [[block]])
    bindings.update(zip(before, block.arguments, strict=True))
    bindings.placeholders.update(map(bindings.read, unset))
    with b.at(block):
        t.block(_body(op))
    return loop, {variable: bindings.read(variable) for variable in before}


def _like(b: Builder, value: Value, argument: Value) -> Value:
    """A carried value does not change between [1] and 0-d."""
    if not isinstance(value.type, TensorType) or not isinstance(argument.type, TensorType):
        return value
    if {value.shape, argument.shape} == {(), (1,)}:
        value = b.reshape(value, argument.shape)
    return value


def _body(op: OpDescription) -> BlockDescription:
    if op.body is None:
        raise Untranslatable("it has no block")
    return op.body
