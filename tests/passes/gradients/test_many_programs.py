"""Programs that were not written for these tests: random ones, and those that Paddle saved."""

import os
import random

import pytest

import rewrite
from rewrite.errors import RefusedError
from tests.support.corpus import CORPUS, cases, input_sets, needs_corpus
from tests.support.gradients import (
    HAS_PADDLE,
    assert_gradients,
    differentiated,
    feeds_in_float64,
    in_float64,
    is_real,
    with_loss,
)
from tests.support.oracle import assert_close
from tests.support.random_programs import random_program
from tests.support.random_programs_checks import Original, paddle_traps

SEEDS = range(30 * int(os.environ.get("ROLLS", "1")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_agrees_with_finite_differences(seed):
    others = random.Random(seed).sample(["writes", "views", "arrays", "dynamic", "careless"], 2)
    program, feed_sets = random_program(
        seed, features=["branches", "loops", *others], dtype="float64"
    )
    original = Original(with_loss(program), feed_sets)
    # Paddle itself may misread a careless program, or run its nested writes out of order.
    in_paddle = HAS_PADDLE and not {"writes", "arrays", "careless"} & {*others}
    try:
        usable = [feeds for feeds, _ in original.runs]
        result = assert_gradients(original.program, *usable, in_paddle=in_paddle)
    except RefusedError as error:
        assert {"writes", "arrays"} & {*others} and "may also overwrite" in str(error)
    else:
        assert paddle_traps(result) <= original.traps


REFUSED = {
    "backward_if_nested": "part of a backward pass",
    "backward_while_square": "part of a backward pass",
    "backward_while_two_three_two": "part of a backward pass",
    "unchanged_but_reassigned": "assign_out_ .* may also overwrite",
}


@pytest.mark.parametrize("folder", cases("control_flow"))
def test_a_saved_program_agrees_with_finite_differences(folder):
    program = with_loss(in_float64(rewrite.load(folder)))
    feed_sets = [feeds_in_float64(feeds) for feeds, _ in input_sets(folder)]
    if not any(map(is_real, program.inputs.values())):
        pytest.skip("it has no float input")
    if folder.name in REFUSED:
        with pytest.raises(RefusedError, match=REFUSED[folder.name]):
            assert_gradients(program, *feed_sets)
    else:
        assert_gradients(program, *feed_sets)


@needs_corpus
@pytest.mark.parametrize("name", [name for name in REFUSED if name.startswith("backward")])
def test_the_gradients_are_those_that_paddle_saved(name):
    folder = CORPUS / "control_flow" / name
    program = rewrite.load(folder)
    names = [name for name, value in program.inputs.items() if is_real(value)]
    result = differentiated(program, names)
    for feeds, expected in input_sets(folder):
        assert_close(rewrite.evaluate(result, feeds)[len(expected) :], expected[-len(names) :])
