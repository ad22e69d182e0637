import networkx as nx
import numpy as np
import pytest

import rewrite
from rewrite.analysis import dependence_graph
from tests.support.corpus import cases, input_sets
from tests.support.random_programs import random_program
from tests.support.random_programs_checks import agree

COLLECTED = """
    %x = data(name="x") : f32[2]
    %go = data(name="go") : bool[1]
    %idle = sin(%x)
    %list = create_array(dtype="float32")
    %zero = full(value=0) : i64[1]
    if(%go) { %w = array_write_(%list, %x, %zero) yield() } else { yield() }
    %y = array_read(%list, %zero) : f32[2]
    fetch(%y)
"""


def erase_idle_ops(program):
    graph = dependence_graph(program)
    assert nx.is_directed_acyclic_graph(graph)
    needed = set(program.fetches).union(*(nx.ancestors(graph, op) for op in program.fetches))
    idle = [op for op in program.walk() if op not in needed and op.short_name != "data"]
    for op in reversed(idle):
        if op.parent not in idle:
            program.erase(op)
    return [op.short_name for op in idle]


def test_a_write_in_a_branch_leads_from_the_inputs_to_the_output():
    program = rewrite.parse(COLLECTED)
    reached = nx.ancestors(dependence_graph(program), program.fetches[0])
    assert {value.op for value in program.inputs.values()} <= reached
    assert erase_idle_ops(program) == ["sin"]


@pytest.mark.parametrize("folder", cases("control_flow"))
def test_idle_ops_of_paddles_programs_can_go(folder):
    program = rewrite.load(folder)
    erase_idle_ops(program)
    for feeds, expected in input_sets(folder):
        for got, wanted in zip(rewrite.evaluate(program, feeds), expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


def test_idle_ops_of_random_programs_can_go():
    compared = 0
    for seed in range(40):
        program, (feeds, *_) = random_program(seed)
        try:
            expected = rewrite.evaluate(program, feeds, max_iterations=50)
        except rewrite.PirwError:
            continue
        erase_idle_ops(program)
        assert agree(rewrite.evaluate(program, feeds), expected), seed
        compared += 1
    assert compared > 20


def test_the_detached_graph_survives_graphml(tmp_path):
    program = rewrite.parse(COLLECTED)
    nx.write_graphml(program.to_networkx(), tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert len(graph) == program.op_count + 2  # and the two blocks
    assert nx.has_path(graph, "data_0", f"fetch_{program.op_count - 1}")
