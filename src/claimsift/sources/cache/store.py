"""Store tables as Parquet files, split by a hash of the provider or patient once they are large."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from claimsift.core import workers
from claimsift.core.hashing import stable_hash
from claimsift.core.tables import Columns

By = Literal["provider_id", "patient_id"]

#: Ids are hashed into 256 shares, which are stored in a column. Files are split by share into 16 buckets.
SHARES = 256
BUCKETS = 16
SHARE_COLUMNS: dict[By, str] = {"provider_id": "provider_share", "patient_id": "patient_share"}

SPLIT_ROWS = 250_000
BUFFER_ROWS = 600_000
#: What identifies a public row within a year, and a stored hash of it that makes repeats cheap to find.
KEY = ("provider_id", "code", "variant", "clinician", "month")
KEY_HASH = "key_hash"


@dataclass(frozen=True)
class Part:
    """One of `count` disjoint subsets of a period's providers or patients, chosen by a hash of their ids."""

    period: int | None
    index: int = 0
    count: int = 1
    by: By = "provider_id"


@dataclass(frozen=True)
class Chunk:
    """One Parquet file of a table. `buckets` says which providers or patients it can hold."""

    path: str  # relative to the cache
    rows: int
    buckets: tuple[tuple[By, int], ...] = ()

    def may_hold(self, part: Part) -> bool:
        """Whether the file can hold rows of `part`."""
        bucket = dict(self.buckets).get(part.by)
        return bucket is None or (bucket - part.index) % min(part.count, BUCKETS) == 0


@dataclass(frozen=True)
class Stored:
    """The Parquet files that hold one table for one period."""

    table: str
    period: int | None
    columns: tuple[str, ...]  # those that the input gave
    chunks: tuple[Chunk, ...]

    @property
    def rows(self) -> int:
        """How many rows it holds."""
        return sum(chunk.rows for chunk in self.chunks)


def share_of(ids: pl.Series) -> pl.Series:
    """Hash each id into one of the SHARES. A run of equal ids, which is common, is hashed once."""
    runs = ids.rle().struct.unnest()
    shares = (stable_hash(runs["value"]) % np.uint64(SHARES)).astype(np.uint8)
    return pl.Series(np.repeat(shares, runs["len"].to_numpy()))


def divide(period: int | None, rows: int, limit: int, by: By) -> list[Part]:
    """Split `rows` into parts of at most about `limit`. Their number is a power of two, like BUCKETS."""
    count = 1
    while rows > count * limit and count < SHARES:
        count *= 2
    return [Part(period, index, count, by) for index in range(count)]


def scan(
    cache: Path,
    stored: Iterable[Stored],
    columns: Columns,
    part: Part | None = None,
    position_as: str | None = None,
) -> pl.LazyFrame:
    """Scan the given columns, null where a file lacks them. Only files that may hold `part` are opened.

    `position_as` names a further column, with the position in `stored` of each row's table.
    """
    if part and (part.count == 1 or part.by not in columns):
        part = None
    held = [(at, chunk) for at, table in enumerate(stored) for chunk in table.chunks]
    held = [(at, chunk) for at, chunk in held if not part or chunk.may_hold(part)]
    chunks, added = [chunk for _, chunk in held], {position_as: pl.Int32} if position_as else {}
    if not chunks:
        return pl.LazyFrame(schema={**columns, **added})
    rows = pl.scan_parquet(
        [workers.readable(cache / chunk.path) for chunk in chunks],
        schema={**columns, **dict.fromkeys(SHARE_COLUMNS.values(), pl.UInt8)},
        missing_columns="insert",
        extra_columns="ignore",
        hive_partitioning=False,
        glob=False,
        row_index_name=position_as,
    )
    if position_as:
        # One scan of many small files is ten times as fast as a scan of each.
        positions = pl.Series([at for at, _ in held], dtype=pl.Int32)
        ends = pl.Series([chunk.rows for chunk in chunks], dtype=pl.get_index_type()).cum_sum()
        rows = rows.with_columns(
            pl.col(position_as).map_batches(
                lambda row: positions.gather(ends.search_sorted(row, "right")), pl.Int32, is_elementwise=True
            )
        )
    if part and (part.count > BUCKETS or any(part.by not in dict(chunk.buckets) for chunk in chunks)):
        rows = rows.filter(pl.col(SHARE_COLUMNS[part.by]).cast(pl.UInt16) % part.count == part.index)
    return rows.select(*columns, *added)


