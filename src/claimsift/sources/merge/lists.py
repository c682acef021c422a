"""Merge the files of a table that holds no billing, such as patients or exclusions."""

from collections.abc import Sequence

import polars as pl

from claimsift.core.tables import CONDITIONS, TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Entry, SourceRows, Workspace
from claimsift.sources.cache.store import Part, Stored

_MERGE_ROWS = 1_000_000


def merge_list(sources: Sequence[SourceRows], workspace: Workspace) -> Entry:
    """Keep each distinct row once or, for patients and the registry, one row per person."""
    tables = [source.stored for source in sources]
    name = tables[0].table
    if name == "registry" and len(tables) == 1 and tables[0].rows == sources[0].file.providers:
        return Entry(stored=tables)
    by = store.identifiers(TABLES[name])
    given = {column for table in tables for column in table.columns}
    given |= {"alive_until"} if "death_date" in given else set()
    columns = {column: dtype for column, dtype in TABLES[name].items() if column in given}
    rows = sum(table.rows for table in tables)
    writer = workspace.writer(name, by)
    early_deaths = 0
    for part in store.divide(None, rows, _MERGE_ROWS, by[0]) if by else [Part(None)]:
        if name == "patients":
            found = _patients(tables, list(columns), workspace, part)
            if {"birth_date", "death_date"} <= given:
                is_early = (pl.col("alive_until") < pl.col("birth_date")).fill_null(False)
                early_deaths += found.select(is_early.sum()).collect().item()
                found = found.with_columns(pl.when(~is_early).then(pl.col("death_date", "alive_until")))
        elif name == "registry":  # NPPES puts its date in the name, so the last file is the latest
            files = [store.scan(workspace.cache, [table], columns, part).sort(*columns) for table in tables]
            found = pl.concat(files).unique("provider_id", keep="last", maintain_order=True)
        elif name == "global_periods":
            # Where years differ, the shorter period is the one that can be held against a provider.
            found = store.scan(workspace.cache, tables, columns).group_by("code").min().sort("code")
        else:
            found = store.scan(workspace.cache, tables, columns, part).unique().sort(*columns)
        writer.add(found.collect())
    notes = (
        [f"Dates of death before the date of birth, read as blank: {early_deaths:,}."] if early_deaths else []
    )
    return Entry(stored=[Stored(name, None, tuple(columns), writer.finish())], notes=notes)


def _patients(tables: Sequence[Stored], columns: list[str], workspace: Workspace, part: Part) -> pl.LazyFrame:
    """Merge each patient's rows: the latest of each value, and every condition with its first date."""
    schema = {column: TABLES["patients"][column] for column in columns} | {"year": pl.Int16, "as_of": pl.Date}
    rows = store.scan(workspace.cache, tables, schema, part)
    if "death_date" in columns:
        death = pl.col("death_date")
        everyone = store.scan(workspace.cache, tables, schema)
        is_by_month = everyone.select((death.dt.day() == 1).all()).collect().item()
        last_day = death.dt.month_end() if is_by_month else death
        rows = rows.with_columns(pl.col("alive_until").fill_null(last_day))
    found = rows.collect()
    is_repeated = found["patient_id"].is_duplicated()
    ever = {*CONDITIONS, "death_date", "alive_until"}
    values = (
        pl.col(one).max() if one in ever else pl.col(one).last(ignore_nulls=True) for one in columns[1:]
    )
    day = pl.col("as_of")
    onsets = {f"{one}_onset": pl.when(one).then(day).min() for one in CONDITIONS if one in columns}
    latest = (
        found.filter(is_repeated)
        .with_columns(day.fill_null(pl.date("year", 1, 1)))
        .sort(day, *columns)
        .group_by("patient_id", maintain_order=True)
        .agg(*values, day.min(), **onsets)
        .select(*columns, *(pl.when(pl.col(onset) > day).then(onset) for onset in onsets))
    )
    once = found.filter(~is_repeated).select(columns)
    return pl.concat([once, latest], how="diagonal").sort("patient_id").lazy()
