"""Count what the profile of claims shows, one part of the patients at a time."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.tables import CLAIMS, CONDITIONS, PATIENTS
from claimsift.labels import Labels
from claimsift.report.explore import maps
from claimsift.report.explore.claims.patient_counts import condition_details, demographics
from claimsift.report.explore.tallies import IS_CASE, LABEL_NAME, Tallies, add_up, collect, missing, tally
from claimsift.sources import Dataset, Part

PHYSICIANS = ("attending_physician", "operating_physician", "other_physician")
_CLAIM_COLUMNS = [column for column in CLAIMS if not column.startswith("source_")]
_PATIENT_COLUMNS = [column for column in PATIENTS if column != "alive_until"]
_CLAIM_DAYS = (pl.col("end_date") - pl.col("start_date")).dt.total_days()
_HOSPITAL_DAYS = (pl.col("discharge_date") - pl.col("admission_date")).dt.total_days()


@dataclass(frozen=True)
class ClaimsProfile:
    """The numbers on the page. `claims` tallies claims or their codes, and `patients` the patient file."""

    first_day: date
    last_day: date
    claims: Tallies
    patients: Tallies
    providers: pl.DataFrame  # provider_id, label, label_name, is_case, count, paid, and other sums
    label_file: pl.DataFrame  # label_name, count
    billed_patients: int
    given: dict[str, frozenset[str]]  # the columns that the files gave, by table
    map: maps.ProviderMap | None
    notes: list[str]


def count_claims(dataset: Dataset, labels: Labels, seed: int = 0) -> ClaimsProfile:
    """Count everything that the page shows."""
    claims = dataset.scan("claims")
    span = claims.filter(pl.col("start_date") <= dataset.last_day()).select(
        pl.col("start_date").min(), pl.col("end_date").max()
    )
    first_day, last_day = span.collect(engine="streaming").row(0)
    roster = claims.select("provider_id").unique().with_columns(period=pl.lit(None, pl.Int16))
    providers = labels.attach(roster.collect(engine="streaming")).with_columns(IS_CASE, LABEL_NAME)

    count = partial(_count, dataset, providers.select("provider_id", "is_case"), last_day)
    totals = add_up(workers.map_parts(count, dataset.parts(None, by="patient_id"), "Counting claims"))
    sums = totals.pop("provider_sums").rename({"key": "provider_id"}).drop("is_case")
    providers = providers.join(sums, on="provider_id").sort("provider_id")
    verdicts = (
        dataset.scan("labels").group_by("provider_id").agg(label=pl.col("is_fraud").max().cast(pl.Int8))
    )
    return ClaimsProfile(
        first_day=first_day,
        last_day=last_day,
        claims={name: table for name, table in totals.items() if not name.startswith("patients.")},
        patients={
            name.removeprefix("patients."): table
            for name, table in totals.items()
            if name.startswith("patients.")
        },
        providers=providers,
        label_file=verdicts.group_by(LABEL_NAME).len("count").collect(),
        billed_patients=int(totals["billed_patients"]["count"].sum()),
        given={table: dataset.columns(table) for table in ("claims", "patients")},
        map=maps.place(maps.sample(_measures(providers), seed), seed),
        notes=labels.describe(providers),
    )


def _count(dataset: Dataset, providers: pl.DataFrame, last_day: date, part: Part) -> Tallies:
    def labelled(table: str) -> pl.LazyFrame:
        return dataset.scan(table, part).join(providers.lazy(), on="provider_id")

    people = dataset.scan("patients", part).collect().lazy()
    claims = labelled("claims").select(*_CLAIM_COLUMNS, "is_case").collect().lazy()
    with_patient = (
        claims.select("patient_id", "is_case", "paid").join(people, on="patient_id").collect().lazy()
    )
    yearly_paid = pl.sum_horizontal("inpatient_paid", "outpatient_paid")
    everyone = people.with_columns(is_case=False, paid=yearly_paid)
    of_patients = {
        **demographics(everyone, last_day),
        **condition_details(everyone),
        "missing": missing(everyone, _PATIENT_COLUMNS),
    }
    queries = {
        **_of_claims(claims),
        "services": tally(labelled("claim_lines"), pl.col("code")),
        "provider_sums": _provider_sums(claims, people),
        **demographics(with_patient, last_day),
        **{f"patients.{name}": query for name, query in of_patients.items()},
    }
    return collect(queries)


def _of_claims(claims: pl.LazyFrame) -> dict[str, pl.LazyFrame]:
    setting = pl.col("setting")
    month = pl.col("start_date").dt.truncate("1mo")
    single = ("diagnosis_group", "admit_diagnosis", "setting", "specialty", *PHYSICIANS)
    return {
        **{column: tally(claims, pl.col(column)) for column in single},
        **{
            column: tally(
                claims.select(column, "setting", "is_case", "paid").explode(column), pl.col(column), setting
            )
            for column in ("diagnoses", "procedures")
        },
        # Rounded to the dollar, amounts have few enough values to give quantiles without holding every claim.
        **{
            column: tally(claims, pl.col(column).round(), setting, paid=pl.col(column))
            for column in ("paid", "deductible", "charged")
        },
        "providers": tally(claims, pl.col("provider_id"), setting),
        "month": tally(claims, month),
        "billed_patients": claims.select(key=0, count=pl.col("patient_id").n_unique().cast(pl.Int64)),
        "days": tally(claims, _CLAIM_DAYS, _HOSPITAL_DAYS),
        "missing": missing(claims, _CLAIM_COLUMNS),
    }


def _provider_sums(claims: pl.LazyFrame, people: pl.LazyFrame) -> pl.LazyFrame:
    """Sum each provider's claims. No patient is in two parts, so even distinct patients add up."""
    sickness = people.select("patient_id", conditions=pl.sum_horizontal(CONDITIONS))
    return tally(
        claims.join(sickness, on="patient_id", how="left"),
        pl.col("provider_id"),
        patients=pl.struct("provider_id", "patient_id").is_first_distinct(),
        inpatient=pl.col("setting") == "inpatient",
        days=_CLAIM_DAYS,
        diagnoses=pl.col("diagnoses").list.len(),
        procedures=pl.col("procedures").list.len(),
        operations=pl.col("operating_physician").is_not_null(),
        deductible=pl.col("deductible"),
        conditions=pl.col("conditions"),
    )


def _measures(providers: pl.DataFrame) -> pl.DataFrame:
    per_claim = {
        "paid": "Paid a claim",
        "inpatient": "Inpatient share",
        "days": "Days a claim",
        "diagnoses": "Diagnoses a claim",
        "procedures": "Procedures a claim",
        "operations": "Share with a surgeon",
        "deductible": "Deductible a claim",
        "conditions": "Patients' conditions",
    }
    return providers.select(
        "provider_id",
        "is_case",
        pl.col("count").alias("Claims"),
        pl.col("paid").alias("Paid"),
        pl.col("patients").alias("Patients"),
        (pl.col("count") / pl.col("patients")).alias("Claims a patient"),
        *((pl.col(column) / pl.col("count")).alias(title) for column, title in per_claim.items()),
    )
