"""Tallies: counts that add up across the parts of a dataset, so that only one part is in memory at a time.

A tally is a small table. Its keys are `key`, `within` (a second key) and `is_case`, where present, and
every other column is a sum.
"""

from collections.abc import Iterable, Mapping

import polars as pl
import polars.selectors as cs

type Tallies = dict[str, pl.DataFrame]

_KEYS = ("key", "within", "is_case")
IS_CASE = pl.col("label").eq_missing(1).alias("is_case")
LABEL_NAME = (
    pl.col("label").replace_strict({1: "Known case", 0: "Negative"}, default="Unlabelled").alias("label_name")
)

AMOUNT_BANDS = [0, *(step * 10**power for power in range(11) for step in (1, 2, 5))]


def tally(rows: pl.LazyFrame, key: pl.Expr, within: pl.Expr | None = None, **sums: pl.Expr) -> pl.LazyFrame:
    """Count the rows and sum their `paid` for each key, separately for known cases and others."""
    keys = {"key": key} if within is None else {"key": key, "within": within}
    totals = {name: term.cast(pl.Float64).sum() for name, term in ({"paid": pl.col("paid")} | sums).items()}
    return (
        rows.select(pl.all(), **keys).group_by(*keys, "is_case").agg(count=pl.len().cast(pl.Int64), **totals)
    )


def collect(queries: Mapping[str, pl.LazyFrame]) -> Tallies:
    """Run the queries one at a time, which keeps memory near the size of the part."""
    return {name: query.collect() for name, query in queries.items()}


def add_up(parts: Iterable[Tallies]) -> Tallies:
    """Add up the parts' tallies, and sort each by its keys."""
    totals: Tallies = {}
    for part in parts:
        for name, table in part.items():
            keys = [key for key in _KEYS if key in table.columns]
            both = pl.concat([totals.get(name, table.clear()), table], how="diagonal")
            totals[name] = both.group_by(keys).sum().sort(keys)
    return totals


def missing(rows: pl.LazyFrame, columns: Iterable[str]) -> pl.LazyFrame:
    """Tally each column's blanks as `hits`. A blank is a null or an empty list."""
    blanks = rows.with_columns(cs.list().list.first())
    return hits(blanks, {column: pl.col(column).is_null() for column in columns})


def hits(rows: pl.LazyFrame, tests: Mapping[str, pl.Expr]) -> pl.LazyFrame:
    """Tally each named test: `count` is the rows where it is not null, and `hits` those where it is true."""
    pairs = {name: pl.struct(count=test.count(), hits=test.sum()) for name, test in tests.items()}
    wide = rows.group_by("is_case").agg(**pairs)
    long = wide.unpivot(index="is_case", variable_name="key").unnest("value")
    return long.with_columns(pl.col("count", "hits").cast(pl.Int64))


def amount_band(amount: pl.Expr) -> pl.Expr:
    """Round an amount down to 1, 2, 5, 10, 20 and so on. Anything under 1 becomes 0."""
    edges = pl.lit(pl.Series(AMOUNT_BANDS, dtype=pl.Float64))
    position = edges.search_sorted(amount.fill_null(0).clip(0), side="right") - 1
    return pl.when(amount.is_not_null()).then(edges.gather(position))


def quantiles(table: pl.DataFrame, shares: Iterable[float]) -> list[float]:
    """Return, for each share, the smallest key at or below which that share of the counted rows lies."""
    ordered = table.drop_nulls("key").sort("key")
    reached = ordered["count"].cum_sum() / ordered["count"].sum()
    return [ordered["key"].filter(reached >= share - 1e-12)[0] for share in shares]
