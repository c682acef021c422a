"""Calibrate a raw score into the log-odds that users see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from claimsift.leads.model.inputs import Floats

#: Keeps the order of providers when the labels show nothing.
_FLATTEST_SLOPE = 0.1
#: How firmly the slope is held at 1, which matters only when positives are few.
_PULL_TO_ONE = 5.0
#: Where a provider with decisive findings goes: this far above the top, in log-odds.
_ABOVE_THE_TOP = 0.5


@dataclass(frozen=True)
class Calibration:
    """A sigmoid. A stepped calibration would leave only a few distinct scores among rare positives."""

    slope: float
    intercept: float
    #: The log-odds of the very top of the list.
    top: float

    @classmethod
    def to_labels(cls, raw: Floats, labels: NDArray[np.int8], weights: NDArray[np.float64]) -> Calibration:
        """Fit to held-out scores. `weights` say how many providers each one stands for."""
        centre = float(raw.mean())
        scores, signs = raw.astype(np.float64) - centre, 2.0 * labels - 1

        def loss(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            margins = signs * (line[0] * scores + line[1])
            pulls = -weights * signs * expit(-margins)
            value = -weights @ log_expit(margins) + _PULL_TO_ONE * (line[0] - 1) ** 2
            return value, np.array([pulls @ scores + 2 * _PULL_TO_ONE * (line[0] - 1), pulls.sum()])

        start = [1, np.log(weights[labels == 1].sum() / weights[labels == 0].sum())]
        slope, level = minimize(loss, start, jac=True, bounds=[(_FLATTEST_SLOPE, None), (None, None)]).x
        return cls._through(float(slope), float(level - slope * centre), raw, weights)

    @classmethod
    def to_ranks(cls, raw: Floats, weights: NDArray[np.float64]) -> Calibration:
        """Without labels: the median provider scores 0.02, and the top 1% score above 0.5."""
        median, high = _quantiles(raw, weights, 0.5, 0.99)
        slope = 4 / max(high - median, 0.5)
        return cls._through(slope, -4 - slope * median, raw, weights)

    @classmethod
    def _through(
        cls, slope: float, intercept: float, raw: Floats, weights: NDArray[np.float64]
    ) -> Calibration:
        (top,) = _quantiles(raw, weights, 1 - np.clip(10 / weights.sum(), 0.0005, 0.02))
        return cls(slope, intercept, slope * top + intercept)

    def log_odds(self, raw: Floats, boost: Floats) -> NDArray[np.float64]:
        """Calibrated log-odds, carried toward the top by findings however small the provider is."""
        calibrated = self.slope * raw.astype(np.float64) + self.intercept
        return calibrated + boost * (np.maximum(self.top - calibrated, 0) + _ABOVE_THE_TOP)


def _quantiles(values: Floats, weights: NDArray[np.float64], *shares: float) -> list[float]:
    return [float(each) for each in np.quantile(values, shares, weights=weights, method="inverted_cdf")]
