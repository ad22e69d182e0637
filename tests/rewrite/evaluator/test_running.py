import pickle
import tracemalloc

import numpy as np
import pytest

import rewrite
from rewrite import Evaluator, evaluate, parse
from rewrite.errors import EvaluationError
from rewrite.evaluator import describe_plan
from rewrite.ir import Names
from tests.support.corpus import cases, input_sets
from tests.support.oracle import assert_close, needs_paddle, run_in_paddle

X = np.arange(6, dtype="float32").reshape(2, 3) - 2

SUM_BELOW_N = """
    %n = data(name="n") : i64[]
    %i0 = full(value=0) : i64[]
    %sum0 = full(value=0) : i64[]
    %go = less_than(%i0, %n)
    %last, %total = while(%go, %i0, %sum0) {
        ^(%i, %sum)
        %more = add(%sum, %i)
        %next = scale(%i, bias=1.0)
        %again = less_than(%next, %n)
        yield(%again, %next, %more)
    }
    fetch(%total)
"""

WRITE_AFTER_TRANSPOSE = """
    %x = data(name="x") : f32[2,3]
    %t = transpose(%x, perm=[1,0])
    %flat = reshape(%t, shape=[6])
    %r = relu_(%x)
    fetch(%t, %flat, %x)
"""


@pytest.mark.parametrize("folder", cases("control_flow", "views"))
def test_the_corpus_gives_what_paddle_gave(folder):
    evaluator = Evaluator(rewrite.load(folder))
    for feeds, expected in [*input_sets(folder)] * 2:  # the second round finds state left behind
        assert_close(evaluator(feeds), expected)


@pytest.mark.parametrize("folder", cases("views"))
def test_eager_mode_gives_what_eager_paddle_gave(folder):
    evaluator = Evaluator(rewrite.load(folder), eager=True)
    for feeds, expected in input_sets(folder, "eager"):
        assert_close(evaluator(feeds), expected)


@pytest.mark.parametrize("n", [0, 1, 10])
def test_a_loop_gives_a_0d_array(n):
    (total,) = evaluate(parse(SUM_BELOW_N), {"n": n})
    assert type(total) is np.ndarray and total == n * (n - 1) // 2


def test_the_limit_on_iterations_is_exact():
    assert evaluate(parse(SUM_BELOW_N), {"n": 5}, max_iterations=5) == [10]
    with pytest.raises(EvaluationError, match=r"op 4 \(while\).*not ended after 5 iterations"):
        evaluate(parse(SUM_BELOW_N), {"n": 6}, max_iterations=5)


def test_a_view_op_gives_a_fresh_value():
    outputs = evaluate(parse(WRITE_AFTER_TRANSPOSE), {"x": X})
    assert_close(outputs, [X.T, X.T.ravel(), np.maximum(X, 0)])


def test_in_eager_mode_a_transpose_is_a_view_and_its_reshape_a_copy():
    outputs = evaluate(parse(WRITE_AFTER_TRANSPOSE), {"x": X}, eager=True)
    assert_close(outputs, [np.maximum(X, 0).T, X.T.ravel(), np.maximum(X, 0)])


def test_in_eager_mode_a_computed_value_is_contiguous():
    program = parse("""
        %x = data(name="x") : f32[2,3]
        %t = transpose(%x, perm=[1,0])
        %sum = add(%t, %t)
        %flat = reshape(%sum, shape=[6])
        %r = relu_(%flat)
        fetch(%sum)
    """)
    assert_close(evaluate(program, {"x": X}, eager=True), [np.maximum(2 * X.T, 0)])


def test_feeds_weights_and_constants_outlast_writes_and_no_output_aliases():
    b = rewrite.Builder()
    x, w = b.input("x", [2, 3], "float32"), b.parameter(X)
    one, kept = (b.full(shape=[2, 3], value=1.0, dtype="float32") for _ in range(2))
    total = b.add_(b.add_(one, b.add_(w, b.add_(x, kept))), kept)
    for value in (total, total, x, kept):
        b.output(value)
    evaluator, feed = Evaluator(b.program), X.copy()
    for _ in range(2):
        outputs = evaluator({"x": feed})
        assert_close(outputs, [2 * X + 3, 2 * X + 3, X + 1, np.ones_like(X)])
        assert not np.shares_memory(*outputs[:2])
        for output in outputs:
            output[...] = 7
    assert feed.flags.writeable and np.array_equal(feed, X)


