"""How far predictions are from their labels."""

import numpy as np

from rewrite.ir import TensorType
from rewrite.ops.common import FLOATS, common_dtype, normalize_axis
from rewrite.ops.definition import Family
from rewrite.ops.dimensions import check_rank, common_shape, replace_axis, without_axes
from rewrite.ops.elementwise import narrowed, widened
from rewrite.ops.images import require_choice
from rewrite.ops.schema import Long, Tensor

define = Family("losses", dtypes=FLOATS)
# Where Paddle cuts off what would be infinite.
_LEAST_SHIFTED_LOGIT = -64
_LOG_OF_ZERO = -1e20
_LEAST_BINARY_LOG = -100


def _paired(*types: TensorType | None) -> TensorType:
    """The type of operands that must all have one."""
    given = [type for type in types if type is not None]
    return TensorType(common_dtype(*given), common_shape(*(type.shape for type in given)))


def _classes(label: Tensor, count: int, ignore_index: int) -> tuple[Tensor, Tensor]:
    """The labels, with 0 for those that are ignored, and a mask of the others."""
    counted = label != ignore_index
    classes = np.where(counted, label, 0).astype(np.intp)
    if ((classes < 0) | (classes >= count)).any():
        raise ValueError(f"a label is neither in the range [0, {count}) nor {ignore_index}")
    return classes, counted


def _infer_cross_entropy(
    input: TensorType, label: TensorType, soft_label: bool, axis: int
) -> tuple[TensorType, TensorType]:
    loss = input.with_shape(replace_axis(input.shape, normalize_axis(axis, input.rank), 1))
    common_shape(label.shape, input.shape if soft_label else loss.shape)
    return input, loss


@define("cross_entropy_with_softmax", infer=_infer_cross_entropy)
def cross_entropy_with_softmax(
    input: Tensor,
    label: Tensor,
    *,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> tuple[Tensor, Tensor]:
    """The softmax, and minus its logarithm at each label or weighted by soft labels."""
    chances = widened(input)
    if use_softmax:
        chances = np.exp((chances - chances.max(axis, keepdims=True)).clip(_LEAST_SHIFTED_LOGIT))
        chances /= chances.sum(axis, keepdims=True)
    logs = np.log(chances).clip(_LOG_OF_ZERO, -_LOG_OF_ZERO)
    if soft_label:
        loss = -(label * logs).sum(axis, keepdims=True)
    else:
        classes, counted = _classes(label, input.shape[axis], ignore_index)
        loss = np.where(counted, -np.take_along_axis(logs, classes, axis), 0)
    return narrowed(chances, input), narrowed(loss, input)


@define(
    "sigmoid_cross_entropy_with_logits",
    infer=lambda x, label, pos_weight: _paired(x, label, pos_weight),
)
def sigmoid_cross_entropy_with_logits(
    x: Tensor,
    label: Tensor,
    pos_weight: Tensor | None = None,
    *,
    normalize: bool = False,
    ignore_index: int = -100,
) -> Tensor:
    """`bce_loss` of sigmoid(x). `normalize` divides by the number of labels not ignored."""
    logits, target = widened(x), widened(label)
    surprise = np.logaddexp(0, -logits)
    loss = (1 - target) * logits + (surprise if pos_weight is None else surprise * pos_weight)
    loss = np.where(np.trunc(target) == ignore_index, 0, loss)
    if normalize:
        loss = loss / max(np.count_nonzero(np.abs(target - ignore_index) > 1e-6), 1e-5)
    return narrowed(loss, x)


@define("bce_loss", infer=lambda input, label: _paired(input, label), sensitive=("input",))
def bce_loss(input: Tensor, label: Tensor) -> Tensor:
    """The cross entropy of two classes, where both operands are the chance of the second."""
    p = widened(input)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("a probability must lie between 0 and 1")
    yes, no = (np.maximum(np.log(chance), _LEAST_BINARY_LOG) for chance in (p, 1 - p))
    return narrowed((label - 1) * no - label * yes, input)


@define("huber_loss", infer=lambda input, label: (_paired(input, label),) * 2)
def huber_loss(input: Tensor, label: Tensor, *, delta: float) -> tuple[Tensor, Tensor]:
    """Half the squared error up to `delta`, and linear beyond. Also gives label - input."""
    residual = widened(label) - widened(input)
    size = np.abs(residual)
    loss = np.where(size <= delta, size * size / 2, delta * (size - delta / 2))
    return narrowed(loss, input), narrowed(residual, input)


def _infer_nll_loss(
    input: TensorType, label: TensorType, reduction: str
) -> tuple[TensorType, TensorType]:
    require_choice(reduction, "reduction", "none", "mean", "sum")
    check_rank(input.shape, 2, 4)
    shape = common_shape(without_axes(input.shape, [1]), label.shape)
    return input.with_shape(shape if reduction == "none" else ()), input.with_shape(())


@define("nll_loss", dtypes={"input": FLOATS, "label": {"int64"}}, infer=_infer_nll_loss)
def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: Long = -100,
    reduction: str = "mean",
) -> tuple[Tensor, Tensor]:
    """Minus the input at each label times its class's weight, and the sum of those weights."""
    if input.ndim > 2:
        raise NotImplementedError("nll_loss of images")
    classes, counted = _classes(label, input.shape[1], ignore_index)
    weights = np.where(counted, 1 if weight is None else weight[classes], 0)
    picked = np.take_along_axis(widened(input), classes[:, None], 1)[:, 0]
    loss = np.where(counted, -picked * weights, 0)
    if reduction == "none":
        return narrowed(loss, input), narrowed(0, input)
    total = weights.sum()
    divisor = total if reduction == "mean" and total else 1
    return narrowed(loss.sum() / divisor, input), narrowed(total, input)


def _infer_kldiv_loss(x: TensorType, label: TensorType, reduction: str) -> TensorType:
    require_choice(reduction, "reduction", "none", "mean", "batchmean", "sum")
    each = _paired(x, label)
    return each if reduction == "none" else each.with_shape(())


@define("kldiv_loss", infer=_infer_kldiv_loss, sensitive=("label",))
def kldiv_loss(
    x: Tensor, label: Tensor, *, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """label * (log(label) - x), the Kullback-Leibler divergence from logarithms x."""
    target = widened(label)
    if log_target:
        loss = np.exp(target) * (target - x)
    else:
        loss = np.where(target <= 0, 0, target * (np.log(target) - x))
    if reduction == "none":
        return narrowed(loss, x)
    if not x.size:
        raise NotImplementedError("a reduced loss of no elements")
    divisors = {"sum": 1, "mean": x.size, "batchmean": len(np.atleast_1d(x))}
    return narrowed(loss.sum() / divisors[reduction], x)


@define("label_smooth", infer=lambda label: label)
def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, *, epsilon: float = 0.0
) -> Tensor:
    """Mix a share `epsilon` of the prior distribution, by default the even one, into labels."""
    prior = 1 / label.shape[-1] if prior_dist is None else widened(prior_dist).ravel()
    return narrowed((1 - epsilon) * widened(label) + epsilon * prior, label)
