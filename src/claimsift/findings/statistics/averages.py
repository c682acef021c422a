"""How far a provider's average lies above its peers', given its own volume and the peers' own spread."""

import numpy as np
import polars as pl
lazy from scipy.special import stdtr, stdtrit

from claimsift.core.norms import Norms
from claimsift.findings.statistics.peer_groups import FEWEST_PEERS

# Honest providers have a longer tail than the normal curve's, so chances come from Student's t.
_DEGREES = 12
_UPPER = 0.9


def average_strengths(
    rows: pl.DataFrame,
    norms: Norms,
    name: str,
    period: int | None = None,
    *,
    least_spread: float,
) -> pl.DataFrame:
    """Add `centre`, `peers` and `strength` to rows of `group`, `value` and `noise`, its sampling variance.

    Small groups are left out.
    """
    compared = rows.join(norms.get(name, period, lambda: _fit(rows, least_spread)), on="group")
    distance = (pl.col("value") - pl.col("centre")) / (pl.col("variance") + pl.col("noise")).sqrt()
    scores = compared.select(distance).to_series().to_numpy()
    strength = -np.log10(np.maximum(stdtr(_DEGREES, -scores), 1e-300))
    return compared.with_columns(strength=np.where(scores > 0, strength, 0.0))


def _fit(rows: pl.DataFrame, least_spread: float) -> pl.DataFrame:
    """The least variance between peers that puts nine in ten of them under the curve's 90th percentile.

    A quantile of the upper side follows skew, and offenders cannot move it while they are under a tenth.
    Only the better measured half is asked, since small providers show little but noise.
    """
    value, noise = pl.col("value"), pl.col("noise")
    needed = ((value - value.median()).clip(lower_bound=0) / float(stdtrit(_DEGREES, _UPPER))) ** 2 - noise
    variance = needed.filter(noise <= noise.median()).quantile(_UPPER, "lower")
    return (
        rows.group_by("group")
        .agg(centre=value.median(), variance=variance.clip(lower_bound=least_spread**2), peers=pl.len())
        .filter(pl.col("peers") >= FEWEST_PEERS)
        .sort("group")
    )
