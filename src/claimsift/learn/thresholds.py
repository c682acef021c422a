"""Rules that turn scores into a cut-off. A row is flagged when its score is at or above the cut-off."""

import numpy as np
from numpy.typing import ArrayLike

from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import Array, Ranked


def g_mean(y: ArrayLike, scores: ArrayLike, step: float | None = None) -> float:
    """Return the lowest cut-off with the best G-mean among those where TPR is at least TNR.

    This is Algorithm 1 of Johnson and Khoshgoftaar (2019).

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.
    step : float or None, default=None
        Try 0, step, 2 x step and so on, as published, in place of the scores themselves. A step above the
        base rate can flag every row.

    Examples
    --------
    >>> g_mean([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5])
    0.3
    """
    ranked = Ranked(y, scores)
    candidates: Array
    if step is None:
        # The rule may stop between two positives, so any score can be the best.
        candidates = np.sort(np.append(ranked.negatives, ranked.positives), kind="stable")
    elif 1e-7 <= step <= 1:
        candidates = np.arange(int(1 / step) + 1, dtype=np.float64) * step
    else:
        raise InputError(f"The step is {step}. Give one from 1e-7 to 1, or none for an exact search.")
    counts = ranked.at(candidates)
    # TPR only falls and TNR only rises, so this mask is the paper's early stop.
    return _best(candidates, np.where(counts.tpr >= counts.tnr, counts.g_mean, -1))


def tpr_tnr(y: ArrayLike, scores: ArrayLike) -> float:
    """Return the cut-off with the highest TPR x (1 - FPR).

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.

    Examples
    --------
    >>> tpr_tnr([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5])
    0.3
    """
    ranked = Ranked(y, scores)
    counts = ranked.at(ranked.positives)
    return _best(ranked.positives, counts.tp * counts.tn)


def f1(y: ArrayLike, scores: ArrayLike) -> float:
    """Return the cut-off with the highest F1.

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.

    Examples
    --------
    >>> f1([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5])
    0.3
    """
    ranked = Ranked(y, scores)
    return _best(ranked.positives, ranked.at(ranked.positives).f1)


def least_cost(y: ArrayLike, scores: ArrayLike, *, investigation: float, miss: float) -> float:
    """Return the cut-off that costs least when every flag is investigated, or one above all if none pays.

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.
    investigation, miss : float
        The cost of each flagged row, and of each positive that is not flagged.

    Examples
    --------
    >>> least_cost([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5], investigation=2, miss=3)
    0.5
    """
    if not (0 <= investigation < np.inf and 0 <= miss < np.inf):
        raise InputError(f"Costs must be finite and not negative, not {investigation} and {miss}.")
    ranked = Ranked(y, scores)
    # The candidates descend, so that of two equal costs the one with fewer flags wins.
    candidates = np.append(_above(max(ranked.positives[-1], ranked.negatives[-1])), ranked.positives[::-1])
    counts = ranked.at(candidates)
    return _best(candidates, -(investigation * (counts.tp + counts.fp) + miss * counts.fn))


def top_k(scores: ArrayLike, k: int) -> float:
    """Return the cut-off that flags the highest scores.

    Parameters
    ----------
    scores : array-like
        Each row's score.
    k : int
        How many rows to flag. Fewer are flagged where a tie would pass it.

    Examples
    --------
    >>> top_k([0.1, 0.2, 0.3, 0.4, 0.5], 2)
    0.4
    """
    given = np.asarray(scores, np.float64)
    if k < 0 or given.ndim != 1 or not len(given) or not np.isfinite(given).all():
        raise InputError("Give one column of finite scores, and a k of 0 or more.")
    if k >= len(given):
        return float(given.min())
    first_out = np.partition(given, -k - 1)[-k - 1]
    flagged = given[given > first_out]
    return float(flagged.min()) if len(flagged) else _above(first_out)


def interval(y: ArrayLike, scores: ArrayLike, least_g_mean: float = 0.7) -> tuple[float, float] | None:
    """Return the lowest and highest score that give a good G-mean as a cut-off, or None if none does.

    Parameters
    ----------
    y, scores : array-like
        Each row's label, 0 or 1, and its score.
    least_g_mean : float, default=0.7
        The G-mean to exceed.

    Examples
    --------
    >>> interval([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5])
    (0.3, 0.5)
    """
    ranked = Ranked(y, scores)
    candidates = np.append(ranked.negatives, ranked.positives)
    good = candidates[ranked.at(candidates).g_mean > least_g_mean]
    return (float(good.min()), float(good.max())) if len(good) else None


def _best(candidates: Array, merit: Array) -> float:
    return float(candidates[merit.argmax()])


def _above(score: float) -> float:
    """A cut-off above a score, even when compared in float32."""
    return float(np.nextafter(np.float32(score), np.float32(np.inf)))
