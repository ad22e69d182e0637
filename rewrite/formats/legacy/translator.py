"""From mutable variables to SSA values: each write binds the variable to a new value."""

from collections.abc import Callable
from typing import Any

from rewrite.analysis.type_flow import MALFORMED
from rewrite.builder import Builder
from rewrite.builder.copies import copy_of
from rewrite.errors import FormatError
from rewrite.formats.legacy import control_flow, ops
from rewrite.formats.legacy.bindings import Bindings
from rewrite.formats.legacy.description import (
    BlockDescription,
    OpDescription,
    ProgramDescription,
    Variable,
)
from rewrite.formats.legacy.translation import TRANSLATIONS, Untranslatable
from rewrite.formats.legacy.untranslated import DIALECT, REASON
from rewrite.ir import PARAMETER, Program, TensorArrayType, TensorType, Value

# What a translation may leave behind: the constants that became attributes, and their like.
_LEFTOVERS = ("full", "reshape", "cast", "logical_not", "assign", "create_array")


class Translator:
    """Translates one program. Its parameters exist at once, so that they can get their weights."""

    def __init__(self, description: ProgramDescription) -> None:
        self.b = Builder()
        self.bindings = Bindings(self.b)
        self._top = description.block
        self._parameters = {each: self._parameter(each) for each in description.stored.values()}
        self.bindings.update(self._parameters)
        # An array is declared before anything is known of it, so the dtype there is a guess.
        self._elements = {
            array: x.type
            for op in self._top.walk()
            if op.type == "write_to_array"
            for array, x in zip(op.outputs.get("Out", ()), op.inputs.get("X", ()), strict=False)
        }

    def run(self) -> Program:
        for variable in self._interface("feed"):
            self._feed(variable)
        fetched = self._interface("fetch")
        if not fetched:
            raise FormatError("it has no outputs: it was saved for training, or is damaged")
        self.block(self._top)
        self._fetch(fetched)
        program = self.b.program
        for op in reversed(program.walk()):
            if op.short_name in _LEFTOVERS and not op.result.use_count:
                program.erase(op)
        return program

    def block(self, block: BlockDescription) -> None:
        """Translate the ops of a block, where the builder is."""
        for variable in block.variables:
            if block is not self._top:
                self.bindings.pop(variable, None)  # a loop may be translated twice
            if isinstance(variable.type, TensorArrayType):
                element = self._elements.get(variable) or variable.type
                self.bindings[variable] = self.b.create_array(element.dtype)
        for op, otherwise in control_flow.with_else_blocks(block.ops):
            try:
                self._translate(op, otherwise)
            except FormatError:
                raise
            except (*MALFORMED, ArithmeticError, AttributeError) as error:
                self._keep(op, str(error) if isinstance(error, ValueError) else repr(error))

    def _translate(self, op: OpDescription, otherwise: BlockDescription | None) -> None:
        if op.type in TRANSLATIONS:
            written = TRANSLATIONS[op.type].apply(self.b, op, self.bindings.read)
            for variable, value in written:
                is_old_scalar = _is_scalar(value) and self._means_one_element(op, variable)
                self.bindings[variable] = self.b.reshape(value, [1]) if is_old_scalar else value
        elif op.type in ("conditional_block", "conditional_block_infer"):
            control_flow.conditional_block(self, op, otherwise)
        elif op.type in _STRUCTURAL:
            _STRUCTURAL[op.type](self, op)
        elif op.type not in ("feed", "fetch"):
            raise Untranslatable(ops.why_missing(op.type))

    def _means_one_element(self, op: OpDescription, output: Variable) -> bool:
        """Up to Paddle 2.4 there was no 0-d tensor, and an op gave [1] where it now gives []."""
        inputs = (self.bindings.get(each) for slot in op.inputs.values() for each in slot)
        is_declared = output.type is not None and output.type.shape == (1,)
        return is_declared and not any(map(_is_scalar, inputs))

    def _keep(self, op: OpDescription, reason: str) -> None:
        """Keep an op as it is, with the declared types, so that the program can still be shown."""
        inputs = [each for _, slot in sorted(op.inputs.items()) for each in slot]
        operands = [self.bindings.read(each) for each in inputs if each in self.bindings]
        outputs = {v: v.type for _, slot in sorted(op.outputs.items()) for v in slot if v.type}
        attrs = {name: value for name, value in op.attrs.items() if _is_plain(value)}
        types = list(outputs.values())
        kept = self.b.create(DIALECT + op.type, operands, attrs | {REASON: reason}, types)
        self.bindings.update(zip(outputs, kept.results, strict=True))

    def _parameter(self, variable: Variable) -> Value:
        assert variable.type is not None
        attrs = {"parameter_name": variable.name}
        op = self.b.create(PARAMETER, (), attrs, [variable.type])
        op.flags = {"persistable": (True,), "stop_gradient": (False,), "trainable": (True,)}
        return op.result

    def _interface(self, type: str) -> list[Variable]:
        """The variables that are fed, or fetched, in the order of their columns."""
        columns = {}
        for op in self._top.ops:
            if op.type == type:
                column, slot = op.attrs.get("col"), op.outputs.get("Out") or op.inputs.get("X")
                if not isinstance(column, int) or column in columns or not slot:
                    raise FormatError(f"it is damaged: a {type} has no column or no variable")
                columns[column] = slot[0]
        return [columns[column] for column in sorted(columns)]

    def _feed(self, variable: Variable) -> None:
        if not isinstance(type := variable.type, TensorType):
            raise FormatError(f"input {variable.name!r} is no dense tensor, and PIR feeds no other")
        value = self.b.emit("data", name=variable.name, shape=type.shape, dtype=type.dtype).result
        if variable.has_lod:
            reason = {REASON: f"input {variable.name!r} {ops.NEEDS_LOD}"}
            value = self.b.create(f"{DIALECT}feed", [value], reason, [type]).result
        self.bindings[variable] = value

    def _fetch(self, variables: list[Variable]) -> None:
        for variable in variables:
            if variable not in self.bindings:
                raise FormatError(f"no op that we know writes the output {variable.name!r}")
        # The predictor fails on two outputs that are one value, and a weight may yet be written.
        latest = {value: value for value in self._parameters.values()}
        outputs = []
        for value in map(self.bindings.read, variables):
            latest[value] = copy_of(self.b, latest[value]) if value in latest else value
            outputs.append(latest[value])
        self._store_state()
        for variable, value in zip(variables, outputs, strict=True):
            self.b.output(value, variable.name)

    def _store_state(self) -> None:
        """A weight that is read and then written has its new value in the next run."""
        last = {weight: self.bindings.read(each) for each, weight in self._parameters.items()}
        changed = [weight for weight in last if last[weight] is not weight and weight.use_count]
        for weight, value in [(weight, copy_of(self.b, last[weight])) for weight in changed]:
            self.b.assign_out_(value, weight)


_STRUCTURAL: dict[str, Callable[[Translator, OpDescription], None]] = {
    "while": control_flow.while_loop,
    "select_input": control_flow.select_input,
    "select_output": control_flow.select_output,
}


def _is_scalar(value: object) -> bool:
    return isinstance(value, Value) and isinstance(value.type, TensorType) and not value.shape


def _is_plain(value: Any) -> bool:
    """Whether an attribute holds no variable."""
    members = value if isinstance(value, tuple) else (value,)
    return not any(isinstance(member, Variable) for member in members)
