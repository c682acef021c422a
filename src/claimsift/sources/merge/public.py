"""Merge the files of one public table and year. Split files add up, and repeated rows count once."""

from collections.abc import Sequence

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, SourceRows, Workspace, scan_sources
from claimsift.sources.cache.store import KEY, KEY_HASH, Part, Stored
from claimsift.sources.claims.columns import is_repeated
from claimsift.sources.records import LeftOut

_MERGE_ROWS = 1_500_000
#: Every later step opens each stored file, so many that average fewer rows than this are stored anew.
_MANY_FILES, _SMALL_FILE_ROWS = 50, 5_000


def merge_public(given: Sequence[SourceRows], workspace: Workspace) -> Entry:
    """Merge the files, rewriting their rows only if some must be dropped or the files are many and small."""
    _check_stated_year(given)
    places, accounts = _newest_releases(given, workspace)
    sources = [given[place] for place in places]
    tables = [source.stored for source in sources]
    name, period = tables[0].table, tables[0].period
    count = sum(table.rows for table in tables)
    parts = store.divide(period, count, _MERGE_ROWS, "provider_id")
    keys = {tuple(column for column in KEY if column in table.columns) for table in tables}
    key = [column for column in KEY if all(column in columns for columns in keys)]
    compared = {KEY_HASH: pl.UInt64} if len(keys) == 1 else {column: TABLES[name][column] for column in key}

    def has_repeats(part: Part) -> bool:
        found = store.scan(workspace.cache, tables, {"provider_id": pl.String, **compared}, part)
        hashes = found.select(KEY_HASH if len(keys) == 1 else pl.struct(key).hash()).collect().to_series()
        return is_repeated(hashes).any()

    is_scattered = len(tables) > max(_MANY_FILES, count / _SMALL_FILE_ROWS)
    if not (is_scattered or any(map(has_repeats, parts))):
        return Entry(stored=tables, accounts=accounts)
    known = {column for table in tables for column in table.columns}
    columns = {column: dtype for column, dtype in TABLES[name].items() if column in known}
    writer = workspace.writer(name, ["provider_id"])
    changes = []
    for part in parts:
        rows = scan_sources(workspace.cache, sources, columns | {"source_line": pl.Int64}, part).collect()
        kept = _without_repeats(rows, key, sources)
        writer.add(kept.select(*columns))
        for sign, side in ((1, rows), (-1, kept)):
            changes.append(
                side.group_by("file").agg(rows=sign * pl.len().cast(pl.Int64), paid=sign * pl.sum("paid"))
            )
    for file, count, paid in pl.concat(changes).group_by("file").sum().filter(pl.col("rows") > 0).iter_rows():
        accounts[places[file]] = Account(left_out=[LeftOut("copy", count, round(paid, 6))])
    return Entry(stored=[Stored(name, period, tuple(columns), writer.finish())], accounts=accounts)


def _check_stated_year(sources: Sequence[SourceRows]) -> None:
    """Raise InputError if --year, which outranks a name, would join files that are named for two years."""
    stated = {
        source.member.named_year or source.stored.period: source
        for source in sources
        if source.member.takes_stated_year
    }
    if len(stated) > 1:
        first, second, *_ = (f"{source.file.name} ({year})" for year, source in stated.items())
        raise InputError(
            f"--year {sources[0].stored.period} would put {first} and {second} in one year. Put each file's "
            "year in its name and leave --year out."
        )


def _newest_releases(
    sources: Sequence[SourceRows], workspace: Workspace
) -> tuple[list[int], dict[int, Account]]:
    """Rank the files, newest release first, and drop any whose providers are mostly in a newer one."""

    def scan(column: str, *chosen: SourceRows) -> pl.LazyFrame:
        tables = [source.stored for source in chosen]
        return store.scan(workspace.cache, tables, {column: TABLES[tables[0].table][column]})

    def providers(*chosen: SourceRows) -> pl.Series:
        return scan("provider_id", *chosen).unique().collect(engine="streaming").to_series()

    kept: list[int] = []
    newer: list[SourceRows] = []
    accounts = {}
    for place, source in sorted(
        enumerate(sources), key=lambda one: (one[1].member.release, len(one[1].stored.columns)), reverse=True
    ):
        if kept and sources[kept[-1]].member.release > source.member.release:
            newer = [sources[other] for other in kept]
        if newer and (own := providers(source)).is_in(providers(*newer).implode()).sum() * 2 >= len(own):
            accounts[place] = Account(
                left_out=[
                    LeftOut("replaced", source.stored.rows, scan("paid", source).sum().collect().item())
                ],
                notes=[
                    f"was left out of {source.stored.period}, because {newer[0].file.name} is a newer "
                    "release of that year."
                ],
            )
        else:
            kept.append(place)
    return kept, accounts


def _without_repeats(rows: pl.DataFrame, key: Sequence[str], sources: Sequence[SourceRows]) -> pl.DataFrame:
    """Keep each key's rows from the highest-ranked file that has it."""
    has_several = rows.select(key).is_duplicated()
    values = [column for column in rows.columns if column != "source_line"]
    repeated = rows.filter(has_several).sort("file", "source_line").unique(values, maintain_order=True)
    _check_agreement(repeated, key, sources)
    kept = repeated.filter(pl.col("file") == pl.col("file").min().over(key))
    return pl.concat([rows.filter(~has_several), kept])


def _check_agreement(repeated: pl.DataFrame, key: Sequence[str], sources: Sequence[SourceRows]) -> None:
    """Raise InputError if one release gives different figures for the same provider and code."""
    releases = [source.member.release for source in sources]
    release = pl.col("file").replace_strict(range(len(releases)), [releases.index(one) for one in releases])
    rivals = repeated.filter(release == release.min().over(key))
    if "code" in key:  # a file may list a drug twice, in two spellings that differ only by case
        rivals = rivals.group_by(*key, "file").agg(pl.col("paid").sum(), pl.col("source_line").min())
        is_twice = pl.lit(False)
    else:
        is_twice = pl.len().over(*key, "file") > 1
    paid = pl.col("paid")
    # Copies that were rounded to cents still agree.
    differs = (paid.max() - paid.min() > 0.01 + 0.002 * paid.abs().max()).over(key)
    disputed = rivals.filter(differs | is_twice).sort(*key, "file", "source_line")
    if not disputed.is_empty():
        first, second = (
            f"{sources[row['file']].file.name}, line {row['source_line']}"
            for row in disputed.head(2).iter_rows(named=True)
        )
        raise InputError(
            f"{first} and {second} give different figures for provider {disputed['provider_id'][0]} in "
            f"{sources[0].stored.period}. Keep only the newer, or add a year column if the years differ."
        )
