"""The share of a frame's claims that were overpaid, with its limits."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import scipy  # It loads its modules on first use, which lets the workbench start sooner.

from claimsift.audit.statistics.estimates import Sampled, project

LEVEL = 0.9


class ErrorRate(NamedTuple):
    """Shares of the frame's claims. The limits are two-sided."""

    rate: float
    lower: float
    upper: float


def error_rate(strata: Sequence[Sampled], level: float = LEVEL) -> ErrorRate:
    """The rate, weighted by stratum. Its limits are exact unless several strata were sampled in part."""
    marked = [Sampled(claims, (overpaid > 0).astype(float)) for claims, overpaid in strata]
    partial = [stratum for stratum in marked if len(stratum.overpaid) < stratum.claims]
    known = sum(stratum.total for stratum in marked if len(stratum.overpaid) == stratum.claims)
    lower, upper = _limits(partial, level) if partial else (0, 0)
    claims = sum(stratum.claims for stratum in strata)
    return ErrorRate(project(marked).estimate / claims, (known + lower) / claims, (known + upper) / claims)


def exact_limits(errors: int, size: int, claims: int, level: float) -> tuple[int, int]:
    """The fewest and most errors among `claims` that fit a simple sample, by the hypergeometric law."""
    tail, totals, law = (1 - level) / 2, range(claims + 1), scipy.stats.hypergeom
    fewest = bisect_left(totals, True, key=lambda total: law.sf(errors - 1, claims, total, size) > tail)
    too_many = bisect_left(totals, True, key=lambda total: law.cdf(errors, claims, total, size) <= tail)
    return fewest, too_many - 1


def _limits(strata: Sequence[Sampled], level: float) -> tuple[float, float]:
    """Limits on the number of errors. For several strata they are Clopper-Pearson's at an effective size."""
    if len(strata) == 1:
        ((claims, marks),) = strata
        return exact_limits(int(marks.sum()), len(marks), claims, level)
    claims, projection = sum(stratum.claims for stratum in strata), project(strata)
    rate, tail = projection.estimate / claims, (1 - level) / 2
    # The size that the weights imply still holds where a sample shows no spread at all.
    size = claims**2 / sum(stratum.claims**2 / len(stratum.overpaid) for stratum in strata)
    if projection.standard_error:
        size = min(size, rate * (1 - rate) * (claims / projection.standard_error) ** 2)
    errors = rate * size
    lower = scipy.stats.beta.ppf(tail, errors, size - errors + 1) if rate > 0 else 0
    upper = scipy.stats.beta.isf(tail, errors + 1, size - errors) if rate < 1 else 1
    return claims * float(lower), claims * float(upper)
