"""The builder that users and rules hold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rewrite.analysis.aliasing import Memory
from rewrite.analysis.array_contents import exact_joined_types
from rewrite.analysis.type_flow import TUPLE_POP, TUPLE_PUSH
from rewrite.analysis.types import settle_types
from rewrite.analysis.verifier import verify
from rewrite.builder import control_flow, layers
from rewrite.builder.cloning import ValueMap, clone_ops, substitute
from rewrite.builder.core import CoreBuilder
from rewrite.builder.indexing import emit_getitem
from rewrite.builder.loops import protect_initial_values
from rewrite.builder.operators import emit_operator
from rewrite.builder.signatures import OpMethods
from rewrite.errors import StructureError, UsageError
from rewrite.ir import YIELD, Block, Op, Program, TensorArrayType, Value
from rewrite.ops.arrays import UNKNOWN_DIMS
from rewrite.ops.common import normalize_axis


class Builder(CoreBuilder, OpMethods):
    """Makes ops in a program, a new one by default. Python operators on its values come here."""

    loops: tuple[Op, ...] = ()
    """The loops that `while_loop` has made."""
    stale_types = False
    """A loop or an array turned out to hold more than the ops built so far were told."""
    _open_blocks = 0

    def __init__(self, program: Program | None = None, where: Op | Block | None = None) -> None:
        super().__init__(program, where)
        self.program.builder = self

    def finish(self, *outputs: Value | Sequence[Value], like_paddle: bool = False) -> Program:
        """Add the outputs, check the program, and return it.

        Raises `ViewHazardError` when a write through a view would act otherwise in eager Paddle;
        with `like_paddle`, where Paddle's own check would.
        """
        from rewrite.analysis.views import raise_on_hazards  # rules never need it

        with self.program.transaction():
            for value in control_flow.leaves(outputs):
                self.output(value)
            verify(self.program)
            settle_types(self.program)
            raise_on_hazards(self.program, like_paddle=like_paddle)
            for loop in self.loops:
                if loop.program is not None:
                    protect_initial_values(loop)
        return self.program

    def apply_operator(self, name: str, *operands: Any) -> Value:
        if name == "getitem":
            return emit_getitem(self, *operands)
        result = emit_operator(self, name, *operands)
        if result.dtype == "bool":
            self.program.latest_comparison = result, self.program.revision
        return result

    # Cloning

    def clone(self, op: Op, mapping: ValueMap | None = None) -> Op:
        """Insert a copy of an op and its regions, from this program or another.

        The copy reads `mapping[value]` in place of each value that is in `mapping`, which gains
        the copy of every result. Another program's values must be in it, or be constants.
        """
        return clone_ops(self, [op], {} if mapping is None else mapping)[0]

    def clone_block(self, block: Block, mapping: ValueMap | None = None) -> list[Value]:
        """Like `clone`, for all ops of a block but its yield; return the copies of what it yields.

        `mapping` must have a value for each argument of the block.
        """
        mapping = {} if mapping is None else mapping
        if not all(argument in mapping for argument in block.arguments):
            raise UsageError("the mapping must have a value for each argument of the block")
        clone_ops(self, [op for op in block.ops if op is not block.terminator], mapping)
        return [substitute(self, value, mapping) for value in block.yielded]

    # Control flow

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Fill the block of a branch or a loop inside the `with`."""
        outer, self.program.builder = self.program.builder, self
        self._open_blocks += 1
        try:
            with self.at(block):
                yield
        finally:
            self._open_blocks -= 1
            self.program.builder = outer

    def yield_(self, *values: Value | Sequence[Value]) -> None:
        """End the block that is being filled, and hand these values to its owner."""
        self.create(YIELD, control_flow.leaves(values))

    def If(self, cond: Value | Sequence[Value]) -> control_flow.If:
        """See `rewrite.builder.If`."""
        return control_flow.If(cond, builder=self)

    def ConditionalBlock(
        self, inputs: Sequence[Value], is_scalar_condition: bool = False
    ) -> control_flow.ConditionalBlock:
        """See `rewrite.builder.ConditionalBlock`."""
        return control_flow.ConditionalBlock(inputs, is_scalar_condition, builder=self)

    def cond(
        self,
        pred: Value,
        true_fn: Callable[[], Any] | None = None,
        false_fn: Callable[[], Any] | None = None,
    ) -> Any:
        """See `rewrite.builder.cond`."""
        return control_flow.cond(pred, true_fn, false_fn, builder=self)

    def while_loop(
        self, cond: Callable[..., Value], body: Callable[..., Any], loop_vars: Sequence[Any]
    ) -> list[Any]:
        """See `rewrite.builder.while_loop`."""
        return control_flow.while_loop(cond, body, loop_vars, builder=self)

    def refresh_types(self) -> None:
        """Infer stale types again, once no block is half built."""
        if self.stale_types and not self._open_blocks:
            self.stale_types = False
            settle_types(self.program)

    # Arrays and stacks

    def create_array(self, dtype: Any = "float32", initialized_list: Sequence[Value] = ()) -> Value:
        """A new tensor array, with copies of these elements."""
        array = self.emit("create_array", dtype=dtype).result
        for i, element in enumerate(initialized_list):
            self.array_write(element, i, array)
        return array

    def array_write(self, x: Value, i: Value | int, array: Value | None = None) -> Value:
        """Copy `x` to position `i` of an array, by default a new one, and return that array."""
        array = self.create_array(x.dtype) if array is None else array
        index = i if isinstance(i, Value) else self.full(shape=[1], value=i, dtype="int64")
        before, written = array.type, self.emit("array_write_", array, x, index).result
        # What has been read from the array in a loop may be what is written now.
        self.stale_types |= self._open_blocks > 0
        if written.type is not before:
            for name in Memory.of(self.program).aliases(array):
                if isinstance(name.type, TensorArrayType) and name.owner.program is not None:
                    self.program.set_type(name, written.type)
                    is_known = written.trusted and written.shape != UNKNOWN_DIMS
                    self.program.mark(name, trusted=is_known)
        return array

    def array_to_tensor(
        self, array: Value, axis: int = 0, use_stack: bool = False
    ) -> tuple[Value, Value]:
        """Concatenate or stack elements of one shape; also give the size of each along `axis`."""
        if axis < 0:  # Paddle crashes on one
            axis = normalize_axis(axis, array.rank + use_stack)
        with self.program.transaction():
            op = self.emit("array_to_tensor", array, axis=axis, use_stack=use_stack)
            # An open loop may yet get another write, so only straight-line code is counted.
            exact = None if self._open_blocks else exact_joined_types(op)
            for result, type in zip(op.results, exact or (), strict=False):
                self.program.set_type(result, type)
        return op.results[0], op.results[1]

    def concat(self, x: Value | Sequence[Any], axis: Value | int = 0) -> Value:
        """Join tensors, or the elements of a tensor array, along an axis."""
        if not (isinstance(x, Value) and isinstance(x.type, TensorArrayType)):
            return self.emit("concat", x, axis).result
        if isinstance(axis, Value):
            raise TypeError("the axis along which an array is joined is a number, not a value")
        return self.array_to_tensor(x, axis)[0]

    def tuple_pop(self, outlet: Value) -> tuple[Value, ...]:
        """Pop the last tuple; its types are those of the stack's latest `tuple_push`."""
        pushes = [op for op in Memory.of(self.program).writers(outlet) if op.name == TUPLE_PUSH]
        if not pushes:
            raise StructureError("tuple_pop needs an earlier tuple_push on its stack")
        pushed = control_flow.leaves(max(pushes, key=Op.position).operands[1:])
        self.stale_types |= len(pushes) > 1
        return self.create(TUPLE_POP, [outlet], {}, [value.type for value in pushed]).results

    # Parameters

    def create_parameter(
        self,
        shape: Sequence[int],
        dtype: Any = "float32",
        *,
        value: ArrayLike | None = None,
        name: str = "w",
    ) -> Value:
        """A parameter filled with `value`, or with Xavier's weights, the same in every build."""
        if value is None:
            value = layers.xavier_uniform(shape, seed=self.program.op_count)
        return self.parameter(np.broadcast_to(value, tuple(shape)), dtype, name=name)

    def fc(
        self,
        x: Value | Sequence[Value],
        size: int,
        num_flatten_dims: int = 1,
        *,
        weights: Sequence[ArrayLike] | None = None,
        bias: ArrayLike = True,
        activation: str | None = None,
        name: str = "fc",
    ) -> Value:
        """See `rewrite.builder.fc`."""
        options: dict[str, Any] = {"weights": weights, "bias": bias, "activation": activation}
        return layers.fc(x, size, num_flatten_dims, **options, name=name, builder=self)
