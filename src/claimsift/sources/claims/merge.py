"""Merge the claim files into claims and claim lines, one part of the patients at a time."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain

import polars as pl

from claimsift.core import progress, workers
from claimsift.core.errors import InputError
from claimsift.core.tables import CLAIMS, DENIED_LINES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, SourceRows, Workspace, scan_sources
from claimsift.sources.cache.store import Part, Stored
from claimsift.sources.claims import identifiers, lines, patient_corrections, restatements, roles, totals
from claimsift.sources.claims.assembly import assemble
from claimsift.sources.claims.columns import CLAIM, STAGED, VISIT, ClaimRules, with_blank
from claimsift.sources.claims.ledger import Ledger
from claimsift.sources.claims.net_payments import NETTING_ROWS, Netting
from claimsift.sources.dataset import PART_CLAIMS
from claimsift.sources.records import REJECTED

_SAMPLE_ROWS = 30_000
_ALWAYS = (*CLAIM, *VISIT, "end_date", "paid", "source_line")


def in_order(sources: Sequence[SourceRows]) -> list[SourceRows]:
    """Sort files by name, comparing numbers by value, so that part10 follows part9."""
    return sorted(
        sources, key=lambda source: re.sub(r"\d+", lambda run: run[0].zfill(20), source.file.name.lower())
    )


def merge_claims(
    sources: Sequence[SourceRows], rules: ClaimRules, by: str | None, workspace: Workspace
) -> Entry:
    """Merge files, sorted by `in_order`, into claims and lines, and report what each file had left out.

    `by` names the role in `roles.ROLES` that becomes the provider, if the biller is not to be.
    """
    if by:
        roles.check_given(by, sources, workspace.cache)
    given = {column for source in sources for column in source.stored.columns}
    count = sum(source.stored.rows for source in sources)
    first, *later = store.divide(None, count, NETTING_ROWS, "patient_id")
    ledger = Ledger([source.file.name for source in sources])
    voids = patient_corrections.implied_voids(sources, workspace.cache)
    columns = {name: dtype for name, dtype in STAGED.items() if name in given or name in _ALWAYS}
    voids = voids.select(name for name in voids.columns if name in (*columns, "file"))

    def read(part: Part) -> pl.DataFrame:
        own = voids.filter(store.share_of(voids["patient_id"]).cast(pl.UInt16) % part.count == part.index)
        rows = pl.concat([scan_sources(workspace.cache, sources, columns, part), own.lazy()], how="diagonal")
        return identifiers.unify_claim_ids(rows.collect().rechunk(), rules, ledger.names)

    netting = _plan(sources, rows := read(first), rules, ledger)
    given |= {"claim_paid"} if netting.repeated else set()
    given |= {"biller_id"} if by else set()
    writers = {
        name: workspace.writer(name, ["provider_id", "patient_id"], may_split=count > PART_CLAIMS)
        for name in ("claims", "claim_lines", "denied_lines")
    }
    numbered = []
    netted = map(netting.net, chain([rows], map(read, later)))
    if by:
        netted = map(partial(roles.keyed_by, by, ledger=ledger), netted)
    with workers.prefetched(netted) as parts:
        for done, (paid, denied) in enumerate(parts):
            progress.report("Netting claims", done, 1 + len(later))
            claims, services = map(ledger.with_file_names, assemble(paid))
            if claims["provider_npi"].count():
                given.add("provider_npi")
            writers["claims"].add(claims.select(name for name in CLAIMS if name in claims))
            writers["claim_lines"].add(services)
            denied = with_blank(denied, "code").select(*DENIED_LINES)
            writers["denied_lines"].add(denied.drop_nulls(VISIT))
            if later and len(services):
                numbered.append(claims.select(lines.NUMBERED_WITHIN).hash_rows().unique())
    restatements.refuse_recoding(ledger)
    progress.report("Netting claims", 1 + len(later), 1 + len(later))
    stored = [
        Stored(name, None, tuple(sorted(known)), writers[name].finish())
        for name, known in _known_columns(given).items()
    ]
    stored[1] = lines.renumbered(stored[1], numbered, workspace)
    rejected = workspace.writer("rejected")
    rejected.add(ledger.rejected())
    stored.append(Stored("rejected", None, tuple(REJECTED), rejected.finish()))
    return Entry(
        stored=[table for table in stored if table.rows], accounts=_accounts(sources, ledger, netting)
    )


def _known_columns(given: set[str]) -> dict[str, set[str]]:
    """Return the columns that each table has, if the files gave these."""
    of_lines = {*given, "line_number", "service_date", "code", "source_file"}
    if "end_date" in given:
        of_lines.add("service_end_date")
    if not {"code", "paid"} <= given:
        of_lines.discard("paid")
    return {
        "claims": {*given, "paid", "source_file"},
        "claim_lines": of_lines,
        "denied_lines": given & DENIED_LINES.keys(),
    }


def _plan(sources: Sequence[SourceRows], rows: pl.DataFrame, rules: ClaimRules, ledger: Ledger) -> Netting:
    """Decide how to net all the files, judging by the rows of the first part of the patients."""
    columns = [set(source.stored.columns) for source in sources]
    with_totals = {file for file, own in enumerate(columns) if "claim_paid" in own}
    with_lines = {file for file, own in enumerate(columns) if own & {"code", "revenue_code", "line_number"}}
    fullest = sorted(range(len(sources)), key=lambda file: -len(columns[file]))
    repeated = []
    if rules.paid_per == "claim":
        for source in (source for source in sources if "claim_id" not in source.stored.columns):
            raise InputError(
                f'paid_per = "claim" needs claim_id, to tell which rows of {source.file.name} are one claim.'
            )
        repeated = totals.every_setting(len(sources))
    elif rules.paid_per is None and with_lines:
        sample = rows.filter(pl.col("patient_id").hash() % (len(rows) // _SAMPLE_ROWS + 1) == 0)
        sample = with_blank(sample, *STAGED)
        repeated = totals.find_repeated(sample, [source.member for source in sources])
    return Netting(
        rules,
        ledger,
        ranks=sorted(range(len(sources)), key=fullest.__getitem__),
        claim_files=sorted(with_totals - with_lines),
        line_files=sorted(with_lines - with_totals),
        repeated=repeated,
    )


def _accounts(sources: Sequence[SourceRows], ledger: Ledger, netting: Netting) -> dict[int, Account]:
    accounts = ledger.accounts()
    found = set() if netting.rules.paid_per else {file for file, _ in netting.repeated}
    for file, source in enumerate(sources):
        if file in found and ledger.dollars.get((file, "repeated_total")):
            accounts[file].notes.append(
                f"shows claims' totals on all their lines, in {source.member.paid_header}. Each counts once."
            )
        if ledger.rows[file, "unplaced"] == source.stored.rows:
            raise InputError(
                f"No row of {source.file.name} has a provider, a patient and a date. If it holds the lines "
                "of claims, give the file of those claims with it. Otherwise fill in those columns."
            )
    return accounts
