import numpy as np
import pytest

from rewrite.ops import random
from tests.support.oracle import assert_op_matches_paddle, needs_paddle


@needs_paddle
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_seed_gives_paddles_numbers(dtype):
    assert_op_matches_paddle("uniform", [7, 100], -2.0, 3.0, seed=5, dtype=dtype)
    assert_op_matches_paddle("gaussian", [701], mean=1.0, std=0.3, seed=-7, dtype=dtype)


@needs_paddle
def test_draws_with_one_outcome_match_paddle():
    assert_op_matches_paddle("randint", [2, 3], low=4, high=5)
    assert_op_matches_paddle("randperm", n=1)
    assert_op_matches_paddle("bernoulli", np.eye(3))
    assert_op_matches_paddle("multinomial", np.eye(3), 2, replacement=True)


def test_seeded_repeats_a_sequence_of_different_draws():
    def two_draws(seed):
        with random.seeded(seed):
            return [random.uniform((4,)).tolist() for _ in range(2)]

    first, second = two_draws(1)
    assert first != second
    assert two_draws(1) == [first, second] != two_draws(2)
