"""Hide what the patient files say about times after a window of claims, to keep it out of the features."""

from datetime import date

import polars as pl

from claimsift.core.tables import CONDITIONS, PATIENTS, Columns

#: These sum up a whole year, whatever the window.
ANNUAL = frozenset(name for name in PATIENTS if name.endswith(("_paid", "_deductible", "_months")))
#: Stored beside each patient: when a condition appeared that the patient's earliest row did not have.
ONSETS: Columns = {f"{condition}_onset": pl.Date for condition in CONDITIONS}


def without_hindsight(patients: pl.LazyFrame, until: date) -> pl.LazyFrame:
    """Return the patients as they were known on `until`."""
    died_by_then = pl.coalesce("alive_until", "death_date") <= until
    return patients.with_columns(
        *(pl.lit(None, PATIENTS[name]).alias(name) for name in ANNUAL),
        pl.when(died_by_then).then(pl.col("death_date", "alive_until")),
        *(pl.col(name) & (pl.col(f"{name}_onset") <= until).fill_null(True) for name in CONDITIONS),
    ).select(*PATIENTS)
