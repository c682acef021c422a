"""Search for providers whose average case lies far above like cases at their peers.

A case is a claim or a patient. The first pass finds what is usual for like cases, the second compares each
provider with that, and the third fetches the claims of the few that stood out.
"""

from collections.abc import Callable
from functools import partial

import polars as pl

from claimsift.findings.batch import ANY_SETTING, CLAIM, IS_INPATIENT, Batch
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.statistics.averages import average_strengths
from claimsift.findings.statistics.claim_counts import main_codes
from claimsift.findings.statistics.peer_groups import LIKE_PROVIDERS
from claimsift.findings.table import LISTED, NO_RESULTS, Row, cite, counted, with_details

#: What makes cases alike, most telling first. A case is compared within its finest large cell.
LIKENESS = ["setting", "specialty", "diagnosis", "has_procedure", "sickness"]
_CELLS = (
    LIKENESS,
    LIKENESS[:4],
    LIKENESS[:3],
    [*LIKENESS[:2], *LIKENESS[3:]],
    LIKENESS[:2],
)
_SMALLEST_CELL = 30
_FEWEST_CASES = 10
#: One case moves an average by at most this many standard deviations, or this far in logarithms.
_FARTHEST, _LEAST_FARTHEST = 4, 1.5
_LEAST_VARIANCE = 0.01
_WHO = ["provider_id", "setting"]
_VALUE, _USUAL = pl.col("value"), pl.col("usual")
#: A patient is one case for each provider, setting and specialty that saw them.
PATIENT = ["provider_id", "setting", "specialty", "patient_id"]
#: Gives each case in a batch: `CLAIM` or `PATIENT`, `LIKENESS`, `paid` and a positive `value`.
type Cases = Callable[[Batch], pl.DataFrame]


def comparable_claims(batch: Batch, *, has_lines: bool) -> pl.DataFrame:
    """The claims of providers with peers: those with coded lines, or else stays and those without.

    Where lines say what was paid for, a claim's total or a patient's number of visits adds nothing.
    """
    is_coded = pl.col("line_count").is_not_null() & ~IS_INPATIENT
    claims = batch.claims.filter(pl.col("peer_group").is_not_null(), is_coded == has_lines)
    return claims.with_columns(specialty=LIKE_PROVIDERS)


def claims_valued_by(column: str, batch: Batch) -> pl.DataFrame:
    """`Cases` that are claims, with one of their columns as the value."""
    claims = comparable_claims(batch, has_lines=column == "line_count")
    return claims.select(*CLAIM, *LIKENESS, "paid", value=pl.col(column).cast(float)).filter(_VALUE > 0)


def average_against_peers(
    scope: Scope,
    name: str,
    cases: Cases,
    wording: str,
    *,
    least_ratio: float,
    least_spread: float = 0.08,
    unit: str = "claim",
    strongest: float | None = None,
) -> Search:
    """List the providers whose average is at least `least_ratio` times peers', and beyond their spread.

    Parameters
    ----------
    name
        What a saved model calls this test's norms.
    wording
        Formatted with the provider's `average`, the peers' `usual`, their `ratio` and the number of `cases`.
    least_spread
        The smallest standard deviation that peers' log averages are taken to have.
    unit
        Whether a case is a claim or a patient.
    strongest
        The most strength that such a finding may have.
    """
    (sums,) = yield Scan([partial(_sum_cells, cases)], by="patient_id")
    cells = scope.norms.get(f"findings_{name}_cells", None, partial(_fit, sums))
    if unit == "patient" and scope.length > 1:  # A longer time than the norms' holds more repeat visits.
        usual = 1 + (_USUAL - 1) * scope.length
        cells = cells.with_columns(pl.col("mean") + (usual / _USUAL).log(), usual=usual)
    (tallies,) = yield Scan([partial(_tally, cases, cells)], by="patient_id")
    rows = average_strengths(
        _averages(tallies, unit), scope.norms, f"findings_{name}", least_spread=least_spread
    )
    listed = rows.filter(pl.col("strength") >= LISTED, pl.col("ratio") >= least_ratio)
    listed = listed.with_columns(pl.col("strength").clip(upper_bound=strongest))
    if listed.is_empty():
        return NO_RESULTS
    fetch = partial(_lines_above, cases, cells, listed, unit)
    (lines,) = yield Scan([fetch], by="patient_id", providers=listed["provider_id"].to_list())
    # The dollars are net: cases below their cell offset those above.
    net = listed.select(*_WHO, net=(pl.col("paid") * (1 - 1 / pl.col("ratio"))).clip(lower_bound=0))
    amount = pl.col("amount")
    lines = lines.join(net, on=_WHO)
    scaled = amount * (pl.col("net") / amount.sum().over(_WHO)).fill_nan(0).clip(0, 1)
    rows = listed.join(main_codes(lines), on="provider_id", how="left")
    return with_details(rows, partial(_describe, wording, unit), cite(lines, scaled))


