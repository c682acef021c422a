"""Count patients' demographics and conditions, in the patient file or on claims joined with it."""

from datetime import date
from itertools import combinations_with_replacement

import polars as pl

from claimsift.core.tables import CONDITIONS
from claimsift.report.explore.tallies import hits, tally

AGE_BANDS = {0: "0 to 44", 45: "45 to 64", 65: "65 to 74", 75: "75 to 84", 85: "85+"}

#: Pairs in which one condition usually comes with the other, so that one alone is worth a look.
LINKED = (("renal_failure", "kidney_disease"), ("heart_failure", "ischemic_heart_disease"))


def _age_band(as_of: date) -> pl.Expr:
    born, until = pl.col("birth_date").dt, pl.min_horizontal("death_date", pl.lit(as_of)).dt
    before_birthday = (until.month() < born.month()) | (until.month() == born.month()) & (
        until.day() < born.day()
    )
    age = (until.year() - born.year() - before_birthday).clip(0)
    return pl.max_horizontal(pl.when(age >= start).then(start) for start in AGE_BANDS)


def demographics(rows: pl.LazyFrame, as_of: date) -> dict[str, pl.LazyFrame]:
    """Tally birth year, age on `as_of` or at death, sex, race, place and chronic conditions."""
    has_conditions = pl.any_horizontal(pl.col(CONDITIONS).is_not_null())
    age_band = _age_band(as_of)
    return {
        "birth_year": tally(rows, pl.col("birth_date").dt.year()),
        "age_by_sex": tally(rows, age_band, pl.col("sex")),
        "race": tally(rows, pl.col("race")),
        "state": tally(rows, pl.col("state")),
        # County codes repeat from state to state.
        "county": tally(rows, pl.col("county"), pl.col("state")),
        "condition_count": tally(rows, pl.when(has_conditions).then(pl.sum_horizontal(CONDITIONS))),
        "conditions": hits(rows, {condition: pl.col(condition) for condition in CONDITIONS}),
        "alzheimers_by_age": tally(rows.drop_nulls("alzheimers"), age_band, hits=pl.col("alzheimers")),
        **{first: tally(rows, pl.col(first), pl.col(second)) for first, second in LINKED},
    }


def condition_details(patients: pl.LazyFrame) -> dict[str, pl.LazyFrame]:
    """Tally every pair of conditions, and yearly spending with and without each condition."""
    pairs = combinations_with_replacement(CONDITIONS, 2)
    known = patients.filter(pl.any_horizontal(pl.col("inpatient_paid", "outpatient_paid").is_not_null()))
    return {
        "pairs": hits(patients, {f"{one} {other}": pl.col(one) & pl.col(other) for one, other in pairs}),
        "spending": pl.concat(tally(known, pl.lit(condition), pl.col(condition)) for condition in CONDITIONS),
    }
