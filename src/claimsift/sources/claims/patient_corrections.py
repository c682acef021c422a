"""Handle adjustments that name a different patient than the claim that they change.

Patients are netted separately, so such an adjustment would never meet its claim.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from claimsift.sources.cache.entries import SourceRows, scan_sources
from claimsift.sources.claims.columns import STAGED, VISIT

_READ = (*VISIT, "claim_id", "original_claim_id", "status", "paid_date")


def implied_voids(sources: Sequence[SourceRows], cache: Path) -> pl.DataFrame:
    """Make a void, under the original patient, for each claim that another patient's row adjusts.

    The two must agree on the provider and the day, since claim ids need not be unique.
    """
    columns = {name: STAGED[name] for name in _READ}
    if not any({"status", "original_claim_id"} <= {*source.stored.columns} for source in sources):
        return pl.DataFrame(schema=columns | {"file": pl.Int32})
    rows = scan_sources(cache, sources, columns)
    is_change = pl.col("status").is_in(["replacement", "void", "reversal"])
    named = ["original_claim_id", "provider_id", "start_date"]
    links = rows.filter(is_change).drop_nulls("original_claim_id").collect(engine="streaming")
    originals = rows.join(links.lazy().select(claim_id="original_claim_id"), on="claim_id", how="semi")
    owners = originals.select(*VISIT, original_claim_id="claim_id").unique().collect(engine="streaming")
    is_linked = pl.col("is_linked").any().over(named)
    owners = owners.join(
        links.select(*named, "patient_id", is_linked=True).unique(), on=[*named, "patient_id"], how="left"
    )
    others = owners.filter(~is_linked, pl.len().over(named) == 1).drop("is_linked")
    first = links.drop("patient_id").sort("paid_date", "claim_id").unique(named, keep="first")
    return others.join(first, on=named).with_columns(status=pl.lit("void"))
