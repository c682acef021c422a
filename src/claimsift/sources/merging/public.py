"""The files of one public table and year as one: split files add up, and what is given twice counts once."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, Share, Workspace
from claimsift.sources.cache.store import Part, Stored
from claimsift.sources.records import LeftOut

#: What identifies a row within a year, and a hash of it that makes the search for repeats cheap.
KEY = ("provider_id", "code", "variant")
KEY_HASH = "key_hash"

_MERGE_ROWS = 1_500_000


def merge_public(given: Sequence[Share], workspace: Workspace) -> Entry:
    """The table's rows. Nothing is written again unless some must be dropped."""
    _check_stated_year(given)
    places, accounts = _newest_releases(given, workspace)
    shares = [given[place] for place in places]
    tables = [share.stored for share in shares]
    name, period = tables[0].table, tables[0].period
    parts = store.divide(period, sum(table.rows for table in tables), _MERGE_ROWS, "provider_id")
    keys = {tuple(column for column in KEY if column in table.columns) for table in tables}
    key = [column for column in KEY if all(column in columns for columns in keys)]
    compared = {KEY_HASH: pl.UInt64} if len(keys) == 1 else dict.fromkeys(key, pl.String)

    def has_repeats(part: Part) -> bool:
        found = store.scan(workspace.cache, tables, {"provider_id": pl.String, **compared}, part)
        hashes = found.select(KEY_HASH if len(keys) == 1 else pl.struct(key).hash()).collect().to_series()
        ordered = np.sort(hashes.to_numpy())  # ten times faster than a table of them
        return bool((ordered[1:] == ordered[:-1]).any())

    if not any(map(has_repeats, parts)):
        return Entry(stored=tables, accounts=accounts)
    known = {column for table in tables for column in table.columns}
    columns = {column: dtype for column, dtype in TABLES[name].items() if column in known}
    writer = workspace.writer(name, ["provider_id"])
    changes = []
    for part in parts:
        files = [
            store.scan(workspace.cache, [table], columns | {"source_line": pl.Int64}, part).with_columns(
                file=pl.lit(number)
            )
            for number, table in enumerate(tables)
        ]
        rows = pl.concat(files).collect()
        kept = _without_repeats(rows, key, shares)
        writer.add(kept.select(*columns))
        for sign, side in ((1, rows), (-1, kept)):
            changes.append(
                side.group_by("file").agg(rows=sign * pl.len().cast(pl.Int64), paid=sign * pl.sum("paid"))
            )
    for file, count, paid in pl.concat(changes).group_by("file").sum().filter(pl.col("rows") > 0).iter_rows():
        accounts[places[file]] = Account(left_out=[LeftOut("copy", count, round(paid, 6))])
    return Entry(stored=[Stored(name, period, tuple(columns), writer.finish())], accounts=accounts)


def _check_stated_year(shares: Sequence[Share]) -> None:
    """Raise InputError if --year, which outranks a name, would join files that are named for two years."""
    stated = {
        share.member.named_year or share.stored.period: share
        for share in shares
        if share.member.takes_stated_year
    }
    if len(stated) > 1:
        first, second, *_ = (f"{share.file.name} ({year})" for year, share in stated.items())
        raise InputError(
            f"--year {shares[0].stored.period} would put {first} and {second} in one year. Put each file's "
            "year in its name and leave --year out."
        )


def _newest_releases(shares: Sequence[Share], workspace: Workspace) -> tuple[list[int], dict[int, Account]]:
    """The files' places, most trusted first, without any whose providers are mostly in a later release."""

    def scan(column: str, *chosen: Share) -> pl.LazyFrame:
        tables = [share.stored for share in chosen]
        return store.scan(workspace.cache, tables, {column: TABLES[tables[0].table][column]})

    def providers(*chosen: Share) -> pl.Series:
        return scan("provider_id", *chosen).unique().collect(engine="streaming").to_series()

    kept: list[int] = []
    accounts = {}
    for place, share in sorted(
        enumerate(shares), key=lambda one: (one[1].member.release, len(one[1].stored.columns)), reverse=True
    ):
        newer = [shares[other] for other in kept if shares[other].member.release > share.member.release]
        if newer and (own := providers(share)).is_in(providers(*newer).implode()).sum() * 2 >= len(own):
            accounts[place] = Account(
                left_out=[LeftOut("replaced", share.stored.rows, scan("paid", share).sum().collect().item())],
                notes=[
                    f"was left out of {share.stored.period}, because {newer[0].file.name} is a newer "
                    "release of that year."
                ],
            )
        else:
            kept.append(place)
    return kept, accounts


def _without_repeats(rows: pl.DataFrame, key: Sequence[str], shares: Sequence[Share]) -> pl.DataFrame:
    """Each key's rows from the most trusted file that has it."""
    is_repeated = rows.select(key).is_duplicated()
    values = [column for column in rows.columns if column != "source_line"]
    repeated = rows.filter(is_repeated).sort("file", "source_line").unique(values, maintain_order=True)
    _check_agreement(repeated, key, shares)
    kept = repeated.filter(pl.col("file") == pl.col("file").min().over(key))
    return pl.concat([rows.filter(~is_repeated), kept])


def _check_agreement(repeated: pl.DataFrame, key: Sequence[str], shares: Sequence[Share]) -> None:
    """Refuse different figures for one key where nothing says which are right."""
    releases = [share.member.release for share in shares]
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
            f"{shares[row['file']].file.name}, line {row['source_line']}"
            for row in disputed.head(2).iter_rows(named=True)
        )
        raise InputError(
            f"{first} and {second} give different figures for provider {disputed['provider_id'][0]} in "
            f"{shares[0].stored.period}. Keep only the newer, or add a year column if the years differ."
        )
