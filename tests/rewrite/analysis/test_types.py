import pytest

import rewrite
from rewrite.analysis import known_ints
from rewrite.analysis.types import check_types, settle_types
from rewrite.builder import add_carried
from rewrite.ir import Block, TensorType, compatible
from tests.support.built import X, counter
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle


def f32(*shape):
    return TensorType("float32", shape)


def state(program):
    return program.revision, [(v.type, v.trusted) for op in program.walk() for v in op.results]


def settled(b):
    """Settle the types, and check that checking changes nothing, nor does settling again."""
    before = state(b.program)
    problems = [(p.op.short_name, p.is_error) for p in check_types(b.program)]
    assert state(b.program) == before
    settle_types(b.program)
    once = state(b.program)
    settle_types(b.program)
    assert state(b.program) == once
    return problems


def raw_loop(b, inits, body):
    """A loop that declares the types of its initial values, whatever the body yields."""
    go, types = b.constant(True), [init.type for init in inits]
    loop = b.create("while", [go, *inits], {}, types, [[block := Block(types)]])
    with b.at(block):
        b.yield_(go, body(*block.arguments))
    return loop.results


@pytest.fixture
def b():
    return rewrite.Builder()


@pytest.fixture
def x(b):
    return b.input("x", [2, 3])


def test_a_wrong_type_is_an_error_and_what_follows_from_it_a_warning(b, x):
    wrong = b.create("relu", [x], {}, [f32(5)]).result
    later = b.exp(wrong)
    assert settled(b) == [("relu", True), ("exp", False)]
    assert wrong.type == later.type == f32(2, 3)


def test_more_or_less_exact_types_are_no_problem(b, x):
    loose = b.create("relu", [x], {}, [f32(-1, 3)]).result
    hopeful = b.create("relu", [b.input("any", [-1, 3])], {}, [f32(2, 3)]).result
    assert settled(b) == []
    assert (loose.shape, hopeful.shape) == ((2, 3), (-1, 3))


def test_dimensions_that_were_set_stay(b, x):
    marked, saved = b.relu(x), b.full(shape=[2, 3], value=1)
    marked.set_shape([-1, 3])
    b.program.set_type(saved, f32(2, -1))
    later = b.exp(marked)
    assert settled(b) == []
    assert [v.shape for v in (marked, saved, later)] == [(-1, 3), (2, -1), (-1, 3)]
    assert known_ints(b.shape64(marked)) == (None, 3)


def test_a_rejected_op_is_an_error_and_its_readers_are_untrusted_until_it_is_mended(b, x):
    bad = b.create("add", [x, b.input("y", [4])], {}, [f32(2, 3)])
    later = b.exp(bad.result)
    assert settled(b) == [("add", True)]
    assert not later.trusted
    b.program.set_operand(bad, 1, x)
    assert settled(b) == []
    assert later.trusted


def test_unknown_ops_keep_their_types_unless_an_operand_was_wrong(b, x):
    wrong = b.create("relu", [x], {}, [f32(5)]).result
    loose = b.create("relu", [x], {}, [f32(-1, 3)]).result
    results = [b.create("custom.op", [v], {}, [f32(7)]).result for v in (x, loose, wrong)]
    settled(b)
    assert [(v.shape, v.trusted) for v in results] == [((7,), True), ((7,), True), ((7,), False)]


def test_growth_spreads_through_nested_loops_and_other_arguments(b, x):
    def outer(grown, previous, same):
        return *raw_loop(b, [grown], lambda y: b.concat([y, y])), b.relu(grown), b.relu(same)

    results = raw_loop(b, [x, x, x], outer)
    assert settled(b) == []
    assert [v.shape for v in results] == [(-1, 3), (-1, 3), (2, 3)]


def test_deep_nests_take_few_sweeps(b, x):
    def nest(y, depth=50):
        return raw_loop(b, [y], lambda z: nest(z, depth - 1)) if depth else b.concat([y, y], 1)

    (result,) = nest(x)
    settled(b)
    assert result.shape == (2, -1)


def test_a_rank_that_changes_is_untrusted_and_a_dtype_an_error(b, x):
    flat, same = raw_loop(b, [x, x], lambda y, z: (b.reshape(y, [-1]), z))
    assert settled(b) == []
    assert (flat.shape, flat.trusted, same.trusted) == ((2, 3), False, True)
    raw_loop(b, [x], lambda y: b.cast(y, dtype="int32"))
    assert settled(b) == [("while", True)]


