"""Compare providers with their peers code by code: on a share of their services, or on an average.

A rule gives one row for each provider and `key`, such as a code. Each row is compared with the rows that have
its key and `peer_group`. The chance allows for its own sampling noise, for the spread between those peers,
for how few the peers are, and for how many keys the provider was tested on.
"""

import numpy as np
import polars as pl
lazy from scipy.special import stdtr

from claimsift.features.group_names import describe_peers
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP
from claimsift.findings.rule import Scope
from claimsift.findings.table import Row

_CELL = ["peer_group", "key"]
_VALUE, _NOISE, _PEERS, _USUAL = pl.col("value"), pl.col("noise"), pl.col("peers"), pl.col("usual")
# Honest providers have a longer tail than the normal curve's, so chances come from Student's t.
_DEGREES = 20
#: On a normal curve, this share of the peers lie under one standard deviation above the median.
_UPPER = 0.84
#: With this many peers, the spread that they show and the spread that is usual for such a rate count equally.
_PEERS_FOR_HALF_WEIGHT = 6
_BINS_A_UNIT = 500


def compare_shares(
    scope: Scope,
    name: str,
    rows: pl.DataFrame,
    *,
    usual_spread: float,
    otherwise: pl.Expr | None = None,
    grows_with_time: bool = False,
) -> pl.DataFrame:
    """Compare rows of provider_id, peer_group, key, `hits` out of `trials`, and `patients`.

    Adds the provider's `rate`, the peers' median `usual` and their number `peers`, and `strength`. A row
    with too few peers is left out.

    Parameters
    ----------
    name
        What a saved model calls these norms.
    usual_spread
        The standard deviation between honest peers that is taken until they show their own. It is of twice
        the arcsine of the share's root, so 0.2 is about 10 points at a share of 50% and 4 points at 5%.
    otherwise
        Names a wider group, such as all who bill the code, for a row whose own group is too small.
    grows_with_time
        Whether it is a share of patients, more of whom get a service in a longer time than the norms'.
    """
    usual = 1 - (1 - _USUAL) ** scope.length
    longer = {"usual": usual, "centre": _angle(usual)} if grows_with_time and scope.length > 1 else {}
    return _fit_and_compare(scope, name, as_shares(rows), usual_spread, otherwise, longer)


def compare_averages(
    scope: Scope,
    name: str,
    rows: pl.DataFrame,
    *,
    usual_spread: float,
    otherwise: pl.Expr | None = None,
    grows_with_time: bool = False,
) -> pl.DataFrame:
    """Compare rows of provider_id, peer_group, key, and the `count`, `total` and `squares` of some values.

    It is as `compare_shares`, with the mean as the `rate` and with `usual_spread` in logarithms. A mean that
    `grows_with_time` is a number of repeats, of which a longer time than the norms' holds more.
    """
    usual = 1 + (_USUAL - 1) * scope.length
    longer = {"usual": usual, "centre": usual.log()} if grows_with_time and scope.length > 1 else {}
    return _fit_and_compare(scope, name, as_averages(rows), usual_spread, otherwise, longer)


