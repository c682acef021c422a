"""Datasets made straight from Polars frames, for tests that are not about reading."""

import tempfile
from pathlib import Path

import polars as pl

from claimsift.core.tables import TABLES
from claimsift.sources import Dataset
from claimsift.sources.cache.store import Stored, Writer, identifiers


def dataset_of(folder, **tables):
    """A dataset in `folder` of frames that hold any subset of their table's canonical columns.

    Missing ids, end dates and line numbers are filled in, and patients are alive until their death date.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    entry = Path(tempfile.mkdtemp(dir=folder))
    frames = {name: _typed(name, pl.DataFrame(rows)) for name, rows in tables.items()}
    stored = []
    for name, rows in frames.items():
        given = tuple(rows.columns)
        rows = _completed(name, rows, frames)
        periods = rows.partition_by("period", as_dict=True) if "period" in given else {(None,): rows}
        for (period,), group in periods.items():
            writer = Writer(entry, f"{entry.name}/{name}-{period}", identifiers(group.columns))
            writer.add(group)
            stored.append(Stored(name, period, given, writer.finish()))
    return Dataset(folder.resolve(), tuple(stored))


def _typed(name, rows):
    return rows.cast({column: TABLES[name][column] for column in rows.columns})


def _completed(name, rows, frames):
    defaults = {}
    if name == "claims":
        defaults = {"claim_id": pl.format("C{}", pl.int_range(pl.len())), "end_date": pl.col("start_date")}
    elif name == "prescriptions":
        defaults = {"claim_id": pl.format("RX{}", pl.int_range(pl.len()))}
    elif name == "patients" and "death_date" in rows:
        defaults = {"alive_until": pl.col("death_date")}
    elif name == "claim_lines" and "claims" in frames and "claim_id" in rows:
        claims = _completed("claims", frames["claims"], frames)
        starts = claims.group_by("claim_id").agg(pl.col("start_date").min())
        rows = rows.join(starts, on="claim_id", how="left", maintain_order="left")
        within = [column for column in ("provider_id", "claim_id") if column in rows]
        defaults = {"line_number": pl.int_range(1, pl.len() + 1).over(within)}
    return rows.with_columns(**{column: value for column, value in defaults.items() if column not in rows})
