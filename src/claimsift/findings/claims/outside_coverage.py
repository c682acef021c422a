"""Care paid for on days when the patient had no cover."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from claimsift.findings.batch import ANY_SETTING, CLAIM, Batch, hashed
from claimsift.findings.claims.after_death import IS_RECORD_IN_DOUBT
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.spans import with_furthest_span
from claimsift.findings.statistics.claim_counts import count_against_peers, hits, pharmacy_fills

_SPANS = "coverage.covered_from or coverage.covered_until"
_DAY, _SINCE, _UNTIL = pl.col("service_date"), pl.col("since"), pl.col("until")
_MONTH = _DAY.dt.month_start()
_LAST_DAY = _DAY + pl.duration(days=pl.col("days") - 1)
_IS_OUTSIDE = (_UNTIL < _DAY).fill_null(True)
_IS_STAY = pl.col("setting").is_in(["inpatient", "nursing"]) | (
    (pl.col("setting") == ANY_SETTING) & pl.col("admission_date").is_not_null()
)
#: A month is missing from the file if this many billers, and this share of the average biller's claims, fall
#: outside it. A few offenders cannot bring that about.
_FEWEST_BILLERS, _MOST_OUTSIDE = 5, 0.1


@dataclass(frozen=True)
class OutsideCoverage(Rule):
    """Lines and fills of a patient who is in the file of cover, on days that none of their spans holds."""

    kind = "outside_coverage"
    title = "Billed outside the patient's cover"
    is_fact = True
    allegation = (
        "Services or drugs were paid for with dates on which the enrolment records show no cover for the "
        "patient."
    )
    standard = "A plan pays only for care that is given while the patient is covered."
    innocent = "Cover was ended after the care and backdated, or the file lacks a renewal or an earlier span."
    proof = ("covered_from", "covered_until")

    #: Cover is often ended in arrears, so a patient's care within this many days of a span is one lapse.
    backdated_days: int = 60

    def tests(self) -> Iterator[Test]:
        yield Test(partial(self._search, of_fills=False), [_SPANS])
        yield Test(partial(self._search, of_fills=True), [_SPANS, "prescriptions.pharmacy_id"])

    def _search(self, scope: Scope, *, of_fills: bool) -> Search:
        (months,) = yield Scan([Summed(partial(_months, of_fills), ("claims", "outside"))], by="patient_id")
        bounds = _cover(scope.dataset.scan("coverage")).select(_SINCE.min(), _UNTIL.max()).collect()
        first, last = (pl.lit(day, pl.Date) for day in bounds.row(0))
        is_described = _DAY.is_between(first, last) & ~_MONTH.is_in(_missing_months(months).implode())
        return (
            yield from count_against_peers(
                scope,
                "fills_outside_coverage" if of_fills else self.kind,
                partial(self._pick, of_fills, is_described),
                "dated outside the patient's cover",
                unit="lapse",
                is_decisive=True,
                of_fills=of_fills,
            )
        )

    def _pick(self, of_fills: bool, is_described: pl.Expr, batch: Batch) -> pl.DataFrame:
        spans = _spans(batch)
        if of_fills:
            lines = pharmacy_fills(batch).with_columns(days=1)
        else:
            # Only the claims with some day outside need their lines in full.
            dated = [_starts(batch), batch.lines.select(*CLAIM, "patient_id", "service_date", "days")]
            outside = _outside(pl.concat(dated, how="vertical_relaxed"), spans)
            lines = batch.lines_of(outside.select(CLAIM).unique())
        deaths = batch.dataset.scan("patients", batch.part).select(
            "patient_id", died=pl.coalesce("death_date", "alive_until")
        )
        starts = spans.select("patient_id", begins="since").sort("begins")
        lines = (
            _outside(lines, spans)
            .filter(is_described)
            .join(deaths.collect(), on="patient_id", how="left")
            .filter((pl.col("died") >= _DAY).fill_null(True))
            .sort("service_date")
            .join_asof(
                starts,
                left_on="service_date",
                right_on="begins",
                by="patient_id",
                strategy="forward",
                check_sortedness=False,
            )
        )
        gap = pl.min_horizontal(_DAY - _UNTIL, pl.col("begins") - _DAY).dt.total_days()
        is_one_lapse = (gap <= self.backdated_days) | IS_RECORD_IN_DOUBT
        note = pl.coalesce(pl.format("cover ended {}", _UNTIL), pl.format("cover began {}", "begins"))
        example = pl.format("{} on {}, {}", "claim_id", _DAY, note)
        return hits(lines, example, pl.when(is_one_lapse).then("patient_id").otherwise("claim_id"), note=note)


def _cover(coverage: pl.LazyFrame) -> pl.LazyFrame:
    """The spans, with open ends closed. One that ends before it begins was cancelled, or is a mistake."""
    return coverage.select(
        "patient_id",
        since=pl.col("covered_from").fill_null(date.min),
        until=pl.col("covered_until").fill_null(date.max),
    ).filter(_SINCE <= _UNTIL)


def _spans(batch: Batch) -> pl.DataFrame:
    """The spans of cover, and the stays that touch one: all the care during such a stay is covered."""
    cover = _cover(batch.dataset.scan("coverage", batch.part)).collect()
    stays = batch.claims.filter(_IS_STAY).select(
        "patient_id",
        admitted=pl.min_horizontal("admission_date", "start_date"),
        discharged=pl.max_horizontal("discharge_date", "end_date", "start_date"),
    )
    if stays.is_empty():
        return cover
    stays = with_furthest_span(stays, pl.col("discharged"), cover, ["patient_id"])
    covered = stays.filter(pl.col("admitted") <= _UNTIL)
    return pl.concat([cover, covered.select("patient_id", since="admitted", until="discharged")])


def _starts(batch: Batch) -> pl.DataFrame:
    return batch.claims.select(*CLAIM, "patient_id", service_date="start_date", days=1)


def _outside(lines: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The lines of patients in the file on days that no span holds, each with the last span before it."""
    # Nearly all care lies in whichever one span is looked at first, which spares it the search.
    one = spans.unique("patient_id", keep="last").select("since", "until", patient=hashed("patient_id"))
    rest = (
        lines.select("service_date", patient=hashed("patient_id"))
        .with_row_index()
        .join(one, on="patient")
        .filter(~_DAY.is_between(_SINCE, _UNTIL))
    )
    return with_furthest_span(lines[rest["index"].sort()], _LAST_DAY, spans, ["patient_id"]).filter(
        _IS_OUTSIDE
    )


def _months(of_fills: bool, batch: Batch) -> pl.DataFrame:
    """Each provider's `claims` of each month for patients in the file, and how many are `outside`."""
    rows, spans = pharmacy_fills(batch).with_columns(days=1) if of_fills else _starts(batch), _spans(batch)
    rows = rows.select("provider_id", "patient_id", "service_date", "days").drop_nulls("service_date")
    known = rows.filter(hashed("patient_id").is_in(spans.select(hashed("patient_id")).to_series().implode()))
    counts = (
        own.group_by("provider_id", month=_MONTH).len(name)
        for name, own in (("claims", known), ("outside", _outside(known, spans)))
    )
    return pl.concat(counts, how="diagonal")


def _missing_months(months: pl.DataFrame) -> pl.Series:
    """The months that the file does not describe, as where it gives only each patient's latest span."""
    share = pl.col("outside") / pl.col("claims")
    return (
        months.group_by("provider_id", "month")
        .agg(pl.sum("claims", "outside"))
        .group_by("month")
        .agg(is_missing=((share > 0).sum() >= _FEWEST_BILLERS) & (share.mean() >= _MOST_OUTSIDE))
        .filter("is_missing")["month"]
    )
