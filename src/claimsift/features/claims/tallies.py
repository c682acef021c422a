"""One pass over claims, a share of the patients at a time, into tallies that add up across shares."""

from dataclasses import dataclass
from functools import partial

import polars as pl
from polars import col

from claimsift.core import workers
from claimsift.core.tables import CONDITIONS
from claimsift.sources import Dataset, Part

#: The setting of claims that state none.
UNSTATED = "claims"
KEYS = ("provider_id", "setting")
#: The settings that have no measures of their own, and the family whose measures they get.
_MEASURED_AS = dict.fromkeys(("ancillary", "nursing", "home_health", "hospice", "dialysis"), UNSTATED) | {
    "equipment": "professional"
}

#: The columns that measures are made from. A saved model needs those that it was trained with.
READS = {
    "claims": (
        *("specialty", "charged", "admission_date", "discharge_date", "diagnoses", "procedures"),
        *("attending_physician", "operating_physician"),
    ),
    "claim_lines": ("code",),
    "patients": ("birth_date", "state", "county", *CONDITIONS, "inpatient_paid", "outpatient_paid"),
}


def _days(first: str, last: str) -> pl.Expr:
    return (col(last) - col(first)).dt.total_days() + 1


def _quantities(given: frozenset[str]) -> dict[str, pl.Expr]:
    """What is known of each claim. Each is summed, counted and topped for every provider and setting."""

    def if_given(column: str, value: pl.Expr) -> pl.Expr:
        return value if column in given else pl.lit(None, pl.Float64)

    known_conditions = pl.any_horizontal(col(CONDITIONS).is_not_null())
    return {
        "paid": col("paid"),
        "charged": col("charged"),
        "days": _days("start_date", "end_date"),
        "paid_per_day": col("paid") / _days("start_date", "end_date").clip(lower_bound=1),
        "stay": _days("admission_date", "discharge_date"),
        "diagnoses": if_given("diagnoses", col("diagnoses").list.len().fill_null(0)),
        "procedures": if_given("procedures", col("procedures").list.len().fill_null(0)),
        "operated": if_given("operating_physician", col("operating_physician").is_not_null()),
        "unpaid": col("paid") <= 0,
        "age": (col("start_date") - col("birth_date")).dt.total_days() / 365.25,
        "conditions": pl.when(known_conditions).then(pl.sum_horizontal(CONDITIONS)),
        "patient_inpatient_paid": col("inpatient_paid"),
        "patient_outpatient_paid": col("outpatient_paid"),
        "patient_claims": pl.len().over(*KEYS, "patient_id"),
        "other_providers": col("provider_id").n_unique().over("patient_id") - 1,
    }


#: What claims are also tallied by, to count distinct values and concentration.
_BREAKDOWNS = {
    "physician": col("attending_physician"),
    "county": pl.concat_str("state", "county", separator=" "),
    "diagnosis": col("diagnoses").list.first().str.head(3),
}


@dataclass(frozen=True)
class Tallies:
    """Everything that the measures need to know of the claims."""

    #: provider_id, setting, claims, patients, and `sum_`, `count_` and `max_` of each quantity.
    totals: pl.DataFrame
    #: For each breakdown: provider_id, setting, value, claims, paid.
    by: dict[str, pl.DataFrame]
    #: provider_id, code, count: services on claim lines.
    codes: pl.DataFrame
    #: provider_id, name, specialty, state, patient_state, claims: each way that a provider is described.
    descriptions: pl.DataFrame


def tally(dataset: Dataset) -> Tallies:
    """Tally every claim. A patient's claims lie in one share, so distinct patients add up too."""
    parts = dataset.parts(None, by="patient_id")
    shares = list(
        workers.map_parts(partial(_tally_part, dataset), parts, "Measuring claims", dataset.files_of)
    )
    largest = pl.selectors.starts_with("max_")
    described = ["provider_id", "name", "specialty", "state", "patient_state"]
    return Tallies(
        pl.concat(each.totals for each in shares).group_by(KEYS).agg(largest.max(), (~largest).sum()),
        {
            name: pl.concat(each.by[name] for each in shares).group_by(*KEYS, "value").sum()
            for name in _BREAKDOWNS
        },
        pl.concat(each.codes for each in shares).group_by("provider_id", "code").sum(),
        pl.concat(each.descriptions for each in shares).group_by(described).sum(),
    )


def _tally_part(dataset: Dataset, part: Part) -> Tallies:
    quantities = _quantities(dataset.columns("claims"))
    claims = (
        dataset.scan("claims", part)
        .with_columns(col("setting").replace(_MEASURED_AS).fill_null(UNSTATED))
        .join(dataset.scan("patients", part), on="patient_id", how="left")
        .select(
            *KEYS,
            "patient_id",
            "specialty",
            *(value.cast(pl.Float64).alias(name) for name, value in quantities.items()),
            *(value.alias(f"by_{name}") for name, value in _BREAKDOWNS.items()),
            name="provider_name",
            state="provider_state",
            patient_state="state",
        )
        .collect()
        .rechunk()
    )
    numbers = col(list(quantities))
    totals = claims.group_by(KEYS).agg(
        numbers.sum().name.prefix("sum_"),
        numbers.count().name.prefix("count_"),
        numbers.max().name.prefix("max_"),
        claims=pl.len(),
        patients=col("patient_id").n_unique(),
    )
    by = {
        name: claims.drop_nulls(f"by_{name}")
        .group_by(*KEYS, value=f"by_{name}")
        .agg(col("paid").sum(), claims=pl.len())
        for name in _BREAKDOWNS
    }
    codes = dataset.scan("claim_lines", part).drop_nulls("code").group_by("provider_id", "code").len("count")
    descriptions = claims.group_by("provider_id", "name", "specialty", "state", "patient_state").len("claims")
    return Tallies(totals, by, codes.collect(), descriptions)
