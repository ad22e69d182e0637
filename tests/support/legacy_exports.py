"""Save models in the legacy format with Paddle's own exporter, which needs a process of its own.

FLAGS_enable_pir_api=0 python tests/support/legacy_exports.py FOLDER [VISION_MODEL ...]
"""

import sys

# Each takes a float32 [rows, 3] and a 0-d int64.


def if_else(x, n):
    if n > 2:
        y, z = x * 2, x[0]
    else:
        y, z = x - 1, x[1]
    return y, z


def if_alone_and_elif(x, n):
    y = x
    if n > 0:
        y = y + 1
    if n == 1:
        y = y * y
    elif n == 4:
        y = y[:1]
    return y


def early_return(x, n):
    if n > 2:
        return x + 1
    return x * 3


def branches_give_numbers(x, n):
    k = 1
    if n > 2:
        k = 5
    return x * k


def loop_with_swap(x, n):
    a, b = x, x + 1
    for _ in range(n):
        a, b = b, a + b
    return a, b, x


def loop_with_break_and_continue(x, n):
    for i in range(n):
        if i == 1:
            continue
        if i == 3:
            break
        x = x * 2
    return x


def nested_loops(x, n):
    for i in range(n):
        for j in range(i):
            x = x + j.astype("float32")
    return x


def first_set_in_a_loop(x, n):
    for i in range(n + 1):
        if i >= n:
            last = (x * 10).astype("int64") + i
    return last


def growing_tensor(x, n):
    y = x
    for _ in range(n):
        y = paddle.concat([y, x])
    return y


def writes_rows(x, n):
    y = paddle.zeros([5, 3])
    for i in range(n):
        y[i] = x[0] + i.astype("float32")
    return y


def appends_in_a_loop(x, n):
    rows = paddle.tensor.create_array("float32", [x])
    for i in range(n):
        rows.append(paddle.tensor.array_read(rows, i) * 2)
    return paddle.concat(rows)


def appends_in_branches(x, n):
    rows = paddle.tensor.create_array("float32", [x])
    for i in range(n):
        if i % 2 == 0:
            rows.append(x + 1)
        else:
            rows.append(x * 2)
    return paddle.stack(rows), paddle.tensor.array_length(rows)


PROGRAMS = [name for name, each in globals().items() if callable(each)]


def logical_op(type):
    """Paddle 3.3 has these only for PIR, yet its exporter needs them for every branch."""

    def append(x, y=None, out=None, name=None):
        block = paddle.static.default_main_program().current_block()
        out = block.create_var(dtype="bool") if out is None else out
        inputs = {"X": x} if y is None else {"X": x, "Y": y}
        block.append_op(type=type, inputs=inputs, outputs={"Out": out})
        return out

    return append


if __name__ == "__main__":
    import paddle
    from paddle.static import InputSpec

    for type in ("logical_not", "logical_and", "logical_or"):
        setattr(paddle, type, logical_op(type))
    paddle.seed(0)
    folder, *vision = sys.argv[1:]
    for name in PROGRAMS:
        specs = [InputSpec([None, 3], "float32", "x"), InputSpec([], "int64", "n")]
        static = paddle.jit.to_static(globals()[name], input_spec=specs, full_graph=True)
        paddle.jit.save(static, f"{folder}/{name}/inference")
    for name in vision:
        model = getattr(paddle.vision.models, name)(num_classes=10)
        model.eval()
        specs = [InputSpec([1, 3, 64, 64], "float32", "x")]
        paddle.jit.save(model, f"{folder}/{name}/inference", input_spec=specs)
