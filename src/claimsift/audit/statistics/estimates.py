"""Project a sample to its frame, as RAT-STATS's unrestricted and stratified variable appraisals do."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

type Amounts = NDArray[np.float64]

#: RAT-STATS's levels are two-sided, so the lower end of this one is the one-sided 90% limit.
ONE_SIDED_90 = 0.8


class Sampled(NamedTuple):
    """One stratum: how many claims it has, and the overpayment of each that was sampled."""

    claims: int
    overpaid: Amounts

    @property
    def total(self) -> float:
        """The stratum's estimated overpayment."""
        return self.claims * float(self.overpaid.mean())

    @property
    def deviation(self) -> float:
        """The sample's standard deviation. A sample of one is always a whole stratum, and has none."""
        return float(self.overpaid.std(ddof=1)) if len(self.overpaid) > 1 else 0.0

    @property
    def variance(self) -> float:
        """The variance of `total`."""
        size = len(self.overpaid)
        return self.claims * (self.claims - size) * self.deviation**2 / size


@dataclass(frozen=True)
class Projection:
    """An estimated total."""

    estimate: float
    standard_error: float
    #: The degrees of freedom of Student's t. A stratified sample has none, since RAT-STATS uses z for it.
    degrees: int | None

    def multiplier(self, level: float = ONE_SIDED_90) -> float:
        """The t or z of a two-sided level."""
        return float(scipy.special.stdtrit(self.degrees, (1 + level) / 2)) if self.degrees else z_value(level)

    def limits(self, level: float = ONE_SIDED_90) -> tuple[float, float]:
        """The lower and upper limits at a two-sided level."""
        margin = self.multiplier(level) * self.standard_error
        return self.estimate - margin, self.estimate + margin


def project(strata: Sequence[Sampled]) -> Projection:
    """Estimate the overpayment of a whole frame from the mean of each stratum's sample."""
    return Projection(
        sum(stratum.total for stratum in strata),
        sqrt(sum(stratum.variance for stratum in strata)),
        len(strata[0].overpaid) - 1 if len(strata) == 1 else None,
    )


def z_value(level: float) -> float:
    """The normal multiplier of a two-sided level."""
    return float(scipy.special.ndtri((1 + level) / 2))
