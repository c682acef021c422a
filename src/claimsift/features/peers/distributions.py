"""Fit the distribution of each measure in each peer group."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.core.tables import Columns
from claimsift.features.catalog import FAMILIES, MEASURES
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP

#: A group's spread is pulled toward that of all providers by this many imagined peers.
_PRIOR_FOR_SPREAD = 20
_SMALLEST_SPREAD = 0.02

DISTRIBUTIONS: Columns = {
    "measure": pl.String,
    "peer_group": pl.String,  # null for all providers
    "peers": pl.Int64,
    "percentiles": pl.List(pl.Float32),  # the 0th to the 100th
    "middle": pl.Float64,
    "spread": pl.Float64,
}


def group_numbers(table: pl.DataFrame) -> tuple[list[str | None], NDArray[np.int64]]:
    """The distinct peer groups, with None first, and each row's place among them."""
    names = table["peer_group"].drop_nulls().unique().sort().to_list()
    places = table["peer_group"].cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1) + 1
    return [None, *names], places.to_numpy()


def fit_distributions(table: pl.DataFrame, family: str) -> pl.DataFrame:
    """`DISTRIBUTIONS` of a family's measures: among all providers, and in each peer group."""
    groups, group_of_row = group_numbers(table)
    order = np.argsort(group_of_row, kind="stable")
    bounds = np.searchsorted(group_of_row[order], np.arange(1, len(groups)))
    rows: list[tuple[object, ...]] = []
    for measure in FAMILIES[family].measures:
        if measure.name not in table.columns or table[measure.name].null_count() == len(table):
            continue
        values = table[measure.name].to_numpy()[order]
        everyone, percentiles = _percentiles(values)
        middle, spread = _middle_and_spread(measure.name, percentiles)
        rows.append((measure.name, None, everyone, percentiles.tolist(), middle, spread))
        for group, own in zip(groups[1:], np.split(values, bounds)[1:], strict=True):
            if np.count_nonzero(~np.isnan(own)) >= FEWEST_IN_A_GROUP:
                peers, percentiles = _percentiles(own)
                own_middle, own_spread = _middle_and_spread(measure.name, percentiles)
                own_spread += (spread - own_spread) * _PRIOR_FOR_SPREAD / (peers + _PRIOR_FOR_SPREAD)
                # Where nearly all peers are alike, a slight difference must not become a huge gap.
                own_spread = max(own_spread, spread / 4)
                rows.append((measure.name, group, peers, percentiles.tolist(), own_middle, own_spread))
    return pl.DataFrame(rows, schema=DISTRIBUTIONS, orient="row")


def _percentiles(values: NDArray[np.float32]) -> tuple[int, NDArray[np.float32]]:
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return 0, known
    places = np.linspace(0, len(known) - 1, 101)
    below, above = known[np.floor(places).astype(int)], known[np.ceil(places).astype(int)]
    return len(known), (below + (above - below) * (places % 1)).astype(np.float32)


def _middle_and_spread(measure: str, percentiles: NDArray[np.float32]) -> tuple[float, float]:
    """Return a median and a standard deviation that are robust to outliers and to a mass of zeros."""
    evened = MEASURES[measure].unit.transform(percentiles)
    spread = max((evened[90] - evened[10]) / 2.56, (evened[99] - evened[1]) / 8, _SMALLEST_SPREAD)
    return float(evened[50]), float(spread)
