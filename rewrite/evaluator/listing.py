"""A plan as text, for `pirw print --lowered`."""

from rewrite.evaluator.plan import Plan
from rewrite.evaluator.running import MAX_ITERATIONS
from rewrite.ir import IF, INPUTS, WHILE, Block, Names, Op, Program, ShapedType, Value
from rewrite.ops import DEFINITIONS


def describe_plan(program: Program) -> str:
    """Show each op with its kernel, dtype, layout and place, its slots, and what it frees."""
    plan = Plan(program, None, False, MAX_ITERATIONS, ())
    names = Names(program)
    lines = [f"plan of {len(plan.ops)} ops in {len(set(plan.slots.values()))} slots on cpu"]

    def slot(value: Value | None) -> str:
        return "_" if value is None else f"${plan.slots[value]}"

    def define(values: tuple[Value, ...]) -> str:
        return ", ".join(f"{slot(value)} ({names[value]})" for value in values)

    def add_block(block: Block, indent: str) -> None:
        for op in block.ops:
            call = f"{op.short_name}({', '.join(map(slot, op.operands))})"
            text = f"{define(op.results)} = {call}" if op.results else call
            remarks = _remarks(op, plan)
            lines.append(f"op {names.number(op):<5}{indent}{text}  {'; '.join(remarks)}".rstrip())
            titles = ("then", "else") if op.name == IF else ("body",)
            for title, inner in zip(titles, op.blocks, strict=False):
                lines.append(f"{'':<8}{indent}{title} {define(inner.arguments)}".rstrip() + ":")
                add_block(inner, f"{indent}  ")

    add_block(program.block, "")
    return "\n".join(lines)


def _remarks(op: Op, plan: Plan) -> list[str]:
    remarks = []
    if op.results and op.result in plan.constants:
        remarks.append("constant")
    elif op.results and op.name not in (IF, WHILE, *INPUTS):
        remarks.append(f"kernel {_kernel_key(op)}")
    if not plan.mutable.isdisjoint(op.results):
        remarks.append("mutable")
    if op in plan.freed:
        remarks.append(f"frees {', '.join(f'${slot}' for slot in plan.freed[op])}")
    return remarks


def _kernel_key(op: Op) -> str:
    definition = DEFINITIONS[op.name]
    types = (value.type for value in (*op.operands[:1], *op.results) if value is not None)
    shaped = next((type for type in types if isinstance(type, ShapedType)), None)
    key = [shaped.dtype, str(op.attrs.get("data_format", shaped.layout))] if shaped else []
    name = getattr(definition.kernel, "__name__", op.short_name)
    return f"{definition.family}.{name}<{', '.join([*key, 'cpu'])}>"
