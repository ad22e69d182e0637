import pickle
from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rewrite
from rewrite import Op, Program, format_program, parse
from rewrite.analysis import verify
from rewrite.errors import StructureError, UsageError
from rewrite.ir import Names, TensorType

LOOP = """
    %x = data(name="x") : f32[3]
    %limit = data(name="limit") : f32[]
    %square = multiply(%x, %x)
    %total = sum(%x)
    %go = less_than(%total, %limit)
    %grown = while(%go, %square) {
        ^(%old)
        %new = add(%old, %x)
        %now = sum(%new)
        %again = less_than(%now, %limit)
        yield(%again, %new)
    }
    fetch(%grown)
"""


def loop_program():
    program = parse(LOOP)
    return program, Names(program).find


def edges(program):
    return set(program.graph.edges(keys=True))


def test_a_use_is_an_edge_keyed_by_position_that_carries_its_value():
    program, value = loop_program()
    assert isinstance(program.graph, nx.MultiDiGraph)
    keyed = program.graph[value("x").op][value("square").op]
    assert {key: data["value"] for key, data in keyed.items()} == {0: value("x"), 1: value("x")}
    assert value("x").use_count == len(value("x").uses) == 4


def test_ancestors_reach_through_a_loop():
    program, value = loop_program()
    assert nx.is_directed_acyclic_graph(program.graph)
    assert nx.ancestors(program.graph, program.fetches[0]) >= set(program.walk()[:-1])
    assert value("square").op in nx.ancestors(program.graph, value("new").op)


def test_the_graph_is_live_and_read_only():
    program, value = loop_program()
    graph = program.graph
    new = rewrite.Builder(program, value("go").op).relu(value("x"))
    assert graph.has_edge(value("x").op, new.op)
    program.erase(new.op)
    assert new.op not in graph
    with pytest.raises(nx.NetworkXError):
        graph.remove_node(value("x").op)
    with pytest.raises(TypeError):
        graph.nodes[value("x").op]["colour"] = "red"


def test_copies_of_the_graph_are_ordinary_graphs_of_the_same_ops():
    program, value = loop_program()
    for copy in (program.graph.copy(), program.graph.reverse(), program.graph.to_undirected()):
        copy.nodes[value("x").op]["colour"] = "red"
        assert set(copy) == set(program.graph)
    assert program.graph.nodes[value("x").op] == {}


def test_an_op_in_use_cannot_be_erased():
    program, value = loop_program()
    with pytest.raises(StructureError, match="while uses its result"):
        program.erase(value("square").op)


def test_an_op_cannot_move_into_itself():
    program, value = loop_program()
    with pytest.raises(StructureError, match="into itself"):
        program.move(value("grown").op, value("new").op)


def test_a_value_of_another_program_is_refused():
    (program, value), (_, foreign) = loop_program(), loop_program()
    with pytest.raises(StructureError, match="another program"):
        program.replace_uses(value("x"), foreign("x"))


def test_a_failed_transaction_undoes_every_kind_of_edit():
    program, value = loop_program()
    text, graph, ops, revision = (
        format_program(program),
        edges(program),
        program.walk(),
        program.revision,
    )
    loop, x, square, new = value("grown").op, value("x"), value("square"), value("new")
    with pytest.raises(KeyError), program.transaction():
        relu = rewrite.Builder(program, loop).relu(x)
        program.replace_uses(square, relu)
        program.erase(square.op)
        program.move(new.op, loop.blocks[0].last)
        program.set_attrs(x.op, {**x.op.attrs, "name": "y"})
        x.set_shape([-1])
        program.erase_argument(program.add_argument(loop.blocks[0], x.type))
        program.add_result(loop, x.type)
        program.erase(program.fetches[0])
        program.erase_result(loop.results[0])
        program.erase(loop)
        raise KeyError
    verify(program)
    assert (format_program(program), edges(program), program.walk()) == (text, graph, ops)
    assert (program.revision, program.op_count, x.reshaped) == (revision, len(ops), False)


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(1, 40), st.booleans()), max_size=20))
def test_order_agrees_with_a_list_however_ops_crowd(bursts):
    program = Program()
    model = [program.insert(Op("test.op"), program.block)]
    for place, count, advance in bursts:
        index = place % len(model)
        for _ in range(count):
            model.insert(index, program.insert(Op("test.op"), model[index]))
            index += advance
    assert program.walk() == model
    assert all(a.comes_before(b) and not b.comes_before(a) for a, b in pairwise(model))


@pytest.mark.parametrize("copy", [Program.clone, lambda p: pickle.loads(pickle.dumps(p))])
def test_copying_a_long_program_does_not_recurse(copy):
    program, value = loop_program()
    b, last = rewrite.Builder(program), value("grown")
    for _ in range(3000):
        last = b.relu(last)
    b.output(last + b.parameter([1.0, 2.0, 3.0]))
    copied = copy(program)
    verify(copied)
    assert format_program(copied) == format_program(program)
    assert not set(copied.walk()) & set(program.walk())


def test_the_verifier_finds_a_use_before_its_definition():
    program, value = loop_program()
    program.move(value("total").op, program.block)
    with pytest.raises(StructureError, match=r"\(less_than\).*before its definition"):
        verify(program)


def test_the_verifier_finds_a_value_that_escapes_its_region():
    program, value = loop_program()
    program.set_operand(program.fetches[0], 0, value("new"))
    with pytest.raises(StructureError, match="outside its block"):
        verify(program)


def test_the_verifier_finds_operands_that_were_changed_behind_the_graph():
    program, value = loop_program()
    value("square").op.operands = (value("x"), value("limit"))
    with pytest.raises(StructureError, match="no edge for operand 1"):
        verify(program)


def test_the_verifier_counts_a_loops_values():
    program, value = loop_program()
    program.add_result(value("grown").op, TensorType("float32", ()))
    with pytest.raises(StructureError, match="1 initial values, 1 arguments and 2 results"):
        verify(program)


def test_names_suggest_what_was_meant():
    with pytest.raises(UsageError, match="did you mean 'limit'"):
        loop_program()[1]("limitt")


def test_an_undo_restores_trusted_and_reshaped():
    program = parse('%x = data(name="x") : f32[2]\nfetch(%x)')
    x, revision = program.inputs["x"], program.revision
    with program.transaction():
        program.mark(x, trusted=True)
        assert program.revision == revision
        program.mark(x, trusted=False, reshaped=True)
        assert (x.trusted, x.reshaped) == (False, True)
        program.undo()
    assert (x.trusted, x.reshaped) == (True, False)
