"""Merge the claim files into claims and claim lines, one share of the patients at a time."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain

import polars as pl

from claimsift.core import progress, workers
from claimsift.core.errors import InputError
from claimsift.core.tables import CLAIMS
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Account, Entry, Share, Workspace
from claimsift.sources.cache.store import Part, Stored
from claimsift.sources.claims import identifiers, other_patients, restatements, totals
from claimsift.sources.claims.assembly import assemble
from claimsift.sources.claims.columns import CLAIM, STAGED, VISIT, ClaimRules, with_blank
from claimsift.sources.claims.ledger import Ledger
from claimsift.sources.claims.netting import Netting
from claimsift.sources.dataset import PART_CLAIMS
from claimsift.sources.records import REJECTED

_NETTING_ROWS = 700_000
_SAMPLE_ROWS = 30_000
_ALWAYS = (*CLAIM, *VISIT, "end_date", "paid", "source_line")


def in_order(shares: Sequence[Share]) -> list[Share]:
    """The files by name, with the numbers in a name compared as numbers, so that part10 follows part9."""
    return sorted(
        shares, key=lambda share: re.sub(r"\d+", lambda run: run[0].zfill(20), share.file.name.lower())
    )


def merge_claims(shares: Sequence[Share], rules: ClaimRules, workspace: Workspace) -> Entry:
    """The claims and claim lines of these files, given `in_order`, with an account of what each file lost."""
    given = {column for share in shares for column in share.stored.columns}
    count = sum(share.stored.rows for share in shares)
    first, *later = store.divide(None, count, _NETTING_ROWS, "patient_id")
    ledger = Ledger([share.file.name for share in shares])
    voids = other_patients.implied_voids(shares, workspace.cache)
    read = partial(_rows, shares, frozenset(given), voids, rules, workspace)
    netting = _plan(shares, rows := read(first), rules, ledger)
    given |= {"claim_paid"} if netting.repeated else set()
    writers = {
        name: workspace.writer(name, ["provider_id", "patient_id"], may_split=count > PART_CLAIMS)
        for name in ("claims", "claim_lines")
    }
    with workers.ahead(map(netting.final_rows, chain([rows], map(read, later)))) as parts:
        for done, (claims, lines) in enumerate(map(assemble, parts)):
            progress.report("Netting claims", done, 1 + len(later))
            claims = claims.with_columns(source_file=pl.Series(ledger.names).gather(claims["file"]))
            if claims["provider_npi"].count():
                given.add("provider_npi")
            writers["claims"].add(claims.select(name for name in CLAIMS if name in claims))
            writers["claim_lines"].add(lines)
    restatements.refuse_recoding(ledger)
    progress.report("Netting claims", 1 + len(later), 1 + len(later))
    of_lines = {*given, "service_date", "code"} - (set() if {"code", "paid"} <= given else {"paid"})
    stored = [
        Stored(name, None, tuple(sorted(known)), writers[name].finish())
        for name, known in (("claims", {*given, "paid", "source_file"}), ("claim_lines", of_lines))
    ]
    rejected = workspace.writer("rejected")
    rejected.add(ledger.rejected())
    stored.append(Stored("rejected", None, tuple(REJECTED), rejected.finish()))
    return Entry(
        stored=[table for table in stored if table.rows], accounts=_accounts(shares, ledger, netting)
    )


def _rows(
    shares: Sequence[Share],
    given: frozenset[str],
    voids: pl.DataFrame,
    rules: ClaimRules,
    workspace: Workspace,
    part: Part,
) -> pl.DataFrame:
    columns = {name: dtype for name, dtype in STAGED.items() if name in given or name in _ALWAYS}
    files = (
        store.scan(workspace.cache, [share.stored], columns, part).with_columns(file=pl.lit(number, pl.Int32))
        for number, share in enumerate(shares)
    )
    own = voids.filter(store.share_of(voids["patient_id"]).cast(pl.UInt16) % part.count == part.index)
    own = own.select(name for name in own.columns if name in (*columns, "file"))
    rows = pl.concat([*files, own.lazy()], how="diagonal").collect().rechunk()
    return identifiers.respell_claim_ids(rows, rules, [share.file.name for share in shares])


def _plan(shares: Sequence[Share], rows: pl.DataFrame, rules: ClaimRules, ledger: Ledger) -> Netting:
    """Decide, from the first share of the patients, what holds for all."""
    has_total = ["claim_paid" in share.stored.columns for share in shares]
    has_lines = [bool({"code", "revenue_code", "line_number"} & {*share.stored.columns}) for share in shares]
    fullest = sorted(range(len(shares)), key=lambda file: -len(shares[file].stored.columns))
    repeated = []
    if rules.paid_per == "claim":
        for share in (share for share in shares if "claim_id" not in share.stored.columns):
            raise InputError(
                f'paid_per = "claim" needs claim_id, to tell which rows of {share.file.name} are one claim.'
            )
        repeated = totals.every_place(len(shares))
    elif rules.paid_per is None and any(has_lines):
        sample = rows.filter(pl.col("patient_id").hash() % (len(rows) // _SAMPLE_ROWS + 1) == 0)
        sample = with_blank(sample, *STAGED)
        repeated = totals.find_repeated(sample, [share.member for share in shares])
    return Netting(
        rules,
        ledger,
        ranks=sorted(range(len(shares)), key=fullest.__getitem__),
        claim_files=[file for file in range(len(shares)) if has_total[file] and not has_lines[file]],
        line_files=[file for file in range(len(shares)) if has_lines[file] and not has_total[file]],
        repeated=repeated,
    )


def _accounts(shares: Sequence[Share], ledger: Ledger, netting: Netting) -> dict[int, Account]:
    accounts = {file: Account(left_out=lost) for file, lost in ledger.left_out().items()}
    for (file, text), count in ledger.noted.items():
        accounts.setdefault(file, Account()).notes.append(text.format(count))
    found = set() if netting.rules.paid_per else {file for file, _ in netting.repeated}
    for file, share in enumerate(shares):
        if file in found and ledger.dollars.get((file, "repeated_total")):
            accounts[file].notes.append(
                f"shows claims' totals on all their lines, in {share.member.paid_header}. Each counts once."
            )
        if ledger.rows[file, "unplaced"] == share.stored.rows:
            raise InputError(
                f"No row of {share.file.name} has a provider, a patient and a date. If it holds the lines of "
                "claims, give the file of those claims with it. Otherwise fill in those columns."
            )
    return accounts
