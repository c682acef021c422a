"""How far the merged claims fit the window, the patient file and each other's dates."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from claimsift.sources.cache.entries import Account, Entry, Share
from claimsift.sources.dataset import Dataset
from claimsift.sources.records import LeftOut

_START = pl.col("start_date")


def describe(shares: Sequence[Share], dataset: Dataset) -> Entry:
    """For each file: its claims in and outside the window, those of unknown patients, and stray dates."""
    whole = dataset.window()
    is_inside = _START.is_between(dataset.since or date.min, dataset.until or date.max)
    is_stray = is_inside & ((dataset.last_day() or date.max) < _START)
    found = []
    for part in whole.parts(None, "patient_id"):
        patients = whole.scan("patients", part).select("patient_id").collect().to_series().implode()
        counts = (
            whole.scan("claims", part)
            .group_by("source_file")
            .agg(
                inside=is_inside.sum(),
                outside_paid=pl.col("paid").filter(~is_inside).sum(),
                unknown=(is_inside & ~pl.col("patient_id").is_in(patients)).sum()
                if whole.has("patients")
                else 0,
                strays=is_stray.sum(),
                stray=pl.col("source_line").filter(is_stray).min(),
            )
        )
        found.append(counts.collect())
    merged = pl.concat(found).group_by("source_file").agg(pl.exclude("stray").sum(), pl.min("stray"))
    by_name = merged.rows_by_key("source_file", named=True, unique=True)
    accounts = {}
    for file, share in enumerate(shares):
        if not (own := by_name.get(share.file.name)):
            continue
        accounts[file] = account = Account(claims_analysed=own["inside"])
        if whole.has("patients"):
            account.claims_without_patient = own["unknown"]
        if own["outside_paid"]:
            account.left_out.append(LeftOut("outside_window", 0, round(own["outside_paid"], 6)))
        if own["strays"]:
            account.notes.append(
                f"has claims that start long after all others: {own['strays']:,}, the first on line "
                f"{own['stray']}. Their dollars count, and the period still ends on {dataset.last_day()}."
            )
    return Entry(accounts=accounts)