SHARING = {
    "a longer tensor reaches a list that holds the target": """
        %x = data(name="x") : f32[-1]
        %target = scale(%x, scale=2.0)
        %both = combine(%target, %x)
        %long = concat([%x, %x], axis=0)
        %second = assign_out_(%long, %target)
        %axis = full(value=0) : i32[1]
        %joined = concat(%both, %axis)
        fetch(%joined, %second)
    """,
    "a shorter tensor overwrites the start of the memory": """
        %x = data(name="x") : f32[-1]
        %target = scale(%x, scale=2.0)
        %first = relu_(%target)
        %short = full(value=70) : f32[1]
        %second = assign_out_(%short, %first)
        %after = add(%target, %second)
        fetch(%after)
    """,
    "a longer tensor does not reach an earlier in-place result": """
        %x = data(name="x") : f32[-1]
        %target = scale(%x, scale=2.0)
        %first = relu_(%target)
        %long = concat([%x, %x], axis=0)
        %second = assign_out_(%long, %target)
        %a = scale(%first, scale=3.0)
        %b = scale(%target, scale=5.0)
        fetch(%a, %b)
    """,
    "a write to a loop argument shows in its init": """
        %x = data(name="x") : f32[-1]
        %init = scale(%x, scale=2.0)
        %yes = full(value=1) : bool[1]
        %last, %seen = while(%yes, %init, %x) {
            ^(%carried, %unused)
            %r = relu_(%carried)
            %outer = add(%init, %r)
            %no = full(value=0) : bool[1]
            yield(%no, %r, %outer)
        }
        fetch(%seen)
    """,
    "a loop leaves the last condition in the first one": """
        %x = data(name="x") : f32[-1]
        %zero = full(value=0) : i64[1]
        %three = full(value=3) : i64[1]
        %go = full(value=1) : bool[1]
        %was = assign(%go)
        %last, %seen = while(%go, %zero, %was) {
            ^(%i, %unused)
            %next = scale(%i, bias=1.0)
            %now = assign(%go)
            %more = less_than(%next, %three)
            %again = logical_and(%more, %now)  # or Paddle may store it before %go is read
            yield(%again, %next, %now)
        }
        %after = logical_and(%go, %seen)
        fetch(%after, %seen, %last)
    """,
    "an array that an if yields is a new list": """
        %x = data(name="x") : f32[-1]
        %zero = full(value=0) : i64[1]
        %one = full(value=1) : i64[1]
        %array = create_array(dtype="float32")
        %w = array_write_(%array, %x, %zero)
        %yes = full(value=1) : bool[1]
        %chosen = if(%yes) { yield(%w) } else { yield(%w) }
        %longer = array_write_(%chosen, %x, %one)
        %m = array_length(%longer)
        %n = array_length(%w)
        fetch(%m, %n)
    """,
}


@needs_paddle
@pytest.mark.parametrize("case", SHARING)
def test_memory_is_shared_as_in_paddle(case):
    program, feeds = parse(SHARING[case]), {"x": X.ravel()}
    assert_close(evaluate(program, feeds), run_in_paddle(program, feeds))


def test_values_are_freed_after_their_last_use():
    chain = "".join(f"%v{i + 1} = sin(%v{i})\n" for i in range(20))
    evaluator = Evaluator(parse(f'%v0 = data(name="x") : f32[-1]\n{chain}fetch(%v20)'))
    feed = np.zeros(100_000, "float32")
    tracemalloc.start()
    evaluator({"x": feed})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * feed.nbytes


