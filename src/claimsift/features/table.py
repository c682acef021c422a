"""The feature table of each period, whatever the source."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from claimsift.core.norms import Norms
from claimsift.features.catalog import BILLING_FAMILIES, MEASURES, measures_among
from claimsift.features.claims import tallies
from claimsift.features.growth import claims_features
from claimsift.features.peers import Peers
from claimsift.features.public import table as public
from claimsift.sources import Dataset

WHO = ("provider_id", "period", "name", "specialty", "state", "city", "peer_group")

#: The rates by which payments are set against the peers', the best first.
_RATES = ("paid_per_patient", "paid_per_visit")


def feature_tables(
    dataset: Dataset, norms: Norms, excluded_addresses: pl.DataFrame, groups: pl.DataFrame | None = None
) -> Iterator[tuple[int | None, pl.DataFrame]]:
    """Each period with its table: `WHO`, paid, excess and the measures, sorted by provider.

    `excess` is the dollars above what peers are paid for as many patients. Nothing comes from a later period.
    """
    tables = (
        [(None, claims_features(dataset, norms, groups))]
        if dataset.is_claims
        else public.public_features(dataset, norms, excluded_addresses)
    )
    for period, table in tables:
        table = table.with_columns(pl.col("paid").round(2), period=pl.lit(period, pl.Int16))
        table = table.with_columns(excess=_excess(table, Peers(norms, period, table)))
        yield (
            period,
            table.select(*WHO, "paid", "excess", pl.exclude(*WHO, "paid", "excess")).sort("provider_id"),
        )


def with_gaps(table: pl.DataFrame, peers: Peers) -> pl.DataFrame:
    """A table for other tools: specialty, state, and each measure that exists with its `_gap` to peers."""
    measures = [each for each in measures_among(table.columns) if peers.knows(each.name)]
    levels, gaps = np.empty((2, len(measures), len(table)), dtype=np.float32)
    peers.standardise(table, measures, levels, gaps)
    return table.select(
        *("provider_id", "period", "specialty", "state", "paid"),
        *(each.name for each in measures),
        *(
            pl.when(pl.col(each.name).is_not_null()).then(pl.Series(gap)).alias(f"{each.name}_gap")
            for each, gap in zip(measures, gaps, strict=True)
        ),
    )


def columns_read(dataset: Dataset) -> dict[str, list[str]]:
    """For each table of the latest period, the columns from which measures are made."""
    period = dataset.periods[-1]
    return {
        table: sorted(dataset.columns(table, period) & set(columns))
        for table, columns in (tallies.READS | public.READS).items()
        if dataset.has(table, period)
    }


def measures_off(table: pl.LazyFrame) -> dict[str, str]:
    """The titles of the measures that no provider has, each with what it needs."""
    known = table.count().collect().row(0, named=True)
    return {
        measure.title: f"needs {measure.needs}"
        for measure in measures_among(known)
        if measure.phrase and measure.needs and not known[measure.name]
    }


def _excess(table: pl.DataFrame, peers: Peers) -> pl.Expr:
    total = pl.lit(0.0)
    for family in BILLING_FAMILIES:
        if family.volume_column in table.columns:
            rates = [name for rate in _RATES if (name := f"{family.name}_{rate}") in MEASURES]
            usual = pl.coalesce(
                pl.when(pl.col(rate) > 0).then(pl.lit(peers.medians(table, rate)) / pl.col(rate))
                for rate in rates
            )
            total += (pl.col(f"{family.name}_paid") * (1 - usual).clip(0, 1)).fill_null(0)
    return total.round(0)
