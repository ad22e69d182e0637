"""onnxscript's rewriter, on an onnx_ir model."""

from collections.abc import Callable

import onnx_ir as ir
from onnxscript.rewriter import pattern
from workloads import INNERS, OUTERS, SHAPE, Node


def onnx_name(name):
    return {"multiply": "Mul", "silu": "Swish"}.get(name, name.capitalize())


def merged(op, x, inner, outer):
    first = inner.as_ints()
    return op.Transpose(x, perm=[first[i] for i in outer.as_ints()])


def shared(op, x):
    size = op.Abs(x)
    return size, op.Mul(size, size)


def skipping(outer, inner):
    return pattern.RewriteRule(
        lambda op, x: getattr(op, outer)(getattr(op, inner)(x)), lambda op, x: getattr(op, outer)(x)
    )


MERGE_TRANSPOSES = pattern.RewriteRule(
    lambda op, x, inner, outer: op.Transpose(op.Transpose(x, perm=inner), perm=outer), merged
)
MAKE_SILU = pattern.RewriteRule(
    lambda op, x: op.Mul(x, op.Sigmoid(x)), lambda op, x: op.Swish(x)
).commute()
SHARE_ABS = pattern.RewriteRule(lambda op, x: (op.Abs(x), op.Square(x)), shared)
RULES = {
    "chain": [MERGE_TRANSPOSES],
    "fifty_rules": [
        *(skipping(onnx_name(o), onnx_name(i)) for o in OUTERS for i in INNERS),
        MERGE_TRANSPOSES,
    ],
    "mixed": [MERGE_TRANSPOSES, *MAKE_SILU, SHARE_ABS],
    "commutative": MAKE_SILU,
    "two_roots": [SHARE_ABS],
}


def prepare(
    workload: str, nodes: list[Node]
) -> tuple[Callable[[], object], Callable[[], list[str]]]:
    values = [ir.val("x", ir.DataType.FLOAT, SHAPE)]
    graph = ir.Graph(values[:1], [], nodes=[], opset_imports={"": 24})
    for name, inputs, perm in nodes:
        attributes = {} if perm is None else {"perm": list(perm)}
        graph.append(node := ir.node(onnx_name(name), [values[i] for i in inputs], attributes))
        values.append(node.outputs[0])
    graph.outputs.append(values[-1])
    model = ir.Model(graph, ir_version=10)
    rules = pattern.RewriteRuleSet(RULES[workload])
    return lambda: rules.apply_to_model(model), lambda: [node.op_type for node in graph]
