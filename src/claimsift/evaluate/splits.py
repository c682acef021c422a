"""Stratified splits by row, by provider and by time. Each split is the training rows and the test rows."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import Array, as_labels

type Split = tuple[Array, Array]


def folds(y: ArrayLike, count: int = 5, *, groups: ArrayLike | None = None, seed: Any = 0) -> list[Split]:
    """Return cross-validation folds with the positives spread evenly, ready for scikit-learn's `cv=`.

    Parameters
    ----------
    y : array-like
        Each row's label, 0 or 1.
    count : int, default=5
        The number of folds.
    groups : array-like or None, default=None
        A group, such as a provider, for each row. A group's rows stay together, whatever their order.
    seed : int, default=0
        The seed of the shuffle.

    Examples
    --------
    >>> y = np.array([0] * 8 + [1] * 2)
    >>> [y[test].tolist() for train, test in folds(y, 2)]
    [[0, 0, 0, 0, 1], [0, 0, 0, 0, 1]]
    """
    if count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {count}.")
    units, strata = _strata(y, groups, seed, count, f"{count} folds")
    places = np.empty(sum(map(len, strata)), np.int32)
    # Dealing on from one class to the next keeps the folds' sizes even too.
    places[np.concatenate(strata)] = np.arange(len(places), dtype=np.int32) % count
    of_row = places if units is None else places[units]
    return [_split(of_row == fold) for fold in range(count)]


def hold_out(y: ArrayLike, share: float = 0.2, *, groups: ArrayLike | None = None, seed: Any = 0) -> Split:
    """Hold out a share of each class, and return the training and test rows. Both get both classes.

    Parameters
    ----------
    y : array-like
        Each row's label, 0 or 1.
    share : float, default=0.2
        The share of rows, or of groups, to hold out.
    groups : array-like or None, default=None
        A group, such as a provider, for each row. A group's rows stay together, whatever their order.
    seed : int, default=0
        The seed of the shuffle.

    Examples
    --------
    >>> y = np.array([0] * 10 + [1] * 5)
    >>> train, test = hold_out(y, 0.2)
    >>> y[test].tolist()
    [0, 0, 1]
    """
    if not 0 < share < 1:
        raise InputError(f"The share to hold out must lie between 0 and 1, not {share}.")
    units, strata = _strata(y, groups, seed, 2, "a hold-out")
    held = np.zeros(sum(map(len, strata)), bool)
    for members in strata:
        size = min(max(round(len(members) * share), 1), len(members) - 1)
        # Evenly spaced picks, since positive groups are in order of their number of positives.
        held[members[((np.arange(size) + 0.5) * len(members) / size).astype(int)]] = True
    return _split(held if units is None else held[units])


def forward(y: ArrayLike, periods: ArrayLike, *, gap: int = 0) -> list[Split]:
    """Return a split for each period, which tests on that period and trains on those before it.

    A period is left out when it, or its past, lacks one of the classes.

    Parameters
    ----------
    y : array-like
        Each row's label, 0 or 1.
    periods : array-like
        Each row's period, such as its year.
    gap : int, default=0
        How many periods just before the test period to leave out of training.

    Examples
    --------
    >>> forward([0, 1, 0, 1], [2020, 2020, 2021, 2021])
    [(array([0, 1]), array([2, 3]))]
    """
    labels = as_labels(y)
    steps = _numbered(periods, len(labels), "period")
    if gap < 0:
        raise InputError(f"The gap is {gap}, which would train on the future. Give 0 or more.")
    splits = [
        (np.flatnonzero(steps < step - gap), np.flatnonzero(steps == step)) for step in range(steps.max() + 1)
    ]
    usable = [split for split in splits if all(0 < labels[rows].sum() < len(rows) for rows in split)]
    if not usable:
        raise InputError("No period has both classes in it and before it. Add periods, or split by provider.")
    return usable


def _split(is_test: Array) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _numbered(values: Any, rows: int, what: str) -> Array:
    """Each value's place among the sorted distinct values."""
    column = pl.Series(values, nan_to_null=True)
    if len(column) != rows or column.null_count():
        raise InputError(f"Give a {what} for each of the {rows} rows, with none missing.")
    return (column.rank("dense").cast(pl.Int64) - 1).to_numpy()


def _strata(
    y: ArrayLike, groups: ArrayLike | None, seed: Any, least: int, purpose: str
) -> tuple[Array | None, list[Array]]:
    """Each row's group, if there are groups, and the shuffled positive and negative rows or groups."""
    labels, random = as_labels(y), np.random.default_rng(seed)
    units = None if groups is None else _numbered(groups, len(labels), "group")
    positives = labels.view(np.int8) if units is None else np.bincount(units, labels).astype(np.int64)
    strata = [random.permutation(np.flatnonzero(member)) for member in (positives > 0, positives == 0)]
    for name, members in zip(("positive", "negative"), strata, strict=True):
        if len(members) < least:
            raise InputError(
                f"Too few {name} {'rows' if units is None else 'groups'} for {purpose}: there are "
                f"{len(members)}, and at least {least} are needed. Use fewer folds, or add labelled data."
            )
    strata[0] = strata[0][np.argsort(-positives[strata[0]], kind="stable")]
    return units, strata