def test_fetch_gives_a_value_as_it_is_made_and_runs_no_further():
    program = parse("""
        %x = data(name="x") : f32[2,3]
        %y = scale(%x, scale=2.0)
        %r = relu_(%y)
        %z = custom_op.mystery(%r) : f32[2,3]
        fetch(%z)
    """)
    fetch = [Names(program).find(name) for name in ("y", "r")]
    assert_close(evaluate(program, {"x": X}, fetch=fetch), [2 * X, np.maximum(2 * X, 0)])
    with pytest.raises(EvaluationError, match="no value of this program"):
        Evaluator(program.clone(), fetch=fetch)


def test_fetch_in_a_loop_gives_the_last_iteration():
    program = parse(SUM_BELOW_N)
    evaluator = Evaluator(program, fetch=[Names(program).find(name) for name in ("i", "next")])
    assert evaluator({"n": 4}) == [3, 4]
    assert evaluator({"n": 0}) == [None, None]


def test_all_missing_kernels_are_listed_before_anything_runs():
    program = parse("""
        %x = data(name="x") : f32[2,3]
        %a = custom_op.first(%x) : f32[2,3]
        %b = custom_op.second(%a) : f32[2,3]
        %c = custom_op.second(%b) : f32[2,3]
        fetch(%c)
    """)
    with pytest.raises(EvaluationError, match=r"custom_op.first, custom_op.second \(2 ops\)"):
        Evaluator(program)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, r"no feed for input 'x' \(f32\[2,3\]\)"),
        ({"x": X, "y": X}, r"no input 'y' \(its inputs are x: f32\[2,3\]\)"),
        ({"x": X.T}, r"must be f32\[2,3\], but the feed is f32\[3,2\]"),
        ({"x": X.astype("float64")}, r"must be f32\[2,3\], but the feed is f64\[2,3\]"),
        ({"x": [[1.0], [1.0, 2.0]]}, r"must be f32\[2,3\]"),
        ([X], "must map input names to arrays"),
    ],
)
def test_a_wrong_feed_says_what_was_expected(feeds, message):
    with pytest.raises(EvaluationError, match=message):
        evaluate(parse(WRITE_AFTER_TRANSPOSE), feeds)


def test_a_fraction_is_not_cut_to_fit_an_integer_input():
    with pytest.raises(EvaluationError, match=r"must be i64\[\]"):
        evaluate(parse(SUM_BELOW_N), {"n": 2.5})


def test_a_failure_names_the_op_the_iteration_and_the_operands():
    text = SUM_BELOW_N.replace(
        "%more = add(%sum, %i)",
        "%table = full(value=1) : i64[3]\n%more = gather(%table, %i, axis=0)",
    )
    with pytest.raises(EvaluationError) as caught:
        evaluate(parse(text), {"n": 9})
    message = str(caught.value)
    assert "(gather)" in message and "%more = gather(" in message and "%table is i64[3]" in message
    assert "in the body of the while at op 4, in iteration 3" in message
    assert str(pickle.loads(pickle.dumps(caught.value))) == message


def test_the_trace_has_each_iteration_and_bools():
    lines = []
    evaluate(parse(SUM_BELOW_N), {"n": 3}, trace=lines.append)
    lines = [" ".join(line.split()) for line in lines]
    assert "op 3 %go = less_than bool[] sum=1 min=True max=True nan=0" in lines
    assert "op 5 iteration 2 %more = add i64[] sum=3 min=3 max=3 nan=0" in lines
    assert "op 4 %total = while i64[] sum=3 min=3 max=3 nan=0" in lines


def test_stop_on_nan_names_the_first_op():
    program = parse('%x = data(name="x") : f32[2,3]\n%r = sqrt(%x)\n%s = sin(%r)\nfetch(%s)')
    assert np.isnan(evaluate(program, {"x": X})[0]).sum() == 2
    with pytest.raises(EvaluationError, match=r"op 1 \(sqrt\): it gives NaN in 2 of 6"):
        evaluate(program, {"x": X}, stop_on_nan=True)


def test_the_plan_shows_kernels_slots_and_frees():
    text = describe_plan(parse('%x = data(name="x") : f32[-1]\n%y = sin(%x)\nfetch(%y)'))
    assert "$4 (%y) = sin($2)" in text and "sin<float32, NCHW, cpu>; frees $2" in text
