"""Write a region's claims and patients in the layout of the Kaggle files or of Tuva's input layer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from claimsift.core.hashing import remix
from claimsift.core.tables import CONDITIONS
from claimsift.simulate import identities, layouts
from claimsift.simulate.output import MOST_PROVIDERS, Output
from claimsift.simulate.payer import codes
from claimsift.simulate.payer.region import DAYS

_INPATIENT = pl.col("is_inpatient")
_PHYSICIANS_EACH = 80  # A larger staff shares ids with the next provider's, as real physicians can.


@dataclass(frozen=True)
class Format:
    """What differs between the layouts in which claims can be written."""

    year: int
    icd: int
    has_npis: bool
    label_file: str
    write: Callable[[Output, pl.DataFrame, pl.DataFrame], None]

    def provider_ids(self, numbers: pl.Series) -> pl.Series:
        if self.has_npis:
            return identities.invalid_npis(numbers.to_numpy())
        return "SIM" + (numbers + 100_001).cast(pl.String)

    def physician_ids(self, numbers: pl.Series) -> pl.Series:
        if self.has_npis:
            return identities.invalid_npis(MOST_PROVIDERS + numbers.to_numpy() % (8 * MOST_PROVIDERS))
        return "PHY" + (numbers + 1_000_001).cast(pl.String)

    def date_of(self, day: pl.Expr) -> pl.Expr:
        """Turn a day counted from 1 January into a date."""
        return (day + (date(self.year, 1, 1) - date(1970, 1, 1)).days).cast(pl.Int32).cast(pl.Date)


def format_claims(style: Format, rows: pl.DataFrame, providers: pl.DataFrame) -> pl.DataFrame:
    """Turn the claims' numbers into the identifiers, dates and codes that both layouts have."""
    code_seed = rows["code_seed"].to_numpy().astype(np.uint64)

    def chance(salt: int) -> pl.Series:
        return pl.Series(remix(code_seed, salt) / 2.0**64)

    def code(choices: pl.Series, salt: int) -> pl.Series:
        # A log-uniform rank gives the long tail of real codes.
        return choices.gather((4 * (1 + len(choices) / 4) ** chance(salt) - 4).cast(pl.Int64))

    def colleague(salt: int) -> pl.Series:
        return style.physician_ids(first + (chance(salt) * staff).cast(pl.Int64))

    staff = providers["physicians"].gather(rows["provider"])
    first = providers["number"].gather(rows["provider"]) * _PHYSICIANS_EACH
    diagnoses, procedures = codes.DIAGNOSES[style.icd], codes.PROCEDURES[style.icd]
    main = diagnoses.gather(rows["main_diagnosis"])
    return rows.with_columns(
        *(
            pl.when(pl.col("diagnoses") >= n).then(code(diagnoses, n)).alias(f"diagnosis_{n}")
            for n in range(2, 11)
        ),
        *(
            pl.when(pl.col("procedures") >= n).then(code(procedures, 10 + n)).alias(f"procedure_{n}")
            for n in range(1, 4)
        ),
        diagnosis_1=main,
        admit_diagnosis=pl.when(_INPATIENT | (chance(20) < 0.2)).then(main),
        diagnosis_group=pl.when(_INPATIENT).then(
            (pl.col("main_diagnosis") % 700 + 1).cast(pl.String).str.zfill(3)
        ),
        provider_id=providers["provider_id"].gather(rows["provider"]),
        attending=style.physician_ids(first + rows["physician"]),
        operating=pl.when((pl.col("procedures") > 0) | (chance(21) < 0.15)).then(colleague(22)),
        other=pl.when(chance(23) < 0.35).then(colleague(24)),
        start_date=style.date_of(pl.col("day")),
        end_date=style.date_of(pl.col("last_day") + pl.col("extra_days")),
        admission_date=pl.when(_INPATIENT).then(style.date_of(pl.col("day"))),
        discharge_date=pl.when(_INPATIENT).then(style.date_of(pl.col("last_day"))),
        deductible=pl.when(_INPATIENT).then(1068).when(chance(25) < 0.04).then(70).otherwise(0),
    )


