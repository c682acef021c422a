"""The network's training loop, with adaptive sampling, learning curves and early stopping."""

import numpy as np
from scipy.special import expit

from claimsift.evaluate.metrics import auc
from claimsift.learn.base import Training, weighted_share
from claimsift.learn.network.kernels.losses import batch_loss
from claimsift.learn.network.kernels.shuffle import shuffle
from claimsift.learn.network.model import Network
from claimsift.learn.sampling import repeat_rows, resize_classes
from claimsift.learn.table import Array, Table

_LEAST_SHARE = 0.05  # Adaptive sampling leaves each class this much of an epoch.


class Trainer:
    """Train one network, in one phase or several.

    `history` gets `loss` (the mean over the epoch's batches, without penalties) and `positive_share`. With
    validation rows it also gets `auc` on the training rows, `validation_loss` and `validation_auc`.
    """

    def __init__(
        self, network: Network, validation: tuple[Table, Array] | None, patience: int | None
    ) -> None:
        self.network, self.validation, self.patience = network, validation, patience
        self.history: dict[str, list[float]] = {}
        self.trained_share = 0.5

    def train(self, training: Training, epochs: int, *, adaptive: bool) -> None:
        """Train for `epochs`, or until patience runs out."""
        labels, random, weights = training.labels, training.random, training.weights.astype(np.float32)
        counts = training.counts if weights.all() else training.counts * (weights > 0)
        order, used = repeat_rows(counts), counts > 0
        seen = training.table if used.all() else training.table.take(used)
        share, self.trained_share = weighted_share(labels, counts), training.positive_share()
        size, target = len(order), 0.5
        best, best_auc, waited = None, -1.0, 0
        for _ in range(epochs):
            if adaptive:
                positives = min(max(round(size * target), 1), size - 1)
                counts = np.zeros_like(counts)
                counts[used] = resize_classes(labels[used], (size - positives, positives), random)
                order, share = repeat_rows(counts), positives / size
                self.trained_share = weighted_share(labels, counts * weights)
            shuffle(order, random.integers(2**63, dtype=np.uint64))
            loss = self.network.train_epoch(training.table, order, labels, weights, random)
            self._record(loss=loss, positive_share=share)
            if not (adaptive or self.validation):
                continue
            logits = self.network.logits(seen)
            if adaptive:
                target = _next_share(share, logits, labels[used])
            if self.validation:
                self._record(auc=auc(labels[used], logits))
                reached = self._validate(*self.validation)
                waited += 1
                if self.patience and reached > best_auc:
                    best, best_auc, waited = (self.network.layers, self.trained_share), reached, 0
                if waited == self.patience:
                    break
        if best:
            self.network.layers, self.trained_share = best

    def _validate(self, table: Table, labels: Array) -> float:
        logits = self.network.logits(table)
        weights, gradient = np.ones_like(logits), np.empty_like(logits)
        loss = batch_loss(self.network.settings.loss, logits, labels, weights, gradient)
        self._record(validation_loss=loss, validation_auc=auc(labels, logits))
        return self.history["validation_auc"][-1]

    def _record(self, **values: float) -> None:
        for name, value in values.items():
            self.history.setdefault(name, []).append(float(value))


def _next_share(share: float, logits: Array, labels: Array) -> float:
    """Move halfway to the positives' share of the two classes' mean errors. A full step would oscillate."""
    missed, alarmed = expit(-logits[labels == 1]).mean(), expit(logits[labels == 0]).mean()
    wanted = missed / (missed + alarmed) if missed + alarmed > 0 else share
    return float(np.clip((share + wanted) / 2, _LEAST_SHARE, 1 - _LEAST_SHARE))
