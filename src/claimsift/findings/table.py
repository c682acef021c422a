"""The results of the rules' tests, and how they are merged into one table of findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.core.tables import Columns

Row = dict[str, Any]

#: What a test returns, with one row for each provider. `items` name what was paid (claims, or a public
#: program), and `amounts` say how much of each is in question.
RESULTS: Columns = {
    "provider_id": pl.String,
    "strength": pl.Float64,
    "detail": pl.String,
    "items": pl.List(pl.String),
    "amounts": pl.List(pl.Float64),
}
NO_RESULTS = pl.DataFrame(schema=RESULTS)
STRONGEST = 30.0
#: A pattern is listed from this strength, which about one honest provider in 200 reaches.
LISTED = 2.3

_LONGEST_DETAIL = 220
_FINDING = ["provider_id", "period", "kind"]


@dataclass(frozen=True)
class Findings:
    """What the rules found."""

    #: provider_id, period, kind, claim_ids, amount, detail, strength: a row a provider, period and kind.
    table: pl.DataFrame
    #: provider_id, period, amount: the dollars of findings with some strength, each counted once.
    dollars: pl.DataFrame
    #: The rules that could not run, and why.
    off: dict[str, str]


def with_details(rows: pl.DataFrame, describe: Callable[[Row], str]) -> pl.DataFrame:
    """Complete `RESULTS` with the sentence that `describe` makes of each row and its total `amount`."""
    figures = rows.with_columns(amount=pl.col("amounts").list.sum()).drop("items", "amounts")
    details = pl.Series([describe(row) for row in figures.iter_rows(named=True)], dtype=pl.String)
    strength = pl.col("strength").clip(0, STRONGEST).round(2)
    worded = rows.with_columns(strength, detail=details)
    return worded.select(pl.col(name).cast(dtype) for name, dtype in RESULTS.items())


def whole_program(program: str, amount: pl.Expr) -> dict[str, pl.Expr]:
    """The items and amounts of a finding in a public file, which has no claims to point to."""
    return {"items": pl.concat_list(pl.lit(program)), "amounts": pl.concat_list(amount)}


def counted(number: float, noun: str) -> str:
    """A number with its noun, such as "1 claim" or "1,200 claims"."""
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def merge_results(frames: Iterable[pl.DataFrame], off: dict[str, str]) -> Findings:
    """Merge the tests of each kind. The strongest is worded first, and each item's dollars count once."""
    schema = pl.Schema(RESULTS | {"period": pl.Int16, "kind": pl.String})
    found = pl.concat([pl.DataFrame(schema=schema), *(frame.cast(schema) for frame in frames)])
    items = found.drop("detail").explode("items", "amounts").drop_nulls("items")
    evidence = (
        _largest_amounts(items, _FINDING)
        .group_by(_FINDING)
        .agg(
            claim_ids=pl.col("items").filter(pl.col("period").is_null()).sort(),  # only claims have no year
            amount=pl.col("amounts").sum().round(2),
        )
    )
    details = pl.col("detail").sort_by("strength", "detail", descending=True)
    fits = (details.str.len_chars() + 1).cum_sum() <= _LONGEST_DETAIL
    table = (
        found.group_by(_FINDING)
        .agg(
            detail=details.filter(fits | (pl.int_range(pl.len()) == 0)).str.join(" "),
            strength=pl.col("strength").max(),
        )
        .join(evidence, on=_FINDING, nulls_equal=True)
        .select(*_FINDING, "claim_ids", "amount", "detail", "strength")
        .sort("strength", "amount", *_FINDING, descending=[True, True, False, False, False])
    )
    who = ["provider_id", "period"]
    dollars = (
        _largest_amounts(items.filter(pl.col("strength") > 0), who)
        .group_by(who)
        .agg(amount=pl.col("amounts").sum().round(2))
        .sort(who)
    )
    return Findings(table, dollars, off)


def _largest_amounts(items: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return items.group_by(*keys, "items").agg(pl.col("amounts").max().clip(lower_bound=0))
