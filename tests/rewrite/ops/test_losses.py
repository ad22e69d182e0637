import numpy as np
import pytest

from tests.support.op_cases import FLOAT, check, generated, kernel


def chances(draw, shape, dtype):
    """Numbers from 0 to 1, with both ends."""
    return np.asarray(draw.tensor(shape, dtype) / 10 + 0.5).clip(0, 1)[...]


@generated
def test_cross_entropy_with_softmax(draw):
    for soft_label in (False, True):
        x = draw.tensor(draw.shape(1, empty=False), FLOAT) * draw.choice([1, 30])
        axis, use_softmax = draw.axis(x.ndim), draw.random() < 0.7
        label = draw.indices(x.sum(axis, keepdims=True).shape, 0, x.shape[axis])
        label = chances(draw, x.shape, x.dtype) if soft_label else label
        x = x if use_softmax else chances(draw, x.shape, x.dtype)
        attrs = {"soft_label": soft_label, "use_softmax": use_softmax, "axis": axis}
        check("cross_entropy_with_softmax", x, label, ignore_index=draw.choice([-100, 1]), **attrs)


@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_must_name_a_class(label):
    with pytest.raises(ValueError, match="a label is neither"):
        kernel("nll_loss")(np.ones((1, 3)), np.array([label]))


@generated
def test_sigmoid_cross_entropy_with_logits(draw):
    x = draw.tensor(draw.shape(), FLOAT)
    label, weight = chances(draw, x.shape, x.dtype), draw.tensor(x.shape, x.dtype)
    attrs = {"normalize": draw.flag(), "ignore_index": draw.choice([-100, 0, 1])}
    check("sigmoid_cross_entropy_with_logits", x, label, draw.choice([None, weight]), **attrs)


@generated
def test_losses_of_each_element(draw):
    shape, dtype = draw.shape(), draw.choice(FLOAT)
    x, label = chances(draw, shape, dtype), chances(draw, shape, dtype)
    check("bce_loss", x, label)
    check("huber_loss", x, label, delta=draw.choice([0.25, 1]))


@generated
def test_nll_loss(draw):
    x = draw.tensor(draw.shape(2, 2, empty=False), FLOAT)
    label = draw.indices(x[:, 0].shape, 0, x.shape[1], "int64")
    weight = draw.choice([None, abs(draw.tensor(x.shape[1:2], x.dtype))])
    reduction = draw.choice(["none", "mean", "sum"])
    check("nll_loss", x, label, weight, ignore_index=draw.choice([-100, 0]), reduction=reduction)


@generated
def test_kldiv_loss(draw):
    x = draw.tensor(draw.shape(empty=False), FLOAT)
    attrs = {"reduction": draw.choice(["none", "mean", "batchmean", "sum"])}
    check("kldiv_loss", x, chances(draw, x.shape, x.dtype), log_target=draw.flag(), **attrs)


@generated
def test_label_smooth(draw):
    label = draw.tensor(draw.shape(1, empty=False), FLOAT)
    prior = draw.choice([None, draw.tensor([1, label.shape[-1]], label.dtype)])
    check("label_smooth", label, prior, epsilon=0.25)