def as_shares(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `rate` of hits, its `value` on the scale where peers are compared, and its `noise` there."""
    trials = pl.col("trials").cast(pl.Float64)
    rate = pl.col("hits") / trials
    # One patient's services tend to be billed alike, so they say less than as many patients' would.
    independent = (trials * pl.col("patients")).sqrt()
    return rows.with_columns(rate=rate, value=_angle(rate), noise=1 / independent)


def as_averages(rows: pl.DataFrame) -> pl.DataFrame:
    """The same for a mean. Without `squares`, the values are taken to vary by as much as their mean."""
    count = pl.col("count").cast(pl.Float64)
    mean = pl.col("total") / count
    # A provider whose few values happen to be equal is still not measured exactly.
    variation = (pl.col("squares") / count / mean**2 - 1).clip(0.1) if "squares" in rows.columns else 1
    return rows.with_columns(rate=mean, value=mean.log(), noise=variation / count)


def _angle(share: pl.Expr) -> pl.Expr:
    """A share on the scale where its sampling noise does not depend on its size."""
    return 2 * share.clip(0, 1).sqrt().arcsin()


def peers_median(row: Row, figure: str) -> str:
    """End a sentence about a compared row: "the median of 36 Orthopedics providers is 27%"."""
    return f"the median of {describe_peers(row['peers'], row['peer_group'])} is {figure}"


def histogram(rows: pl.DataFrame) -> pl.DataFrame:
    """Count each cell's providers by value. Histograms add up, so a national file is fitted in parts."""
    bins = rows.drop_nulls("peer_group").group_by(*_CELL, bin=(_VALUE * _BINS_A_UNIT).round().cast(pl.Int32))
    return bins.agg(pl.min("rate", "value"), peers=pl.len(), log_noise=_NOISE.log().sum())


def fit_cells(histograms: pl.DataFrame, usual_spread: float) -> pl.DataFrame:
    """Each cell's median and the variance between its peers, neither of which a few offenders can move."""
    place, last = pl.col("place"), pl.col("last")

    def at(column: str, position: pl.Expr) -> pl.Expr:
        # Both columns rise with the bin. A least value is far quicker to find than a first, in many cells.
        return pl.when(place > position).then(column).min()

    def median(column: str) -> pl.Expr:
        return (at(column, last // 2) + at(column, (last + 1) // 2)) / 2

    cells = (
        histograms.group_by(*_CELL, "bin")
        .agg(pl.min("rate", "value"), pl.sum("peers", "log_noise"))
        .sort("bin")
        .with_columns(place=_PEERS.cum_sum().over(_CELL), last=_PEERS.sum().over(_CELL) - 1)
        .filter(last >= FEWEST_IN_A_GROUP - 1)
        .group_by(_CELL)
        .agg(
            _PEERS.sum(),
            usual=median("rate"),
            centre=median("value"),
            upper=at("value", (last * _UPPER).floor()),
            noise=(pl.sum("log_noise") / _PEERS.sum()).exp().round(9),
        )
    )
    shown = ((pl.col("upper") - pl.col("centre")).clip(0) ** 2 - _NOISE).clip(0)
    weight = _PEERS / (_PEERS + _PEERS_FOR_HALF_WEIGHT)
    variance = (weight * shown + (1 - weight) * usual_spread**2).clip((usual_spread / 2) ** 2)
    return cells.select(*_CELL, "peers", "usual", "centre", variance=variance).sort(_CELL)


def with_strengths(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `strength` to rows that are joined to their cells, and that hold all of each provider's keys."""
    # The median of a few peers is itself unsure.
    variance = pl.col("variance") * (1 + 2 / _PEERS) + _NOISE
    scores = rows.select((_VALUE - pl.col("centre")) / variance.sqrt()).to_series().to_numpy()
    chances = stdtr(_DEGREES, -scores, out=np.ones(len(scores)), where=scores > 1)
    chance = pl.Series(np.maximum(chances, 1e-300)) * pl.len().over("provider_id")
    return rows.with_columns(strength=(-chance.log10()).clip(lower_bound=0))


def _fit_and_compare(
    scope: Scope,
    name: str,
    rows: pl.DataFrame,
    usual_spread: float,
    otherwise: pl.Expr | None,
    longer: dict[str, pl.Expr],
) -> pl.DataFrame:
    def with_cells(rows: pl.DataFrame, name: str, among: pl.DataFrame) -> pl.DataFrame:
        cells = scope.norms.get(name, scope.period, lambda: fit_cells(histogram(among), usual_spread))
        return rows.join(cells, on=_CELL)

    compared = with_cells(rows, f"findings_{name}", rows)
    if otherwise is not None:
        wider = rows.with_columns(peer_group=otherwise)
        rest = wider.join(compared, on=["provider_id", "key"], how="anti")
        compared = pl.concat([compared, with_cells(rest, f"findings_{name}_wider", wider)])
    return with_strengths(compared.with_columns(**longer))
