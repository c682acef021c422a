"""The columns of a line that a user's condition can name. docs/own-rules.md describes them."""

from collections.abc import Collection

import polars as pl

from claimsift.core.tables import CLAIM_LINES, CLAIMS, Columns
from claimsift.findings.batch import ANY_SETTING, CLAIM, Batch

#: For each column, what the files must give, as in `Test.needs`. All claims have those with None.
NEEDS = {
    **dict.fromkeys(("claim_id", "line_number", "provider_id", "biller_id", "patient_id")),
    **dict.fromkeys(("service_date", "days", "paid")),
    **{name: f"claim_lines.{name}" for name in ("code", "modifiers", "units", "allowed", "paid_date")},
    **{name: f"claim_lines.{name}" for name in ("place_of_service", "revenue_code")},
    **{name: name for name in ("setting", "bill_type", "specialty", "tax_id", "provider_state", "diagnoses")},
    "physician": "claim_lines.physician or attending_physician",
    "referring_physician": "claim_lines.referring_physician or referring_physician",
    "main_diagnosis": "diagnoses",
    "patient_age": "patients.birth_date",
}
_TYPES: Columns = (
    CLAIMS | CLAIM_LINES | {"main_diagnosis": pl.String, "days": pl.Int64, "patient_age": pl.Int64}
)
COLUMNS = pl.Schema({name: _TYPES[name] for name in NEEDS})


def lines_with(columns: Collection[str], batch: Batch) -> pl.DataFrame:
    """Every line in a batch of patients, with at least these of `COLUMNS`."""
    claims = batch.claims.select(CLAIM)
    if of_claim := [name for name in ("bill_type", "diagnoses") if name in columns]:
        claims = batch.scan("claims").select(*CLAIM, *of_claim).collect()
    lines = batch.lines_of(claims, uncoded=True)
    if "patient_age" in columns:
        born = batch.dataset.scan("patients", batch.part).select("patient_id", "birth_date").collect()
        lines = lines.join(born, on="patient_id", how="left").with_columns(
            patient_age=(_as_number("service_date") - _as_number("birth_date")) // 10_000
        )
    # With an empty list in place of null, "has no modifier 25" is true of a line that has none.
    return lines.with_columns(
        pl.col("^(modifiers|diagnoses)$").fill_null([]),
        pl.col("specialty").replace("", None),
        pl.col("setting").replace(ANY_SETTING, None),
    )


def _as_number(day: str) -> pl.Expr:
    return pl.col(day).dt.to_string("%Y%m%d").cast(pl.Int64)
