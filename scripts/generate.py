"""Write the files that follow from the op definitions: `python scripts/generate.py`.

They are the signatures of the builder's op methods, and the table of ops in the manual.
"""

import inspect
import keyword
import sys
import typing
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from rewrite.builder import Builder
from rewrite.builder.core import CoreBuilder
from rewrite.ir import DTYPES, short_name
from rewrite.ops import (
    ALL,
    COMPLEX,
    DEFINITIONS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    Effects,
    Kind,
    OpDefinition,
)
from rewrite.ops.schema import REQUIRED, Attribute, Operand
from rewrite.ops.versions import RELEASES

ROOT = Path(__file__).resolve().parents[1]

STUB_HEAD = '''\
"""The op methods of `Builder`. Written by scripts/generate.py from the ops' definitions."""

# fmt: off
# ruff: noqa

from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray

from rewrite.ir import Place, Value

_Tensor: TypeAlias = Value | ArrayLike
_Tensors: TypeAlias = Value | Sequence[Value | ArrayLike]
_Any: TypeAlias = _Tensor | _Tensors
_Ints: TypeAlias = Sequence[SupportsIndex] | NDArray[Any]
_Sizes: TypeAlias = Value | SupportsIndex | Sequence[Value | SupportsIndex] | NDArray[Any]
_Scalar: TypeAlias = complex | SupportsFloat
_Number: TypeAlias = Value | _Scalar
_Scalars: TypeAlias = Sequence[_Scalar] | NDArray[Any]

class OpMethods:
'''
OPERAND_TYPES = {
    Kind.TENSOR: "_Tensor",
    Kind.TENSORS: "_Tensors",
    Kind.INTS: "_Sizes",
    Kind.SCALAR: "_Number",
    Kind.ARRAY: "Value",
    Kind.ANY: "_Any",
}
ATTRIBUTE_TYPES = {
    "bool": "bool",
    "bool[]": "Sequence[bool]",
    "str": "str",
    "str[]": "Sequence[str]",
    "dtype": "DTypeLike",
    "place": "Place",
    **dict.fromkeys(("scalar", "scalar32"), "_Scalar"),
    **dict.fromkeys(("i32", "i64"), "SupportsIndex"),
    **dict.fromkeys(("f32", "f64"), "SupportsFloat"),
    **dict.fromkeys(("i32[]", "i64[]", "intarray"), "_Ints"),
    **dict.fromkeys(("f32[]", "f64[]", "scalar[]"), "_Scalars"),
}

TABLE_HEAD = """\
# Ops

`scripts/generate.py` writes this page from the definitions in `rewrite/ops/`.
These {count} ops are type-checked and evaluated, and the [builder](builder.md) makes them.
Any other op loads, draws and saves unchanged.

Operands come before the `;` and attributes after it; `?` marks an operand that may be absent.
An op that is "also in place" has an in-place variant, `NAME_`, that overwrites its first operand.
A "view" shares its operand's memory in eager Paddle, though not in a saved program.
The dtypes are those of the first operand that is checked: "reals" are the integers and the floats,
"numbers" add the complex ones, and "all" adds bool and float8.
"""
DTYPE_SETS = {
    "all": ALL,
    "numbers": NUMBERS,
    "reals": REALS,
    "integers": INTEGERS,
    "floats": FLOATS,
    "complex": COMPLEX,
}


def definitions() -> list[OpDefinition]:
    """Our own ops by name, without those that plug-ins or tests have defined."""
    ours = (d for d in DEFINITIONS.values() if d.kernel.__module__.startswith("rewrite.ops."))
    return sorted(ours, key=lambda definition: short_name(definition.name))


def signatures() -> str:
    """The text of `signatures.pyi`."""
    return STUB_HEAD + "".join(method(d) for d in definitions() if is_op_method(d))


def is_op_method(definition: OpDefinition) -> bool:
    """Whether the op's name is one that Python can call, and no hand-written method has it."""
    name = short_name(definition.name)
    taken = (vars(cls).get(name) for cls in (Builder, CoreBuilder))
    by_hand = any(found and "<locals>" not in found.__qualname__ for found in taken)
    return name.isidentifier() and not keyword.iskeyword(name) and not by_hand


