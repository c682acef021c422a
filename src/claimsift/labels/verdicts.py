"""Label files and reviewed cases, reduced to one verdict for each provider."""

from datetime import date

import polars as pl

from claimsift.core.tables import LABELS


def latest_verdicts(rows: pl.DataFrame | None, known_by: date | None) -> pl.DataFrame:
    """Each provider's latest verdict, as `is_fraud` and `since`. On a tie, yes outweighs no."""
    rows = pl.DataFrame(schema=LABELS) if rows is None else rows.select(list(LABELS)).cast(pl.Schema(LABELS))
    rows = rows.drop_nulls(["provider_id", "is_fraud"])
    if known_by:
        # This drops undated rows too: nothing shows that they were known in time.
        rows = rows.filter(pl.col("known_date") <= known_by)
    return (
        rows.sort("known_date", "is_fraud").unique("provider_id", keep="last").rename({"known_date": "since"})
    )
