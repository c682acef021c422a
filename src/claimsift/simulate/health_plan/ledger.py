"""Price a region's lines, and turn them into a ledger with denials, voids and corrections."""

import numpy as np
import polars as pl

from claimsift.simulate.health_plan.care import VISIT
from claimsift.simulate.health_plan.region import Region

_VOIDED = 0.005
_SIGNED = ("units", "charged", "allowed", "paid")


def adjudicate(region: Region) -> pl.DataFrame:
    """Return rows that add up to what was finally paid, in cents, with claims numbered from 0 as paid.

    A corrected claim was first priced too low. It is reversed (frequency 8) and replaced (7) on one day.
    """
    random = region.random
    lines = region.lines.sort(*VISIT, "submission", maintain_order=True)
    lines = lines.with_columns(claim=pl.struct(*VISIT, "submission").rle_id().cast(pl.Int64))
    claim, biller = lines["claim"].to_numpy(), lines["biller"].to_numpy()
    count, terms = claim.max(initial=0) + 1, region.billers.select("contract", "markup", "denials")[biller]
    fate = random.random(count)[claim]
    is_corrected = fate < region.habits.corrections[biller]
    is_voided = fate > 1 - _VOIDED
    # A denial takes a whole claim or its last line, so that no add-on is paid without its primary.
    is_last = np.diff(claim, append=-1) != 0
    is_denied = (random.random(count)[claim] < terms["denials"].to_numpy()) & ~is_corrected & ~is_voided
    is_denied &= is_last | (random.random(count) < 0.4)[claim]
    fee = pl.col("price") * pl.col("units") * 100
    allowed = fee * terms["contract"] * pl.Series(~is_denied)
    lines = lines.with_columns(
        line=np.arange(len(claim)) - np.searchsorted(claim, claim) + 1,
        status=pl.Series(["PAID", "DENIED"]).gather(is_denied.astype(np.int64)),
        charged=fee * terms["contract"] * terms["markup"],
        allowed=allowed,
        paid=allowed * region.members["share"].gather(lines["patient"]),
        paid_day=pl.col("day") + 30 * pl.col("submission") + pl.Series(random.poisson(18, count)[claim]),
        changed_after=random.integers(7, 60, count)[claim],
    )
    first = lines.with_columns(
        pl.col("allowed", "paid") * pl.Series(np.where(is_corrected, 0.85, 1)), frequency=1
    )
    later = pl.col("paid_day") + pl.col("changed_after")
    reversals = first.filter(is_corrected | is_voided).with_columns(-pl.col(_SIGNED), later, frequency=8)
    replacements = lines.filter(is_corrected).with_columns(later, frequency=7)
    rows = pl.concat([first, reversals, replacements]).sort("paid_day", "claim", maintain_order=True)
    rows = rows.with_columns(
        pl.col(_SIGNED).round().cast(pl.Int64), number=pl.struct("claim", "frequency").rle_id().cast(pl.Int64)
    )
    return rows.with_columns(
        original=pl.when(pl.col("frequency") != 1).then(pl.col("number").min().over("claim"))
    )
