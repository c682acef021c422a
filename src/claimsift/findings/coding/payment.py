"""Which lines a payer accepted, and whose work they pay for."""

import polars as pl

from claimsift.findings.batch import ANY_SETTING

#: A line at $0 may be a denial that the files do not mark, unless it has an allowed amount.
IS_ACCEPTED = (pl.col("paid") > 0).fill_null(True) | (pl.col("allowed") > 0).fill_null(False)
#: A clinician's own service. Only a facility's lines have a revenue code.
IS_PROFESSIONAL = (pl.col("setting") == "professional") | (
    pl.col("setting").is_in([ANY_SETTING, "other"]) & pl.col("revenue_code").is_null()
)
#: A line that is known to be of one day.
IS_DATED = pl.col("days") == 1
