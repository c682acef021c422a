"""Name the drugs that a finding about fills concerns."""

import polars as pl

_NAMED = 2


def commonest_drugs(fills: pl.DataFrame) -> pl.DataFrame:
    """For each provider, the `drugs` with most fills, as text. A drug without a name goes by its code."""
    counts = fills.group_by("provider_id", drug=pl.coalesce("drug_name", "NDC " + pl.col("code"))).len()
    more = pl.when(pl.len() > _NAMED).then(pl.lit(" and others")).otherwise(pl.lit(""))
    return (
        counts.sort("len", "drug", descending=[True, False])
        .group_by("provider_id")
        .agg(drugs=pl.col("drug").head(_NAMED).str.join(", ") + more)
    )
