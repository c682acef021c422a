"""Which of a provider's measures can be the grounds for a lead."""

import polars as pl

from claimsift.features.catalog import measures_among
from claimsift.features.measure import Measure, Unit
from claimsift.features.peers import Peers

#: A measure stands out from this percentile of its peers, and this multiple of their median.
_PERCENTILE, _LEAST_RATIO = 90, 1.5
#: A share must also lie this far above the median.
_LEAST_GAP = 0.05
#: A provider does other work than its specialty with less than this share of its codes in common, or with
#: this much more of its dollars on drugs.
_LEAST_FIT, _MOST_FOR_DRUGS = 0.2, 0.5


def standing_out(table: pl.DataFrame, peers: Peers) -> pl.Series:
    """For each row, the names of the measures of conduct that lie far above its peers'."""
    measures = [each for each in measures_among(table.columns) if each.is_conduct and peers.knows(each.name)]
    names = (pl.when(_stands_out(each, table, peers)).then(pl.lit(each.name)) for each in measures)
    nothing = pl.repeat(None, pl.len(), dtype=pl.String)
    return table.select(pl.concat_list(nothing, *names).list.drop_nulls()).to_series()


def _stands_out(measure: Measure, table: pl.DataFrame, peers: Peers) -> pl.Expr:
    value, median = pl.col(measure.name), pl.lit(peers.medians(table, measure.name))
    least = _LEAST_RATIO * median + _LEAST_GAP * (measure.unit is Unit.SHARE)
    is_high = (value >= peers.percentile(table, measure.name, _PERCENTILE)) & (value > least)
    return (
        is_high if measure.code is not None else is_high & _does_its_peers_work(measure.family, table, peers)
    )


def _does_its_peers_work(family: str, table: pl.DataFrame, peers: Peers) -> pl.Expr:
    """A helicopter among ambulances does not, and nor does an infusion centre among neurologists.

    Only comparisons within a code say anything of such a provider's conduct.
    """
    fit, drugs = f"{family}_fit_to_specialty", f"{family}_share_for_drugs"
    is_alike = pl.lit(True)
    if fit in table.columns:
        is_alike &= (pl.col(fit) >= _LEAST_FIT).fill_null(True)
    if drugs in table.columns:
        is_alike &= (pl.col(drugs) - peers.medians(table, drugs) <= _MOST_FOR_DRUGS).fill_null(True)
    return is_alike
