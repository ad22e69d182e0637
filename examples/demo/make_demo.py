"""Build the example that `make demo` optimizes: a tiny image model, as exporters leave them."""

from pathlib import Path

import numpy as np

import rewrite

b = rewrite.Builder()
random = np.random.default_rng(0)


def weight(name, *shape, low=-0.5, high=0.5):
    return b.parameter(random.uniform(low, high, shape), "float32", name=name)


image = b.input("image", [-1, 3, -1, -1])
x = b.conv2d(image, weight("conv.w", 8, 3, 3, 3), paddings=[1, 1])
x = x + b.reshape(weight("conv.b", 8), [1, 8, 1, 1])
mean, variance = weight("norm.mean", 8), weight("norm.variance", 8, low=0.5, high=1.5)
x = b.batch_norm_(
    x,
    mean,
    variance,
    weight("norm.w", 8),
    weight("norm.b", 8),
    is_test=True,
    trainable_statistics=False,
)
x = x * b.sigmoid(x)
x = b.transpose(b.transpose(x, perm=[0, 2, 3, 1]), perm=[0, 3, 1, 2])
features = b.mean(x, [2, 3])
features = b.cond(b.sum(image) > 0, lambda: b.relu(features), lambda: b.tanh(features))

# A recurrent head, which projects the same features again in each step.
project, recur = weight("head.project", 8, 8), weight("head.recur", 8, 8)
_, state = b.while_loop(
    lambda step, state: step < 4,
    lambda step, state: (step + 1, b.tanh(features @ project + state @ recur)),
    [0, b.assign(features)],
)
b.output(b.softmax(state), "scores")

if __name__ == "__main__":
    rewrite.save(b.finish(), Path(__file__).with_name("inference.json"))
