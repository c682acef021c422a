"""The network's losses on one batch, each with its gradient."""

import math
from typing import NamedTuple

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import Pointer, at, inner, kernel

CROSS_ENTROPY, FOCAL, MFE, MSFE = range(4)
KINDS = {"cross_entropy": CROSS_ENTROPY, "focal": FOCAL, "mfe": MFE, "msfe": MSFE}
_SATURATED = 40.0  # Beyond this logit, float64 cannot tell a probability from one.


class Loss(NamedTuple):
    """Which loss, and the focal loss's weight of positives and its focusing power."""

    kind: int
    alpha: float
    gamma: float


@inner
def _cross_entropy(
    loss: Loss, logits: Pointer, labels: Pointer, weights: Pointer, rows: int, gradient: Pointer
) -> float:
    """Cross-entropy, or the focal loss of Lin et al. (2017): the weighted sum over rows, divided by rows."""
    value, each = 0.0, 1.0 / rows
    for row in range(rows):
        sign = 2.0 * labels[row] - 1.0
        margin = sign * logits[row]
        odds = math.exp(-margin if margin > -_SATURATED else _SATURATED)
        right = 1.0 / (1.0 + odds)
        wrong = odds * right
        surprise = -math.log(right) if margin > -_SATURATED else -margin
        weight, slope = weights[row] * each, wrong
        if loss.kind == FOCAL:
            weight *= (loss.alpha if labels[row] else 1.0 - loss.alpha) * wrong**loss.gamma
            slope += loss.gamma * right * surprise
        value += weight * surprise
        # A vanishing gradient would put slow subnormal numbers through the whole backward pass.
        gradient[row] = -sign * weight * slope if weight * slope > 1e-20 else 0.0
    return value


@inner
def _false_error(
    loss: Loss, logits: Pointer, labels: Pointer, weights: Pointer, rows: int, gradient: Pointer
) -> float:
    """MFE and MSFE of Wang et al. (2016): each class's mean of half the squared error, summed or squared."""
    positives = negatives = missed = alarmed = 0.0
    for row in range(rows):
        logit = logits[row] if logits[row] > -_SATURATED / 2 else -_SATURATED / 2
        score = 1.0 / (1.0 + math.exp(-1.0 * logit))
        error = score - labels[row]
        gradient[row] = weights[row] * error * score * (1.0 - score)
        if labels[row]:
            positives += weights[row]
            missed += weights[row] * error * error / 2
        else:
            negatives += weights[row]
            alarmed += weights[row] * error * error / 2
    # A class that is absent from the batch adds nothing.
    per_positive = 1.0 / positives if positives > 0 else 0.0
    per_negative = 1.0 / negatives if negatives > 0 else 0.0
    missed, alarmed = missed * per_positive, alarmed * per_negative
    if loss.kind == MSFE:
        per_positive, per_negative = per_positive * 2 * missed, per_negative * 2 * alarmed
        missed, alarmed = missed * missed, alarmed * alarmed
    for row in range(rows):
        gradient[row] *= per_positive if labels[row] else per_negative
    return missed + alarmed


@inner
def loss_and_gradient(
    loss: Loss, logits: Pointer, labels: Pointer, weights: Pointer, rows: int, gradient: Pointer
) -> float:
    """Return the batch's loss, and write its derivative by each logit to `gradient`."""
    if loss.kind >= MFE:
        return _false_error(loss, logits, labels, weights, rows, gradient)
    return _cross_entropy(loss, logits, labels, weights, rows, gradient)


@kernel
def batch_loss(loss: Loss, logits: Array, labels: Array, weights: Array, gradient: Array) -> float:
    """Return the loss of whole arrays, taken as one batch, and write its derivatives to `gradient`."""
    return loss_and_gradient(loss, at(logits, 0), at(labels, 0), at(weights, 0), len(logits), at(gradient, 0))
