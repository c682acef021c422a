"""Run a mapping's queries, and hold their rows in Parquet files until they have been converted.

Nothing says whether a database has changed, so every job runs the queries. Only the work after that is
reused, and only for the very same rows. Conversion may read a table several times, but a query runs once.
"""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from claimsift.core import integrity, privacy, progress
from claimsift.sources.cache.store import reporting_write_faults
from claimsift.sources.database.connections import Connection, connect
from claimsift.sources.mapping.document import Mapping, Query
from claimsift.sources.readers.parquet import Parquet
from claimsift.sources.readers.table import Header
from claimsift.sources.records import SourceFile


@dataclass(frozen=True)
class QueryRows(Parquet):
    """A query's rows. Their file numbers its columns, since a join may give two of them one name."""

    names: Sequence[str] = ()

    def headers(self) -> Iterator[Header]:
        """The column names."""
        yield Header(self.names)


@dataclass(frozen=True)
class Extract:
    """What one query returned."""

    query: Query
    rows: QueryRows
    file: SourceFile
    #: A small file that changes only when the rows do. The cache watches it as it does an input file.
    receipt: Path


@contextmanager
def extracted(mapping: Mapping, cache: Path) -> Iterator[list[Extract]]:
    """Run every query. The rows may have columns that claimsift does not keep, so they go with the block."""
    # The cache deletes a folder with such a name if a job that was killed leaves it.
    with privacy.scratch_folder(cache, f"{_digest(mapping.database)[:24]}.") as folder:
        extracts = []
        # A thread that waits for a driver is deaf to Ctrl-C and SIGTERM, so another one does the waiting.
        with connect(mapping.database) as connection, ThreadPoolExecutor(1) as pool:
            for number, query in enumerate(mapping.queries):
                file = SourceFile(
                    mapping.path, "unknown", member=query.name, database=mapping.database, query=query.text
                )
                path = folder / f"{number}.parquet"
                try:
                    names = pool.submit(
                        copy_context().run, _save, connection, file.name, query, path
                    ).result()
                except BaseException:
                    connection.cancel()
                    raise
                extracts.append(_extract(query, QueryRows(path, query.name, names), file, cache))
        yield extracts


def _save(connection: Connection, name: str, query: Query, path: Path) -> Sequence[str]:
    """Write the query's rows to a file, and return their column names."""
    progress.report(stage := f"Running the {query.name}")
    rows = connection.select(name, query.text)
    numbers = [str(at) for at in range(len(rows.names))]
    tables = (pl.DataFrame(dict(zip(numbers, batch, strict=True))).to_arrow() for batch in rows.batches)
    first = next(tables, pl.DataFrame(schema=dict.fromkeys(numbers, pl.String)).to_arrow())
    count = 0
    with reporting_write_faults(path.parents[1]), pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            count += len(table)
            progress.report(stage, count)
    return rows.names


def _extract(query: Query, rows: QueryRows, file: SourceFile, cache: Path) -> Extract:
    digest = _digest(integrity.sha256(rows.path), *rows.names)
    receipt = cache / f"{_digest(str(file.path), query.name)[:24]}-query"
    if not receipt.is_file() or receipt.read_bytes() != digest.encode():
        receipt.write_bytes(digest.encode())
        privacy.match_folder(receipt, cache)  # In a group's folder, another member may write it next.
    return Extract(query, rows, replace(file, size=rows.path.stat().st_size, sha256=digest), receipt)


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
