"""Count the merged claims that are outside the window, have unknown patients or have outlying dates."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from claimsift.sources.cache.entries import Account, Entry, SourceRows
from claimsift.sources.dataset import Dataset, last_day
from claimsift.sources.records import LeftOut

_START, _PATIENT = pl.col("start_date"), pl.col("patient_id").hash()


def describe(sources: Sequence[SourceRows], dataset: Dataset) -> Entry:
    """Report those counts for each file."""
    whole = dataset.window()
    is_inside = _START.is_between(dataset.since or date.min, dataset.until or date.max)
    found = []
    for part in whole.parts(None, "patient_id"):
        is_unknown = pl.lit(False)
        if whole.has("patients"):
            is_unknown = ~_PATIENT.is_in(
                whole.scan("patients", part).select(_PATIENT).collect().to_series().implode()
            )
        claims = (
            whole.scan("claims", part).with_columns(unknown=is_unknown).group_by("source_file", "start_date")
        )
        found.append(claims.agg(pl.len(), pl.sum("paid", "unknown"), pl.min("source_line")).collect())
    days = pl.concat(found)
    end = last_day(days.filter(is_inside))
    is_stray = is_inside & _START.gt(end or date.max)
    merged = days.group_by("source_file").agg(
        inside=pl.col("len").filter(is_inside).sum(),
        outside_paid=pl.col("paid").filter(~is_inside).sum(),
        unknown=pl.col("unknown").filter(is_inside).sum(),
        strays=pl.col("len").filter(is_stray).sum(),
        stray=pl.col("source_line").filter(is_stray).min(),
    )
    by_name = merged.rows_by_key("source_file", named=True, unique=True)
    accounts = {}
    for file, source in enumerate(sources):
        if not (own := by_name.get(source.file.name)):
            continue
        accounts[file] = account = Account(claims_analysed=own["inside"])
        if whole.has("patients"):
            account.claims_without_patient = own["unknown"]
        if own["outside_paid"]:
            account.left_out.append(LeftOut("outside_window", 0, round(own["outside_paid"], 6)))
        if own["strays"]:
            account.notes.append(
                f"has claims that start long after all others: {own['strays']:,}, the first on line "
                f"{own['stray']}. Their dollars count, and the period still ends on {end}."
            )
    return Entry(accounts=accounts)


def describe_fills(sources: Sequence[SourceRows], dataset: Dataset) -> Entry:
    """Report the fills of each file that are outside the window."""
    is_inside = pl.col("fill_date").is_between(dataset.since or date.min, dataset.until or date.max)
    outside = dataset.window().scan("prescriptions").filter(~is_inside)
    counts = outside.group_by("source_file").agg(pl.len(), pl.sum("paid")).collect(engine="streaming")
    files = {source.file.name: file for file, source in enumerate(sources)}
    return Entry(
        accounts={
            files[name]: Account(left_out=[LeftOut("outside_window", rows, round(paid, 6))])
            for name, rows, paid in counts.rows()
        }
    )
