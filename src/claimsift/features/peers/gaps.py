"""Compare providers with the distributions of their peers."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.core.norms import Norms
from claimsift.features.catalog import FAMILIES, measures_among
from claimsift.features.measure import Measure, Topic
from claimsift.features.peers.distributions import DISTRIBUTIONS, fit_distributions, group_numbers

#: Reasons compare with all providers where a group has fewer than this.
FEWEST_PEERS_TO_CITE = 10
#: A provider with this much volume has its gaps' variance halved.
_VOLUME_FOR_HALF_WEIGHT = 10
_LARGEST_GAP = 5


@dataclass(frozen=True)
class Comparison:
    """One value beside the peers' distribution."""

    group: str | None
    peers: int
    percentiles: list[float]
    value: float

    @property
    def median(self) -> float:
        """The peers' median."""
        return self.percentiles[50]

    @property
    def percentile(self) -> int:
        """The share of peers below the value, from 1 to 99. Equal values count as half."""
        below, through = bisect_left(self.percentiles, self.value), bisect_right(self.percentiles, self.value)
        return min(max((below + through - 1) // 2, 1), 99)


class Peers:
    """The norms of one period."""

    def __init__(self, norms: Norms, period: int | None, table: pl.DataFrame) -> None:
        """Take the norms of the families in `table`, fitting on it those that `norms` lacks."""
        families = sorted({measure.family for measure in measures_among(table.columns)})
        fitted = [
            norms.get(f"peers_{name}", period, partial(fit_distributions, table, name)) for name in families
        ]
        rows = pl.concat([pl.DataFrame(schema=DISTRIBUTIONS), *fitted])
        self._rows = rows
        self._index: dict[str, dict[str | None, int]] = {}
        for number, (measure, group) in enumerate(rows.select("measure", "peer_group").iter_rows()):
            self._index.setdefault(measure, {})[group] = number
        self._middle = rows["middle"].to_numpy().astype(np.float32)
        self._spread = rows["spread"].to_numpy().astype(np.float32)
        self._peers = rows["peers"].to_numpy()
        self._medians = rows["percentiles"].list.get(50).to_numpy()

    def knows(self, measure: str) -> bool:
        """Whether any provider of the period had this measure."""
        return measure in self._index

    def standardise(
        self,
        table: pl.DataFrame,
        measures: Sequence[Measure],
        levels: NDArray[np.float32],
        gaps: NDArray[np.float32],
    ) -> None:
        """Fill one row of `levels` and of `gaps` for each measure. An unknown value is 0 in both.

        A level is the distance from all providers, in their spreads. A gap is the distance from the
        provider's peers, in theirs, and is drawn toward 0 when it rests on few patients or claims.
        """
        groups, group_of_row = group_numbers(table)
        reliability: dict[str, NDArray[np.float32]] = {}
        for level, gap, measure in zip(levels, gaps, measures, strict=True):
            if measure.name not in table.columns or not self.knows(measure.name):
                level[:] = gap[:] = 0
                continue
            index = self._index[measure.name]
            values = measure.unit.transform(table[measure.name].to_numpy())
            own = np.array([index.get(group, index[None]) for group in groups])
            level[:] = (values - self._middle[index[None]]) / self._spread[index[None]]
            gap[:] = (values - self._middle[own][group_of_row]) / self._spread[own][group_of_row]
            unknown = np.isnan(values)
            for row in (level, gap):
                np.clip(row, -_LARGEST_GAP, _LARGEST_GAP, out=row)
                row[unknown] = 0
            # A total or a maximum is exact. Only a rate can be a fluke of few observations.
            if measure.topic not in (Topic.SIZE, Topic.EXTREMES):
                if measure.family not in reliability:
                    volume = table[FAMILIES[measure.family].volume_column].fill_null(0).to_numpy().clip(0)
                    reliability[measure.family] = np.sqrt(volume / (volume + _VOLUME_FOR_HALF_WEIGHT))
                gap *= reliability[measure.family]

    def medians(self, table: pl.DataFrame, measure: str) -> pl.Series:
        """For each row, the median that a reason would cite."""
        if not self.knows(measure):
            return pl.repeat(None, len(table), dtype=pl.Float32, eager=True).alias(measure)
        if len(table) == 1:  # a provider's page waits on this, and grouping takes far longer
            return pl.Series(measure, self._medians[[self._cited(measure, table["peer_group"][0])]])
        groups, group_of_row = group_numbers(table)
        cited = np.array([self._cited(measure, group) for group in groups], dtype=np.int64)
        return pl.Series(measure, self._medians[cited][group_of_row])

    def compare(self, measure: str, group: str | None, value: float) -> Comparison:
        """A value beside those of its group or, where that is too small, of all providers."""
        row = self._rows.row(self._cited(measure, group), named=True)
        return Comparison(row["peer_group"], row["peers"], row["percentiles"], value)

    def _cited(self, measure: str, group: str | None) -> int:
        index = self._index[measure]
        own = index.get(group, index[None])
        return own if self._peers[own] >= FEWEST_PEERS_TO_CITE else index[None]
