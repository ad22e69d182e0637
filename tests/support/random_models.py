"""Seeded random models, written with Paddle's layers and exported by Paddle.

A model is an input and a list of steps. Each step is a seed, which picks one of the layers in
`random_layers` that suit the tensor so far. So a model less some of its steps is a model too.
"""

import contextlib
import warnings
from dataclasses import dataclass

import numpy as np
import paddle

import passes
import rewrite
from tests.support.random_layers import Net

_INPUT_AXES = ("NCHW",) * 9 + ("NHWC",) * 3 + ("NLC",) * 4 + ("NCL",) * 2 + ("NC",) * 2


@dataclass(frozen=True)
class Model:
    seed: int
    axes: str
    shape: tuple[int, ...]  # -1 where the size is dynamic
    steps: tuple[int, ...]
    inputs: tuple[str, ...]  # the kind of each input set
    is_old: bool  # stored as Paddle 3.0 would, like most published models; paddle2onnx reads more

    @classmethod
    def random(cls, seed):
        rng = np.random.default_rng(seed)
        axes = str(rng.choice(_INPUT_AXES))
        batch = int(rng.choice([-1, -1, -1, 1, 2]))
        side = int(rng.choice([-1, -1, -1, -1, 4, 6, 7, 8, 8]))
        sizes = {"N": batch, "C": int(rng.choice([1, 3, 4, 4, 6, 8, 8, 16])), "H": side, "L": side}
        sizes["W"] = side if rng.random() < 0.6 else int(rng.choice([-1, 4, 5, 8]))
        edges = [kind for kind in ("zeros", "tiny", "empty") if rng.random() < 0.25]
        steps = rng.integers(1 << 30, size=rng.integers(3, 11)).tolist()
        shape = tuple(sizes[axis] for axis in axes)
        return cls(seed, axes, shape, tuple(steps), ("usual", "other", *edges), rng.random() < 0.5)

    def input_sets(self):
        return [{"x": self._input(kind)} for kind in self.inputs]

    def _input(self, kind):
        rng = np.random.default_rng([self.seed, *kind.encode()])
        dynamic = {
            "other": {"N": 3, "H": 12, "W": 10, "L": 5},
            "tiny": {"N": 1, "H": 1, "W": 2, "L": 1},
            "empty": {"N": 0},
        }.get(kind, {})
        sizes = {"N": 2, "H": 8, "W": 8, "L": 8} | dynamic
        shape = [sizes[a] if n < 0 else n for a, n in zip(self.axes, self.shape, strict=True)]
        if kind == "zeros":
            return rng.choice(np.float32([0, 0, 0, 1, -1, 30, -30]), shape)
        # "other" has the other sign, so that it takes the other branch of a condition.
        return (rng.standard_normal(shape) + (-0.3 if kind == "other" else 0.3)).astype("float32")

    def export(self, folder):
        """Save the model as `folder/inference.json`, and return the names of its layers."""
        with _static_program() as program:
            x = paddle.static.data("x", self.shape, "float32")
            net, y, names = Net(x, channels_last=self.axes[-1] == "C"), x, []
            for seed in self.steps:
                y, name = net.step(y, seed)
                names.append(name)
            executor = paddle.static.Executor(paddle.CPUPlace())
            outputs = [*net.outputs, y]
            prefix = f"{folder}/inference"
            paddle.static.save_inference_model(prefix, [x], outputs, executor, program=program)
        if self.is_old:
            saved = rewrite.load(f"{prefix}.json")
            passes.retarget(saved, "3.0")
            rewrite.save(saved, f"{prefix}.json")
        return names


@contextlib.contextmanager
def _static_program():
    """Static mode gives the ops that `paddle.jit.save` does, in a fraction of the time."""
    paddle.enable_static()
    program = paddle.static.Program()
    with (
        paddle.static.program_guard(program, paddle.static.Program()),
        paddle.static.scope_guard(paddle.static.Scope()),
        paddle.utils.unique_name.guard(),
        warnings.catch_warnings(action="ignore"),
    ):
        yield program
