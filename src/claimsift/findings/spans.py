"""Find the span of days, such as a patient's cover, that holds a line's date."""

from collections.abc import Sequence

import polars as pl


def with_furthest_span(
    rows: pl.DataFrame, day: pl.Expr, spans: pl.DataFrame, by: Sequence[str]
) -> pl.DataFrame:
    """Join each row to the span that runs furthest among those that have begun by its `day`, if any has.

    `spans` has the columns `by`, `since` and `until`, and any others, which break ties. Some span holds the
    day exactly if this one does, so no row is paired with every span.
    """
    until = pl.col("until")
    furthest = (
        spans.join(rows, on=by, how="semi")
        .sort("since", "until", pl.exclude(*by, "since", "until"))
        .filter(until == until.cum_max().over(by))
    )
    return (
        rows.with_columns(sought=day)
        .sort("sought")
        .join_asof(furthest, left_on="sought", right_on="since", by=by, check_sortedness=False)
        .drop("sought")
    )
