"""The input as every later stage sees it: canonical tables, read lazily from the cache."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import TypeAdapter, ValidationError

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.programs import PROGRAMS, Program
from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.store import By, Part, Stored
from claimsift.sources.layouts import BUILT_IN
from claimsift.sources.patients_as_of import ANNUAL, ONSETS, without_hindsight
from claimsift.sources.records import REJECTED, SourceFile

PART_ROWS = 3_000_000
PART_CLAIMS = 1_000_000
#: A few claims that start after a silence of this many days are taken to have a mistyped date.
_LONGEST_SILENCE, _MOST_STRAYS = 90, 0.01
CLAIM_TABLES = ("claims", "claim_lines")
#: The date by which a window cuts each table. Lines have their claim's, so that no claim is cut in two.
_WINDOW_DATES = {
    **dict.fromkeys((*CLAIM_TABLES, "denied_lines"), "start_date"),
    "prescriptions": "fill_date",
}


@dataclass(frozen=True)
class Dataset:
    """Holds only paths and small values, so it is cheap to copy and to send to a worker."""

    cache: Path
    stored: tuple[Stored, ...]
    files: tuple[SourceFile, ...] = ()
    notes: tuple[str, ...] = ()
    is_simulated: bool = False
    since: date | None = None
    until: date | None = None
    passed_over: tuple[SourceFile, ...] = ()
    mapping: str = ""  # the text that was checked and used, whatever has become of its file
    #: Copies of some tables in order of provider, from which a share of the providers is read.
    by_provider: tuple[Stored, ...] = ()

    @property
    def is_claims(self) -> bool:
        """Whether the billing is claims rather than public files."""
        return self.has("claims")

    @property
    def periods(self) -> list[int | None]:
        """The years of the public files in order, or `[None]` for claims."""
        if self.is_claims:
            return [None]
        return [*sorted({table.period for table in self.stored if table.period is not None})]

    @property
    def rejected(self) -> pl.DataFrame:
        """The rows that were skipped because they could not be read."""
        return store.scan(self.cache, self._find("rejected"), REJECTED).sort("file", "line").collect()

    @property
    def history(self) -> Self:
        """The same dataset with the claims from before `since` too."""
        return replace(self, since=None)

    def last_day(self) -> date | None:
        """The day on which the last claim starts, not counting a few that start long after all others."""
        return last_day(self.scan("claims").group_by("start_date").len().collect(engine="streaming"))

    def window(self, since: date | None = None, until: date | None = None) -> Self:
        """The same dataset with another window of claims."""
        return replace(self, since=since, until=until)

    def only(self, periods: Iterable[int | None]) -> Self:
        """The same dataset with only these years of billing."""
        kept = {None, *periods}
        return replace(self, stored=tuple(table for table in self.stored if table.period in kept))

    def has(self, table: str, period: int | None = None) -> bool:
        """Whether the table has rows in `period`, or in any period if none is given."""
        return any(found.rows for found in self._find(table, period))

    def programs(self, period: int | None = None) -> list[Program]:
        """The public programs that have a summary or lines in `period`, or in any period."""
        return [
            program
            for program in PROGRAMS.values()
            if self.has(program.totals, period) or self.has(program.lines, period)
        ]

    def columns(self, table: str, period: int | None = None) -> frozenset[str]:
        """The canonical columns that the files gave, less those that a window hides."""
        given = {column for found in self._find(table, period) for column in found.columns}
        hidden = ANNUAL if table == "patients" and (self.since or self.until) else frozenset()
        return frozenset(given & TABLES[table].keys()) - hidden

    def source_name(self, table: str, column: str, period: int | None = None) -> str | None:
        """The header that these files' publisher gives a canonical column, whether or not they have it."""
        kind = "claims" if table in CLAIM_TABLES else table
        titles = {file.layout for file in self.files if period is None or file.year in (None, period)}
        layouts = (layout for layout in BUILT_IN if layout.table == kind and layout.title in titles)
        return next(filter(None, (layout.header_of(column) for layout in layouts)), None)

    def parts(self, period: int | None, by: By = "provider_id") -> list[Part]:
        """Disjoint shares of the period, each small enough to work on in memory."""
        if self.is_claims:
            claims, lines, fills = (
                sum(found.rows for found in self._find(table)) for table in (*CLAIM_TABLES, "prescriptions")
            )
            return store.divide(
                period, max(claims, (lines + fills) * PART_CLAIMS // PART_ROWS), PART_CLAIMS, by
            )
        rows = sum(table.rows for table in self.stored if table.period == period)
        return store.divide(period, rows, PART_ROWS, by)

    def files_of(self, part: Part) -> list[Path]:
        """The files that can hold the part's rows in any table, which is what a worker must be sent."""
        tables = (table for table in self._read_for(part).stored if table.table != "rejected")
        of_period = (table for table in tables if part.period is None or table.period in (None, part.period))
        return [
            self.cache / chunk.path for table in of_period for chunk in table.chunks if chunk.may_hold(part)
        ]

    def scan(self, table: str, part: Part | None = None, *, period: int | None = None) -> pl.LazyFrame:
        """Every canonical column of the table. A table without the part's identifier comes whole."""
        found = self._read_for(part)._find(table, part.period) if part else self._find(table, period)
        columns = TABLES[table]
        if table not in (*_WINDOW_DATES, "patients") or not (self.since or self.until):
            return store.scan(self.cache, found, columns, part)
        if table == "patients":
            rows = store.scan(self.cache, found, columns | ONSETS, part)
            return without_hindsight(rows, self.until or date.max)
        day = _WINDOW_DATES[table]
        rows = store.scan(self.cache, found, columns | {day: pl.Date}, part)
        inside = pl.col(day).is_between(self.since or date.min, self.until or date.max)
        return rows.filter(inside).select(*columns)

    def rows_of(self, table: str, provider_id: str, columns: Iterable[str] = ("*",)) -> pl.DataFrame:
        """One provider's rows in every period, read from the few files that can hold them."""
        part = Part(None, store.share_of(pl.Series([provider_id])).item() % store.BUCKETS, store.BUCKETS)
        return self.scan(table, part).filter(pl.col("provider_id") == provider_id).select(columns).collect()

    def save(self, path: Path) -> None:
        """Describe the dataset in a JSON file. In a results folder, that keeps its tables in the cache."""
        local_path(path, "A saved dataset").write_bytes(
            TypeAdapter(Dataset).dump_json(replace(self, cache=Path()))
        )

    @classmethod
    def open(cls, path: Path, cache: Path) -> Self:
        """Reopen a saved dataset on its cache, wherever that now is. The input files are not needed."""
        path, cache = local_path(path, "A saved dataset"), local_path(cache, "The cache")
        try:
            dataset = replace(TypeAdapter(cls).validate_json(path.read_bytes()), cache=cache.resolve())
        except (OSError, ValidationError) as error:
            raise InputError(f"{path} is missing or damaged. Run claimsift on the files again.") from error
        dataset.check_cache()
        return dataset

    def check_cache(self, files_a_table: int | None = None) -> None:
        """Refuse a cache that has lost or damaged rows, looking at all files or at each table's first few."""
        tables = (*self.stored, *self.by_provider)
        chunks = (chunk for table in tables for chunk in table.chunks[:files_a_table])
        if not all(store.is_whole(self.cache / chunk.path) for chunk in chunks):
            raise InputError(
                f"{self.cache} no longer holds the billing rows. Run claimsift on the files again."
            )

    def _read_for(self, part: Part) -> Self:
        """The dataset with the copies from which this part is best read."""
        if not self.by_provider or part.by != "provider_id":
            return self
        copies = {table.table: table for table in self.by_provider}
        return replace(self, stored=tuple(copies.get(table.table, table) for table in self.stored))

    def _find(self, table: str, period: int | None = None) -> list[Stored]:
        return [
            found
            for found in self.stored
            if found.table == table and (period is None or found.period in (None, period))
        ]


def last_day(days: pl.DataFrame) -> date | None:
    """The last `start_date` but for strays, given how many claims start on each as `len`."""
    days = days.group_by("start_date").agg(pl.sum("len")).sort("start_date")
    claims, day = pl.col("len"), pl.col("start_date")
    is_before_silence = (day.shift(-1) - day).dt.total_days() > _LONGEST_SILENCE
    few = (claims.sum() * _MOST_STRAYS).clip(lower_bound=(claims.sum() // 20).clip(upper_bound=2))
    ends = days.filter(is_before_silence.fill_null(True), claims.sum() - claims.cum_sum() <= few)
    return next(iter(ends["start_date"]), None)
