"""How well scores tell a rare class from the rest. A row is flagged when its score reaches the threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from claimsift.core.errors import InputError
from claimsift.evaluate.histogram import ScoreHistogram, ratio

type Array = NDArray[Any]


def as_labels(y: ArrayLike) -> Array:
    """Labels as booleans, checked to be 0 or 1 and to hold both."""
    given = np.asarray(y)
    labels = np.asarray(given == 1)
    if given.ndim != 1 or not (labels | (given == 0)).all():
        raise InputError("Labels must be one column of 0 and 1. Leave out the rows that have no label.")
    if labels.all() or not labels.any():
        raise InputError("The labels hold only one class. Give both positive and negative rows.")
    return labels


@dataclass(frozen=True)
class Confusion:
    """The four counts at a threshold, or arrays of them, with their rates. A rate of no rows is 0."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @property
    def tpr(self) -> Any:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def tnr(self) -> Any:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> Any:
        return ratio(self.fp, self.tn + self.fp)

    @property
    def fnr(self) -> Any:
        return ratio(self.fn, self.tp + self.fn)

    @property
    def g_mean(self) -> Any:
        return np.sqrt(self.tpr * self.tnr)

    @property
    def f1(self) -> Any:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def precision(self) -> Any:
        return ratio(self.tp, self.tp + self.fp)


class Ranked:
    """Each class's scores, sorted once. Every metric is then a binary search for the few positives."""

    def __init__(self, y: ArrayLike, scores: ArrayLike) -> None:
        labels, given = as_labels(y), np.asarray(scores, np.float64)
        if given.shape != labels.shape or not np.isfinite(given).all():
            raise InputError(f"Give one finite score for each of the {len(labels)} labels.")
        self.positives, self.negatives = np.sort(given[labels]), np.sort(given[~labels])

    def at(self, threshold: ArrayLike) -> Confusion:
        """The counts at one threshold, or at each of many."""
        fn, tn = np.searchsorted(self.positives, threshold), np.searchsorted(self.negatives, threshold)
        return Confusion(tp=len(self.positives) - fn, fp=len(self.negatives) - tn, fn=fn, tn=tn)

    def histogram(self) -> ScoreHistogram:
        """Count each class at each positive's score and in each gap between, by binary search."""
        steps, positives = np.unique(self.positives, return_counts=True)
        edges = np.column_stack([self.negatives.searchsorted(steps, side) for side in ("left", "right")])
        negatives = np.diff(edges.ravel(), prepend=0, append=len(self.negatives)).astype(np.float64)
        on_steps = np.zeros(len(negatives))
        on_steps[1::2] = positives
        return ScoreHistogram(on_steps[::-1], negatives[::-1])

    def auc(self) -> float:
        """Return the area under the ROC curve."""
        return float(self.histogram().auc())


def auc(y: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve."""
    return Ranked(y, scores).auc()


def measure(y: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> dict[str, float]:
    """Return AUC and average precision, with the rates and counts at a threshold.

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.
    threshold : float, default=0.5
        The lowest score that is flagged.

    Examples
    --------
    >>> result = measure([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5], threshold=0.3)
    >>> round(result["auc"], 3), result["tpr"], result["fp"]
    (0.833, 1.0, 1)
    """
    ranked = Ranked(y, scores)
    counts, histogram = ranked.at(threshold), ranked.histogram()
    names = ("tpr", "tnr", "g_mean", "f1", "fpr", "fnr", "precision", "tp", "fp", "fn", "tn")
    rates = {name: getattr(counts, name).item() for name in names}
    return {"auc": float(histogram.auc()), "average_precision": float(histogram.average_precision())} | rates
