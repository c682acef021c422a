"""A replacement may correct the patient, and then the claim that it replaces is in another patient's rows."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Share
from claimsift.sources.claims.columns import STAGED, VISIT

_READ = (*VISIT, "claim_id", "original_claim_id", "status", "paid_date")


def implied_voids(shares: Sequence[Share], cache: Path) -> pl.DataFrame:
    """A void, under its own patient, for each claim that a row for another patient replaces or takes back.

    The two must agree on the provider and the day, since claim ids need not be unique.
    """
    columns = {name: STAGED[name] for name in _READ}
    if not any({"status", "original_claim_id"} <= {*share.stored.columns} for share in shares):
        return pl.DataFrame(schema=columns | {"file": pl.Int32})
    rows = pl.concat(
        store.scan(cache, [share.stored], columns).with_columns(file=pl.lit(number, pl.Int32))
        for number, share in enumerate(shares)
    )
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