def format_patients(style: Format, patients: pl.DataFrame) -> pl.DataFrame:
    """Turn the patients' day numbers into dates."""
    return patients.with_columns(
        birth_date=style.date_of(-pl.col("age_in_days")),
        death_date=pl.when(pl.col("death_day") < DAYS).then(style.date_of(pl.col("death_day"))),
        first_day=date(style.year, 1, 1),
        last_day=style.date_of(pl.col("death_day").clip(upper_bound=DAYS - 1)),
    )


def _write_kaggle(output: Output, claims: pl.DataFrame, patients: pl.DataFrame) -> None:
    claims = claims.with_columns(pl.col("paid").ceil().cast(pl.Int64))
    yearly = {}
    for setting, layout, rows in (
        ("inpatient", layouts.KAGGLE_INPATIENT, claims.filter(_INPATIENT)),
        ("outpatient", layouts.KAGGLE_OUTPATIENT, claims.filter(~_INPATIENT)),
    ):
        output.append(f"Train_{setting.title()}data.csv", rows.select(**layout), null_value="NA")
        for name in ("paid", "deductible"):
            yearly[f"{setting}_{name}"] = np.bincount(rows["patient"], rows[name], len(patients)).astype(int)
    patients = patients.with_columns(
        pl.col([name for name in CONDITIONS if name != "renal_failure"]).cast(pl.Int8).neg() + 2,
        pl.col("birth_date", "death_date").dt.month_start(),
        renal_failure=pl.when("renal_failure").then(pl.lit("Y")).otherwise(pl.lit("0")),
        state=pl.col("state_index") + 1,
        county=pl.col("county_code") * 10,
        months=12,
        **yearly,
    )
    output.append("Train_Beneficiarydata.csv", patients.select(**layouts.KAGGLE_PATIENTS), null_value="NA")


def _write_tuva(output: Output, claims: pl.DataFrame, patients: pl.DataFrame) -> None:
    counts = np.where(claims["is_inpatient"], 1, claims["lines"])
    owner = np.repeat(np.arange(len(claims)), counts)
    line = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    lines = claims[owner]
    extra = codes.EXTRAS.gather((lines["code_seed"] + pl.Series(line)) % len(codes.EXTRAS))
    code = codes.SERVICES["code"].gather(lines["service"]).zip_with(pl.Series(line == 0), extra)
    share = np.where(line == 0, 1 - 0.1 * (counts[owner] - 1), 0.1)

    def by_setting(inpatient: str | None, otherwise: str | None) -> pl.Expr:
        return pl.when(_INPATIENT).then(pl.lit(inpatient, pl.String)).otherwise(pl.lit(otherwise, pl.String))

    paid = pl.col("paid") * share
    lines = lines.with_columns(
        line=line + 1,
        code=pl.when(~_INPATIENT).then(code),
        units=1,
        paid=paid.round(2),
        allowed=(paid * 1.25).round(2),
        charged=(paid * 3).round(2),
        deductible=pl.col("deductible") * (line == 0),
        claim_type=by_setting("institutional", "professional"),
        place=by_setting(None, "11"),
        bill_type=by_setting("111", None),
        revenue=by_setting("0120", None),
        group_system=by_setting("ms-drg", None),
        diagnosis_system=pl.lit("icd-10-cm"),
        procedure_system=pl.when(pl.col("procedures") > 0).then(pl.lit("icd-10-pcs")),
        payer=pl.lit("simulated"),
    )
    output.append("medical_claim.csv", lines.select(**layouts.TUVA_CLAIMS))
    patients = patients.with_columns(
        sex=pl.col("sex").replace_strict({1: "male", 2: "female"}),
        race=pl.col("race").replace_strict(
            {1: "white", 2: "black or african american"}, default="other race"
        ),
        state=identities.STATES["state"].gather(patients["state_index"]),
        zip_code=((pl.col("state_index") + 1) * 1000 + pl.col("county_code") % 1000)
        .cast(pl.String)
        .str.zfill(5),
        has_died=pl.col("death_date").is_not_null().cast(pl.Int8),
        payer=pl.lit("simulated"),
    )
    output.append("eligibility.csv", patients.select(**layouts.TUVA_PATIENTS))


FORMATS = {
    "kaggle": Format(2009, 9, False, "Train.csv", _write_kaggle),
    "tuva": Format(2023, 10, True, "labels.csv", _write_tuva),
}
