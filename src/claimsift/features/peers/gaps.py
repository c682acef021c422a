"""Compare providers with the distributions of their peers."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.core.norms import Norms
from claimsift.features.catalog import FAMILIES, measures_among
from claimsift.features.measure import Measure, Topic
from claimsift.features.peers.distributions import DISTRIBUTIONS, fit_distributions, group_numbers
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP

#: The norms that say how each measure grows with time: `measure`, and the `exponent` of the length.
GROWTH = "growth"
#: In a table of claims, how many times as long they are as those that the norms were fitted on.
LENGTH = "length_against_norms"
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
        self._rows, self._norms = rows, norms
        self._index: dict[str, dict[str | None, int]] = {}
        for number, (measure, group) in enumerate(rows.select("measure", "peer_group").iter_rows()):
            self._index.setdefault(measure, {})[group] = number
        self._middle = rows["middle"].to_numpy().astype(np.float32)
        self._spread = rows["spread"].to_numpy().astype(np.float32)
        self._peers = rows["peers"].to_numpy()
        self._percentiles = rows["percentiles"].list.to_array(101).to_numpy()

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
        provider's peers, in theirs, and is drawn toward 0 when it rests on few patients or claims. A
        provider with no peers has no gap.
        """
        (groups, group_of_row), length = group_numbers(table), length_of(table)
        reliability: dict[str, NDArray[np.float32]] = {}
        for level, gap, measure in zip(levels, gaps, measures, strict=True):
            if measure.name not in table.columns or not self.knows(measure.name):
                level[:] = gap[:] = 0
                continue
            everyone = self._index[measure.name][None]
            own = self._rows_of(measure.name, groups)[group_of_row]
            values = measure.unit.transform(
                table[measure.name].to_numpy() / self._growth(measure.name, length)
            )
            level[:] = (values - self._middle[everyone]) / self._spread[everyone]
            gap[:] = (values - self._middle[own]) / self._spread[own] * (own >= 0)
            unknown = np.isnan(values)
            for row in (level, gap):
                np.clip(row, -_LARGEST_GAP, _LARGEST_GAP, out=row)
                row[unknown] = 0
            # A total or a maximum is exact. Only a rate can be a fluke of few observations.
            if measure.topic not in (Topic.SIZE, Topic.EXTREMES):
                if measure.family not in reliability:
                    volume = table[FAMILIES[measure.family].volume_column].fill_null(0).to_numpy().clip(0)
                    # The norms' scale was set by gaps that were only as sure as their own length allows.
                    volume = volume / max(length, 1)
                    reliability[measure.family] = np.sqrt(volume / (volume + _VOLUME_FOR_HALF_WEIGHT))
                gap *= reliability[measure.family]

    def medians(self, table: pl.DataFrame, measure: str, *, or_everyone: bool = False) -> pl.Series:
        """Each row's peers' median. Without peers it is null, or on request the median of all providers."""
        return self.percentile(table, measure, 50, or_everyone=or_everyone)

    def percentile(
        self, table: pl.DataFrame, measure: str, at: int, *, or_everyone: bool = False
    ) -> pl.Series:
        """The same for any percentile."""
        if not self.knows(measure):
            return pl.repeat(None, len(table), dtype=pl.Float32, eager=True).alias(measure)
        # A provider's page waits on one row, and grouping would take far longer than the rest.
        groups, group_of_row = (
            (table["peer_group"].to_list(), [0]) if len(table) == 1 else group_numbers(table)
        )
        rows = self._rows_of(measure, groups, FEWEST_IN_A_GROUP)[group_of_row]
        values = self._percentiles[:, at]
        otherwise = values[self._index[measure][None]] if or_everyone else np.float32("nan")
        values = np.where(rows >= 0, values[rows], otherwise) * self._growth(measure, length_of(table))
        return pl.Series(measure, values, nan_to_null=True)

    def compare(self, measure: str, provider: Mapping[str, Any]) -> Comparison | None:
        """A provider's value beside its peers' distribution, or None if it has no peers."""
        (place,) = self._rows_of(measure, [provider["peer_group"]], FEWEST_IN_A_GROUP)
        if place < 0:
            return None
        row, growth = self._rows.row(place, named=True), self._growth(measure, provider.get(LENGTH, 1))
        percentiles = [percentile * growth for percentile in row["percentiles"]]
        return Comparison(row["peer_group"], row["peers"], percentiles, provider[measure])

    def _rows_of(self, measure: str, groups: Sequence[str | None], fewest: int = 1) -> NDArray[np.int64]:
        """Each group's row among the distributions, or -1 where it has none of at least `fewest` peers."""
        index = self._index[measure]
        # The group `UNDIVIDED` is empty text, and its distribution is that of all providers.
        rows = np.array([-1 if group is None else index.get(group or None, -1) for group in groups])
        return np.where(self._peers[rows] >= fewest, rows, -1)

    def _growth(self, measure: str, length: float) -> float:
        """How many times its usual size a measure is over `length` times the norms' time."""
        return 1.0 if length == 1 else float(length ** self._exponents.get(measure, 0))

    @cached_property
    def _exponents(self) -> dict[str, float]:
        return dict(self._norms.get(GROWTH, None, pl.DataFrame).rows())


def length_of(table: pl.DataFrame) -> float:
    """The `LENGTH` of a table of providers. The public files are always of a year."""
    return float(table[LENGTH][0]) if LENGTH in table.columns and len(table) else 1.0
