"""What kind of service a line pays for."""

import polars as pl

from claimsift.findings.batch import ANY_SETTING

#: A clinician's own service. Only a facility's lines have a revenue code.
IS_PROFESSIONAL = (pl.col("setting") == "professional") | (
    pl.col("setting").is_in([ANY_SETTING, "other"]) & pl.col("revenue_code").is_null()
)
#: A line that is known to be of one day.
IS_DATED = pl.col("days") == 1
#: Supplies and equipment.
IS_SUPPLY = pl.col("code").str.contains(r"^(A[4-8]|[BEKLV]\d)")
IS_LABORATORY_TEST = pl.col("code").str.contains(r"^(8\d{4}|\d{4}U|G048\d)$")
