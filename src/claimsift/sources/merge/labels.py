"""Merge label files and lists of confirmed cases into one verdict for each provider."""

import re
from collections.abc import Sequence

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, SourceRows, Workspace
from claimsift.sources.cache.store import Stored
from claimsift.sources.conversion.header import no_verdict

#: A shorter list that names every provider of a file could well be a list of cases.
_ROSTER_PROVIDERS = 20
_KAGGLE_ROSTER = re.compile(r"(?i)test(?P<stamp>-\d+)?(\.\w+)*")


def merge_labels(sources: Sequence[SourceRows], claims: Sequence[SourceRows], workspace: Workspace) -> Entry:
    """Merge label files into one row per provider. Yes outweighs no, and either outweighs a blank."""
    files, accounts = [], {}
    for number, source in enumerate(sources):
        rows = store.scan(workspace.cache, [source.stored], TABLES["labels"]).collect()
        if "is_fraud" in source.stored.columns:
            files.append(rows)
        elif source.member.is_cases:
            files.append(rows.with_columns(is_fraud=True))
        elif _is_roster(source, rows["provider_id"], claims, workspace):
            files.append(rows)
            accounts[number] = Account(notes=["lists the providers to score, and gives no labels."])
        else:
            raise InputError(no_verdict(source.file.name))
    verdict = pl.col("is_fraud")
    labels = pl.concat(files).group_by("provider_id")
    merged = labels.agg(
        verdict.max(),
        pl.col("known_date").filter(verdict.eq_missing(verdict.max())).min(),
        is_disputed=verdict.max() != verdict.min(),
    )
    disputed = merged["is_disputed"].sum()
    notes = [f"{disputed:,} providers are labelled both yes and no, and count as yes."] if disputed else []
    writer = workspace.writer("labels", ["provider_id"])
    writer.add(merged.drop("is_disputed").sort("provider_id"))
    given = {"is_fraud", *(column for source in sources for column in source.stored.columns)}
    return Entry(
        stored=[Stored("labels", None, tuple(sorted(given)), writer.finish())], notes=notes, accounts=accounts
    )


def _is_roster(
    source: SourceRows, listed: pl.Series, claims: Sequence[SourceRows], workspace: Workspace
) -> bool:
    """Whether a list without verdicts is Kaggle's list of test providers, by its name or its content."""
    file = source.file
    kaggle = [other for other in claims if other.file.layout.startswith("Kaggle")]
    name = _KAGGLE_ROSTER.fullmatch((file.member or file.path.name).rpartition("/")[2])
    if name and (name["stamp"] or kaggle):
        return True
    for other in kaggle:
        if _ROSTER_PROVIDERS <= (other.file.providers or 0) <= len(listed):
            billers = store.scan(workspace.cache, [other.stored], {"provider_id": pl.String})
            if billers.select(pl.col("provider_id").is_in(listed.implode()).all()).collect().item():
                return True
    return False
