"""Sample sizes for a wanted precision, as RAT-STATS works them out."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import NamedTuple

from claimsift.audit.statistics.estimates import ONE_SIDED_90, z_value


class Spread(NamedTuple):
    """A stratum's number of claims, and the standard deviation of their overpayments."""

    claims: int
    deviation: float

    @property
    def weight(self) -> float:
        """The best sample is shared among strata in proportion to this."""
        return self.claims * self.deviation


def sizes_for(strata: Sequence[Spread], margin: float, level: float = ONE_SIDED_90) -> list[int]:
    """How many to sample in each stratum, so that the limits lie `margin` dollars from the estimate."""
    weight = sum(stratum.weight for stratum in strata)
    if not weight:
        return [0] * len(strata)
    size = weight**2 / ((margin / z_value(level)) ** 2 + sum(claims * spread**2 for claims, spread in strata))
    return [round(size)] if len(strata) == 1 else [ceil(size * each.weight / weight) for each in strata]


def margin_of(strata: Sequence[Spread], sizes: Sequence[int]) -> float:
    """The dollars to expect between the estimate and its one-sided 90% limit."""
    pairs = zip(strata, sizes, strict=True)
    variance = sum(claims * (claims - size) * spread**2 / size for (claims, spread), size in pairs)
    return z_value(ONE_SIDED_90) * sqrt(variance)
