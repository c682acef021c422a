"""HHS's Medicaid provider spending file, in both its releases."""

import polars as pl

from claimsift.sources.layouts.layout import Ignored, Layout, optional, required
from claimsift.sources.values.dates import MONTH
from claimsift.sources.values.numbers import ANY_AMOUNT, COUNT
from claimsift.sources.values.words import CODE, OPTIONAL_ID

#: The largest honest rows are about $100 million. The file also has rows of hundreds of billions.
_ABSURD = 10_000_000_000
_CODE = pl.col("code")


def _shape(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(period=pl.col("month").dt.year().cast(pl.Int16))


LAYOUT = Layout(
    "Medicaid provider spending",
    "medicaid_spending",
    {
        # Either id may be a state's own number and no NPI.
        "provider_id": required(OPTIONAL_ID, "BILLING_PROVIDER_NPI_NUM", needs_value=False),
        "clinician": optional(OPTIONAL_ID, "SERVICING_PROVIDER_NPI_NUM"),
        "code": required(CODE, "HCPCS_CODE", needs_value=False),
        "month": required(MONTH, "CLAIM_FROM_MONTH"),
        "patients": required(COUNT, "TOTAL_UNIQUE_BENEFICIARIES TOTAL_PATIENTS", needs_value=False),
        "claims": required(COUNT, "TOTAL_CLAIMS TOTAL_CLAIM_LINES", needs_value=False),
        "paid": required(ANY_AMOUNT, "TOTAL_PAID", needs_value=False),
    },
    _shape,
    ignored=Ignored(
        pl.col("provider_id").is_null()
        | (_CODE.str.len_bytes() < 3).fill_null(True)
        | (pl.col("paid").abs() >= _ABSURD).fill_null(True),
        "with no biller, no real code or no usable sum",
    ),
)
