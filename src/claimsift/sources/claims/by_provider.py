"""Copy large claim tables in order of provider, so that one provider's rows are read in milliseconds.

Claims are netted a share of the patients at a time, which spreads each provider over many files.
"""

from dataclasses import replace
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.tables import TABLES
from claimsift.sources.cache import entries, store
from claimsift.sources.cache.entries import Entry, Workspace
from claimsift.sources.cache.store import BUCKETS, SHARE_COLUMNS, Chunk, Part, Stored
from claimsift.sources.dataset import CLAIM_TABLES, PART_ROWS, Dataset

#: Below this many rows, reading a provider from the many files is quick enough to save the copy's cost.
FEWEST_ROWS = 6_000_000
#: A provider's rows are found by each row group's least and greatest id, and such a group is read whole.
_GROUP_ROWS = 16_384


def with_provider_order(dataset: Dataset) -> Dataset:
    """The dataset with a sorted copy of its claims and lines, if they are large."""
    tables = [each for each in dataset.stored if each.table in CLAIM_TABLES]
    if max((each.rows for each in tables), default=0) < FEWEST_ROWS:
        return dataset
    try:
        entry = entries.cached_from(dataset.cache, tables[0], ("by provider", tables), partial(_copy, tables))
    except OSError:  # The copy only saves time, so a disk too small for it must not cost a finished run.
        return dataset
    return replace(dataset, by_provider=tuple(entry.stored))


def _copy(tables: list[Stored], workspace: Workspace) -> Entry:
    def write(piece: tuple[Stored, Part]) -> Chunk:
        table, part = piece
        # Lines keep their claim's `start_date`, by which --since and --until choose them.
        columns = TABLES[table.table] | {"start_date": pl.Date, SHARE_COLUMNS["provider_id"]: pl.UInt8}
        rows = store.scan(workspace.cache, [table], columns, part).collect()
        name = f"{table.table}-{part.index}.parquet"
        with store.reporting_write_faults(workspace.cache):
            rows.sort("provider_id", maintain_order=True).write_parquet(
                workspace.folder / name, compression="lz4", row_group_size=_GROUP_ROWS
            )
        return Chunk(f"{workspace.name}/{name}", len(rows), (("provider_id", part.index % BUCKETS),))

    stored = []
    for table in tables:
        # With at least as many parts as buckets, each file lies in one bucket.
        parts = store.divide(None, max(table.rows, BUCKETS * PART_ROWS), PART_ROWS, "provider_id")
        pieces = [(table, part) for part in parts]
        chunks = workers.map_parts(write, pieces, f"Sorting {table.table.replace('_', ' ')} by provider")
        stored.append(replace(table, chunks=tuple(chunks)))
    return Entry(stored=stored)
