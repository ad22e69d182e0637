"""Branches and loops, written as with Paddle's static graph API.

Each name finds its builder from the values that it is given, unless `builder` says which.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, cast

from rewrite.builder.branches import either_type
from rewrite.builder.core import CoreBuilder
from rewrite.builder.loops import drop_unchanged
from rewrite.errors import StructureError, TypeCheckError, UsageError
from rewrite.ir import COMBINE, IF, WHILE, YIELD, Block, Op, ShapedType, TensorType, Value

if TYPE_CHECKING:
    from rewrite.builder.builder import Builder


def builder_of(values: Any) -> Builder:
    """The builder that is at work on the program of a value, or of the first among several."""
    value = next((leaf for leaf in leaves(values) if isinstance(leaf, Value)), None)
    if value is None:
        raise TypeError(f"expected a value of a program, not {values!r}")
    if not isinstance(value.program.builder, CoreBuilder):
        raise UsageError("the program of this value has no Builder")
    return cast("Builder", value.program.builder)


class If:
    """An `if`, whose blocks are filled inside `with true_block():` and `with false_block():`.

    `cond` is one bool element, or a list of tensors, which holds when none of them is empty.
    """

    def __init__(self, cond: Value | Sequence[Value], *, builder: Builder | None = None) -> None:
        self._builder = b = builder or builder_of(cond)
        if isinstance(cond, list | tuple):
            if not cond or not all(isinstance(member, Value) for member in cond):
                raise TypeError(f"a list as a condition holds one or more values, not {cond!r}")
            condition = b.create(COMBINE, cond).result
        else:
            condition = _checked_condition(cond)
        self.op = b.create(IF, [condition], {}, [], [[Block()], [Block()]])

    @property
    def results(self) -> tuple[Value, ...]:
        """The results, which `update_output` makes."""
        return self.op.results

    def true_block(self) -> AbstractContextManager[None]:
        return self._builder.inside(self.op.blocks[0])

    def false_block(self) -> AbstractContextManager[None]:
        return self._builder.inside(self.op.blocks[1])

    def update_output(self) -> tuple[Value, ...]:
        """Give the `if` one result for each pair of values that its blocks yield."""
        first, second = (block.yielded for block in self.op.blocks)
        if len(first) != len(second):
            raise StructureError(
                f"the true block yields {len(first)} values, and the false block {len(second)}"
            )
        for pair in list(zip(first, second, strict=True))[len(self.op.results) :]:
            result = self._builder.program.add_result(self.op, either_type(*pair))
            self._builder.program.mark(result, trusted=all(value.trusted for value in pair))
        self._builder.refresh_types()
        return self.op.results


class ConditionalBlock:
    """Ops that run when no input is empty, or with `is_scalar_condition`, when the one is true."""

    def __init__(
        self,
        inputs: Sequence[Value],
        is_scalar_condition: bool = False,
        *,
        builder: Builder | None = None,
    ) -> None:
        if is_scalar_condition and len(inputs) != 1:
            raise TypeError(f"is_scalar_condition needs exactly one input, not {len(inputs)}")
        self._condition = _checked_condition(inputs[0]) if is_scalar_condition else list(inputs)
        self._builder = builder or builder_of(inputs)

    def block(self) -> AbstractContextManager[None]:
        return If(self._condition, builder=self._builder).true_block()


def cond(
    pred: Value,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    *,
    builder: Builder | None = None,
) -> Any:
    """Build both functions, and give what the one that `pred` picks at run time returns.

    They return alike: None, a value, a number, or lists, tuples and dicts of those.
    """
    for name, function in (("true_fn", true_fn), ("false_fn", false_fn)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be callable, but is {type(function).__name__}")
    _checked_condition(pred)
    if true_fn is None and false_fn is None:
        return None
    b = builder or builder_of(pred)
    with b.program.transaction():
        branch = If(pred, builder=b)
        returned = []
        for block, function in zip(branch.op.blocks, (true_fn, false_fn), strict=True):
            with b.inside(block):
                returned.append(None if function is None else function())
        first, second = returned
        _check_alike(first, second, "true_fn and false_fn must return alike")
        for block, mine, theirs in zip(branch.op.blocks, returned, (second, first), strict=True):
            with b.at(block):
                pairs = zip(leaves(mine), leaves(theirs), strict=True)
                b.create(YIELD, [_as_value(b, *pair) for pair in pairs])
        return _refilled(first, iter(branch.update_output()))


def while_loop(
    cond: Callable[..., Value],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    *,
    builder: Builder | None = None,
) -> list[Any]:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)`, and give the last ones.

    A variable that the body returns as it got it is not carried: the outer value stands for it.
    """
    for name, function in (("cond", cond), ("body", body)):
        if not callable(function):
            raise TypeError(f"{name} must be callable, but is {type(function).__name__}")
    if not isinstance(loop_vars, list | tuple):
        raise TypeError(f"loop_vars is a list or a tuple, not {type(loop_vars).__name__}")
    if not loop_vars:
        raise UsageError("loop_vars is empty")
    b, variables = builder or builder_of(loop_vars), list(loop_vars)
    with b.program.transaction():
        inits = [_as_value(b, leaf) for leaf in leaves(variables)]
        condition = _checked_condition(cond(*_refilled(variables, iter(inits))))
        types = [init.type for init in inits]
        block = Block(types)
        loop = b.create(WHILE, [condition, *inits], {}, types, [[block]])
        for init, argument in zip(inits, block.arguments, strict=True):
            b.program.mark(argument, trusted=init.trusted)
        with b.inside(block):
            returned = body(*_refilled(variables, iter(block.arguments)))
            returned = list(returned) if isinstance(returned, list | tuple) else [returned]
            _check_alike(variables, returned, "body must return what is like loop_vars")
            pairs = zip(leaves(returned), block.arguments, strict=True)
            nexts = [_as_value(b, *pair) for pair in pairs]
            condition = _checked_condition(cond(*_refilled(variables, iter(nexts))))
            b.create(YIELD, [condition, *nexts])
            _widen(b, loop)
        b.loops += (loop,)
        results = loop.results
        outer = drop_unchanged(loop)
    b.refresh_types()
    return list(_refilled(variables, (outer.get(result, result) for result in results)))


