"""How unlikely a count of events is for an honest provider of a given size.

Counts follow a negative binomial with mean `rate * size` and variance `clumping * mean + spread * mean**2`:
events come in clumps, and honest providers differ in their rates. The fit lets a few providers come from
a long-tailed distribution instead, so that offenders do not widen the norm they are held to.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.optimize import minimize
lazy from scipy.special import betainc, gammaln

from claimsift.core.norms import Norms
from claimsift.findings.statistics.peer_groups import EVERYONE, FEWEST_PEERS, with_norm

type Floats = NDArray[np.float64]

#: A count that one honest provider in twenty reaches is no more than expected.
_ORDINARY = 1.3
#: Anyone can slip once, even where no peer did.
_LEAST_EXPECTED = 0.01
_OUTSIDERS = 0.02
_CLUMPING = (1.25, 3.0)
_SPREAD = (0.03, 2.0)
#: This many events that are never proper, at this multiple of the others' rate, need no statistics.
_MANY, _MULTIPLE = 10, 3
#: Up to this many such events are slips, and stay just under the strength from which a finding stands out.
_FEW, STRONGEST_SLIP = 3, 2.25


def count_strengths(
    tallies: pl.DataFrame, norms: Norms, name: str, *, decisive: bool = False, pool: bool = True
) -> pl.DataFrame:
    """Add `expected` and `strength` to rows of `group`, `size` and `count`, one a provider.

    With `decisive`, ten or more events at three times the others' rate are at least as strong as their count
    less twice what that rate explains, and three or fewer never stand out.
    With `pool`, a small group is held to the rate of all providers. That suits errors that no one should
    make. Without it, a small group is left out.
    """
    peers = tallies
    if decisive and tallies.height < FEWEST_PEERS:  # too few to outvote the worst of them
        peers = tallies.sort("count", "size").head(-1)
    rows = with_norm(tallies, norms.get(name, None, lambda: _fit_groups(peers)))
    rows = rows if pool else rows.filter(pl.col("group") != EVERYONE)
    count, size = (rows[column].to_numpy().astype(float) for column in ("count", "size"))
    expected = rows["rate"].to_numpy() * size
    shape, odds = _shape(
        np.maximum(expected, _LEAST_EXPECTED), rows["clumping"].to_numpy(), rows["spread"].to_numpy()
    )
    chance = betainc(np.maximum(count, 1), shape, odds / (1 + odds))
    strength = -np.log10(np.maximum(chance, 1e-300))
    strength[(count <= expected) | (strength < _ORDINARY)] = 0
    if decisive:
        others = rows["quiet_rate"].to_numpy() * size
        is_decided = (count >= _MANY) & (count >= _MULTIPLE * others)
        strength = np.where(is_decided, np.maximum(strength, count - 2 * others), strength)
        strength = np.where(count <= _FEW, np.minimum(strength, STRONGEST_SLIP), strength)
        expected = np.where(is_decided, np.minimum(expected, others), expected)
    return rows.with_columns(expected=expected, strength=strength)


def _shape(mean: Floats, clumping: Floats, spread: Floats) -> tuple[Floats, Floats]:
    odds = clumping - 1 + spread * mean
    return mean / odds, odds


def _fit_groups(tallies: pl.DataFrame) -> pl.DataFrame:
    groups = tallies.filter(pl.len().over("group") >= FEWEST_PEERS).partition_by("group", as_dict=True)
    fits = [{"group": group, **_fit(rows)} for (group,), rows in groups.items()]
    return pl.DataFrame([{"group": EVERYONE, **_fit(tallies)}, *fits]).sort("group")


def _fit(tallies: pl.DataFrame) -> dict[str, float]:
    quiet = tallies.filter(pl.col("count") < _MANY)
    quiet_rate = float(quiet["count"].sum()) / max(float(quiet["size"].sum()), 1)
    if not tallies["count"].sum():
        return {"rate": 0.0, "clumping": _CLUMPING[0], "spread": _SPREAD[0], "quiet_rate": 0.0}
    # Providers of nearly one size are fitted together, so the cost does not grow with their number.
    alike = (
        tallies.group_by("count", band=(pl.col("size").log() * 10).round())
        .agg(pl.col("size").mean(), providers=pl.len())
        .sort("count", "band")
    )
    count, size, providers = (alike[name].to_numpy().astype(float) for name in ("count", "size", "providers"))
    outsider = np.log(_OUTSIDERS * _MANY / ((count + _MANY) * (count + _MANY + 1)))

    def misfit(logs: Floats) -> float:
        rate, clumping, spread = np.exp(logs)
        shape, odds = _shape(rate * size, clumping, spread)
        ways = gammaln(count + shape) - gammaln(shape) - gammaln(count + 1)
        honest = ways + count * np.log(odds) - (count + shape) * np.log1p(odds)
        # The last terms lean toward a narrow norm until the data insist.
        return float(-providers @ np.logaddexp(honest, outsider) + 2 * clumping + 2 * spread)

    pooled = float(count @ providers / (size @ providers))
    bounds = np.log([(pooled * 1e-4, pooled * 10), _CLUMPING, _SPREAD])
    starts = [np.log([rate, 1.5, 0.2]) for rate in (pooled, np.clip(quiet_rate, pooled * 1e-3, pooled))]
    best = min((minimize(misfit, start, bounds=bounds) for start in starts), key=lambda fit: fit.fun)
    rate, clumping, spread = map(float, np.exp(best.x))
    return {"rate": rate, "clumping": clumping, "spread": spread, "quiet_rate": quiet_rate}
