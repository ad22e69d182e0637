import numpy as np
import pytest

from rewrite.ops import find_definition
from tests.support.dice import rolls
from tests.support.oracle import assert_op_matches_paddle, needs_paddle

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


@needs_paddle
@rolls(6)
@pytest.mark.parametrize("mode", GATES)
def test_rnn_matches_paddle(mode, dice):
    layers, directions, features, hidden = dice.pick(1, 2, 3), dice.pick(1, 2), 5, 4
    rows, cells = GATES[mode] * hidden, layers * directions
    widths = [features] * directions + [hidden * directions] * (cells - directions)
    weights = [dice.normal(rows, columns) / 2 for width in widths for columns in (width, hidden)]
    biases = [dice.normal(rows) for _ in weights]
    states = [dice.normal(cells, 3, hidden) for _ in range(2 if mode == "LSTM" else 1)]
    lengths = dice.pick(None, np.array([6, 1, 4], "int32"))
    operands = (
        dice.normal(6, 3, features),
        states,
        weights + biases,
        lengths,
        np.zeros(1, "uint8"),
    )
    attrs = {
        "is_bidirec": directions == 2,
        "input_size": features,
        "hidden_size": hidden,
        "num_layers": layers,
        "mode": mode,
        **dice.pick({"is_test": True, "dropout_prob": 0.5}, {"is_test": False}),
    }
    assert_op_matches_paddle("rnn", *operands, results=[0, 2], tolerance=dice.tolerance, **attrs)


def test_rnn_is_random_only_with_dropout_in_training():
    rnn = find_definition("rnn")
    assert rnn.effects_for({"dropout_prob": 0.5}).random
    assert rnn.effects_for({"dropout_prob": 0.5, "is_test": True}).pure
    assert rnn.effects_for({}).pure


@pytest.mark.parametrize("has_tags", [False, True])
def test_viterbi_decode_matches_paddle(has_tags):
    rng = np.random.default_rng(0)
    potentials, moves = (rng.standard_normal(shape, np.float32) for shape in ((5, 7, 6), (6, 6)))
    operands = potentials, moves, np.array([6, 1, 4, 0, 2])
    assert_op_matches_paddle("viterbi_decode", *operands, include_bos_eos_tag=has_tags)
