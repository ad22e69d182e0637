"""What the translation of one op is given, and the table of all translations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from rewrite.analysis.constants import known_scalar
from rewrite.builder import Builder
from rewrite.errors import PirwError
from rewrite.formats.legacy.description import OpDescription, Variable
from rewrite.formats.pir.pdiparams import DTYPE_OF_CODE
from rewrite.ir import TensorArrayType, TensorType, Value
from rewrite.ops.schema import REQUIRED

_USUAL_OUTPUTS = ("Out", "Y", "Output", "Result", "out")


class Untranslatable(PirwError, ValueError):
    """A translation raises this, with the reason, for an op that PIR cannot express."""


class LegacyOp:
    """A legacy op, whose input slots hold the values that their variables have now."""

    def __init__(self, b: Builder, op: OpDescription, read: Callable[[Variable], Value]) -> None:
        self.type = op.type
        self._b, self._op, self._read = b, op, read
        self._asked: set[str] = set()

    def inputs(self, slot: str) -> list[Value]:
        """All values in a slot; none if it is absent."""
        self._asked.add(slot)
        return [self._read(variable) for variable in self._op.inputs.get(slot, ())]

    def optional(self, slot: str) -> Value | None:
        """The value in a slot, or None."""
        return next(iter(self.inputs(slot)), None)

    def input(self, slot: str = "X") -> Value:
        """The value in a slot that must be filled."""
        if (value := self.optional(slot)) is None:
            raise Untranslatable(f"it lacks its input {slot}")
        return value

    def ignore(self, *slots: str) -> None:
        """Say that these inputs do not matter. An op with an input that nobody read is refused."""
        self._asked.update(slots)

    def attr(self, name: str, default: Any = REQUIRED) -> Any:
        """An attribute. Lists are tuples, and the name of a variable stands for its value."""
        self._asked.add(name)
        found = self._op.attrs.get(name, default)
        if found is REQUIRED:
            raise Untranslatable(f"it lacks its attribute {name}")
        if isinstance(found, tuple) and found and isinstance(found[0], Variable):
            return tuple(map(self._read, found))
        return self._read(found) if isinstance(found, Variable) else found

    def dtype(self, name: str = "dtype", default: str = "float32") -> str:
        """The dtype whose code is in an attribute; `default` if that is absent or -1."""
        code = self.attr(name, -1)
        return default if code < 0 else DTYPE_OF_CODE[code]

    def layout(self, name: str = "data_format", default: str = "NCHW") -> str:
        """The layout in an attribute; `default` if that is absent or AnyLayout."""
        layout: str = self.attr(name, default)
        return default if layout == "AnyLayout" else layout

    def number(self, slot: str, name: str, default: Any = REQUIRED) -> Any:
        """The value in a slot if it is filled, else an attribute."""
        found = self.optional(slot) or self.attr(name, default)
        return _literal(found) if isinstance(found, Value) else found

    def ints(self, *slots: str, attr: str, default: Any = (), length: int | None = None) -> Any:
        """Sizes or axes, from the first of `slots` that is filled, else from an attribute.

        A slot has one tensor for all, or one for each; `length` says how many there are.
        """
        self.ignore(*slots)
        found = next(filter(None, map(self.inputs, slots)), None) or self.attr(attr, default)
        entries = list(found) if isinstance(found, Sequence) else [found]
        if len(entries) == 1 and isinstance(whole := entries[0], Value) and whole.size != 1:
            return self._b.reshape(whole, [length]) if whole.size is None and length else whole
        return [_literal(entry) if isinstance(entry, Value) else entry for entry in entries]

    def declared(self, slot: str = "Out") -> TensorType | TensorArrayType:
        """The type that the file declares for an output. Its sizes are no promise."""
        type = self._op.outputs[slot][0].type
        if type is None:
            raise Untranslatable(f"its output {slot} is no tensor")
        return type

    def previous(self, slot: str = "Out") -> Value:
        """The value that an output's variable has before the op writes it."""
        return self._read(self._op.outputs[slot][0])

    def _refuse_unread(self) -> None:
        for slot in self._op.inputs.keys() - self._asked:
            raise Untranslatable(f"its input {slot} is not supported")
        for name, value in self._op.attrs.items():
            # The floats among these are only the parameters of an activation that a flag fuses.
            is_fusion = name.startswith("fuse") and not isinstance(value, float)
            if is_fusion and value and name not in self._asked:
                raise Untranslatable(f"its attribute {name} is not supported")


def _literal(value: Value) -> Any:
    """The number that a `fill_constant` holds; any other value, without a reshape to [1]."""
    maker = value.op
    if maker is not None and maker.short_name == "reshape" and maker.operand(0).shape == ():
        return _literal(maker.operand(0))
    number = known_scalar(value) if maker is not None and maker.short_name == "full" else None
    return value if number is None else number


class Translation(NamedTuple):
    function: Callable[[Builder, LegacyOp], Any]
    outputs: tuple[str, ...]

    def apply(
        self, b: Builder, op: OpDescription, read: Callable[[Variable], Value]
    ) -> list[tuple[Variable, Value]]:
        """Emit the PIR ops, and return each variable that the op writes with its new value."""
        given = LegacyOp(b, op, read)
        results = self.function(b, given)
        given._refuse_unread()
        slots = self.outputs or [slot for slot in _USUAL_OUTPUTS if slot in op.outputs][:1]
        written: list[tuple[Variable, Value]] = []
        for slot, result in zip(slots, results if self.outputs else [results], strict=False):
            if slot in op.outputs and result is not None:
                values = [result] if isinstance(result, Value) else result
                written += zip(op.outputs[slot], values, strict=True)
        return written


TRANSLATIONS: dict[str, Translation] = {}

_Function = TypeVar("_Function", bound=Callable[[Builder, LegacyOp], Any])


def translates(*types: str, outputs: Sequence[str] = ()) -> Callable[[_Function], _Function]:
    """Make a function `(b, op)` the translation of the legacy ops of these types.

    It builds PIR ops with `b`, and returns the value for the slot `Out`, `Y` or `Output`; for a
    slot of several variables, a list. With `outputs`, it returns one of those for each slot named.
    """

    def register(function: _Function) -> _Function:
        is_ours = function.__module__.startswith(f"{__package__}.")
        for (
            type
        ) in types:  # ours are imported on first use, and so after a plug-in that replaces one
            if not (is_ours and type in TRANSLATIONS):
                TRANSLATIONS[type] = Translation(function, tuple(outputs))
        return function

    return register
