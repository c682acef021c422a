"""Which providers a rule compares a provider with."""

import polars as pl

from claimsift.findings.batch import Batch

#: The peer group of providers whose own group is too small, or new.
EVERYONE = "*"
FEWEST_PEERS = 30
#: What makes two claims' providers alike within a setting: the peer group if they have codes to choose it by.
LIKE_PROVIDERS = (
    pl.when(pl.col("line_count").is_not_null())
    .then(pl.col("peer_group").fill_null(""))
    .otherwise("specialty")
)


def count_claims(batch: Batch) -> pl.DataFrame:
    """The number of `claims` by provider, setting, specialty and whether they have coded lines."""
    has_lines = pl.col("line_count").is_not_null()
    return batch.claims.group_by("provider_id", "setting", specialty=LIKE_PROVIDERS, has_lines=has_lines).len(
        "claims"
    )


def peer_groups(counts: pl.DataFrame) -> pl.DataFrame:
    """Each provider's `group`, from `count_claims`: the setting and specialty of most of its claims."""
    return (
        counts.group_by("provider_id", group=pl.format("{}/{}", "setting", "specialty"))
        .agg(pl.sum("claims"))
        .sort("claims", "group")
        .group_by("provider_id")
        .agg(pl.last("group"))
    )


def with_norm(rows: pl.DataFrame, norm: pl.DataFrame) -> pl.DataFrame:
    """Join each row to its `group` in `norm`, or else to `EVERYONE`. Rows with neither are dropped."""
    is_known = pl.col("group").is_in(norm["group"].implode())
    return rows.with_columns(pl.when(is_known).then("group").otherwise(pl.lit(EVERYONE))).join(
        norm, on="group"
    )