def scan_as_stored(cache: Path, stored: Stored) -> pl.LazyFrame:
    """Scan one input file's rows, with the columns that its layout gave."""
    paths = [cache / chunk.path for chunk in stored.chunks]
    return pl.scan_parquet(paths, hive_partitioning=False, glob=False).select(stored.columns)


class Writer:
    """Collects the rows of one table and period, holding only a bounded number in memory."""

    def __init__(self, folder: Path, prefix: str, by: Sequence[By], may_split: bool = True) -> None:
        """Write files into `folder`. `prefix` starts their paths as seen from the cache."""
        self._folder, self._prefix, self._by = folder, prefix, by
        self._may_split = may_split and bool(by)
        self._waiting: list[pl.DataFrame] = []
        self._chunks: list[Chunk] = []

    def add(self, rows: pl.DataFrame) -> None:
        """Add rows, and write the buffer out when it is full."""
        if rows.height:
            shares = {SHARE_COLUMNS[by]: share_of(rows[by]) for by in self._by}
            self._waiting.append(rows.with_columns(**shares))
        if sum(map(len, self._waiting)) >= BUFFER_ROWS:
            self._write()

    def finish(self) -> tuple[Chunk, ...]:
        """Write what is left, and list every file."""
        if self._waiting:
            self._write()
        return tuple(self._chunks)

    def _write(self) -> None:
        waiting, self._waiting = self._waiting, []
        is_split = self._may_split and bool(self._chunks or sum(map(len, waiting)) >= SPLIT_ROWS)
        groups: dict[tuple[int, ...], list[pl.DataFrame]] = defaultdict(list)
        for block in waiting:
            for buckets, group in _by_bucket(block, self._by) if is_split else [((), block)]:
                groups[buckets].append(group)
        sinks = []
        for buckets in sorted(groups):
            rows = pl.concat(groups.pop(buckets), how="diagonal", rechunk=False)
            path = f"{self._prefix}-{len(self._chunks)}.parquet"
            target = self._folder / Path(path).name
            sinks.append(rows.lazy().sink_parquet(target, compression="lz4", statistics=False, lazy=True))
            self._chunks.append(Chunk(path, rows.height, tuple(zip(self._by, buckets, strict=False))))
        with reporting_write_faults(self._folder.parent):
            pl.collect_all(sinks)  # one file is too small to keep every core busy


def _by_bucket(rows: pl.DataFrame, by: Sequence[By]) -> Iterator[tuple[tuple[int, ...], pl.DataFrame]]:
    """Yield each combination of buckets with its rows. One sort is twice as fast as `partition_by`."""
    shape = (BUCKETS,) * len(by)
    cells = np.ravel_multi_index([rows[SHARE_COLUMNS[each]].to_numpy() % BUCKETS for each in by], shape)
    ordered = rows[np.argsort(cells.astype(np.uint8), kind="stable")]
    sizes = np.bincount(cells)
    for cell, (size, end) in enumerate(zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True)):
        if size:
            yield tuple(map(int, np.unravel_index(cell, shape))), ordered.slice(end - size, size)


@contextmanager
def reporting_write_faults(cache: Path) -> Iterator[None]:
    """Turn a failed write into an OSError that blames the cache folder and not the input."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise OSError(
            f"claimsift could not write to its cache in {cache} ({str(error).splitlines()[0]}). The input is "
            "not at fault: check that folder's free space and permissions."
        ) from error


def is_whole(path: Path) -> bool:
    """Whether a Parquet file ends with its magic bytes, which a truncated file does not."""
    try:
        with path.open("rb") as stream:
            stream.seek(-4, os.SEEK_END)
            return stream.read() == b"PAR1"
    except OSError:
        return False


def identifiers(columns: Iterable[str]) -> list[By]:
    """Return the id columns among `columns` that a table can be split by."""
    return [by for by in SHARE_COLUMNS if by in columns]
