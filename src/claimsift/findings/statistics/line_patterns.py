"""The steps that every search for a pattern in lines shares: add up, then fetch the lines behind it."""

from collections.abc import Callable
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.table import NO_RESULTS, Row, with_details

PATIENTS = pl.col("patient_id").hash().n_unique()


def add_up(scope: Scope, tallies: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Sum the batches' tallies by provider, `names` and facility, and add a `key` and `peer_group`."""
    sums = tallies.group_by("provider_id", "in_facility", *names).sum()
    key = pl.concat_str(
        *names, pl.when("in_facility").then(pl.lit("facility")), separator=" ", ignore_nulls=True
    )
    return sums.with_columns(key=key).join(scope.groups, on="provider_id", how="left")


def strongest(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Each provider's strongest row for each value of `names`."""
    return rows.sort("strength", "key").unique(["provider_id", *names], keep="last")


def with_lines(
    listed: pl.DataFrame, pick: Callable[[pl.DataFrame, Batch], pl.DataFrame], describe: Callable[[Row], str]
) -> Search:
    """Word the listed rows, and fetch their evidence with `pick(listed, batch)`.

    Where `listed` has a provider's `net` dollars for a key, and `pick` keeps the key, the amounts are scaled
    down to them. Its ordinary lines then offset its high ones.
    """
    if listed.is_empty():
        return NO_RESULTS
    providers = listed["provider_id"].to_list()
    (lines,) = yield Scan([partial(pick, listed)], by="patient_id", providers=providers)
    if "net" in listed.columns:
        cell, amount = ["provider_id", "key"], pl.col("amount")
        scale = (pl.col("net") / amount.sum().over(cell)).fill_nan(0).clip(0, 1)
        lines = lines.join(listed.select(*cell, "net"), on=cell).with_columns(amount * scale)
    return with_details(listed.join(lines, on="provider_id", how="semi"), describe, lines)
