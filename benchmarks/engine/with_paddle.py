"""Paddle's PassManager: its own passes where it has one for the rule, else its DRR patterns."""

import tempfile
from collections.abc import Callable

import paddle
from with_pirw import build
from workloads import INNERS, OUTERS, Node

import rewrite


def skipping(outer, inner):
    context = paddle.pir.DrrPatternContext()
    source = context.SourcePattern()
    source.Op(f"pd_op.{inner}")([source.Tensor("x")], [source.Tensor("between")])
    source.Op(f"pd_op.{outer}")([source.Tensor("between")], [source.Tensor("y")])
    result = source.ResultPattern()
    result.Op(f"pd_op.{outer}")([result.Tensor("x")], [result.Tensor("y")])
    return context


def make_silu():
    """Paddle's own pass knows only x * sigmoid(x); this is the other order."""
    context = paddle.pir.DrrPatternContext()
    source = context.SourcePattern()
    source.Op("pd_op.sigmoid")([source.Tensor("x")], [source.Tensor("gate")])
    source.Op("pd_op.multiply")([source.Tensor("gate"), source.Tensor("x")], [source.Tensor("y")])
    result = source.ResultPattern()
    result.Op("pd_op.silu")([result.Tensor("x")], [result.Tensor("y")])
    return context


def share_abs():
    context = paddle.pir.DrrPatternContext()
    source = context.SourcePattern()
    source.Op("pd_op.abs")([source.Tensor("x")], [source.Tensor("size")])
    source.Op("pd_op.square")([source.Tensor("x")], [source.Tensor("y")])
    result = source.ResultPattern()
    result.Op("pd_op.abs")([result.Tensor("x")], [result.Tensor("size")])
    result.Op("pd_op.multiply")([result.Tensor("size")] * 2, [result.Tensor("y")])
    return context


TRANSPOSES, SILU = "remove_redundant_transpose_pass", "silu_fuse_pass"
PASSES = {
    "chain": ([TRANSPOSES], []),
    "fifty_rules": ([TRANSPOSES], [skipping(outer, inner) for outer in OUTERS for inner in INNERS]),
    "mixed": ([TRANSPOSES, SILU], [make_silu(), share_abs()]),
    "commutative": ([SILU], [make_silu()]),
    "two_roots": ([], [share_abs()]),
}


def prepare(
    workload: str, nodes: list[Node]
) -> tuple[Callable[[], object], Callable[[], list[str]]]:
    paddle.enable_static()
    program, manager = paddle.static.Program(), paddle.pir.PassManager(4)
    with tempfile.TemporaryDirectory() as folder:
        rewrite.save(build(nodes), f"{folder}/inference.json")
        paddle.base.core.deserialize_pir_program(f"{folder}/inference.json", program)
    own_passes, patterns = PASSES[workload]
    for name in own_passes:
        manager.add_pass(name, {})
    for number, pattern in enumerate(patterns):
        manager.register_pass(f"rule_{number}", pattern)
    return (
        lambda: manager.run(program),
        lambda: [op.name() for op in program.global_block().ops][1:-1],
    )
