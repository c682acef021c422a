"""The geometry of a provider's small charts. Templates draw them, since Vega takes longer than a page may."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from claimsift.features.measure import Measure
from claimsift.features.peers import Comparison

_BINS = 36
_MOST_MONTHS = 48


@dataclass(frozen=True)
class Spread:
    """A histogram of peers. Heights, and the places of the median and the provider, run from 0 to 1."""

    heights: list[float]
    median: float
    own: float


def spread(measure: Measure, comparison: Comparison) -> Spread:
    """The peers from their 1st to their 99th percentile, on the scale on which the model compares them."""
    values = np.array([comparison.value, *comparison.percentiles], dtype=np.float32)
    own, *percentiles = measure.unit.transform(values).tolist()
    low, high = min(percentiles[1], own), max(percentiles[99], own)
    margin = (high - low) * 0.03 or 1
    low, high = low - margin, high + margin
    peers = np.interp(np.linspace(1, 99, 2000), np.arange(101), percentiles)
    counts, _ = np.histogram(peers, _BINS, (low, high))
    median, place = ((value - low) / (high - low) for value in (percentiles[50], own))
    return Spread((counts / counts.max()).tolist(), median, place)


def months(claims: pl.DataFrame) -> list[tuple[date, float]]:
    """Dollars paid in each of the provider's last months, with the empty ones between."""
    month = pl.col("start_date").dt.month_start()
    paid = dict(claims.drop_nulls("start_date").group_by(month).agg(pl.sum("paid")).rows())
    if not paid:
        return []
    span = pl.date_range(min(paid), max(paid), "1mo", eager=True).tail(_MOST_MONTHS)
    return [(first, paid.get(first, 0.0)) for first in span]
