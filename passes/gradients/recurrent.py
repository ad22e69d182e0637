"""Writing `rnn` as loops, which can be differentiated.

Paddle's `rnn_grad` needs a workspace that the op of a model saved for inference does not fill.
"""

from collections.abc import Sequence

from passes.gradients.gradient_arrays import counting_to
from passes.gradients.lists import members
from rewrite import Builder
from rewrite.analysis import is_pure
from rewrite.ir import COMBINE, UNPACK, Op, Value

State = list[Value]  # the hidden state, and for an LSTM the cell state


def can_expand(op: Op) -> bool:
    """Whether this is an `rnn` without dropout, and nothing reads its workspaces."""
    is_rnn = op.name in ("pd_op.rnn", "pd_op.rnn_")
    return is_rnn and is_pure(op) and not any(result.use_count for result in op.results[1::2])


def expand_rnn(b: Builder, op: Op) -> dict[Value, Value]:
    """Replace the op by a loop for each layer and direction; return what replaces each result."""
    with b.at(op):
        y, states = _layers(b, op)
        packed = b.create(COMBINE, states).result
    program, (out, _, old_states, _) = b.program, op.results
    renamed = {out: y}
    for unpack in [user for user in old_states.users if user.name == UNPACK]:
        for old, new in zip(unpack.results, states, strict=True):
            program.replace_uses(old, new)
            renamed[old] = new
        program.erase(unpack)
    program.replace_uses(out, y)
    program.replace_uses(old_states, packed)
    program.erase(op)
    for old, new in renamed.items():
        new.stop_gradient = old.stop_gradient
    return renamed


def _layers(b: Builder, op: Op) -> tuple[Value, State]:
    y, first_states, weights = op.operand(0), members(op.operand(1)), members(op.operand(2))
    matrices, biases = weights[: len(weights) // 2], weights[len(weights) // 2 :]
    directions, last_states = 2 if op.attrs["is_bidirec"] else 1, []
    running = _running(b, y, op.operands[3])
    for layer in range(op.attrs["num_layers"]):
        outputs = []
        for direction in range(directions):
            i = layer * directions + direction
            own = [*matrices[2 * i : 2 * i + 2], *biases[2 * i : 2 * i + 2]]
            x, mask = (b.flip(v, axis=[0]) if direction else v for v in (y, running))
            state = [b.assign(part[i]) for part in first_states]
            output, state = _scan(b, op.attrs["mode"], x, mask, state, own)
            outputs.append(b.flip(output, axis=[0]) if direction else output)
            last_states.append(state)
        y = b.concat(outputs, 2)
    return y, [b.stack(list(parts), axis=0) for parts in zip(*last_states, strict=True)]


def _running(b: Builder, x: Value, lengths: Value | None) -> Value:
    """[steps, batch, 1]: 1 within each sequence, and 0 past its end."""
    ones = b.full_like(x[:, :, :1], 1, dtype=x.dtype)
    if lengths is None:
        return ones
    steps = b.cumsum(b.cast(ones, dtype=lengths.dtype), 0)
    return b.cast(steps <= b.reshape(lengths, [-1, 1]), dtype=x.dtype)


def _scan(
    b: Builder, mode: str, x: Value, running: Value, state: State, weights: Sequence[Value]
) -> tuple[Value, State]:
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    projected = b.matmul(x, input_weight, transpose_y=True) + input_bias
    outputs = b.create_array(x.dtype)
    with counting_to(b, b.shape64(x)[:1]) as step:
        at = b.reshape(step, [])
        from_hidden = b.matmul(state[0], hidden_weight, transpose_y=True) + hidden_bias
        new, is_running = _cell(b, mode, projected[at], from_hidden, state), running[at]
        b.array_write(new[0] * is_running, step, outputs)
        kept = [a * is_running + old * (1 - is_running) for a, old in zip(new, state, strict=True)]
        for following, part in zip(kept, state, strict=True):
            b.assign_out_(following, part)
    return b.array_to_tensor(outputs, use_stack=True)[0], state


def _cell(b: Builder, mode: str, from_input: Value, from_hidden: Value, state: State) -> State:
    if mode == "LSTM":
        let_in, keep, candidate, let_out = b.split_with_num(from_input + from_hidden, 1, num=4)
        cell = b.sigmoid(keep) * state[1] + b.sigmoid(let_in) * b.tanh(candidate)
        return [b.sigmoid(let_out) * b.tanh(cell), cell]
    if mode == "GRU":
        inputs, hiddens = (b.split_with_num(v, 1, num=3) for v in (from_input, from_hidden))
        reset, update = (b.sigmoid(inputs[i] + hiddens[i]) for i in range(2))
        candidate = b.tanh(inputs[2] + reset * hiddens[2])
        return [candidate + update * (state[0] - candidate)]
    return [(b.tanh if mode == "RNN_TANH" else b.relu)(from_input + from_hidden)]
