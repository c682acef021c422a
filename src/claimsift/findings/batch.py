"""One share of the billing, with the tables that several rules need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from claimsift.core.tables import CONDITIONS
from claimsift.sources import Dataset, Part

IS_INPATIENT = pl.col("setting") == "inpatient"
CLAIM = ["provider_id", "claim_id"]
VISIT = ["provider_id", "patient_id", "start_date"]
#: The setting of claims that state none.
ANY_SETTING = "any"


@dataclass(frozen=True)
class Batch:
    """The rows of some providers or some patients. Each table is read on first use, and then kept."""

    dataset: Dataset
    part: Part
    providers: Sequence[str] | None = None

    def scan(self, table: str) -> pl.LazyFrame:
        """Its rows of a canonical table."""
        rows = self.dataset.scan(table, self.part)
        return rows if self.providers is None else rows.filter(pl.col("provider_id").is_in(self.providers))

    @cached_property
    def lines(self) -> pl.DataFrame:
        """The billed services that have a code."""
        return self.scan("claim_lines").drop("physician", "line_number").drop_nulls("code").collect()

    @cached_property
    def claims(self) -> pl.DataFrame:
        """Each claim with its patient's facts."""
        diagnoses, procedures = pl.col("diagnoses"), pl.col("procedures")
        conditions = pl.sum_horizontal(CONDITIONS)
        patients = self.dataset.scan("patients", self.part).select(
            "patient_id",
            "death_date",
            "alive_until",
            place=pl.concat_str("state", "county", separator="/", ignore_nulls=True),
            # Renal failure brings more care than any number of other conditions.
            sickness=pl.when("renal_failure").then(9).otherwise((conditions // 2).clip(0, 4)).cast(pl.Int8),
        )
        return (
            self.scan("claims")
            .join(self.lines.lazy().group_by(CLAIM).len("line_count"), on=CLAIM, how="left")
            .select(
                *CLAIM,
                *("patient_id", "start_date", "end_date", "admission_date", "discharge_date", "paid"),
                *("attending_physician", "provider_state", "line_count"),
                setting=pl.col("setting").fill_null(ANY_SETTING),
                specialty=pl.col("specialty").fill_null(""),
                # The first three characters of an ICD code are its category.
                diagnosis=diagnoses.list.first().str.slice(0, 3).fill_null(""),
                has_procedure=procedures.list.len().fill_null(0) > 0,
                code_count=diagnoses.list.len().fill_null(0) + procedures.list.len().fill_null(0),
            )
            .join(patients, on="patient_id", how="left")
            .with_columns(pl.col("sickness").fill_null(0), pl.col("place").fill_null(""))
            .collect()
        )

    @cached_property
    def paid_claims(self) -> pl.DataFrame:
        """The claims that paid something, with a `coding` that is equal where they bill the same codes."""
        # A sum of hashes does not depend on the order of the lines.
        service = pl.concat_str("code", "units", _joined("modifiers"), separator="|", ignore_nulls=True)
        services = self.lines.lazy().with_columns(services=service.hash() // 2**20)
        codings = (
            self.scan("claims")
            .join(services.group_by(CLAIM).agg(pl.sum("services")), on=CLAIM, how="left")
            .select(*CLAIM, coding=pl.struct(_joined("diagnoses"), _joined("procedures"), "services").hash())
        )
        has_codes = (pl.col("code_count") > 0) | pl.col("line_count").is_not_null()
        paid = self.claims.lazy().filter(pl.col("paid") > 0).join(codings, on=CLAIM, how="left")
        return paid.with_columns(pl.when(has_codes).then("coding")).collect()

    @cached_property
    def same_day(self) -> pl.DataFrame:
        """The paid claims that share their provider, patient and day with another."""
        return self.paid_claims.filter(pl.struct(VISIT).hash().is_duplicated()).sort("claim_id")

    @cached_property
    def stays(self) -> pl.DataFrame:
        """One row for each inpatient stay, in order. Interim bills share an admission, so they are one stay.

        `until` is the latest discharge of the patient's stays so far, and `host` the provider of that stay.
        """
        discharged = pl.col("discharged")
        return (
            self.claims.filter(IS_INPATIENT)
            .group_by("patient_id", "provider_id", admitted=pl.coalesce("admission_date", "start_date"))
            .agg("claim_id", "paid", discharged=pl.coalesce("discharge_date", "end_date").max())
            .sort("patient_id", "admitted", "discharged", "provider_id")
            # Carrying the longest stay so far replaces a join of every stay with every other.
            .with_columns(until=discharged.cum_max().over("patient_id"))
            .with_columns(host=pl.when(pl.col("until") == discharged).then("provider_id").forward_fill())
        )


def _joined(column: str) -> pl.Expr:
    return pl.col(column).list.sort().list.join(" ").fill_null("")
