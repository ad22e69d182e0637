"""xDSL's PatternRewriteWalker, with patterns that erase their own dead ops."""

from collections.abc import Callable

from workloads import INNERS, OUTERS, SHAPE, Node
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, TensorType, f32, i32
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, result_def, var_operand_def
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

TYPE = TensorType(f32, SHAPE)


def define(name):
    fields = {
        "inputs": var_operand_def(),
        "out": result_def(),
        "perm": opt_prop_def(DenseArrayBase),
    }
    return irdl_op_definition(type(name, (IRDLOperation,), {"name": f"pd.{name}", **fields}))


NAMES = (*OUTERS, *INNERS, "data", "fetch", "transpose", "multiply", "add", "silu", "square")
OPS = {name: define(name) for name in NAMES}


def make(name, inputs, perm=None):
    properties = {} if perm is None else {"perm": DenseArrayBase.from_list(i32, perm)}
    return OPS[name].create(operands=inputs, result_types=[TYPE], properties=properties)


def replace(rewriter, op, new, inner):
    rewriter.replace(op, new)
    if not inner.results[0].uses:
        rewriter.erase(inner)


class MergeTransposes(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        if isinstance(op, OPS["transpose"]) and isinstance(inner := op.operands[0].owner, type(op)):
            first = inner.perm.get_values()
            perm = [first[i] for i in op.perm.get_values()]
            replace(rewriter, op, make("transpose", [inner.operands[0]], perm), inner)


class Skipping(RewritePattern):
    def __init__(self, outer, inner):
        self.name, self.outer, self.inner = outer, OPS[outer], OPS[inner]

    def match_and_rewrite(self, op, rewriter):
        if isinstance(op, self.outer) and isinstance(inner := op.operands[0].owner, self.inner):
            replace(rewriter, op, make(self.name, [inner.operands[0]]), inner)


class MakeSilu(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        if isinstance(op, OPS["multiply"]):
            for x, gate in (tuple(op.operands), tuple(op.operands)[::-1]):
                if isinstance(gate.owner, OPS["sigmoid"]) and gate.owner.operands[0] is x:
                    return replace(rewriter, op, make("silu", [x]), gate.owner)


class ShareAbs(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        if isinstance(op, OPS["abs"]):
            x = op.operands[0]
            for use in x.uses:
                if isinstance(use.operation, OPS["square"]):
                    size = make("abs", [x])
                    rewriter.replace(use.operation, make("multiply", [size.results[0]] * 2))
                    return rewriter.replace(op, size)


PATTERNS = {
    "chain": MergeTransposes(),
    "fifty_rules": GreedyRewritePatternApplier(
        [*(Skipping(outer, inner) for outer in OUTERS for inner in INNERS), MergeTransposes()]
    ),
    "mixed": GreedyRewritePatternApplier([MergeTransposes(), MakeSilu(), ShareAbs()]),
    "commutative": MakeSilu(),
    "two_roots": ShareAbs(),
}


def prepare(
    workload: str, nodes: list[Node]
) -> tuple[Callable[[], object], Callable[[], list[str]]]:
    ops = [make("data", [])]
    for name, inputs, perm in nodes:
        ops.append(make(name, [ops[i].results[0] for i in inputs], perm))
    module = ModuleOp([*ops, make("fetch", [ops[-1].results[0]])])
    return (
        lambda: PatternRewriteWalker(PATTERNS[workload]).rewrite_module(module),
        lambda: [op.name for op in module.ops][1:-1],
    )
