"""Merge label files and lists of confirmed cases into one verdict for each provider."""

import re
from collections.abc import Sequence

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, Share, Workspace
from claimsift.sources.cache.store import Stored
from claimsift.sources.conversion.header import no_verdict

#: A shorter list that names every provider of a file could well be a list of cases.
_ROSTER_PROVIDERS = 20
_KAGGLE_ROSTER = re.compile(r"(?i)test(?P<stamp>-\d+)?(\.\w+)*")


def merge_labels(shares: Sequence[Share], claims: Sequence[Share], workspace: Workspace) -> Entry:
    """One row for each provider. A yes outweighs a no, and either outweighs a mere listing."""
    files, accounts = [], {}
    for number, share in enumerate(shares):
        rows = store.scan(workspace.cache, [share.stored], TABLES["labels"]).collect()
        if "is_fraud" in share.stored.columns:
            files.append(rows)
        elif share.member.is_cases:
            files.append(rows.with_columns(is_fraud=True))
        elif _is_roster(share, rows["provider_id"], claims, workspace):
            files.append(rows)
            accounts[number] = Account(notes=["lists the providers to score, and gives no labels."])
        else:
            raise InputError(no_verdict(share.file.name))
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
    given = {"is_fraud", *(column for share in shares for column in share.stored.columns)}
    return Entry(
        stored=[Stored("labels", None, tuple(sorted(given)), writer.finish())], notes=notes, accounts=accounts
    )


def _is_roster(share: Share, listed: pl.Series, claims: Sequence[Share], workspace: Workspace) -> bool:
    """Whether a bare list is Kaggle's list of test providers: it has that name, or names a whole file's."""
    file = share.file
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