def test_an_error_that_feeds_its_own_loop_is_reported(b, x):
    raw_loop(b, [x], lambda y: b.create("add", [y, b.constant([1.0, 2.0])], {}, [y.type]).result)
    assert settled(b) == [("add", True)]


def test_a_branch_may_guard_an_op_from_the_first_iteration(b, x):
    def body(y):
        b.program.set_type(y, f32(-1, 3))
        return b.cond(b.shape64(y)[0] > 2, lambda: y + X.repeat(2, 0), lambda: b.concat([y, y]))

    raw_loop(b, [x], body)
    assert settled(b) == []


def test_a_condition_is_one_bool(b, x):
    b.create("if", [x > 0], {}, [], [[Block()], [Block()]])
    assert settled(b) == [("if", True)]


def test_the_target_of_assign_out_may_change_its_shape(b, x):
    target = b.relu(x)
    renamed = b.relu_(target)
    b.assign_out_(b.concat([x, x]), renamed)
    b.assign_out_(x[:1], x)
    settled(b)
    assert not x.trusted

    b.program.erase(b.program.block.last)
    settled(b)
    assert x.trusted
    assert target.shape == renamed.shape == (-1, 3)


def test_an_array_has_the_join_of_all_writes_even_later_ones(b, x):
    array = b.create_array()

    def body(y):
        read = b.create("array_read", [array, counter(b)], {}, [x.type]).result
        b.array_write_(array, x, counter(b))
        b.array_write_(array, x[:1], counter(b))
        return read

    (last,) = raw_loop(b, [x], body)
    settled(b)
    assert (array.shape, last.shape, last.trusted) == ((-1, 3), (-1, 3), True)


@pytest.mark.parametrize("spoil", ["rank", "unknown op"])
def test_an_array_of_anything_is_untrusted_but_has_a_length(b, x, spoil):
    array = b.array_write(x, 0)
    read, length = b.array_read(array, 0), b.array_length(array)
    if spoil == "rank":
        b.array_write_(array, x[0], counter(b))
    else:
        b.create("custom.op", [array], {}, [])
    settled(b)
    assert (array.trusted, read.trusted, length.trusted) == (False, False, True)


def test_elements_are_not_counted_across_a_loop_or_with_a_stale_length(b, x):
    looped, stale = b.array_write(x, 0), b.array_write(x, 0)
    joined = []

    def body(y):
        joined.append(b.concat(looped))
        b.array_write(y, 1, looped)
        return y

    raw_loop(b, [x], body)
    length = b.array_length(stale)
    b.array_write(x, length, b.array_write(x, length, stale))
    joined.append(b.concat(stale))
    settled(b)
    assert [value.shape for value in joined] == [(-1, 3), (-1, 3)]


def test_pops_have_the_types_of_the_pushes(b, x):
    _, inlet, outlet = b.stack_create()
    b.tuple_push(inlet, x)
    (popped,) = b.tuple_pop(outlet)
    b.tuple_push(inlet, x[:1])
    assert settled(b) == []
    assert popped.shape == (-1, 3)


def test_malformed_ops_do_not_raise(b, x):
    for name in ("if", "while", "relu", "array_write_", "assign_out_", "tuple_pop", "transpose"):
        for operands in ([], [None], [x], [x, x], [x, None, x]):
            b.create(name, operands, {}, [f32(1), f32(2)])
    loop = raw_loop(b, [x], lambda y: y)[0].op
    b.program.erase_argument(add_carried(loop, x, x)[0])
    assert ("transpose", True) in settled(b)


@pytest.mark.parametrize("folder", cases("control_flow", "views"))
def test_the_corpus_has_no_type_error(folder):
    b = rewrite.Builder(rewrite.load(folder))
    assert not any(is_error for _, is_error in settled(b))


@needs_paddle
@pytest.mark.parametrize("folder", cases("control_flow"))
def test_paddle_runs_settled_programs(folder):
    program = rewrite.load(folder)
    declared = state(program)
    settle_types(program)
    for feeds, expected in input_sets(folder):
        for value, array in zip(program.outputs, expected, strict=True):
            assert compatible(value.type, TensorType(array.dtype.name, array.shape))
        if state(program) != declared:
            assert_close(run_in_paddle(program, feeds), expected)
