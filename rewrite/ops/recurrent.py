"""Recurrent networks that run over a whole sequence in one op."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rewrite.ir import TensorType
from rewrite.ops.common import FLOATS
from rewrite.ops.definition import Family
from rewrite.ops.effects import PURE, RANDOM, Effects
from rewrite.ops.elementwise import widened
from rewrite.ops.images import require_choice, require_equal, require_rank
from rewrite.ops.namespaces import is_on_device
from rewrite.ops.normalization import random_mask
from rewrite.ops.schema import AnyOperand, Tensor, Tensors

define = Family("recurrent", dtypes=FLOATS, costly=True, passes_sizes=True)
State = tuple[Tensor, ...]  # the hidden state, and for an LSTM the cell state
Cell = Callable[[Tensor, Tensor, State], State]  # takes the projected input and hidden state


def _gates(x: Tensor, count: int) -> Tensor:
    """Split the columns into equal parts."""
    return x.reshape(len(x), count, x.shape[1] // count).swapaxes(0, 1)


def _lstm(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    gates = _gates(from_input + from_hidden, 4)
    opened = 1 / (1 + np.exp(-gates))  # input, forget, (unused), output
    cell = opened[1] * state[1] + opened[0] * np.tanh(gates[2])
    return opened[3] * np.tanh(cell), cell


def _gru(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    inputs, hiddens = _gates(from_input, 3), _gates(from_hidden, 3)
    reset, update = 1 / (1 + np.exp(-(inputs[:2] + hiddens[:2])))
    candidate = np.tanh(inputs[2] + reset * hiddens[2])
    return (candidate + update * (state[0] - candidate),)


_CELLS: dict[str, Cell] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_TANH": lambda from_input, from_hidden, _: (np.tanh(from_input + from_hidden),),
    "RNN_RELU": lambda from_input, from_hidden, _: (np.maximum(from_input + from_hidden, 0),),
}


def _scan(
    cell: Cell, x: Tensor, state: State, weights: Tensors, lengths: Tensor | None, backward: bool
) -> tuple[Tensor, State]:
    """Run one direction of one layer. Past its length, a sequence keeps its state and gives 0."""
    input_weight, hidden_weight, input_bias, hidden_bias = map(widened, weights)
    steps, batch, features = x.shape
    projected = x.reshape(steps * batch, features) @ input_weight.T + input_bias
    projected = projected.reshape(steps, batch, len(input_weight))
    y = np.empty((steps, *state[0].shape), x.dtype, like=x)
    for step in reversed(range(steps)) if backward else range(steps):
        new = cell(projected[step], state[0] @ hidden_weight.T + hidden_bias, state)
        if lengths is None or (not is_on_device(x) and step < lengths.min(initial=steps)):
            y[step], state = new[0], new
        else:
            running = (step < lengths)[:, None]
            y[step] = np.where(running, new[0], 0)
            state = tuple(np.where(running, a, b) for a, b in zip(new, state, strict=True))
    return y, state


def _infer_rnn(
    x: TensorType,
    pre_state: list[TensorType],
    weight_list: list[TensorType],
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
) -> tuple[Any, ...]:
    require_choice(mode, "mode", *_CELLS)
    require_rank(x, 3)
    directions = 2 if is_bidirec else 1
    require_equal(len(pre_state), 2 if mode == "LSTM" else 1, "the number of states")
    require_equal(len(weight_list), 4 * num_layers * directions, "the number of weights")
    unused = x.with_shape(())
    return x.with_shape((*x.shape[:2], hidden_size * directions)), unused, pre_state, unused


def _rnn_effects(attrs: Mapping[str, Any]) -> Effects:
    return PURE if attrs["is_test"] or not attrs["dropout_prob"] else RANDOM


def _rnn_products(x: TensorType, weight_list: list[TensorType]) -> int:
    matrices = weight_list[: len(weight_list) // 2]
    return x.shape[0] * x.shape[1] * sum(matrix.size or 0 for matrix in matrices)


@define("rnn", infer=_infer_rnn, effects=_rnn_effects, multiply_adds=_rnn_products, device=True)
@define("rnn_", infer=_infer_rnn, effects=_rnn_effects, multiply_adds=_rnn_products, device=True)
def rnn(
    x: Tensor,
    pre_state: Tensors,
    weight_list: Tensors,
    sequence_length: Tensor | None,
    dropout_state_in: AnyOperand,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    input_size: int = 10,
    hidden_size: int = 100,
    num_layers: int = 1,
    mode: str = "RNN_TANH",
    seed: int = 0,
    is_test: bool = False,
) -> tuple[Tensor, Tensor, list[Tensor], Tensor]:
    """Run layers of LSTM, GRU or plain cells over `x`, which is [steps, batch, features].

    `weight_list` has the input and hidden weights of each layer and direction, then their biases.
    `dropout_state_in` is not read, but Paddle needs some tensor there.
    Results 0 and 2 are the outputs and the last states; the others are Paddle's own workspaces.
    """
    directions = 2 if is_bidirec else 1
    matrices, biases = weight_list[: len(weight_list) // 2], weight_list[len(weight_list) // 2 :]
    y, last_states = widened(x), []
    for layer in range(num_layers):
        if layer and dropout_prob and not is_test:
            y = np.where(random_mask(y.shape, dropout_prob, seed), y / (1 - dropout_prob), 0)
        outputs = []
        for direction in range(directions):
            i = layer * directions + direction
            weights = [*matrices[2 * i : 2 * i + 2], *biases[2 * i : 2 * i + 2]]
            state = tuple(widened(part[i]) for part in pre_state)
            output, state = _scan(_CELLS[mode], y, state, weights, sequence_length, direction == 1)
            outputs.append(output)
            last_states.append(state)
        y = np.concatenate(outputs, axis=2)
    states = [np.stack(parts).astype(x.dtype) for parts in zip(*last_states, strict=True)]
    return y.astype(x.dtype, copy=False), np.zeros((), x.dtype), states, np.zeros((), x.dtype)


def _infer_viterbi(potentials: TensorType, transition_params: TensorType) -> tuple[Any, ...]:
    require_rank(potentials, 3)
    require_rank(transition_params, 2)
    batch = potentials.shape[0]
    return potentials.with_shape((batch,)), TensorType("int64", (batch, -1))


@define(
    "pd_op.viterbi_decode",
    dtypes={"potentials": FLOATS, "lengths": {"int64"}},
    infer=_infer_viterbi,
    sensitive=("potentials", "transition_params"),
)
def viterbi_decode(
    potentials: Tensor,
    transition_params: Tensor,
    lengths: Tensor,
    *,
    include_bos_eos_tag: bool = True,
) -> tuple[Tensor, Tensor]:
    """The score and the tags of the best path through each sequence of [batch, steps, tags].

    Paths are padded with zeros to the longest. With `include_bos_eos_tag`, the last row of the
    transitions is added at a sequence's first step, and the row before it at its last.
    """
    if lengths.shape != potentials.shape[:1] or not 0 < lengths.max() <= potentials.shape[1]:
        raise ValueError(f"each sequence needs a length, of at most {potentials.shape[1]}")
    scores = np.empty(len(lengths), potentials.dtype)
    paths = np.zeros((len(lengths), lengths.max()), np.int64)
    for row, length in enumerate(lengths.tolist()):
        best, origins = potentials[row, 0], []
        best = best + transition_params[-1] if include_bos_eos_tag else best
        for step in range(1, length):
            moves = best[:, None] + transition_params
            origins.append(moves.argmax(0))
            best = moves.max(0) + potentials[row, step]
        best = best + transition_params[-2] if include_bos_eos_tag and length > 0 else best
        scores[row], tags = best.max(), [best.argmax()]
        for origin in reversed(origins):
            tags.append(origin[tags[-1]])
        paths[row, : max(length, 0)] = tags[::-1]
    return scores, paths
