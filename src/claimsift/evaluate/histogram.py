"""AUC, average precision and curves, computed from a histogram of each class's scores.

Only the order of positives among negatives matters, so millions of rows fold into a few bins: one for
each score that a positive holds, and one for each gap between them. Rows that tie share a bin and count
as if shuffled. Leading axes are free, so one call measures many resamples.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def assign_bins(scores: Floats, positive: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Each row's bin, from 0 for the highest scores."""
    steps = np.unique(-scores[positive])
    above = np.searchsorted(steps, -scores)
    return np.asarray(2 * above + (steps[np.minimum(above, len(steps) - 1)] == -scores))


@dataclass(frozen=True)
class ScoreHistogram:
    """The positives and negatives in each bin, with the highest scores first along the last axis."""

    positives: Floats
    negatives: Floats

    @cached_property
    def _found(self) -> Floats:
        return self.positives.cumsum(axis=-1)

    @cached_property
    def _reviewed(self) -> Floats:
        return (self.positives + self.negatives).cumsum(axis=-1)

    @property
    def cases(self) -> Floats:
        """The number of positives."""
        return self._found[..., -1]

    @property
    def rows(self) -> Floats:
        """The number of rows."""
        return self._reviewed[..., -1]

    def auc(self) -> Floats:
        """The chance that a positive outranks a negative, a tie counting half."""
        wins = (self.negatives * (self._found - self.positives / 2)).sum(axis=-1)
        return ratio(wins, self.cases * (self.rows - self.cases))

    def average_precision(self) -> Floats:
        """The mean precision at each positive."""
        return ratio((self.positives * ratio(self._found, self._reviewed)).sum(axis=-1), self.cases)

    def recall(self, share: float) -> Floats:
        """The share of positives within the top `share` of rows."""
        return ratio(self._caught(share), self.cases)

    def precision(self, share: float) -> Floats:
        """The share of the top `share` of rows that is positive."""
        return ratio(self._caught(share), share * self.rows)

    def _caught(self, share: float) -> Floats:
        beyond = ratio(self._reviewed - share * self.rows[..., None], self.positives + self.negatives)
        return np.asarray((self.positives * (1 - beyond.clip(0, 1))).sum(axis=-1))

    def gain_curve(self, shares: Floats) -> Floats:
        """Recall at each share of rows reviewed, for a single ranking."""
        return self._recall_along(self._reviewed, shares)

    def roc_curve(self, false_positive_rates: Floats) -> Floats:
        """Recall at each false positive rate, for a single ranking."""
        return self._recall_along(self._reviewed - self._found, false_positive_rates)

    def precision_curve(self, recalls: Floats) -> Floats:
        """Precision where each recall above 0 is first reached, for a single ranking."""
        bins = np.searchsorted(self._found / self.cases, recalls)
        return self._found[bins] / self._reviewed[bins]

    def _recall_along(self, counts: Floats, shares: Floats) -> Floats:
        return np.asarray(
            np.interp(shares, np.r_[0, counts / counts[-1]], np.r_[0, self._found / self.cases])
        )
