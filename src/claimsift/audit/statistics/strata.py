"""Divide claims into strata by what they were paid. Every function takes the payments in rising order."""

import numpy as np

from claimsift.audit.statistics.estimates import Amounts

#: The best boundaries are chosen among this many by count of claims, and as many by dollars.
_CANDIDATES = 128


def deviation(mean: Amounts | float, mean_square: Amounts | float, error_rate: float) -> Amounts:
    """The standard deviation of overpayments, if each claim is wholly wrong at this rate and else right."""
    return np.sqrt(np.maximum(error_rate * mean_square - (error_rate * mean) ** 2, 0))


def start_of_certainty(paid: Amounts, size: int) -> int:
    """Where the claims start that are so large that each is worth a place in the sample to itself.

    They take at most half of the sample, and claims of one amount stay together.
    """
    start, totals = len(paid), paid.cumsum()
    while start:
        places = size - (len(paid) - start)
        lower = int(np.searchsorted(paid, totals[start - 1] / places))
        if lower >= start or not lower or 2 * (len(paid) - lower) > size:
            break
        start = lower
    return start


def boundaries(paid: Amounts, strata: int, error_rate: float) -> list[int]:
    """The positions, from 0 to the end, that bound the strata with the least sampling error.

    Claims of one amount stay together, so there are fewer strata if there are too few amounts.
    """
    sums, squares = (np.concatenate([[0], values.cumsum()]) for values in (paid, paid**2))
    cuts = np.flatnonzero(np.diff(paid, prepend=0))
    if len(cuts) > 2 * _CANDIDATES:
        shares = np.arange(_CANDIDATES) / _CANDIDATES
        places = np.concatenate([shares * len(paid), np.searchsorted(sums[1:], shares * sums[-1])])
        cuts = np.unique(cuts[np.searchsorted(cuts, places, side="right") - 1])
    cuts = np.append(cuts, len(paid))
    claims, total, square = (
        values[None, :] - values[:, None] for values in (cuts, sums[cuts], squares[cuts])
    )
    # With the best allocation, the standard error grows with the sum over strata of claims times deviation.
    counted = np.maximum(claims, 1)
    cost = np.where(claims > 0, claims * deviation(total / counted, square / counted, error_rate), np.inf)
    least, steps = cost[0], []
    for _ in range(min(strata, len(cuts) - 1) - 1):
        extended = least[:, None] + cost
        least = extended.min(axis=0)
        steps.append(extended.argmin(axis=0))
    chosen = [len(cuts) - 1]
    for step in reversed(steps):
        chosen.append(step[chosen[-1]])
    return [0, *map(int, cuts[chosen[::-1]])]