def method(definition: OpDefinition) -> str:
    parameters = ["self"]
    for i, operand in enumerate(definition.operands):
        parameters.append(operand_parameter(operand, definition.operands[i:]))
    attributes = [a for a in definition.attributes.values() if not keyword.iskeyword(a.name)]
    if attributes and not definition.variadic:
        parameters.append("*")
    parameters += map(attribute_parameter, attributes)
    if len(attributes) < len(definition.attributes):
        parameters.append("**attrs: Any")
    name, summary = short_name(definition.name), describe(definition).replace("\\", "\\\\")
    head = f"    def {name}({', '.join(parameters)}) -> {returned(definition)}:\n"
    return head + (
        f'        """{summary} """\n'.replace('. """', '."""') if summary else "        ...\n"
    )


def operand_parameter(operand: Operand, rest: Iterable[Operand]) -> str:
    text = f"{operand.name}: {OPERAND_TYPES[operand.kind]}{' | None' * operand.optional}"
    if operand.variadic:
        return f"*{text}"
    may_omit = all(o.optional or o.variadic or o.default is not REQUIRED for o in rest)
    return text + default(None if operand.default is REQUIRED else operand.default) * may_omit


def attribute_parameter(attribute: Attribute) -> str:
    text = f"{attribute.name}: {ATTRIBUTE_TYPES[attribute.tag]}"
    return text if attribute.default is REQUIRED else text + default(attribute.default)


def default(value: Any) -> str:
    is_literal = value is None or type(value) in (bool, int, float, str, tuple)
    return f" = {value!r}" if is_literal and "inf" not in repr(value) else " = ..."


def returned(definition: OpDefinition) -> str:
    """What `CoreBuilder._unwrap` makes of the results that the kernel's annotation declares."""
    result = inspect.signature(definition.kernel, eval_str=True).return_annotation
    if typing.get_origin(result) is tuple:
        members = typing.get_args(result)
        if ... in members:
            return "tuple[Value, ...]"
        if not definition.auxiliary_results:
            return f"tuple[{', '.join(['Value'] * len(members)) or '()'}]"
        result = members[0]
    is_list = typing.get_origin(result) is list and typing.get_args(result) != (Any,)
    return "tuple[Value, ...]" if is_list else "Value"


def describe(definition: OpDefinition) -> str:
    """The first paragraph of the kernel's docstring, on one line."""
    return " ".join((inspect.getdoc(definition.kernel) or "").split("\n\n")[0].split())


def table() -> str:
    """The text of `docs/ops.md`."""
    lines = [TABLE_HEAD.format(count=len(definitions()))]
    listed = sorted((d for d in definitions() if d.pure_twin is None), key=lambda d: d.family)
    for family, members in groupby(listed, key=lambda definition: definition.family):
        lines += [f"## {family.replace('_', ' ').capitalize()}", ""]
        lines += ["| Op | Takes | Dtypes | Notes | Meaning |", "| --- " * 5 + "|"]
        lines += [*map(row, members), ""]
    return "\n".join(lines)


def row(definition: OpDefinition) -> str:
    operands = ", ".join("*" * o.variadic + o.name + "?" * o.optional for o in definition.operands)
    takes = operands + (f"; {', '.join(definition.attributes)}" if definition.attributes else "")
    cells = (
        f"`{short_name(definition.name)}`",
        takes and f"`{takes}`",
        dtypes(definition),
        ", ".join(notes(definition)),
        describe(definition).replace("|", "\\|"),
    )
    return f"| {' | '.join(cells)} |"


def dtypes(definition: OpDefinition) -> str:
    left, words = set(next(iter(definition.allowed_dtypes.values()), ())), []
    for name, members in DTYPE_SETS.items():
        if members <= left:
            words.append(name)
            left -= members
    return ", ".join([*words, *(dtype for dtype in DTYPES if dtype in left)])


def notes(definition: OpDefinition) -> list[str]:
    effects = definition.effects
    fixed = effects if isinstance(effects, Effects) else Effects()
    facts = {
        "also in place": definition.inplace_variant is not None,
        f"writes {' and '.join(fixed.writes)}": bool(fixed.writes),
        "effects depend on attributes": fixed is not effects,
        "random": fixed.random,
        "view": definition.view,
        "commutative": definition.commutative,
        f"from Paddle {RELEASES[definition.since]}": definition.since > 1,
    }
    return [note for note, holds in facts.items() if holds]


def generated_files() -> dict[Path, str]:
    return {ROOT / "rewrite/builder/signatures.pyi": signatures(), ROOT / "docs/ops.md": table()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        sys.stdout.write(f"wrote {path.relative_to(ROOT)}\n")
