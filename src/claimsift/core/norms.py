"""Norms: small tables of what is usual among peers, which `run` fits and `score` reuses."""

import hashlib
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Self

import polars as pl

_NO_PERIOD = "all"


class Norms:
    """Named tables for each period, fitted on first use. They hold aggregates, never patients' rows."""

    _suffix = ""

    def __init__(self) -> None:
        self._fitted: dict[tuple[str, int | None], pl.DataFrame] = {}
        self._saved: dict[str, dict[int | None, pl.DataFrame]] = {}

    @property
    def are_saved(self) -> bool:
        """Whether these are a loaded model's norms, and not ones that are being fitted."""
        return bool(self._saved)

    def get(self, name: str, period: int | None, fit: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """The table called `name`. A loaded model's table is never refitted; `fit` makes any other."""
        name += self._suffix
        if saved := self._saved.get(name):
            earlier = [year for year in saved if (year or 0) <= (period or 0)]
            return saved[max(earlier, key=_year) if earlier else min(saved, key=_year)]
        if (name, period) not in self._fitted:
            self._fitted[name, period] = fit()
        return self._fitted[name, period]

    def under(self, variant: str) -> Self:
        """The same store, in which tables of this variant are kept apart from those of any other."""
        norms = copy(self)
        if variant:
            norms._suffix = f"-{hashlib.sha256(variant.encode()).hexdigest()[:12]}"
        return norms

    def save(self, folder: Path) -> None:
        """Write one Parquet file for each table and period."""
        folder.mkdir(parents=True)
        saved = {(name, year): table for name, years in self._saved.items() for year, table in years.items()}
        for (name, period), table in (saved | self._fitted).items():
            table.write_parquet(folder / f"{name}.{period or _NO_PERIOD}.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read saved tables. A period that has none takes those of the nearest period before it."""
        norms = cls()
        for path in sorted(folder.glob("*.parquet")):
            name, _, period = path.stem.rpartition(".")
            table = pl.read_parquet(path, glob=False)
            norms._saved.setdefault(name, {})[None if period == _NO_PERIOD else int(period)] = table
        return norms


def _year(period: int | None) -> int:
    return period or 0
