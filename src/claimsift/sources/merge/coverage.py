"""Make each patient's spans of cover from the patient files.

Care outside every span is a finding, so time that the files do not describe counts as covered.
"""

from collections.abc import Sequence
from datetime import date

import polars as pl

from claimsift.core.tables import COVERAGE, Columns
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Entry, SourceRows, Workspace
from claimsift.sources.cache.store import Stored

_MERGE_ROWS = 1_000_000
#: Bit 0 of `covered_months` is January of `year`. A month is clear only if the file says "not covered".
_MONTHS: Columns = {"patient_id": pl.String, "year": pl.Int16, "covered_months": pl.UInt16}
_SPAN_ENDS = frozenset({"covered_from", "covered_until"})
_DAYS_OF_CARE = {
    "claims": ("start_date", "end_date"),
    "claim_lines": ("service_date",),
    "prescriptions": ("fill_date",),
}
_FROM, _UNTIL = pl.col("covered_from"), pl.col("covered_until")
#: These stand for open ends while spans are compared.
_EARLIEST, _LATEST = date(1, 1, 1), date(9999, 12, 30)


def gives_cover(source: SourceRows) -> bool:
    """Whether a file says when its patients were covered."""
    columns = source.stored.columns
    return source.stored.table == "patients" and not {*_SPAN_ENDS, "covered_months"}.isdisjoint(columns)


def merge_coverage(sources: Sequence[SourceRows], billing: Sequence[Stored], workspace: Workspace) -> Entry:
    """Join each patient's spans where they touch, and cover the years of `billing` that no file describes."""
    dated = [source.stored for source in sources if not _SPAN_ENDS.isdisjoint(source.stored.columns)]
    monthly = [source.stored for source in sources if "covered_months" in source.stored.columns]
    years = _years_of_care(billing, workspace)
    stated = store.scan(workspace.cache, dated, COVERAGE)
    backwards = stated.select((_UNTIL < _FROM).sum()).collect().item()
    undescribed = [year for year in years if not _describes(stated, year)]
    writer = workspace.writer("coverage", ["patient_id"])
    rows = sum(table.rows for table in dated) + 12 * sum(table.rows for table in monthly)
    for part in store.divide(None, rows, _MERGE_ROWS, "patient_id"):
        spans = store.scan(workspace.cache, dated, COVERAGE, part).collect()
        spans = spans.filter((_FROM <= _UNTIL).fill_null(True))
        months = store.scan(workspace.cache, monthly, _MONTHS, part).drop_nulls().collect()
        # A yearly file describes only the patients in it, since it may be a sample or one of several parts.
        unknown = pl.concat([_each_year(spans, undescribed), _each_year(months, years)])
        unknown = unknown.join(months, on=["patient_id", "year"], how="anti").select(
            "patient_id", covered_from=pl.date("year", 1, 1), covered_until=pl.date("year", 12, 31)
        )
        writer.add(_joined(pl.concat([spans, _monthly_spans(months), unknown])))
    notes = [f"Spans of cover that end before they begin, left out: {backwards:,}."] if backwards else []
    if dated and undescribed:
        listed = ", ".join(map(str, undescribed))
        notes.append(f"No patient's span of cover reaches these years, so cover is not checked: {listed}.")
    stored = Stored("coverage", None, tuple(COVERAGE), writer.finish())
    return Entry(stored=[stored] if stored.rows else [], notes=notes)


def _years_of_care(billing: Sequence[Stored], workspace: Workspace) -> list[int]:
    days = [
        store.scan(workspace.cache, [table], {name: pl.Date}).select(day=name).unique()
        for table in billing
        for name in _DAYS_OF_CARE.get(table.table, ())
    ]
    if not days:
        return []
    return pl.concat(days).collect(engine="streaming")["day"].dt.year().drop_nulls().unique().sort().to_list()


def _describes(spans: pl.LazyFrame, year: int) -> bool:
    reaches = (_FROM.dt.year() <= year).fill_null(True) & (_UNTIL.dt.year() >= year).fill_null(True)
    return bool(spans.select(reaches.any()).collect().item())


def _each_year(rows: pl.DataFrame, years: Sequence[int]) -> pl.DataFrame:
    patients = rows.select("patient_id").unique()
    return patients.join(pl.DataFrame({"year": pl.Series(years, dtype=pl.Int16)}), how="cross")


def _monthly_spans(months: pl.DataFrame) -> pl.DataFrame:
    starts = (
        months.filter((pl.col("covered_months") & 2**bit) > 0).select(
            "patient_id", covered_from=pl.date("year", bit + 1, 1)
        )
        for bit in range(12)
    )
    return pl.concat(starts).with_columns(covered_until=_FROM.dt.month_end())


def _joined(spans: pl.DataFrame) -> pl.DataFrame:
    """Make one span of those that overlap or follow one another without a gap."""
    spans = spans.with_columns(_FROM.fill_null(_EARLIEST), _UNTIL.fill_null(_LATEST))
    spans = spans.sort("patient_id", "covered_from")
    # Each patient's days are moved past the last patient's, so that one running maximum serves them all.
    offset = pl.col("patient_id").rle_id().cast(pl.Int64) * 2 * (_LATEST - _EARLIEST).days
    reached = (offset + _UNTIL.cast(pl.Int64)).cum_max().shift()
    is_new = (offset + _FROM.cast(pl.Int64) - reached > 1).fill_null(True)
    joined = (
        spans.with_columns(span=is_new.cum_sum())
        .group_by("span", maintain_order=True)
        .agg(pl.first("patient_id"), _FROM.min(), _UNTIL.max())
    )
    return joined.select("patient_id", _FROM.replace(_EARLIEST, None), _UNTIL.replace(_LATEST, None))
