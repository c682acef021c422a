"""Which rows a fit trains and tests on. A process keeps the latest, so that fits share folds and bins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import RLock
from typing import NamedTuple

import numpy as np

from claimsift.core.hashing import fold_of
from claimsift.evaluate import splits
from claimsift.learn import ThinPositives
from claimsift.learn.table import Array, Table
from claimsift.study.data import components, tables

#: The papers' split, providers held apart, and the same by a hash that `score` can repeat on new files.
BY_ROW, BY_PROVIDER, BY_HASH = "rows", "providers", "hash"

_THINNING, _SPLITTING, _VALIDATING = range(3)
_building = RLock()


@dataclass(frozen=True, order=True)
class Sample:
    """One training and test set. It says nothing of the learner, so every cell meets the same ones."""

    table: str  # its digest
    split: str
    positives: int  # 0 for all
    folds: int  # 0 for a hold-out
    hold_out: float
    seed: int
    repeat: int
    fold: int
    #: Above 0, leave the test rows aside and test on this share of the training rows.
    validation_share: float = 0
    validation: int = 0
    #: Above 0, keep one column for each of this many principal components, or else project onto them.
    components: int = 0
    is_projected: bool = False


class Side(NamedTuple):
    """Training rows or test rows."""

    table: Table
    labels: Array
    periods: Array
    references: dict[str, Array]  # of the whole table
    rows: Array  # where in the whole table


def sides(folder: Path, sample: Sample) -> tuple[Side, Side]:
    """The sample's training and test rows, from the tables in `folder`."""
    with _building:
        return _sides(folder, sample)


@contextmanager
def caching() -> Iterator[None]:
    """Give back the memory of tables, folds and bins when the enclosed work ends."""
    try:
        yield
    finally:
        for kept in (_sides, _components, _splits, _rows):
            kept.cache_clear()


_rows = lru_cache(1)(tables.load)


@lru_cache(3)
def _sides(folder: Path, sample: Sample) -> tuple[Side, Side]:
    if sample.components:
        whole = replace(sample, components=0, is_projected=False)
        found = _components(folder, whole)
        reduce = found.project if sample.is_projected else found.select
        train, test = (s._replace(table=reduce(s.table, sample.components)) for s in _sides(folder, whole))
        return train, test
    rows = _rows(folder, sample.table)
    parts = _splits(folder, replace(sample, fold=0, validation_share=0, validation=0))[sample.fold]
    if sample.validation_share:
        known = parts[0]
        kept, held = splits.hold_out(
            rows.labels[known],
            sample.validation_share,
            groups=None if sample.split == BY_ROW else rows.providers[known],
            seed=[sample.seed, _VALIDATING, sample.repeat, sample.fold, sample.validation],
        )
        parts = known[kept], known[held]
    train, test = (
        Side(rows.table.take(part), rows.labels[part], rows.periods[part], rows.references, part)
        for part in parts
    )
    return train, test


@lru_cache(1)
def _components(folder: Path, sample: Sample) -> components.Components:
    return components.Components.fit(_sides(folder, sample)[0].table)


@lru_cache(1)
def _splits(folder: Path, sample: Sample) -> list[splits.Split]:
    rows = _rows(folder, sample.table)
    kept = rows.table.rows
    if sample.positives:
        kept = ThinPositives(sample.positives).indices(rows.labels, [sample.seed, _THINNING, sample.repeat])
    labels, providers, seed = (
        rows.labels[kept],
        rows.providers[kept],
        [sample.seed, _SPLITTING, sample.repeat],
    )
    groups = None if sample.split == BY_ROW else providers
    if sample.split == BY_HASH:
        places = fold_of(providers, sample.seed, sample.repeat, sample.folds)
        cuts = [(np.flatnonzero(places != n), np.flatnonzero(places == n)) for n in range(sample.folds)]
    elif sample.folds:
        cuts = splits.folds(labels, sample.folds, groups=groups, seed=seed)
    else:
        cuts = [splits.hold_out(labels, sample.hold_out, groups=groups, seed=seed)]
    return [(kept[train], kept[test]) for train, test in cuts]
