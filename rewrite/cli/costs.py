"""The tables of `pirw info --layers`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rewrite.analysis.concrete_shapes import InputShapes
from rewrite.analysis.cost import Cost, complete_input_shapes, cost_of, layer_of, total_cost
from rewrite.ir import Program
from rewrite.pipeline.tables import format_bytes, format_table

_NO_LAYER = "(no layer)"


def describe_costs(program: Program, given: InputShapes) -> dict[str, Any]:
    """The costs in all, by layer and by kind of op. A layer includes the layers inside it."""
    shapes = complete_input_shapes(program, given)
    costs = {op: cost for op, cost in cost_of(program, shapes).items() if any(cost)}
    by_layer, by_op = defaultdict(list), defaultdict(list)
    for op, cost in costs.items():
        by_op[op.short_name].append(cost)
        path = (layer_of(op) or _NO_LAYER).split("/")
        for end in range(len(path)):
            by_layer["/".join(path[: end + 1])].append(cost)
    first_seen = {name: i for i, name in enumerate(by_layer)}

    def tree_order(name: str) -> list[int]:
        path = name.split("/")
        return [first_seen["/".join(path[: end + 1])] for end in range(len(path))]

    dearest_first = sorted(by_op, key=lambda name: total_cost(by_op[name]), reverse=True)
    return {
        "shapes": shapes,
        "has_regions": any(op.regions for op in program.walk()),
        "total": _summed(costs.values()),
        "layers": {name: _summed(by_layer[name]) for name in sorted(by_layer, key=tree_order)},
        "ops": {name: _summed(by_op[name]) for name in dearest_first},
    }


def format_costs(costs: dict[str, Any]) -> str:
    lines = [f"at {name}={','.join(map(str, shape))}" for name, shape in costs["shapes"].items()]
    if costs["has_regions"]:
        lines.append("a loop counts as one iteration, and both branches of an if count")
    columns = ("multiply-adds", "parameters", "activations")
    rows = [("layer", *columns)]
    for name, cost in costs["layers"].items():
        rows.append(_row("  " * name.count("/") + name.rpartition("/")[2], cost))
    rows += [("", "", "", ""), ("op", *columns)]
    rows += [_row(*item) for item in (*costs["ops"].items(), ("total", costs["total"]))]
    return "\n".join([*lines, format_table(rows, "<>>>")])


def _summed(costs: Iterable[Cost]) -> dict[str, int]:
    return dict(zip(("macs", "parameters", "activation_bytes"), total_cost(costs), strict=True))


def _row(title: str, cost: dict[str, int]) -> tuple[str, str, str, str]:
    counts = _format_count(cost["macs"]), _format_count(cost["parameters"])
    return (title, *counts, format_bytes(cost["activation_bytes"]))


def _format_count(count: int) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:.2f} {unit}"
    return str(count)
