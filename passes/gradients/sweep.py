"""Walking a block backwards, and applying each op's rule."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from passes.gradients.forward import Forward
from passes.gradients.gradient_arrays import add_array, zero_array
from passes.gradients.lists import is_list, made_by, members
from passes.gradients.registry import GradientRule, NoGradient, find_rule
from passes.gradients.tape import Moment, Tape, after
from passes.gradients.tensors import as_dtype, zeros
from passes.gradients.variables import Variables, ignored_positions
from rewrite import Builder
from rewrite.errors import RefusedError, RuleError
from rewrite.ir import Op, StackType, TensorArrayType, TensorType, Value, compatible
from rewrite.ops import FLOATS

Reverser = Callable[["Sweep", Op], None]
_SECOND_ORDER = "it is part of a backward pass, and those have no gradients"


@dataclass(eq=False)
class Sweep:
    """The gradients of the variables at one point of a block; one that is absent is zero.

    `reversers` has the ops that need more than a rule, and `describe` names an op for errors.
    """

    b: Builder
    variables: Variables
    tape: Tape
    reversers: Mapping[str, Reverser]
    describe: Callable[[Op], str]
    gradients: dict[Value, Value] = field(default_factory=dict)

    def nested(self, gradients: Mapping[Value, Value]) -> Sweep:
        """A sweep for a nested block, at whose end the variables have these gradients."""
        return replace(self, gradients=dict(gradients))

    def add(self, value: Value, gradient: Value) -> None:
        """Count another use of a value."""
        variable = self.variables[value]
        if not self.variables.is_active(variable):
            return
        if (earlier := self.gradients.get(variable)) is None:
            self.gradients[variable] = gradient
        elif is_array(variable):
            add_array(self.b, earlier, gradient)
        else:
            self.gradients[variable] = self.b.add(earlier, gradient)

    def get(self, value: Value, moment: Moment) -> Value:
        """A value's gradient; if it has none, zeros in the shape that it had at that moment."""
        variable = self.variables[value]
        if variable not in self.gradients:
            require_real(value)
            if is_array(value):
                zero = zero_array(self.b, value, self.tape.length(value, moment))
            else:
                zero = zeros(self.b, self.tape.shape(value, moment), value.dtype)
            self.gradients[variable] = zero
        return self.gradients[variable]

    def has(self, value: Value) -> bool:
        return self.variables[value] in self.gradients

    def take(self, value: Value, moment: Moment) -> Value:
        """Like `get`, for a value that did not exist before that moment."""
        self.get(value, moment)
        return self.gradients.pop(self.variables[value])

    def reverse(self, op: Op) -> None:
        """Turn the gradients after an op into those before it."""
        variables, reverser = self.variables, self.reversers.get(op.name)
        outputs = variables.outputs(op)
        for variable in variables.stopped.get(op, ()):
            self.gradients.pop(variable, None)
        try:
            if op.regions and reverser:
                reverser(self, op)
            elif not any(map(self.has, outputs)):
                return
            elif not any(map(variables.is_active, variables.inputs(op))):
                for variable in outputs:
                    self.gradients.pop(variable, None)
            else:
                (reverser or Sweep._apply_rule)(self, op)
        except NoGradient as reason:
            raise RefusedError(f"cannot differentiate {self.describe(op)}: {reason}") from None

    def _apply_rule(self, op: Op) -> None:
        rule = find_rule(op)
        if rule is None and (op.name.startswith("cf.") or op.name.endswith("_grad")):
            raise NoGradient(_SECOND_ORDER)
        if rule is None:
            raise NoGradient("it has no gradient rule; add one with `passes.gradient_rule`")
        for variable in (*self.variables.inputs(op), *self.variables.outputs(op)):
            if self.variables.is_active(variable):
                require_real(variable)
        forward = Forward(op, self.tape)
        arguments = self._result_gradients(op, rule)
        try:
            arguments |= {p: _argument(forward, p) for p in rule.parameters if p not in arguments}
            self.b.source, self.b.declined = op, None
            returned = rule.function(self.b, **arguments)
            if returned is None and self.b.declined is not None:
                raise NoGradient(self.b.declined.text)
            self._distribute(forward, returned if isinstance(returned, tuple) else (returned,))
        except NoGradient:
            raise
        except Exception as error:  # a user's rule may raise anything
            code = rule.function.__code__
            raise RuleError(
                f"the gradient rule {rule.function.__name__} ({code.co_filename}:"
                f"{code.co_firstlineno}) failed on {self.describe(op)}: {error}"
            ) from error
        finally:
            self.b.source = None

    def _result_gradients(self, op: Op, rule: GradientRule) -> dict[str, Any]:
        """Take the gradients of an op's results, in the form that its rule asks for."""
        results = made_by(op)
        taken: dict[str, Any] = {}
        if "grads" in rule.parameters:
            taken["grads"] = [self.take(result, after(op)) for result in results]
        elif results and self.has(results[0]):
            grad = self.take(results[0], after(op))
            taken = {"grad": grad} if "grad" in rule.parameters else {}
        if any(map(self.has, self.variables.outputs(op))):
            raise NoGradient("the loss depends on more than its first result")
        return taken

    def _distribute(self, forward: Forward, returned: Sequence[Any]) -> None:
        op, ignored = forward.op, ignored_positions(forward.op)
        names = {position: name for name, position in forward.positions.items()}
        for position, operand in enumerate(op.operands):
            given = returned[position] if position < len(returned) else None
            for i, member in enumerate(members(operand)):
                if position in ignored or not self.variables.is_active(member):
                    continue
                if given is None:
                    name = names.get(position, position)
                    raise NoGradient(f"its rule gives no gradient for the operand {name}")
                self.add(member, self._checked(given[i] if is_list(operand) else given, member))

    def _checked(self, gradient: Any, operand: Value) -> Value:
        if not isinstance(gradient, Value):
            raise TypeError(f"it returned {gradient!r}, which is no value")
        if is_array(operand):
            return gradient
        converted = as_dtype(self.b, gradient, operand.dtype)
        if not compatible(converted.type, operand.type):
            raise ValueError(f"it returned {gradient.type} for an operand of {operand.type}")
        return converted


def _argument(forward: Forward, name: str) -> Any:
    if name == "forward":
        return forward
    if name == "out":
        return forward.result()
    if name in forward.positions:
        return forward.operand(name)
    if name in forward.attrs:
        return forward.attrs[name]
    raise TypeError(f"it asks for {name!r}, which is no operand or attribute of the op")


def is_array(value: Value) -> bool:
    return isinstance(value.type, TensorArrayType)


def require_real(value: Value) -> None:
    if isinstance(value.type, StackType):
        raise NoGradient(_SECOND_ORDER)
    if not isinstance(value.type, TensorType | TensorArrayType) or value.dtype not in FLOATS:
        raise NoGradient(f"only real tensors and arrays have gradients, not {value.type}")
    if not value.trusted:
        raise NoGradient(f"not even the rank of its {value.type} is certain")