def _sum_cells(cases: Cases, batch: Batch) -> pl.DataFrame:
    """Sums for each finest cell, which add up across batches."""
    logs = _VALUE.log()
    return (
        cases(batch)
        .group_by(LIKENESS)
        .agg(cases=pl.len(), values=_VALUE.sum(), logs=logs.sum(), squares=(logs**2).sum())
    )


def _fit(sums: pl.DataFrame) -> pl.DataFrame:
    """The usual value, and the mean and variance of its logarithm, in each large cell at each `depth`."""
    cases = pl.col("cases").sum()
    mean = pl.col("logs").sum() / cases
    variance = (pl.col("squares").sum() / cases - mean**2).clip(lower_bound=_LEAST_VARIANCE)
    cells = (
        sums.group_by(keys)
        .agg(cases, depth=depth, usual=pl.col("values").sum() / cases, mean=mean, variance=variance)
        .filter(pl.col("cases") >= _SMALLEST_CELL)
        for depth, keys in enumerate(_CELLS)
    )
    return pl.concat(cells, how="diagonal").sort("depth", *LIKENESS)


def _compared(cases: Cases, cells: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Each case beside the figures of its cell."""
    rows = cases(batch)
    left, matched = rows.select(LIKENESS).unique(), []
    for depth, keys in enumerate(_CELLS):
        figures = cells.filter(pl.col("depth") == depth).select(*keys, "usual", "mean", "variance")
        matched.append(left.join(figures, on=keys))
        left = left.join(figures, on=keys, how="anti")
    return rows.join(pl.concat(matched), on=LIKENESS)


def _tally(cases: Cases, cells: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Sums for each provider and setting, which add up across batches."""
    variance = pl.col("variance")
    farthest = (_FARTHEST * variance.sqrt()).clip(lower_bound=_LEAST_FARTHEST)
    gap = (_VALUE.log() - pl.col("mean")).clip(-farthest, farthest)
    return (
        _compared(cases, cells, batch)
        .with_columns(gap=gap)
        .group_by(_WHO)
        .agg(
            pl.col("specialty").max(),
            pl.col("paid", "usual", "gap", "variance").sum(),
            cases=pl.len(),
            total=_VALUE.sum(),
        )
    )


def _averages(tallies: pl.DataFrame, unit: str) -> pl.DataFrame:
    """Each provider and setting, as `average_strengths` takes them."""
    cases, ratio = pl.col("cases"), pl.col("total") / _USUAL
    value = pl.col("gap") / cases
    if unit == "patient":
        # An average of logarithms hides a flood of visits by a few patients, so half of the total counts too.
        value = pl.max_horizontal(value, (ratio / 2).log())
    return (
        tallies.group_by(_WHO)
        .agg(pl.col("specialty").max(), pl.exclude("specialty").sum())
        .filter(cases >= _FEWEST_CASES)
        .with_columns(
            group=pl.format("{}/{}", "setting", "specialty"),
            value=value,
            noise=pl.col("variance") / cases.cast(float) ** 2,
            ratio=ratio,
        )
        .drop("variance")
    )


def _lines_above(
    cases: Cases, cells: pl.DataFrame, listed: pl.DataFrame, unit: str, batch: Batch
) -> pl.DataFrame:
    """The lines of the listed providers' cases that lie above their cell, each with the dollars above."""
    above = _compared(cases, cells, batch).join(listed, on=_WHO, how="semi").filter(_VALUE > _USUAL)
    if unit == "patient":
        above = above.drop("paid").join(
            comparable_claims(batch, has_lines=False).select(*PATIENT, "claim_id", "paid"), on=PATIENT
        )
    lines = batch.lines_of(above.select(*CLAIM, share=1 - _USUAL / _VALUE))
    return cite(lines, pl.col("paid") * pl.col("share"), keep=["setting"])


def _describe(wording: str, unit: str, row: Row) -> str:
    setting = "" if row["setting"] == ANY_SETTING or unit == "patient" else f"{row['setting']} "
    number = row["cases"]
    comparison = wording.format(
        average=row["total"] / number,
        usual=row["usual"] / number,
        ratio=row["ratio"],
        cases=counted(number, setting + unit),
    )
    return f"{comparison} at {row['peers']:,} peers" + (f" ({row['codes']})." if row["codes"] else ".")
