"""Measure a payer's claims so that a month and three years can be held against the same norms."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from claimsift.core.norms import Norms
from claimsift.features.catalog import measures_among
from claimsift.features.claims.months import length_against_norms, span_of
from claimsift.features.claims.table import measure_claims
from claimsift.features.measure import Unit
from claimsift.features.peers.gaps import GROWTH, LENGTH
from claimsift.features.peers.groups import assign_peer_groups
from claimsift.sources import Dataset

_FEWEST_DAYS = 20


def claims_features(dataset: Dataset, norms: Norms, groups: pl.DataFrame | None = None) -> pl.DataFrame:
    """Each provider's measures and peer group. `groups` saves the work of `assign_peer_groups`."""
    groups = assign_peer_groups(dataset, norms) if groups is None else groups
    table, length = measure_claims(dataset, norms), length_against_norms(dataset, norms)
    if length != 1 or not norms.are_saved:
        norms.get(GROWTH, None, lambda: _fit_growth(table, dataset, norms))
    return table.join(groups, on="provider_id").with_columns(pl.lit(length).alias(LENGTH))


def _fit_growth(whole: pl.DataFrame, dataset: Dataset, norms: Norms) -> pl.DataFrame:
    """Find how each measure grows with time, by measuring the last quarter of the claims' time again.

    Dollars grow in step with time, so their exponent is 1. Distinct patients grow more slowly, and the price
    of a claim not at all. Dividing by that growth makes each measure a rate, which holds for any length.
    """
    first, last = span_of(dataset) or (date.min, date.min)
    days = (last - first).days + 1
    if days < _FEWEST_DAYS:
        return pl.DataFrame(schema={"measure": pl.String, "exponent": pl.Float64})
    part = measure_claims(dataset.window(last - timedelta(days // 4 - 1), last), norms)
    exponents = {}
    for measure in measures_among(part.columns):
        larger, smaller = (
            table[measure.name].filter(table[measure.name] > 0).log().mean() for table in (whole, part)
        )
        if measure.unit is not Unit.LEVEL and isinstance(larger, float) and isinstance(smaller, float):
            exponents[measure.name] = round(
                np.clip((larger - smaller) / np.log(days / (days // 4)), -1, 1), 3
            )
    return pl.DataFrame({"measure": list(exponents), "exponent": list(exponents.values())})
