"""A plan as text, for `pirw print --lowered`."""

from collections.abc import Iterable

from rewrite.evaluator.device_plan import DevicePlan, Transfer
from rewrite.evaluator.devices import CPU, CUDA, check_device_name
from rewrite.evaluator.plan import ABSENT, Plan
from rewrite.evaluator.running import MAX_ITERATIONS
from rewrite.ir import IF, INPUTS, WHILE, Block, Names, Op, Program, ShapedType, Value
from rewrite.ops import DEFINITIONS


def describe_plan(program: Program, device: str = CPU) -> str:
    """Show each op with its kernel, dtype, layout and place, its slots, and what it frees.

    With `device="cuda"`, also each value's place and the transfers. That needs no GPU.
    """
    check_device_name(device)
    plan = (Plan if device == CPU else DevicePlan)(program, None, False, MAX_ITERATIONS, ())
    placed = plan if isinstance(plan, DevicePlan) else None
    names = Names(program)
    lines = [f"plan of {len(plan.ops)} ops in {len(set(plan.slots.values()))} slots on {device}"]

    def show(value: Value, slot: int, place: str | None) -> str:
        return f"${slot} ({names[value]}{f' on {place}' if place else ''})"

    def operands(op: Op) -> str:
        own = [ABSENT if value is None else plan.slots[value] for value in op.operands]
        slots = placed.sources.get(op, own) if placed else own
        return ", ".join("_" if slot == ABSENT else f"${slot}" for slot in slots)

    def add_transfers(transfers: Iterable[Transfer], indent: str) -> None:
        for value, source, target, place in transfers:
            name = "memcpy_d2h" if place == CPU else "memcpy_h2d"
            lines.append(f"{'':<8}{indent}{show(value, target, place)} = {name}(${source})")

    def define(values: tuple[Value, ...]) -> str:
        return ", ".join(
            show(v, plan.slots[v], placed.place(v) if placed else None) for v in values
        )

    def add_block(block: Block, indent: str) -> None:
        for op in block.ops:
            add_transfers(placed.transfers.get(op, ()) if placed else (), indent)
            call = f"{op.short_name}({operands(op)})"
            text = f"{define(op.results)} = {call}" if op.results else call
            remarks = _remarks(op, plan)
            lines.append(f"op {names.number(op):<5}{indent}{text}  {'; '.join(remarks)}".rstrip())
            titles = ("then", "else") if op.name == IF else ("body",)
            for title, inner in zip(titles, op.blocks, strict=False):
                lines.append(f"{'':<8}{indent}{title} {define(inner.arguments)}".rstrip() + ":")
                add_block(inner, f"{indent}  ")
            if placed and op in placed.conditions:
                add_transfers([placed.conditions[op]], f"{indent}  ")

    add_block(program.block, "")
    return "\n".join(lines)


def _remarks(op: Op, plan: Plan) -> list[str]:
    remarks = []
    if op.results and op.result in plan.constants:
        remarks.append("constant")
    elif op.results and op.name not in (IF, WHILE, *INPUTS):
        place = plan.placement.of_op(op) if isinstance(plan, DevicePlan) else CPU
        remarks.append(f"kernel {_kernel_key(op, place)}")
    if isinstance(plan, DevicePlan) and op.results and op.result in plan.sent:
        remarks.append(f"sent once to ${plan.sent[op.result].target} on {CUDA}")
    if not plan.mutable.isdisjoint(op.results):
        remarks.append("mutable")
    if op in plan.freed:
        remarks.append(f"frees {', '.join(f'${slot}' for slot in plan.freed[op])}")
    return remarks


def _kernel_key(op: Op, place: str) -> str:
    definition = DEFINITIONS[op.name]
    types = (value.type for value in (*op.operands[:1], *op.results) if value is not None)
    shaped = next((type for type in types if isinstance(type, ShapedType)), None)
    key = [shaped.dtype, str(op.attrs.get("data_format", shaped.layout))] if shaped else []
    name = getattr(definition.kernel, "__name__", op.short_name)
    return f"{definition.family}.{name}<{', '.join([*key, place])}>"