def _widen(b: Builder, loop: Op) -> None:
    """Give each carried value a type that also holds for what the body yields."""
    (body,) = loop.blocks
    for argument, following, result in zip(
        body.arguments, body.yielded[1:], loop.results, strict=True
    ):
        type = either_type(argument, following)
        b.stale_types |= type is not argument.type
        for value in (argument, result):
            if value.type is not type:
                b.program.set_type(value, type)
            b.program.mark(value, reshaped=argument.reshaped)


def _checked_condition(value: Any) -> Value:
    if not isinstance(value, Value) or not isinstance(value.type, TensorType):
        raise TypeError(f"a condition is a bool tensor, not {value!r}")
    if value.dtype != "bool":
        raise TypeError(f"a condition must be bool, but is {value.dtype}")
    if any(size not in (1, -1) for size in value.shape):
        raise TypeError(f"a condition has one element, but its shape is {list(value.shape)}")
    return value


def _as_value(b: Builder, leaf: Any, peer: Any = None) -> Value:
    """A number becomes a constant like `peer`, the value that stands at its place elsewhere."""
    if isinstance(leaf, Value):
        return leaf
    if not (isinstance(peer, Value) and isinstance(peer.type, ShapedType)):
        return b.constant(leaf)
    if isinstance(leaf, float) and not peer.dtype.startswith(("float", "bfloat", "complex")):
        raise TypeCheckError(f"{leaf!r} stands where a {peer.dtype} does; cast that first")
    if isinstance(leaf, int | float) and peer.size == 1:
        return b.full(shape=peer.shape, value=leaf, dtype=peer.dtype)
    return b.constant(leaf, peer.dtype)


def leaves(tree: Any) -> list[Any]:
    """All but None in nested lists, tuples and dicts."""
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def _refilled(tree: Any, values: Iterator[Any]) -> Any:
    """The same nesting, with the next values for leaves."""
    if isinstance(tree, dict):
        return {key: _refilled(tree[key], values) for key in sorted(tree)}
    if isinstance(tree, list | tuple):
        refilled = [_refilled(branch, values) for branch in tree]
        return refilled if isinstance(tree, list) else tuple(refilled)
    return None if tree is None else next(values)


def _outline(tree: Any) -> str:
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{key!r}: {_outline(tree[key])}" for key in sorted(tree)) + "}"
    if isinstance(tree, list | tuple):
        return f"[{', '.join(map(_outline, tree))}]"
    return "None" if tree is None else "value"


def _check_alike(first: Any, second: Any, rule: str) -> None:
    if _outline(first) != _outline(second):
        raise StructureError(f"{rule}: found {_outline(first)} and {_outline(second)}")
