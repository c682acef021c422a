"""Measure spikes and new billers, by comparing a provider's recent months with its earlier ones."""

from datetime import date
from functools import partial

import polars as pl
from polars import col

from claimsift.core import workers
from claimsift.core.norms import Norms
from claimsift.sources import Dataset, Part

#: A biller is new for this many months, and only if the files reach back as far again before it began.
NEW_FOR_MONTHS = 6
#: A spike needs this many other months to stand out from.
_MONTHS_TO_COMPARE = 3

_FEWEST_CLAIMS, _SAME_LENGTH = 30, 1.15
_month = col("start_date").dt.year().cast(pl.Int32) * 12 + col("start_date").dt.month()


def length_against_norms(dataset: Dataset, norms: Norms) -> float:
    """How many times as long a time these claims cover as did those that the norms were fitted on.

    It is 1 for public files, for nearly equal lengths, and for too few claims to show a length.
    """
    if not dataset.is_claims:
        return 1.0
    span = span_of(dataset)
    days = span and (span[1] - span[0]).days + 1
    usual = norms.get(
        "days_covered", None, lambda: pl.DataFrame({"days": [days]}, {"days": pl.Float64})
    ).item()
    ratio = days / usual if days and usual else 1.0
    return ratio if max(ratio, 1 / ratio) > _SAME_LENGTH else 1.0


def span_of(dataset: Dataset) -> tuple[date, date] | None:
    """The first and last day of the claims, but for the earliest and latest 1%. None for too few claims."""
    day = col("start_date").cast(pl.Int32)
    ends = (day.quantile(share).cast(pl.Int32).cast(pl.Date).alias(str(share)) for share in (0.01, 0.99))
    first, last, claims = dataset.scan("claims").select(*ends, pl.len()).collect().row(0)
    return (first, last) if claims >= _FEWEST_CLAIMS else None


def month_facts(dataset: Dataset) -> pl.DataFrame:
    """One row for each provider with claims in the window."""
    since = dataset.scan("claims").select(col("start_date").min()).collect().item()
    history = dataset.history
    shares = workers.map_parts(
        partial(_months_of_part, history, since), history.parts(None), "Comparing months", history.files_of
    )
    months = pl.concat(shares)

    # Long stays can begin before an extract does, so a few early claims do not mark its start.
    by_month = months.group_by("month").agg(col("claims").sum()).sort("month")
    first = by_month.filter(col("claims").cum_sum() >= 0.02 * col("claims").sum())["month"][0]
    # Nor does a mistyped year mark its end.
    last = by_month.filter(col("claims").cum_sum() >= 0.98 * col("claims").sum())["month"][0]
    while last + 1 in by_month["month"]:
        last += 1

    facts = months.group_by("provider_id").agg(
        col("claims", "window_paid").sum(),
        peak=col("window_claims").max(),
        active_months=(col("window_claims") > 0).sum(),
        began=col("month").min().clip(lower_bound=first),
    )
    other_months = last - col("began")
    usual = ((col("claims") - col("peak")) / other_months).clip(lower_bound=1)
    is_new = (other_months < NEW_FOR_MONTHS) & (col("began") - first >= NEW_FOR_MONTHS)
    return facts.filter(col("peak") > 0).select(
        "provider_id",
        "active_months",
        spike=pl.when(other_months >= _MONTHS_TO_COMPARE).then(col("peak") / usual),
        new_biller_paid=pl.when(pl.lit(last - first >= NEW_FOR_MONTHS)).then(col("window_paid") * is_new),
    )


def _months_of_part(history: Dataset, since: date, part: Part) -> pl.DataFrame:
    inside = col("start_date") >= since
    return (
        history.scan("claims", part)
        .group_by("provider_id", month=_month)
        .agg(claims=pl.len(), window_claims=inside.sum(), window_paid=(col("paid") * inside).sum())
        .collect()
    )
