import json

import numpy as np
import pytest

import rewrite
from rewrite.analysis import Memory, verify
from rewrite.builder import (
    add_branch_result,
    add_carried,
    drop_unchanged_arguments,
    erase_branch_result,
    erase_carried,
    inline_block,
    set_yielded,
)
from rewrite.errors import StructureError
from rewrite.ir import Block
from tests.support.built import X, assert_gives, counter, ops_named
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close


@pytest.fixture
def b():
    return rewrite.Builder()


def twice(b, inits, body, zero=None, go=None):
    """A loop of two iterations that carries a counter, and then all of `inits`."""
    inits = [zero or counter(b), *inits]
    types = [init.type for init in inits]
    go = inits[0] < 2 if go is None else go
    loop = b.create("while", [go, *inits], {}, types, [[block := Block(types)]])
    with b.at(block):
        i = block.arguments[0] + 1
        b.yield_(i < 2, i, body(*block.arguments[1:]))
    return loop


def assert_drops(b, loop, count, outputs, *expected):
    for output in outputs:
        b.output(output)
    assert drop_unchanged_arguments(loop) == count
    verify(b.program)
    assert drop_unchanged_arguments(loop) == 0
    assert_close(rewrite.evaluate(b.program, {"x": X}), [np.asarray(e) for e in expected])


def test_swapped_arguments_stay(b, x):
    loop = twice(b, [x + 1, x + 2, x + 3], lambda p, q, same: (q, p + same, same))
    assert_drops(b, loop, 1, loop.results[1:], 2 * X + 4, 2 * X + 5, X + 3)


def test_an_inner_loop_frees_the_outer_one(b, x):
    loop = twice(b, [x + 1], lambda y: twice(b, [y], lambda z: z).results[1])
    assert_drops(b, loop, 2, loop.results[1:], X + 1)


def test_the_outer_value_takes_the_arguments_type(b, x):
    def body(y, fed):
        y.set_shape([-1, 3])
        fed.set_shape([-1, 3])
        return y, fed

    outer = x + 1
    assert drop_unchanged_arguments(twice(b, [outer, x], body)) == 2
    assert (outer.shape, outer.reshaped, x.shape) == ((-1, 3), True, (2, 3))


def grow(b):
    def body(y):
        b.assign_out_(b.concat([y, y]), y)
        return y

    return body


def test_a_written_argument_goes_when_its_initial_value_has_no_other_reader(b, x):
    loop = twice(b, [x + 0], grow(b))
    assert_drops(b, loop, 1, loop.results[1:], np.tile(X, (4, 1)))


@pytest.mark.parametrize("name", ["itself", "in-place result", "result of an if"])
def test_it_stays_when_the_initial_value_is_read_again(b, x, name):
    init = other = x + 0
    if name == "in-place result":
        init = b.scale_(other, 1.0)
    elif name == "result of an if":
        init = b.cond(b.sum(x) > 0, lambda: other, lambda: x + 1)
    loop = twice(b, [init], grow(b))
    assert_drops(b, loop, 0, [loop.results[1], other * 1], np.tile(X, (4, 1)), X)


def test_it_stays_when_an_outer_loop_or_the_next_run_starts_from_the_initial_value(b, x):
    init = x + 0
    outer = twice(b, [x * 0], lambda _: twice(b, [init], grow(b)).results[1] * 1)
    assert_drops(b, outer, 0, outer.results[1:], np.tile(X, (4, 1)))
    assert drop_unchanged_arguments(twice(b, [b.parameter(X)], grow(b))) == 0


def test_it_stays_when_the_result_is_written(b, x):
    array = b.array_write(x, 0)
    loop = twice(b, [array], lambda same: same)
    b.array_write(x, 1, loop.results[1])
    assert_drops(b, loop, 0, [b.array_length(array)], [1])


def test_an_initial_value_that_the_loop_still_frees_is_copied(b, x):
    zero = counter(b)
    loop = twice(b, [zero], lambda same: same, zero)
    assert_drops(b, loop, 1, [loop.results[0] + loop.results[1]], [2])
    assert [user.short_name for user in zero.users] == ["less_than", "assign", "while"]
    assert_gives(b.program, {"x": X}, [2])


def test_the_condition_is_copied_since_paddle_overwrites_it(b, x):
    go = b.sum(x, keepdim=True)[0] > 0
    loop = twice(b, [go], lambda same: same, go=go)
    assert_drops(b, loop, 1, [loop.results[1] & (loop.results[0] > 0)], [True])
    assert_gives(b.program, {"x": X}, [True])


def test_it_stays_when_its_copy_would_miss_a_write(b, x):
    shared = x + 1

    def body(written, same):
        b.scale_(written, 2.0)
        return written + 0, same

    loop = twice(b, [shared, shared], body)
    assert_drops(b, loop, 0, loop.results[1:], (X + 1) * 4, (X + 1) * 2)


def test_two_outputs_or_a_later_loop_and_a_reader_do_not_come_to_share_a_value(b, x):
    fetched, shared = x + 1, x + 2
    loop = twice(b, [fetched, shared, shared], lambda *same: same)
    later = twice(b, [loop.results[2]], lambda y: y * 2)
    outputs = [fetched, loop.results[1], later.results[1] + loop.results[3]]
    assert_drops(b, loop, 3, outputs, X + 1, X + 1, (X + 2) * 5)
    assert len(set(b.program.outputs)) == 3
    assert later.operands[2].use_count == 1


@pytest.mark.parametrize("folder", cases("control_flow"))
def test_the_corpus_loses_exactly_its_unchanged_arguments(folder):
    program, case = rewrite.load(folder), json.loads((folder / "case.json").read_text())
    dropped = sum(map(drop_unchanged_arguments, ops_named(program, "while")))
    assert dropped == case["unchanged_while_args"]
    for feeds, expected in input_sets(folder) if dropped else ():
        assert_close(rewrite.evaluate(program, feeds), expected)


def test_adding_and_erasing_carried_values(b, x):
    unused, start = x + 5, x + 0
    loop = twice(b, [unused], lambda y: y)
    memory, (body,) = Memory.of(b.program), loop.blocks
    argument, result = add_carried(loop, start)
    with b.at(body.terminator):
        set_yielded(body, [*body.yielded[:-1], argument * 3])
    with pytest.raises(StructureError, match="in use"):
        erase_carried(loop, 2)
    erase_carried(loop, 1)
    assert unused not in memory.aliases(result)
    assert_gives(b.finish(result), {"x": X}, X * 9)


def test_adding_and_erasing_results_of_an_if(b, x):
    first = b.cond(b.sum(x) > 0, lambda: x + 1, lambda: x[:1])
    second = add_branch_result(first.op, *(block.yielded[0] for block in first.op.blocks))
    erase_branch_result(first)
    assert (second.index, second.shape) == (0, (-1, 3))
    assert_gives(b.finish(second), {"x": X}, X + 1)


def test_inlining_a_block(b, x):
    loop = twice(b, [x], lambda y: y * 3)
    *_, once = inline_block(loop.blocks[0], loop, loop.operands[1:])
    b.program.erase(loop)
    assert_gives(b.finish(once), {"x": X}, X * 3)
