from collections import Counter

import pytest

from passes.control_flow import PASSES
from rewrite import format_program, program_pass
from tests.support.random_programs import random_program
from tests.support.random_programs_checks import Original, result_keeping_passes, shrink
from tests.support.regions import find


@pytest.mark.parametrize("first_seed", [0, 30, 60])
def test_every_pass_and_any_order_keeps_the_results(first_seed):
    passes, changed = result_keeping_passes(), Counter()
    for seed in range(first_seed, first_seed + 30):
        program, feed_sets = random_program(seed)
        if found := Original(program, feed_sets).first_fault(seed, passes, changed):
            culprits, fault = found
            small = format_program(shrink(program, feed_sets, culprits), exact=False)
            pytest.fail(f"seed {seed}, {culprits}: {fault}\n{small}")
    assert sum(each.name in changed for each in PASSES) >= len(PASSES) - 1


@pytest.mark.parametrize(
    "seed",
    [28023, 30073, 66024, 94045, 94069],
    ids=[
        "a new if has more exact types",
        "an output's equal is not the first of its kind",
        "an unchanged argument ordered a deep write",
        "dead code ordered a deep write",
        "announcing a write is no view hazard",
    ],
)
def test_a_program_that_once_showed_a_fault(seed):
    original = Original(*random_program(seed))
    assert original.first_fault(seed, result_keeping_passes(), Counter()) is None


def test_a_seed_always_gives_the_same_program():
    assert format_program(random_program(7)[0]) == format_program(random_program(7)[0])


def test_a_careless_pass_is_caught_and_its_program_shrunk():
    @program_pass("forget-writes")
    def forget_writes(program):
        """Erase the in-place ops whose results are unused."""
        for op in find(program, "scale_"):
            if not op.result.use_count:
                program.erase(op)

    drawn = (random_program(seed, features=["writes"]) for seed in range(100))
    program, feed_sets = next(each for each in drawn if Original(*each).fault([forget_writes]))
    small = shrink(program, feed_sets, [forget_writes])
    assert Original(small, feed_sets).fault([forget_writes]) == "the results differ"
    assert small.op_count < program.op_count
